import math

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point

from bitspike.errors import InvalidInput, TooLarge
from bitspike.protocols import influx, otlp, remote_write
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import MAX_SAMPLES, Delta, SeriesName, is_stale
from tests.protocols import fuzz, wire
from tests.protocols.pipeline import NOW, Pipeline, by_series

SECOND = 10**9


def by_metric(samples):
    return {series.metric: points for series, points in by_series(samples).items()}


class TestRemoteWrite:
    def test_labels_and_samples(self):
        body = wire.write_request([("up", {"job": "é", "empty": ""}, [(1.5, 1), (3, 0)])])
        expected = {SeriesName("up", (("job", "é"),), None): [(1.5, 1), (3, 0)]}
        assert by_series(remote_write.decode(body, NOW)) == expected

    def test_only_the_stale_marker_ends_a_series(self):
        points = [(1, math.nan), (2, math.inf), (3, -math.inf), (4, wire.STALE)]
        samples = remote_write.decode(wire.write_request([("up", {}, points)]), NOW)
        *others, (time, value) = by_metric(samples)["up"]
        assert time == 4 and is_stale(value)
        assert others == [(1, math.inf), (2, math.inf), (3, math.inf)]
        assert samples.problem is None

    def test_a_time_in_the_wrong_unit_is_refused(self):
        samples = remote_write.decode(wire.write_request([("up", {}, [(NOW * 1000, 1)])]), NOW)
        assert not by_series(samples)
        assert "check its unit" in samples.problem

    @pytest.mark.parametrize(
        "labels",
        [b"", wire.encode_labels("a", {}) * 2, wire.nested(1, wire.nested(1, b"\xff"))],
        ids=["nameless", "repeated", "not UTF-8"],
    )
    def test_a_bad_series_spoils_no_other(self, labels):
        body = wire.nested(1, labels + wire.encode_sample(1, 1))
        pipeline = Pipeline()
        pipeline.take(remote_write.decode(body + wire.write_request([("up", {}, [(1, 1)])]), NOW))
        assert list(pipeline.rows) == ["up"]
        assert pipeline.skipped == {"invalid": 1}

    def test_too_many_samples(self):
        with pytest.raises(TooLarge):
            remote_write.decode(wire.nested(1, b"\x12\x00" * (MAX_SAMPLES + 1)), NOW)


