"""`bitspike backfill`, from a real Prometheus to a real server."""

import math
import time
from types import SimpleNamespace

import numpy as np
import prometheus_client
import pytest

from tests.notify.receivers import Receiver, configured, webhook
from tests.programs import free_port, wait_until
from tests.protocols.wire import remote_write
from tests.replay.shop import bitspike, prometheus, send, shop
from tests.servers import stream_path

STORED, FIRST_LIVE, ALL = 1200, 1150, 1300
INGEST = {
    "exclude": ['unwanted{job="shop",env!="prod"}'],
    "rules": [
        {"match": "hits_*", "drop_labels": ["pod"], "every": 10},
        {"match": "queue_*", "config": {"sensitivity": "high"}},
    ],
}
METRICS = [
    *("hits_total:sum_rate", "latency_seconds", "orders_total", "queue_depth"),
    *("size_bytes:histogram", "uptime", "wait_seconds:histogram"),
]
KEYS = {"BITSPIKE_API_KEY": "writer", "BITSPIKE_READ_KEY": "reader"}


def replica(instance, slowness=1):
    values = np.random.default_rng(0).normal(0.2 * slowness, 0.005, ALL).round(4).tolist()
    return "latency_seconds", {"job": "api", "instance": instance}, values


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Prometheus has 40 minutes with a fault in them, and lets a query load a seventh of that."""
    folder, registry = tmp_path_factory.mktemp("backfill"), prometheus_client.CollectorRegistry()
    prometheus_client.Gauge("uptime", "", registry=registry)
    target, _ = prometheus_client.start_http_server(0, "127.0.0.1", registry)
    scrape = {
        "job_name": "types",
        "static_configs": [{"targets": [f"127.0.0.1:{target.server_port}"]}],
    }
    settings = {"scrape_interval": "1s", "external_labels": {"cluster": "before"}}
    config = {"global": settings, "scrape_configs": [scrape]}
    # Mid-window: live samples that began just after an edge would be extrapolated back to it.
    start = 10_000 * (int(time.time() - 2 * ALL) // 10) - 4863
    times = [(start + 2000 * row) / 1000 for row in range(ALL)]
    series = shop(times, slow_from=600)
    with Receiver() as receiver, prometheus(folder, config, "--query.max-samples=3000") as source:
        never = ("never_a_number", {"job": "shop"}, [math.nan] * 30)
        send(source, [*series, never, *map(replica, "abc")], times, range(STORED))
        notify = {"destinations": [webhook(receiver, severity="warning")]}
        arguments = ("--timezone", "Asia/Tokyo")
        with configured(folder, *arguments, env=KEYS, ingest=INGEST, notify=notify) as server:
            server.http.headers["Authorization"] = "Bearer writer"
            wait_until(lambda: "uptime" in source.get("/api/v1/metadata").json()["data"])
            url = str(source.base_url)
            yield SimpleNamespace(**locals())
    target.shutdown()
    target.server_close()


def backfill(world, *arguments, url=None, key="writer"):
    return bitspike(
        *("backfill", url or world.url, "--server", world.server.url, "--since", "3h"),
        *(arguments or ("--match", '{job="shop"}')),
        env={"BITSPIKE_API_KEY": key},
    )


def histories(world, cluster):
    http = world.server.http
    found = http.get("/v1/streams", params={"search": f'cluster="{cluster}"'}).json()["streams"]
    return {
        each["name"].partition("{")[0]: http.get(stream_path(each["name"], "/history")).json()
        for each in found
    }


def send_live(world, cluster, rows):
    send(world.server.http, world.series, world.times, rows, {"cluster": cluster})


def test_streams_are_as_warm_as_if_they_had_been_sent_from_the_start(world):
    send_live(world, "after", range(FIRST_LIVE, STORED))
    events = world.server.http.get("/v1/incidents").json()
    first = backfill(world)
    assert first.returncode == 0, first.stderr
    assert "7 streams gained" in first.stdout and "7 new" in first.stdout
    assert "Left out 1 that had ended" in first.stdout
    assert f"Read {15 * STORED + 50:,} samples of 17 series" in first.stdout
    assert "external labels: cluster" in first.stderr
    later = ("--match", '{job="shop"}', "--match", "queue_depth", "--label", "cluster=after")
    assert "7 learned again" in backfill(world, *later).stdout
    assert "gained 0 rows: 7 knew as much already" in backfill(world, *later).stdout
    assert world.server.http.get("/v1/incidents").json() == events
    assert world.server.http.get("/v1/situations").json()["situations"] == []
    assert world.receiver.deliveries == []

    send_live(world, "before", range(STORED - 3, ALL))
    send_live(world, "after", range(STORED, ALL))
    send_live(world, "twin", range(ALL))
    reference = histories(world, "twin")
    for cluster in ("before", "after"):
        computed = histories(world, cluster)
        assert sorted(computed) == METRICS
        for metric, rows in computed.items():
            twin = reference[metric]
            for part in ("n", "timestamps", "columns"):
                assert rows[part] == twin[part], (cluster, metric, part)
            for part in ("bits", "score"):
                assert rows[part][-15:] == twin[part][-15:], (cluster, metric, part)


def test_what_is_usual_among_siblings_is_learned_too(world):
    assert "3 new" in backfill(world, "--match", '{job="api"}', "--label", "cluster=").stdout
    send(world.server.http, [replica("d", slowness=10)], world.times, range(STORED, STORED + 40))
    found = world.server.http.get("/v1/situations", params={"match": '*{job="api"}'}).json()
    [situation] = found["situations"]
    assert "where its siblings have 0.2" in situation["summary"]


def test_a_late_sample_is_told_of_the_command(world):
    remote_write(world.server.http, [("late", {}, [(5000, 1), (5010, 1)])])
    reply = remote_write(world.server.http, [("late", {}, [(4990, 1)])])
    assert "`bitspike backfill`" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("arguments", "options", "reason"),
    [
        ((), {"key": "reader"}, "this API key may only read"),
        ((), {"key": "secret"}, "BITSPIKE_API_KEY"),
        ((), {"url": f"http://me:secret@127.0.0.1:{free_port()}"}, "no answer from 127.0.0.1"),
        (("--match", "{job="), {}, "parse error"),
        (("--match", "nothing"), {}, "no samples of nothing"),
    ],
)
def test_errors_name_their_cause_and_no_secret(world, arguments, options, reason):
    result = backfill(world, *arguments, **options)
    assert result.returncode == 1
    assert reason in result.stderr and "secret" not in result.stderr
    assert "Traceback" not in result.stderr
