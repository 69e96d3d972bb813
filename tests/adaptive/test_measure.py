"""The adaptive measure is a code: it sums to one, and it keeps up with its best expert."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from bitspike import Stream
from bitspike.model.snapshot import save_state
from bitspike_core.adaptive.series import SERIES, AdaptiveSeries
from bitspike_core.trace import BITS, LONE_LINES, RANK, RELATED_LINES
from tests.adaptive import naive
from tests.alerts.sources import SOURCES, noise

NO_TIMES = np.empty(0)


def trace_of(series, values, lines=LONE_LINES):
    trace = np.empty((lines, len(values)))
    series.observe(np.array(values, float), NO_TIMES, 0, trace)
    return trace


def next_probabilities(series, candidates):
    learned = series.memory.copy()
    probabilities = []
    for candidate in candidates:
        probabilities.append(2 ** -trace_of(series, [candidate])[BITS, 0])
        series.memory[:] = learned
    return np.array(probabilities)


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=120), st.booleans())
def test_the_next_value_has_a_law_that_sums_to_one(past, ordered):
    series = AdaptiveSeries(0, ordered=ordered, resolution=1.0)
    trace_of(series, past)
    inside = next_probabilities(series, range(-300, 301))
    below = series.cdf(np.arange(-300.5, 301))
    assert inside == pytest.approx(np.diff(below), rel=1e-6)
    assert inside.sum() + below[0] + 1 - below[-1] == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "rows"), [("AR(0.95)", 600), ("log-normal", 600), ("Gaussian", 4500)]
)
def test_the_kernels_agree_with_their_plain_twin(name, rows):
    values = SOURCES[name](np.random.default_rng(0), rows).round(2)
    computed = trace_of(AdaptiveSeries(0, resolution=0.01), values)[BITS, 1:]
    assert computed == pytest.approx(naive.code_lengths(values, 0.01), abs=1e-6)


def test_escapes_to_a_finer_grid_keep_the_sum_within_one():
    series = AdaptiveSeries(0)
    trace_of(series, np.random.default_rng(0).poisson(4, 500))
    total = next_probabilities(series, np.arange(-2000, 3000) / 100).sum()
    assert 0.99 < total <= 1


def test_a_first_value_has_a_law_that_sums_to_at_most_one():
    total = next_probabilities(AdaptiveSeries(0, resolution=1.0), range(-2000, 2001)).sum()
    assert 0.6 < total <= 1


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=80))
def test_any_finite_values_cost_finite_bits_that_are_not_negative(values):
    scores = Stream().observe(values)
    assert np.isfinite([scores.bits, scores.score]).all()
    assert (scores.bits >= 0).all()


@pytest.mark.parametrize("name", SOURCES)
def test_the_mixture_is_within_log_n_bits_of_its_constant_expert(name):
    stream, random = Stream(), np.random.default_rng(0)
    for size in (10, 100, 1000, 30_000):
        stream.observe(SOURCES[name](random, size))
        field = stream.summary()["fields"]["value"]
        regret = stream.total_bits - field["constant_expert_bits"]
        assert regret <= math.log2(stream.n + 1) + math.log2(len(field["weights"]))


def excess_bits(values, times=None):
    """Over the last half, beyond what Gaussian noise of unit variance must cost."""
    stream = Stream({"fields": {"value": {"resolution": 0.001}}})
    bits = stream.observe(values, times).bits[len(values) // 2 :]
    return bits.mean() - math.log2(math.sqrt(2 * math.pi * math.e) / 0.001), stream


@pytest.mark.parametrize("memory", [0, 0.95, 1, -0.8])
def test_autoregressions_cost_little_more_than_their_entropy_rate(memory):
    excess, _ = excess_bits(lfilter([1], [1, -memory], noise(20_000)))
    assert abs(excess) < 0.07


@pytest.mark.parametrize("period", [7, 50, 333])
def test_a_period_is_found_in_the_data(period):
    pattern = 20 * noise(period, seed=1)
    excess, stream = excess_bits(np.resize(pattern, 20_000) + noise(20_000))
    assert stream.summary()["fields"]["value"]["period"] % period == 0
    assert excess < 0.2


@pytest.mark.parametrize("hours", [24, 168])
def test_days_and_weeks_are_learned_from_timestamps_despite_gaps(hours):
    kept = np.flatnonzero(np.random.default_rng(2).random(20_000) < 0.7)
    values = (20 * noise(hours, seed=1))[kept % hours] + noise(len(kept))
    with_times, _ = excess_bits(values, 3600.0 * kept)
    without, _ = excess_bits(values)
    assert with_times < without - 1.5


@pytest.mark.parametrize(("digits", "resolution"), [(0, 1), (1, 0.1), (2, 0.01), (12, 0.001)])
def test_the_resolution_is_the_datas_grid_but_no_finer_than_its_spread_needs(digits, resolution):
    stream = Stream()
    stream.observe((5 * noise()).round(digits))
    assert stream.summary()["fields"]["value"]["resolution"] == pytest.approx(resolution)


def test_one_odd_value_does_not_refine_the_grid_for_good():
    counts = np.random.default_rng(0).poisson(4, 1000).astype(float)
    odd = counts.copy()
    odd[300] = 4.125
    clean, spoiled = (Stream().observe(values).bits[600:].mean() for values in (counts, odd))
    assert spoiled == pytest.approx(clean, abs=0.05)


@pytest.mark.parametrize("name", SOURCES)
def test_ranks_are_uniform_and_the_band_holds_most_values(name):
    values = SOURCES[name](np.random.default_rng(0), 10_000)
    ranks = trace_of(AdaptiveSeries(0), values, RELATED_LINES)[RANK, 1000:]
    assert stats.kstest(ranks, "uniform").statistic < 0.03
    low, expected, high = Stream().observe(values).band()
    assert ((low <= expected) & (expected <= high))[1:].all()
    assert np.mean((low <= values) & (values <= high), where=np.arange(10_000) >= 1000) > 0.975


def test_the_density_and_quantiles_match_the_source():
    stream = Stream()
    stream.observe(10 + 2 * noise(50_000))
    law = stream.density()
    assert law["density"] == pytest.approx(stats.norm(10, 2).pdf(law["x"]), abs=0.025)
    assert law["quantiles"]["0.95"] == pytest.approx(stats.norm(10, 2).ppf(0.95), abs=0.2)


def test_a_record_is_small_and_fills_whole_cache_lines():
    time_to_limit = SERIES["prospect"].itemsize + SERIES["rooms"].itemsize
    assert SERIES.itemsize - time_to_limit <= 23_000 and time_to_limit <= 350
    assert SERIES.itemsize % 64 == 0


def test_a_mature_series_is_stored_in_15_kilobytes():
    rows, stream = np.arange(20_000), Stream()
    stream.observe(50 + 20 * np.sin(rows * np.pi / 144) + noise(len(rows)), 300.0 * rows)
    assert len(save_state(stream.learned())) <= 15_000


@pytest.mark.parametrize("period", [7, 50, 200])
def test_a_period_that_repeats_exactly_costs_almost_nothing(period):
    values = np.resize((100 * noise(period)).round(2), 6000)
    assert Stream().observe(values).bits[1500:].mean() < 0.2


@pytest.mark.parametrize(("unit", "offset"), [(1e-130, 0), (1e130, 0), (1, 1e9), (0.01, -1e9)])
def test_alerts_do_not_depend_on_the_unit_or_the_offset(unit, offset):
    values = noise(6000)
    values[[3000, 4000]] += 9, -12
    values[5000:] += 4
    plain, moved = Stream().observe(values), Stream().observe(offset + unit * values)
    assert len(plain.incidents) == 3
    assert (moved.alert_codes > 0).tolist() == (plain.alert_codes > 0).tolist()
    assert moved.alert == plain.alert or (offset and "critical" not in moved.alert)


def test_a_series_that_moves_far_from_its_start_is_as_watchful_there():
    values = noise(8000) + 1e9 * (np.arange(8000) >= 1000)
    values[7000] += 12
    opened = [incident.opened_row for incident in Stream().observe(values).incidents]
    assert opened == [1000, 7000]


def test_expected_values_have_one_more_digit_than_the_data():
    _, expected, _ = Stream().observe((50 + 5 * noise()).round(1)).band()
    assert expected[10:].tolist() == expected[10:].round(2).tolist()
    assert expected[10:].tolist() != expected[10:].round(1).tolist()


def test_a_snapshot_stays_small():
    stream = Stream()
    stream.observe(np.resize(9 * noise(509, 1), 10**6) + noise(10**6), 60.0 * np.arange(10**6))
    assert len(stream.snapshot()) < 16_000