class TestInflux:
    def test_every_kind_of_value(self):
        line = b'cpu,host=a idle=-1.5e1,n=42i,u=7u,up=t,down=FALSE,say="a, \\"b\\"\nc=1" 2000000000'
        samples = influx.decode(line, NOW)
        values = {metric: points[0][1] for metric, points in by_metric(samples).items()}
        assert values == {"cpu_idle": -15, "cpu_n": 42, "cpu_u": 7, "cpu_up": 1, "cpu_down": 0}
        assert samples.skipped == {"unsupported": 1}

    @pytest.mark.parametrize(
        ("precision", "seconds"),
        [("ns", 6e-6), ("u", 6e-3), ("us", 6e-3), ("ms", 6), ("s", 6000), ("m", 360_000)],
    )
    def test_precision(self, precision, seconds):
        samples = influx.decode(b"a value=1 6000", NOW, precision)
        assert by_metric(samples) == {"a": [(seconds, 1)]}

    @pytest.mark.parametrize(
        ("time", "precision", "advice"),
        [
            (NOW, "", "precision=s"),
            (NOW * 10**3, "", "precision=ms"),
            (NOW * 10**6, "", "precision=us"),
            (NOW, "ns", "precision=s"),
            (NOW, "ms", "precision=s"),
            (NOW // 3600, "", "precision=ns, us, ms, s, m or h"),
            (NOW * SECOND, "s", "`precision` sets"),
        ],
    )
    def test_a_time_in_another_unit_is_refused(self, time, precision, advice):
        samples = influx.decode(f"kept value=1\na x=1,y=2 {time}".encode(), NOW, precision)
        assert set(by_metric(samples)) == {"kept"}
        assert samples.skipped == {"invalid": 2}
        assert samples.problem.endswith(advice)

    def test_lines_without_times_stay_apart(self):
        first, second = by_metric(influx.decode(b"a value=1\r\n\n# note\n  a value=2\n", NOW))["a"]
        assert NOW == first[0] < second[0] < NOW + 0.001

    @pytest.mark.parametrize(
        "line",
        ["a", "a x", "a x=", "a x=1,", "a x=1 2 3", "a x=1_0", "a x=NaN", "a x=-1u", "a x=1.5i",
         "a x=truth", 'a x="open', "a x=1 1.5", "a x=1y=2", "a x=1 " + "9" * 20],
    )  # fmt: skip
    def test_a_bad_line_is_named_and_the_rest_kept(self, line):
        samples = influx.decode(f"good value=1\n{line}\nalso value=1".encode(), NOW)
        assert set(by_metric(samples)) == {"good", "also"}
        assert samples.problem.startswith("line 2 ")

    def test_only_a_fields_own_name_makes_it_a_counter(self):
        body = b"processes total=1\nweb requests_total=1\nhits counter=1\njobs_total value=1"
        kinds = [series.kind for series in by_series(influx.decode(body, NOW))]
        assert kinds == ["gauge", "counter", "counter", "counter"]

    names = st.text(st.sampled_from('ab é,="'), min_size=1)

    @given(names, st.dictionaries(names, names), names, st.floats(-1e300, 1e300), st.text())
    def test_reads_what_the_official_client_writes(self, name, tags, field, value, text):
        point = Point.from_dict(
            {"measurement": name, "tags": tags, "fields": {field: value, "z": text}, "time": SECOND}
        )
        samples = influx.decode(point.to_line_protocol().encode(), NOW)
        expected = SeriesName(f"{name}_{field}", tuple(sorted(tags.items())), "gauge", is_hint=True)
        assert by_series(samples) == {expected: [(1, value)]}


class TestOtlp:
    @staticmethod
    def decode(shape, point, resource=(), **data):
        metric = {
            "name": "m",
            shape: {**data, "data_points": [{"time_unix_nano": 9 * SECOND, **point}]},
        }
        return otlp.decode(wire.export_request(metric, resource=resource).SerializeToString(), NOW)

    @pytest.mark.parametrize(
        ("temporality", "monotonic", "kind", "value"),
        [(2, True, "counter", 3), (2, False, "gauge", 3), (1, True, "delta", Delta(4, 3))],
    )
    def test_sums(self, temporality, monotonic, kind, value):
        point = {"as_int": 3, "start_time_unix_nano": 4 * SECOND}
        samples = self.decode(
            "sum", point, aggregation_temporality=temporality, is_monotonic=monotonic
        )
        assert by_series(samples) == {SeriesName("m", (), kind): [(9, value)]}

    def test_a_resource_labels_its_series_without_its_command_line(self):
        resource = wire.attributes(**{"host.name": "a", "process.command_line": "run --key=k"})
        point = {"as_double": 1, "attributes": [{"key": "code", "value": {"int_value": 200}}]}
        [series] = by_series(self.decode("gauge", point, resource))
        assert series.labels == (("code", "200"), ("host.name", "a"))

    def test_no_recorded_value_ends_a_series(self):
        [(_, value)] = by_metric(self.decode("gauge", {"flags": 1}))["m"]
        assert is_stale(value)

    def test_exponential_buckets(self):
        point = {
            "count": 10,
            "sum": 20,
            "scale": -1,
            "zero_count": 1,
            "negative": {"offset": 0, "bucket_counts": [2]},
            "positive": {"offset": 1, "bucket_counts": [3, 4]},
        }
        samples = self.decode("exponential_histogram", point, aggregation_temporality=2)
        expected = Histogram(10, 20, [-4, -1, 0, 4, 16, 64], [0, 2, 3, 3, 6, 10])
        assert by_metric(samples) == {"m": [(9, expected)]}

    @pytest.mark.parametrize(
        ("shape", "point", "temporality"),
        [
            ("sum", {"as_int": 1}, 0),
            ("sum", {}, 2),
            ("sum", {"as_int": 1, "time_unix_nano": 0}, 2),
            ("histogram", {"explicit_bounds": [2, 1], "bucket_counts": [1, 1, 1]}, 2),
            ("histogram", {"explicit_bounds": [1], "bucket_counts": [1]}, 2),
        ],
    )
    def test_invalid_points(self, shape, point, temporality):
        samples = self.decode(shape, point, aggregation_temporality=temporality)
        assert not by_series(samples)
        assert samples.skipped == {"invalid": 1}
        assert "'m'" in samples.problem

    def test_json_as_the_specification_spells_it(self):
        exemplar = {"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174"}
        points = [
            {"asInt": "5", "timeUnixNano": "1000000000", "exemplars": [exemplar], "new": 1},
            {"asInt": 6, "timeUnixNano": 2000000000},
            {"asDouble": "NaN", "timeUnixNano": "3000000000"},
        ]
        data = {"aggregationTemporality": 2, "isMonotonic": True, "dataPoints": points}
        body = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "m", "sum": data}]}]}]}
        samples = otlp.decode(orjson.dumps(body), NOW, is_json=True)
        assert by_series(samples) == {
            SeriesName("m", (), "counter"): [(1, 5), (2, 6), (3, math.inf)]
        }

    def test_a_body_that_would_swell_when_parsed(self):
        with pytest.raises(TooLarge):
            otlp.decode(b"\x0a\x00" * 3_000_000, NOW)
        with pytest.raises(TooLarge):
            otlp.decode(b'{"resourceMetrics": [' + b"{}," * 3_000_000 + b"{}]}", NOW, is_json=True)

    @pytest.mark.parametrize("body", [b"[" * 100_000, b"\xff", b"[1]", b'{"resourceMetrics": 1}'])
    def test_bad_json(self, body):
        with pytest.raises(InvalidInput):
            otlp.decode(body, NOW, is_json=True)


@pytest.mark.filterwarnings("ignore:Bool value")
@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_mutated_requests(target):
    assert sum(fuzz.fuzz(target, session)["rows"] for session in range(4)) > 50
