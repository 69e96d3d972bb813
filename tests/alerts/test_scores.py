"""What scores high and what does not."""

import numpy as np
import pytest

from bitspike import Stream
from tests.alerts.sources import SOURCES, false_alerts, noise

both_models = pytest.mark.parametrize("model", ["adaptive", "universal"])
DAY = 86_400


def alert_rows(scores):
    return [row for row, alert in enumerate(scores.alert) if alert]


def opening_rows(scores):
    return [incident.opened_row for incident in scores.incidents]


@both_models
def test_a_spike_in_a_short_constant_series_has_the_most_bits_and_the_highest_score(model):
    scores = Stream({"model": model}).observe([51] * 12 + [500_001] + [51] * 12)
    assert scores.bits.argmax() == scores.score.argmax() == 12
    assert not scores.incidents


@both_models
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("row", [60, 1000])
def test_a_ten_sigma_spike_alerts_on_its_own_row(model, seed, row):
    values = noise(row + 100, seed)
    values[row] = 10 * (-1) ** seed
    assert alert_rows(Stream({"model": model}).observe(values)) == [row]


@pytest.mark.parametrize("seed", range(10))
def test_a_three_sigma_shift_alerts_within_twenty_rows_and_becomes_normal(seed):
    values = noise(4000, seed)
    values[1000:] += 3 * (-1) ** seed
    (incident,) = Stream().observe(values).incidents
    assert 1000 <= incident.opened_row < 1020
    assert incident.resolution == "new_normal"
    assert incident.resolved_row == pytest.approx(1000 + DAY / 60, abs=30)


@both_models
def test_a_huge_lasting_shift_is_one_incident_and_later_spikes_still_show(model):
    values = noise(6000)
    values[1000:] += 1e4
    values[5000] += 20
    scores = Stream({"model": model}).observe(values)
    assert opening_rows(scores) == [1000, 5000]


@both_models
def test_noise_that_turns_constant_is_at_most_one_incident_which_resolves(model):
    scores = Stream({"model": model}).observe(np.r_[noise(), np.full(5000, 7.0)])
    assert [incident.state for incident in scores.incidents] in ([], ["resolved"])


@both_models
@pytest.mark.parametrize("first", [0, 3, 100])
def test_extreme_values_leave_figures_finite_and_blind_nothing(model, first):
    values = noise(1500)
    values[first + np.array([0, 150, 300, 450])] = [1.8446744e19, 1e308, -1e308, 5e-324]
    values[1200] = 20
    stream = Stream({"model": model})
    scores = stream.observe(values)
    assert np.isfinite([scores.bits, scores.score]).all()
    assert np.isfinite(list(stream.density()["quantiles"].values())).all()
    assert scores.alert[1200]


@both_models
@pytest.mark.parametrize("flips", [[0, 1], [False, True]])
def test_coin_flips_cost_about_a_bit_and_open_nothing(model, flips):
    config = {"model": model}
    if model == "universal" and flips[0] is not False:
        config["fields"] = {"value": {"type": "integer"}}  # a real field has a density instead
    scores = Stream(config).observe(np.random.default_rng(0).choice(flips, 1000))
    assert scores.bits[100:].mean() == pytest.approx(1, abs=0.05)
    assert not scores.incidents


@both_models
@pytest.mark.parametrize("width", [1, 10])
def test_the_same_outage_alerts_every_time(model, width):
    values = 30 + noise(3300)
    starts = list(range(300, 3300, 300))
    for start in starts:
        values[start : start + width] -= 30
    assert opening_rows(Stream({"model": model}).observe(values)) == starts


@pytest.mark.parametrize("name", SOURCES)
def test_stationary_noise_seldom_opens_an_incident(name):
    runs = [
        false_alerts(Stream().observe(SOURCES[name](np.random.default_rng(seed), 20_000)))
        for seed in range(100, 106)
    ]
    opened, critical = np.sum(runs, axis=0) / (6 * 19_000)
    assert opened <= (10 if name in ("log-normal", "Cauchy") else 2) / 10_000
    assert critical <= 1 / 100_000


