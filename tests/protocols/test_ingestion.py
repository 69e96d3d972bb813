"""The metric protocols against a real server, from the official clients where there are any."""

import gzip
import math
import time

import pytest
from google.rpc.status_pb2 import Status
from influxdb_client import HealthService, InfluxDBClient, Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource

from bitspike.protocols.samples import MAX_BODY_BYTES
from tests.notify.receivers import NOISE, SPIKE, configured, metric
from tests.programs import wait_until
from tests.protocols import wire
from tests.protocols.reading import incidents, names, read
from tests.protocols.wire import remote_write
from tests.servers import STORES, redis_server, store_arguments

KEY = "write-key"
START = 1_700_000_040
INGEST = {
    "exclude": ["go_*"],
    "idle_after": 3,
    "rules": [
        {"match": "share", "config": {"fields": {"value": {"min": 0, "max": 1}}}},
        {"match": "jobs_total", "drop_labels": ["pod"]},
    ],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ingest")
    with configured(folder, ingest=INGEST, env={"BITSPIKE_API_KEY": KEY}) as server:
        server.http.headers["Authorization"] = f"Bearer {KEY}"
        yield server


def timed(values, first=0):
    return [(START + 15 * step, value) for step, value in enumerate(values, first)]


def skipped(server, reason):
    return metric(server, "bitspike_samples_skipped_total", reason=reason)


class TestRemoteWrite:
    def test_a_resent_sample_counts_once(self, server):
        before = skipped(server, "resent")
        for values in ([1, 2], [1, 2], [1, 2, 3]):
            reply = remote_write(server.http, [("heat", {"path": "/a/b"}, timed(values))])
            assert (reply.status_code, reply.content) == (204, b"")
        assert read(server, 'heat{path="/a/b"}', "/history")["columns"] == {"value": [1, 2, 3]}
        assert skipped(server, "resent") == before + 4

    def test_nan_and_infinity_are_missing(self, server):
        before = skipped(server, "not_finite")
        points = timed([1, math.nan, math.inf, -math.inf, 2])
        assert remote_write(server.http, [("gaps", {}, points)]).status_code == 204
        stream = read(server, "gaps")
        assert stream["n"] == 2 and math.isfinite(stream["total_bits"])
        assert skipped(server, "not_finite") == before + 3

    def test_a_counter_is_a_rate_and_its_reset_no_anomaly(self, server):
        totals = [
            round(sum(NOISE[start:stop]))
            for start in (0, 400)
            for stop in range(start, start + 200)
        ]
        remote_write(server.http, [("hits_total", {}, timed(totals))])
        observed = read(server, "hits_total", "/history")["fields"]["value"]["observed"]
        assert observed[-1] == pytest.approx(100 / 15, rel=0.05)
        assert incidents(server, "hits_total") == []

    def test_metadata_that_comes_late_corrects_the_type(self, server):
        remote_write(server.http, [("faults", {}, timed([5, 6]))])
        remote_write(server.http, types={"faults": "counter", "thread_count": "gauge"})
        remote_write(
            server.http, [(name, {}, timed([7], 2)) for name in ("faults", "thread_count")]
        )
        assert read(server, "faults")["fields"]["value"]["type"] == "counter"
        assert read(server, "thread_count", "/history")["columns"] == {"value": [7]}

    def test_a_stale_marker_closes_the_incident(self, server):
        remote_write(server.http, [("gone", {}, timed([*NOISE, SPIKE, wire.STALE]))])
        remote_write(server.http, [("never", {}, timed([wire.STALE]))])
        assert [each["resolution"] for each in incidents(server, "gone")] == ["stale"]
        assert read(server, "gone")["n"] == len(NOISE) + 1
        assert names(server, "never") == []

    def test_an_idle_series_closes_its_incident(self, server):
        remote_write(server.http, [("idle", {}, timed([*NOISE, SPIKE]))])
        assert wait_until(lambda: incidents(server, "idle")[0]["resolution"]) == "idle"

    def test_whatever_is_skipped_is_counted(self, server):
        def counts():
            return server.http.get("/v1/ingest").json()["protocols"]["remote_write"]

        remote_write(server.http)
        before = counts()
        metrics = ["go_threads", "bitspike_streams", "share", "fine"]
        reply = remote_write(server.http, [(name, {}, timed([2])) for name in metrics])
        assert reply.status_code == 400 and reply.json()["detail"].startswith("share: ")
        after = counts()
        assert (
            after["accepted"]
            == before["accepted"] + 1
            == before["accepted"] + read(server, "fine")["n"]
        )
        assert after["skipped"] == {**before["skipped"], "excluded": 2, "refused": 1}

    @pytest.mark.parametrize(
        ("content", "headers", "status"),
        [
            (b"\xff\xff\xff\xff\xff\xff", {}, 400),
            (wire.snappy(b"\x0a\x05a"), {}, 400),
            (wire.snappy(bytes(MAX_BODY_BYTES + 1)), {}, 413),
            (
                b"\0",
                {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v3.Request"},
                415,
            ),
        ],
        ids=["not snappy", "not protobuf", "too large", "unknown message"],
    )
    def test_refusals(self, server, content, headers, status):
        headers = wire.REMOTE_WRITE_HEADERS | headers
        assert (
            server.http.post("/api/v1/write", content=content, headers=headers).status_code
            == status
        )

    def test_version_2_says_what_was_written(self, server):
        def written(body):
            reply = server.http.post("/api/v1/write", content=body, headers=wire.V2_HEADERS)
            header = "X-Prometheus-Remote-Write-{}-Written".format
            counts = [
                reply.headers[header(kind)] for kind in ("Samples", "Histograms", "Exemplars")
            ]
            return reply.status_code, *map(int, counts)

        sizes = [wire.native(30 * n, 45 * n, positive=([(1, 1)], [30 * n])) for n in (1, 2)]
        series = [("second", {}, timed([1, 2, 3])), ("size", {"v": "2"}, timed(sizes))]
        body = wire.request_v2(series, {"second": "counter"}, tail=wire.nested(4, b""))
        assert written(wire.snappy(body)) == (204, 3, 2, 2)
        assert read(server, "second")["fields"]["value"]["type"] == "counter"
        columns = read(server, 'size:histogram{v="2"}', "/history")["columns"]
        assert columns == {"rate": [2], "mean": [1.5], "p99": [1.99]}

        series += [("share", {"v": "2"}, timed([2])), ("odd", {}, timed([wire.native(schema=99)]))]
        assert written(wire.snappy(wire.request_v2(series, {"second": "counter"}))) == (
            400,
            3,
            2,
            0,
        )
        assert written(b"\xff" * 6) == (400, 0, 0, 0)


@pytest.mark.parametrize("store", STORES)
def test_parts_and_members_may_reach_different_workers(store, tmp_path):
    usual = [0.05] * 95 + [0.7] * 5
    requests = [("faults", {}, [point]) for point in timed(range(4))]
    for step in range(14):
        seconds = START + 15 * step
        requests += wire.classic_histogram("wait", {}, seconds, usual * step)
        requests += [("jobs_total", {"pod": pod}, [(seconds, 30 * step)]) for pod in "ab"]
    with (
        store_arguments(store, tmp_path) as arguments,
        configured(tmp_path, *arguments, ingest=INGEST) as first,
        configured(tmp_path, *arguments, ingest=INGEST) as second,
    ):
        remote_write(first.http, types={"faults": "counter"})
        for index, series in enumerate(requests):
            remote_write((first, second)[index % 2].http, [series]).raise_for_status()
        faults = read(second, "faults")
        assert (faults["n"], faults["fields"]["value"]["type"]) == (4, "counter")
        assert read(first, "wait:histogram", "/history")["columns"]["p99"] == [0.9] * 13
        assert read(second, "jobs_total:sum_rate", "/history")["columns"]["value"] == [4] * 3
        wait_until(lambda: metric(first, "bitspike_samples_accepted_total") == len(requests))


def test_every_protocol_is_told_to_retry_while_the_store_is_down(tmp_path):
    point = {"time_unix_nano": START * 10**9, "as_int": 1}
    export = wire.export_request({"name": "a", "gauge": {"data_points": [point]}})
    with redis_server(tmp_path) as redis, configured(tmp_path, "--redis-url", redis.url) as server:
        redis.kill()
        replies = [
            remote_write(server.http, [("a", {}, timed([1]))]),
            server.http.post("/write", content="a value=1"),
            server.http.post(
                "/v1/metrics",
                content=export.SerializeToString(),
                headers={"Content-Type": "application/x-protobuf"},
            ),
        ]
        assert [(each.status_code, each.headers["retry-after"]) for each in replies] == [
            (503, "1")
        ] * 3
        assert Status.FromString(replies[-1].content).message
        assert "\nbitspike_store_up 0.0\n" in server.http.get("/metrics").text


class TestOtlp:
    @pytest.mark.parametrize("temporality", ["CUMULATIVE", "DELTA"])
    def test_the_official_sdk(self, server, temporality):
        exporter = OTLPMetricExporter(
            f"{server.url}/v1/metrics",
            headers={"Authorization": f"Bearer {KEY}"},
            compression=Compression.Gzip,
            preferred_temporality=dict.fromkeys(
                [Counter, Histogram], AggregationTemporality[temporality]
            ),
        )
        provider = MeterProvider(
            [PeriodicExportingMetricReader(exporter, math.inf)],
            Resource({"service.name": temporality}),
            views=[
                View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())
            ],
        )
        meter = provider.get_meter("shop")
        depth, orders = meter.create_gauge("depth"), meter.create_counter("orders")
        histograms = [meter.create_histogram("wait"), meter.create_histogram("size")]
        for step in range(1, 5):
            depth.set(step)
            orders.add(3)
            for histogram in histograms:
                for value in range(1, 101):
                    histogram.record(value * step)
            assert provider.force_flush()

        def history(metric):
            [name] = names(server, f"{metric} {temporality}")
            return read(server, name, "/history")

        assert history("depth")["columns"] == {"value": [1, 2, 3, 4]}
        rates = history("orders")
        seconds = rates["timestamps"][-1] - rates["timestamps"][-2]
        assert rates["fields"]["value"]["observed"][-1] == pytest.approx(3 / seconds, rel=0.05)
        wait, size = history("wait")["columns"], history("size")["columns"]
        assert wait["mean"][-3:] == size["mean"][-3:] == [101, 151.5, 202]
        assert 250 < wait["p99"][-1] <= 500
        assert size["p99"][-1] == pytest.approx(396, rel=0.05)
        provider.shutdown()

    def test_json_with_partial_success(self, server):
        points = [{"asDouble": 1.5, "timeUnixNano": str(time.time_ns())}, {"asDouble": 2}]
        metrics = [{"name": "json.gauge", "gauge": {"dataPoints": points}}]
        body = {"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]}
        reply = server.http.post("/v1/metrics", json=body)
        assert reply.status_code == 200
        assert reply.json()["partialSuccess"]["rejectedDataPoints"] == "1"
        assert read(server, "json.gauge")["n"] == 1

    def test_empty_and_malformed_requests(self, server):
        assert server.http.post("/v1/metrics", json={}).json() == {}
        reply = server.http.post("/v1/metrics", json={"resourceMetrics": 3})
        assert reply.status_code == 400 and "resourceMetrics" in reply.json()["message"]
        assert server.http.post("/v1/metrics", content="x").status_code == 415


class TestInflux:
    def test_the_official_client(self, server):
        points = [
            Point("room air")
            .tag("floor", "2, east")
            .field("co2", 400 + step)
            .time(START + step, "s")
            for step in (1, 0, 2)
        ]
        with InfluxDBClient(server.url, token=KEY, org="any", enable_gzip=True) as client:
            assert client.ping()
            writer = client.write_api(SYNCHRONOUS)
            writer.write("bucket", record=points)
            with pytest.raises(ApiException) as refusal:
                writer.write("bucket", record="kept value=1\nbroken")
        history = read(server, 'room air_co2{floor="2, east"}', "/history")
        assert history["columns"] == {"value": [400, 401, 402]}
        assert history["timestamps"] == [START, START + 1, START + 2]
        assert refusal.value.status == 400 and refusal.value.message.startswith("line 2 ")
        assert read(server, "kept")["n"] == 1

    def test_version_1_as_telegraf_sends_it(self, server):
        auth = ("telegraf", KEY)
        created = server.http.post("/query", data={"q": 'CREATE DATABASE "telegraf"'}, auth=auth)
        assert created.json() == {"results": [{"statement_id": 0}]}
        streamed = iter([gzip.compress(f"mem,host=a used=5i {START}000000000\n".encode())])
        headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain; charset=utf-8"}
        reply = server.http.post("/write?db=telegraf", content=streamed, headers=headers, auth=auth)
        assert reply.status_code == 204
        assert read(server, 'mem_used{host="a"}')["timestamp"] == START
        assert server.http.post("/query", data={"q": "SELECT * FROM mem"}).status_code == 400

    def test_the_probes_and_queries_with_which_clients_begin(self, server):
        with InfluxDBClient(server.url, token="none", org="any") as client:
            assert HealthService(client.api_client).get_health().status == "pass"
        shown = server.http.get("/query", params={"q": "show databases;"}).json()
        assert shown["results"][0]["series"] == [{"name": "databases", "columns": ["name"]}]
        assert server.http.get("/query").json() == {"error": 'missing required parameter "q"'}

    @pytest.mark.parametrize(
        ("content", "headers", "status", "code"),
        [
            (f"lost value=1 {START}", {}, 400, "invalid"),
            ("a value=1", {"Authorization": "Token other"}, 401, "unauthorized"),
            (b" " * (MAX_BODY_BYTES + 1), {}, 413, "request too large"),
            ("a value=1", {"Content-Encoding": "br"}, 415, "unsupported media type"),
        ],
        ids=["seconds", "key", "size", "encoding"],
    )
    def test_errors_have_each_versions_form(self, server, content, headers, status, code):
        first, second = (
            server.http.post(path, content=content, headers=headers)
            for path in ("/write", "/api/v2/write")
        )
        for reply in (first, second):
            assert (reply.status_code, reply.headers["content-type"]) == (
                status,
                "application/json",
            )
        reason = first.headers["X-Influxdb-Error"]
        assert first.json() == {"error": reason}
        assert second.json() == {"code": code, "message": reason}
        assert ("precision=s" in reason) == (status == 400)
        assert names(server, "lost") == []
