"""Series with their whole histories, as remote-write requests in the order of time."""

import math

import numpy as np

from tests.protocols import wire

_SAMPLE = np.dtype([("head", "S3"), ("value", "<f8"), ("tag", "u1"), ("time", "u1", 6)])


def _encoded(times, values):
    samples = np.empty(len(times), _SAMPLE)
    samples["head"], samples["tag"], samples["value"] = b"\x12\x10\x09", 0x10, values
    groups = np.round(times * 1000).astype(np.int64)[:, None] >> 7 * np.arange(6)
    samples["time"] = groups & 0x7F | np.array([0x80] * 5 + [0])
    return samples


def bodies(series, seconds, since=-math.inf, until=math.inf):
    """One for each span of so many seconds. `series` holds (metric, labels, times, values)."""
    start = max(min(each[2][0] for each in series), since)
    end = min(max(each[2][-1] for each in series) + 1e-3, until)
    edges = np.append(np.arange(start, end, seconds), end)
    parts = [
        (wire.encode_labels(metric, labels), _encoded(times, values), times.searchsorted(edges))
        for metric, labels, times, values in series
    ]
    for number in range(len(edges) - 1):
        framed = (
            wire.nested(1, labels + samples[cuts[number] : cuts[number + 1]].tobytes())
            for labels, samples, cuts in parts
            if cuts[number] < cuts[number + 1]
        )
        if body := b"".join(framed):
            yield wire.snappy(body)


def send(http, series, seconds, since=-math.inf, until=math.inf):
    for body in bodies(series, seconds, since, until):
        reply = http.post("/api/v1/write", content=body, headers=wire.REMOTE_WRITE_HEADERS)
        assert reply.status_code == 204, reply.text


def situations(http, **filters):
    """The earliest first."""
    reply = http.get("/v1/situations", params={"limit": 1000, **filters})
    return reply.raise_for_status().json()["situations"][::-1]
