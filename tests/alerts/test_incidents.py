"""How incidents open, escalate and resolve, and the settings that govern them."""

import numpy as np
import pytest

from bitspike import Stream
from bitspike.errors import Conflict
from bitspike.model.inputs import to_batch
from tests.alerts.sources import noise


def warmed(config=None, level=0.0):
    stream = Stream(config)
    assert not stream.observe(level + noise()).incidents
    return stream


def test_two_spikes_close_together_are_two_severities_and_one_incident():
    scores = warmed().observe([40.0, 0.1, 40.0])
    assert scores.severity == ["critical", None, "critical"]
    assert scores.alert == ["critical", None, None]
    assert len(scores.incidents) == 1


def test_fifteen_outliers_in_a_row_notify_once():
    scores = warmed().observe(np.r_[50 + noise(15, 1), noise(200, 2)])
    assert [event.kind for event in scores.events] == ["opened", "resolved"]
    assert all(scores.severity[:15])


def test_an_incident_escalates_once_and_then_resolves():
    scores = warmed().observe(np.r_[8.0, 60.0, 900.0, noise(200, 1)])
    assert scores.alert[:3] == ["warning", "critical", None]
    assert [event.kind for event in scores.events] == ["opened", "escalated", "resolved"]
    (incident,) = scores.incidents
    assert (incident.opened_row, incident.observed, incident.state) == (1000, 60, "resolved")
    assert incident.low < incident.expected < incident.high < 10


def test_slow_rows_resolve_by_the_clock():
    values = np.r_[noise(), 50, noise(20, 1)]
    (incident,) = Stream().observe(values, 3600.0 * np.arange(len(values))).incidents
    assert incident.resolved_at - incident.opened_at == 6 * 3600


def test_an_incident_names_each_field_that_cost_bits():
    columns = {name: 100 + noise(1001, seed) for seed, name in enumerate(["cpu", "disk", "load"])}
    columns["cpu"][-1], columns["load"][-1] = 130, 500
    (incident,) = Stream().observe(columns).incidents
    assert [cause.field for cause in incident.causes] == ["load", "cpu"]
    assert incident.explanation.startswith("load was 500, far above")
    assert incident.explanation.endswith("1 other field was also unusual.")


def test_a_new_label_is_named():
    labels = np.random.default_rng(0).choice(["red", "green", "blue"], 5000).tolist()
    (incident,) = Stream().observe([*labels, "mauve"]).incidents
    assert "mauve" in incident.explanation
    assert incident.observed == "mauve"


def test_warm_up_is_short_and_visible():
    stream = Stream()
    scores = stream.observe([3.0, 4, 2, 900, 3], 3600.0 * np.arange(5))
    assert (scores.bits > 0).all()
    assert not scores.ready
    assert scores.warm_up == 5 / 24
    assert not any(scores.severity)
    assert stream.observe(noise(19)).ready


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize(("direction", "count"), [("up", 0), ("down", 1), ("both", 1)])
def test_direction(model, direction, count):
    stream = warmed({"model": model, "direction": direction}, level=100)
    assert len(stream.observe(np.zeros(3000)).incidents) == count


def test_recovery_from_a_dip_is_not_a_rise():
    stream = warmed({"direction": "up"}, level=100)
    assert not stream.observe(np.r_[np.zeros(20), 100 + noise(300, 1)]).incidents


def test_min_deviation_and_a_fields_own_setting():
    assert not warmed({"min_deviation": 25}).observe([20.0]).incidents
    assert warmed({"min_deviation": 25}).observe([30.0]).incidents
    own = {"min_deviation": 25, "fields": {"value": {"min_deviation": 0}}}
    assert warmed(own).observe([20.0]).incidents


def test_sensitivity_moves_the_threshold_and_not_the_score():
    spikes = np.arange(3, 12, 0.25)
    least, scores = [], []
    for level in ("high", "normal", "low"):
        stream = warmed({"sensitivity": level})
        least.append(next(spike for spike in spikes if stream.score([spike]).alert[0]))
        scores.append(stream.score([7.0]).score[0])
    assert least[0] < least[1] < least[2]
    assert len(set(scores)) == 1


def test_alert_settings_change_on_a_live_stream_but_the_model_does_not():
    stream = warmed()
    stream.reconfigure({"fields": {"value": {"direction": "down"}}})
    assert stream.score([50.0]).alert == [None]
    assert Stream.restore(stream.snapshot()).score([-50.0]).alert == ["critical"]
    for change in ({"model": "universal"}, {"fields": {"value": {"type": "integer"}}}):
        with pytest.raises(Conflict):
            stream.reconfigure(change)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_muted_rows_are_scored_but_neither_learned_nor_alerted_on(model):
    stream, twin = warmed({"model": model}), warmed({"model": model})
    scores = stream.observe_batch(to_batch(np.full(200, 50.0)), muted=np.ones(200, bool))
    assert set(scores.severity) == {"critical"}
    assert not scores.events
    assert stream.n == 1200
    later = noise(50, 1)
    assert stream.observe(later).bits.tolist() == twin.observe(later).bits.tolist()


def test_a_counter_resumes_from_where_a_mute_left_it():
    values = np.random.default_rng(0).poisson(100, 700).cumsum()
    stream = Stream({"fields": {"value": {"type": "counter"}}})
    muted = (np.arange(700) >= 500) & (np.arange(700) < 600)
    assert not stream.observe_batch(to_batch(values), muted).incidents


def test_silence_is_one_incident_that_the_next_row_resolves():
    stream = warmed()
    assert [event.kind for event in stream.open_silence(100.0, 60)] == ["opened"]
    assert stream.open_silence(200.0, 160) == []
    (incident,) = Stream.restore(stream.snapshot()).observe([0.0], [300.0]).incidents
    assert (incident.state, incident.resolved_at) == ("resolved", 300)
