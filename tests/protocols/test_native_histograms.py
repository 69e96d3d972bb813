"""Native histograms, and what remote-write 2.0 says of a series."""

import math
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cramjam
import httpx
import pytest
import yaml

from bitspike.errors import TooLarge
from bitspike.model.config import StreamConfig
from bitspike.protocols import remote_write
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import MAX_BUCKETS, MAX_REQUEST_BUCKETS
from tests.programs import free_port, require, running, wait_until
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline, by_series
from tests.protocols.wire import native

GAUGE_HINT, RESET_HINT = 3, 1


@pytest.fixture(params=["write", "write_v2"])
def send(request):
    """Sends one series' values, ten seconds apart and a request each, in 1.0 or 2.0."""

    def run(*values, **settings):
        pipeline = Pipeline(**settings)
        for step, value in enumerate(values):
            getattr(pipeline, request.param)(("wait", {}, [(NOW + 10 * step, value)]))
        return pipeline

    return run


def steady(count, **options):
    """All between 1 and 2."""
    return native(count, 1.5 * count, positive=([(1, 1)], [count]), **options)


def read(value):
    [[(_, histogram)]] = by_series(
        remote_write.decode(wire.write_request([("wait", {}, [(1, value)])]), NOW)
    ).values()
    return histogram


@pytest.mark.parametrize("number", [int, float])
def test_sparse_buckets_on_both_sides(number):
    positive = ([(0, 2), (1, 1)], [number(3), number(1), number(4)])
    value = native(
        number(15),
        9,
        schema=-1,
        zeros=5,
        threshold=0.5,
        negative=([(1, 1)], [2]),
        positive=positive,
    )
    bounds = [-4, -1, -0.5, 0.5, 1, 4, 16, 64]
    assert read(value) == Histogram(15, 9, bounds, [0, 2, 2, 7, 10, 11, 11, 15])


def test_custom_buckets():
    value = native(9, 1, schema=-53, custom=[-1, 0.5, 2], positive=([(0, 1), (1, 2)], [2, 3, 4]))
    assert read(value) == Histogram(9, 1, [-1, 0.5, 2], [2, 2, 5])


def test_the_bucket_for_infinity():
    histogram = read(native(2, math.inf, positive=([(1024, 2)], [1, 1])))
    assert histogram.below[-1] == 2 and math.isfinite(histogram.quantile(0.99))


def test_rows_follow_new_buckets_and_a_coarser_schema(send):
    pipeline = send(
        native(100, 0, schema=1, positive=([(1, 1)], [100])),
        native(200, 700, schema=1, positive=([(1, 1), (4, 1)], [100, 100])),
        native(300, 850, schema=0, positive=([(1, 1), (1, 1)], [200, 100])),
    )
    low = 2**2.5
    assert pipeline.rows["wait:histogram"] == [
        {"time": NOW + 10, "rate": 10, "mean": 7, "p99": pytest.approx(low + 0.99 * (8 - low))},
        {"time": NOW + 20, "rate": 10, "mean": 1.5, "p99": 1.99},
    ]


def test_a_reset_that_only_the_hint_shows(send):
    pipeline = send(steady(100), steady(110, hint=RESET_HINT), steady(210))
    assert pipeline.column("wait:histogram", "rate") == [10]


def test_a_gauge_histogram_is_read_as_it_stands_and_ends_with_a_marker(send):
    pipeline = send(*(steady(count, hint=GAUGE_HINT) for count in (9, 7, 8)), native(0, wire.STALE))
    assert pipeline.column("wait:histogram", "count") == [7, 8]
    assert pipeline.ended == {"wait:histogram"} and not pipeline.skipped


