from unittest import mock

import pytest
from pydantic import ValidationError

from bitspike.errors import TooLarge
from bitspike.model.config import StreamConfig
from bitspike.protocols import remote_write, router
from bitspike.protocols.routing import stream_name
from bitspike.protocols.rules import IngestSettings
from bitspike.service.arrivals import Basis
from bitspike.service.kinds import declares_counter
from bitspike.service.names import check_name
from bitspike.service.patterns import Pattern
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline


def config(source):
    return StreamConfig.model_validate_json(source.config)


def sources(*series, **settings):
    pipeline = Pipeline(**settings)
    pipeline.write(*((metric, labels, [(1, 1)]) for metric, labels in series))
    return pipeline.sources


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("http_*", True),
        ("http", False),
        ('{job="api"}', True),
        ('*{job="a*", code!="5??"}', True),
        ('*{job="api",code="5??"}', False),
        ('*{absent=""}', True),
        ('*{absent="?*"}', False),
    ],
)
def test_patterns(pattern, matches):
    assert Pattern(pattern).matches("http_requests", {"job": "api", "code": "200"}) == matches


@pytest.mark.parametrize(
    "rule",
    [
        {"match": "a{job=api}"},
        {"match": 'a{job=~"api("}'},
        {"drop_labels": ["a"], "keep_labels": ["b"]},
        {"aggregate": "sum"},
        {"config": {"sensitivity": "loud"}},
    ],
)
def test_bad_rules(rule):
    with pytest.raises(ValidationError):
        IngestSettings(rules=[rule])


def test_a_stream_is_named_as_prometheus_prints_its_series():
    [source] = sources(("up", {"path": '/a "b"', "job": "api"})).values()
    assert source.name == r'up{job="api",path="/a \"b\""}'
    assert source.labels == {"__name__": "up", "job": "api", "path": '/a "b"'}
    assert config(source).history == 512


def test_different_series_never_share_a_name():
    series = [
        ("a", {"b": "c", "d": "e"}),
        ('a{b="c",d="e"}', {}),
        ("a", {'b="c",d': "e"}),
        ("a", {"b": "x" * 2000}),
        ("a", {"b": "x" * 2001}),
        ("a\x00", {}),
        ("a", {}),
        ("a", {"b": "\x7f"}),
        ("a", {"b": "\x80"}),
    ]
    assert len({check_name(stream_name(*each)) for each in series}) == len(series)


def test_include_exclude_and_our_own_series():
    series = [("web_a", {}), ("web_b", {"env": "dev"}), ("db", {}), ("bitspike_streams", {})]
    assert set(sources(*series)) == {"web_a", 'web_b{env="dev"}', "db"}
    assert set(sources(*series, include=["web_*"], exclude=['{env="dev"}'])) == {"web_a"}
    assert "bitspike_streams" in sources(*series, own_metrics=True)


def test_a_histograms_name_includes_all_its_parts():
    parts = [("wait_count", {}), ("wait_bucket", {"le": "1"}), ("other_count", {})]
    assert set(sources(*parts, include=["wait"])) == {"wait:histogram"}


def test_the_first_matching_rule_sets_the_config():
    rules = [
        {"match": "errors_*", "config": {"direction": "up", "history": 64}},
        {"config": {"sensitivity": "low"}},
    ]
    found = sources(("errors_total", {}), ("heat", {}), rules=rules)
    errors, heat = config(found["errors_total"]), config(found["heat"])
    assert (errors.direction, errors.history, errors.sensitivity) == ("up", 64, "normal")
    assert errors.fields["value"].type == "counter"
    assert (heat.sensitivity, heat.history, heat.fields) == ("low", 512, {})


def test_a_rule_overrides_the_suffix():
    rules = [{"match": "queue_count", "kind": "gauge"}, {"match": "rx", "kind": "counter"}]
    found = sources(("queue_count", {}), ("rx", {}), rules=rules)
    assert config(found["queue_count"]).fields == {}
    assert config(found["rx"]).fields["value"].type == "counter"


def test_a_histogram_keeps_no_pairs_unless_its_rule_asks():
    rules = [{"match": "paired", "config": {"pairs": True}}]
    found = sources(("wait_count", {}), ("paired_count", {}), ("heat", {}), rules=rules)
    pairs = {name: config(source).pairs for name, source in found.items()}
    assert pairs == {"wait:histogram": False, "paired:histogram": True, "heat": True}


def test_labels_are_read_once_until_a_series_type_changes():
    pipeline, series = Pipeline(), [(name, {}, [(1, 1)]) for name in ("faults", "heat")]

    def described(types=None):
        samples = remote_write.decode(wire.write_request(series, types), NOW)
        with mock.patch.object(samples, "describe", wraps=samples.describe) as describe:
            pipeline.take(samples)
        return [call.args[0] for call in describe.call_args_list]

    assert [described(), described(), described({"faults": "counter"})] == [[0, 1], [], [0]]
    assert config(pipeline.sources["faults"]).fields["value"].type == "counter"


def test_routes_hold_as_the_router_grows():
    pipeline = Pipeline()
    for stop in (10, 5000, 5000):
        pipeline.write(*(("m", {"n": str(n)}, [(stop, n)]) for n in reversed(range(stop))))
    assert all(set(pipeline.column(f'm{{n="{n}"}}')) == {n} for n in range(5000))


def test_a_full_router_is_replaced_and_no_request_overfills_it(monkeypatch):
    monkeypatch.setattr(router, "_MAX_BYTES", 20_000)
    pipeline = Pipeline()
    pipeline.write(*(("m", {"n": str(n)}, [(1, 1)]) for n in range(10)))
    assert pipeline.router.renewed() is pipeline.router
    with pytest.raises(TooLarge):
        pipeline.write(*(("m", {"n": str(n)}, [(1, 1)]) for n in range(100)))
    assert len(pipeline.router.renewed().entries) == 0


@pytest.mark.parametrize(
    ("metric", "stored", "rule", "expected"),
    [
        ("jobs_total", None, {}, (True, Basis.NAME)),
        ("jobs", b"counter", {}, (True, Basis.METADATA)),
        ("jobs_total", b"gauge", {}, (False, Basis.METADATA)),
        ("jobs", b"counter gauge", {}, (False, Basis.NAME)),
        ("jobs", b"gauge", {"kind": "counter"}, (True, Basis.RULE)),
        ("jobs", None, {"config": {"fields": {"value": {"min": 0}}}}, (False, Basis.RULE)),
    ],
)
def test_a_source_says_how_sure_its_type_is(metric, stored, rule, expected):
    pipeline = Pipeline(rules=[rule])
    pipeline.router.learn_types({metric: stored} if stored else {}, [])
    pipeline.write((metric, {}, [(1, 1)]))
    source = pipeline.sources[metric]
    assert (declares_counter(source.config), source.basis) == expected
