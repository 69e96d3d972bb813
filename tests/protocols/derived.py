"""One moment of each kind of derived stream, as a request. Every one has a rate of 2."""

import uuid

from tests.protocols import wire

_INSTANCE = str(uuid.UUID(int=7, version=4))


def export(http, metric, **resource):
    request = wire.export_request(metric, resource=wire.attributes(**resource))
    headers = {"Content-Type": "application/x-protobuf"}
    return http.post("/v1/metrics", content=request.SerializeToString(), headers=headers)


def delta_sum(name, spans):
    points = [
        {
            "start_time_unix_nano": round(start * 1e9),
            "time_unix_nano": round(end * 1e9),
            "as_double": amount,
        }
        for start, end, amount in spans
    ]
    return {"name": name, "sum": {"aggregation_temporality": 1, "data_points": points}}


def _histogram(http, name, moments):
    scrapes = (wire.classic_histogram(name, {}, time, [0.3] * 120 * step) for time, step in moments)
    return wire.remote_write(http, [part for scrape in scrapes for part in scrape])


def _aggregate(http, name, moments):
    points = [(time, 60 * step) for time, step in moments]
    return wire.remote_write(http, [(f"{name}_total", {"pod": pod}, points) for pod in "ab"])


def _delta(http, name, moments):
    return export(http, delta_sum(name, [(time - 60, time, 120) for time, _ in moments]))


def _instance(http, name, moments):
    points = [{"time_unix_nano": time * 10**9, "as_int": 120 * step} for time, step in moments]
    total = {"aggregation_temporality": 2, "is_monotonic": True, "data_points": points}
    return export(http, {"name": name, "sum": total}, **{"service.instance.id": _INSTANCE})


KINDS = {
    "histogram": (_histogram, "{}:histogram", "rate"),
    "aggregate": (_aggregate, "{}_total:sum_rate", "value"),
    "delta": (_delta, "{}:rate", "value"),
    "instance": (_instance, "{}:sum_rate", "value"),
}
"""How to send times a minute apart with their numbers; the stream's name; and its rate's."""


def problem_in(reply):
    """What the sender is told, by either protocol."""
    assert reply.status_code in (200, 204, 400)
    return reply.content.decode(errors="ignore")