@pytest.mark.parametrize("period", [24, 20 * np.pi, 137.3])
@pytest.mark.parametrize("spread", [0, 0.001, 0.1])
def test_a_clean_wave_opens_nothing(period, spread):
    values = np.sin(np.arange(20_000) * 2 * np.pi / period) + spread * noise(20_000, 3)
    assert not Stream().observe(values).incidents


def test_a_nightly_job_stops_alerting_but_not_at_noon():
    random = np.random.default_rng(0)
    values = noise(288 * 10)
    values[288 * np.arange(10) + 36 + random.integers(-2, 3, 10)] += 40
    values[288 * 9 + 144] += 40
    scores = Stream().observe(values, 20_000 * DAY + 300.0 * np.arange(len(values)))
    assert [row for row in opening_rows(scores) if row > 288 * 2] == [288 * 9 + 144]


def test_a_night_at_daytime_levels_alerts():
    times = 20_000 * DAY + 300.0 * np.arange(288 * 10)
    values = 20 * np.sin(2 * np.pi * times / DAY) + noise(len(times))
    values[288 * 8 + 216 :][:12] += 20
    assert opening_rows(Stream().observe(values, times))[-1] == 288 * 8 + 216


@pytest.mark.parametrize(("factor", "view"), [(4, "volatility"), (0, "stillness")])
def test_a_change_of_variance_alerts(factor, view):
    values = np.random.default_rng(0).uniform(-1, 1, 2400)
    values[2000:] *= factor
    stream = Stream()
    scores = stream.observe(values)
    assert 2000 <= opening_rows(scores)[0] < 2100
    views = scores.traces["value"][2, 2000:][scores.score[2000:] >= 14]
    assert view in {stream.field().views[int(number)] for number in views}


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_does_not_matter(unit):
    values = 5 + noise(2000)
    values[[700, 1500]] += [12, -30]
    assert Stream().observe(values * unit).alert == Stream().observe(values).alert


@both_models
def test_a_wild_first_value_blinds_nothing(model):
    values = np.r_[1e12, 1e-3 * noise(), 0.02]
    assert Stream({"model": model}).observe(values).alert[-1]


def test_the_commonest_value_of_a_sparse_series_never_alerts():
    random = np.random.default_rng(0)
    costs = (random.random(10_000) < 0.02) * random.lognormal(9, 2, 10_000).round()
    assert not Stream().observe(costs).severity_codes[costs == 0].any()


def test_a_first_failure_after_a_clean_run_alerts():
    assert alert_rows(Stream().observe([0.0] * 500 + [0.25])) == [500]


@pytest.mark.parametrize("timed", [False, True])
def test_a_counters_reset_is_no_anomaly_but_a_surge_is(timed):
    steps = np.random.default_rng(0).poisson(100, 600).astype(float)
    steps[500] = 1000
    values = steps.cumsum()
    values[300:] -= values[300] - 3
    stream = Stream({"fields": {"value": {"type": "counter"}}})
    scores = stream.observe(values, 10.0 * np.arange(600) if timed else None)
    (incident,) = scores.incidents
    assert (incident.opened_row, incident.observed) == (500, 100 if timed else 1000)


def test_a_short_counter_with_a_reset():
    scores = Stream({"fields": {"value": {"type": "counter"}}}).observe([100, 110, 120, 3, 13])
    assert scores.score.max() < 1
    assert scores.bits[3] == 0


def test_unordered_rows_are_judged_by_their_values_alone():
    values = np.r_[np.tile([0.0, 10.0], 500), [10.0] * 3] + 0.01 * noise(1003)
    assert alert_rows(Stream().observe(values))[-1] == 1000
    assert alert_rows(Stream({"ordered": False}).observe(values)) == []


def test_ids_and_comments_do_not_alert_but_an_amount_does():
    amounts = np.r_[50 + 5 * noise(), 5000]
    rows = [
        {"id": f"{row * 2654435761 % 2**32:x}", "note": f"order {row} " * 20, "amount": amount}
        for row, amount in enumerate(amounts)
    ]
    (incident,) = Stream().observe(rows).incidents
    assert (incident.opened_row, incident.field) == (1000, "amount")