def test_only_the_stale_marker_ends_it(send):
    with_nan = native(30, math.nan, positive=([(1, 1)], [29]))
    pipeline = send(steady(10), with_nan)
    assert pipeline.column("wait:histogram", "rate") == [2] and not pipeline.ended
    pipeline = send(steady(10), native(0, wire.STALE), steady(50), steady(60))
    assert pipeline.column("wait:histogram", "rate") == [1] and pipeline.ended


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (native(1, schema=9), "schema 9"),
        (native(1, positive=([(0, 2**32 - 1)], [1])), "spans"),
        (native(2, positive=([(0, 1), (-1, 1)], [1, 1])), "spans"),
        (native(1, positive=([(0, 2)], [2, -1])), "negative"),
        (native(math.nan), "not finite"),
        (native(1, threshold=math.nan), "zero_threshold"),
        (native(1, schema=-53, custom=[2, 1]), "do not increase"),
        (native(1, schema=-53, custom=[1], positive=([(2, 1)], [1])), "outside"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_invalid_one_is_named(value, cause):
    samples = remote_write.decode(wire.write_request([("wait", {}, [(1, value)])]), NOW)
    assert not by_series(samples) and samples.skipped == {"invalid": 1}
    assert "'wait'" in samples.problem and cause in samples.problem


def test_a_request_of_too_many_buckets():
    wide = native(0, schema=8, positive=([(0, MAX_BUCKETS)], [0] * MAX_BUCKETS))
    points = [(time, wide) for time in range(MAX_REQUEST_BUCKETS // MAX_BUCKETS + 1)]
    with pytest.raises(TooLarge):
        Pipeline().write(("wait", {}, points))


def test_one_that_is_also_sent_as_classic_keeps_one_layout():
    pipeline = Pipeline()
    for step in range(1, 6):
        pipeline.write(("wait", {}, [(10 * step, steady(100 * step))]))
        pipeline.write(*wire.classic_histogram("wait", {}, 10 * step, [1.5] * 100 * step))
    assert pipeline.column("wait:histogram", "p99")[1:] == [4.96] * 3


class TestVersion2:
    def test_each_series_has_its_own_type(self):
        pipeline = Pipeline()
        for job, declared in (("a", "counter"), ("b", "gauge")):
            names = ("faults", "queue_count", "faults_created")
            series = [(name, {"job": job}, [(1, 1)]) for name in names]
            pipeline.write_v2(*series, types=dict.fromkeys(names, declared))
        counters = {
            name
            for name, source in pipeline.sources.items()
            if StreamConfig.model_validate_json(source.config).fields
        }
        assert len(pipeline.rows) == 6
        assert counters == {'faults{job="a"}', 'queue_count{job="a"}'}

    def test_a_classic_gauge_histogram(self):
        pipeline = Pipeline()
        for at, size in enumerate([8, 6, 7]):
            parts = [
                (name.replace("_count", "_gcount").replace("_sum", "_gsum"), *rest)
                for name, *rest in wire.classic_histogram("queue", {}, at, [2] * size)
            ]
            pipeline.write_v2(*parts, types={name: "gaugehistogram" for name, *_ in parts})
        assert pipeline.column("queue:histogram", "count") == [6, 7]

    @pytest.mark.parametrize("on_series", [True, False])
    def test_a_new_start_time_is_a_reset_though_the_count_rose(self, on_series):
        pipeline = Pipeline()
        for at, start, size in [(10, 1, 10), (20, 1, 20), (30, 21, 25), (40, 21, 35)]:
            parts = wire.classic_histogram("wait", {}, at, [2] * size)
            if on_series:
                pipeline.write_v2(*parts, tail=wire.whole(6, 1000 * start))
            else:
                pipeline.write_v2(*((*named, [(*point, start)]) for *named, [point] in parts))
        assert pipeline.column("wait:histogram", "rate") == [1, 1]

    @pytest.mark.parametrize("references", [b"\x01\x09", b"\x01", b"\x01\x02" * 2])
    def test_bad_references_spoil_no_other_series(self, references):
        bad = wire.nested(5, wire.nested(1, references) + wire.encode_sample(1, 1))
        pipeline = Pipeline()
        pipeline.take(remote_write.decode(wire.request_v2([("up", {}, [(1, 1)])]) + bad, NOW, 2))
        assert list(pipeline.rows) == ["up"] and pipeline.skipped == {"invalid": 1}


def test_what_a_real_prometheus_forwards_has_the_quantile_that_it_computes(tmp_path):
    bodies, port, start = [], free_port(), round(time.time()) + 30
    side = ([(-3, 2), (4, 3)], [5, 40, 30, 20, 5])
    values = [
        native(0, 0, schema=2, threshold=0.001),
        native(203, 77, schema=2, zeros=3, threshold=0.001, positive=side, negative=side),
        native(0, wire.STALE),
    ]
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), partial(Forwarded, bodies))
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    destination = {
        "url": f"http://127.0.0.1:{receiver.server_port}",
        "send_native_histograms": True,
        "queue_config": {"batch_send_deadline": "100ms"},
    }
    (tmp_path / "prometheus.yml").write_text(yaml.dump({"remote_write": [destination]}))
    command = [
        require("prometheus"),
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address=127.0.0.1:{port}",
        "--web.enable-remote-write-receiver",
        "--enable-feature=native-histograms",
    ]
    pipeline = Pipeline()

    def has_ended():
        while bodies:
            pipeline.take(remote_write.decode(bodies.pop(0), time.time()))
        return pipeline.ended

    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    with receiver, http, running(command, port):
        wait_until(lambda: http.get("/-/ready").status_code == 200)
        for step, value in enumerate(values):
            wire.remote_write(http, [("wait", {}, [(start + step, value)])]).raise_for_status()
        question = {"query": "histogram_quantile(0.99, wait)", "time": start + 1}
        [answer] = http.get("/api/v1/query", params=question).json()["data"]["result"]
        assert wait_until(has_ended) == {"wait:histogram"}
        receiver.shutdown()
    [row] = pipeline.rows["wait:histogram"]
    # Prometheus 3 interpolates on a logarithmic scale, which differs by less than this.
    assert row["p99"] == pytest.approx(float(answer["value"][1]), rel=0.005)
    assert (row["rate"], row["mean"]) == (203, pytest.approx(77 / 203, rel=1e-5))


class Forwarded(BaseHTTPRequestHandler):
    def __init__(self, bodies, *request):
        self.bodies = bodies
        super().__init__(*request)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.bodies.append(bytes(cramjam.snappy.decompress_raw(body)))
        self.send_response(204)
        self.end_headers()
