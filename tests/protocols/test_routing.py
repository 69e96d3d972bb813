import pytest
from pydantic import ValidationError

from bitspike.protocols.routing import stream_name
from bitspike.protocols.rules import IngestSettings
from bitspike.service.names import check_name
from bitspike.service.patterns import Pattern
from tests.protocols.pipeline import Pipeline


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
        {"match": 'a{job=~"api.*"}'},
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
    assert source.config.history == 512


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
    errors, heat = found["errors_total"].config, found["heat"].config
    assert (errors.direction, errors.history, errors.sensitivity) == ("up", 64, "normal")
    assert errors.fields["value"].type == "counter"
    assert (heat.sensitivity, heat.history, heat.fields) == ("low", 512, {})


def test_a_rule_overrides_the_suffix():
    rules = [{"match": "queue_count", "kind": "gauge"}, {"match": "rx", "kind": "counter"}]
    found = sources(("queue_count", {}), ("rx", {}), rules=rules)
    assert found["queue_count"].config.fields == {}
    assert found["rx"].config.fields["value"].type == "counter"
