"""Change points of arrays and of library streams."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

from bitspike import Stream, change_points
from bitspike.errors import InvalidInput
from bitspike_core.changes.evidence import Evidence
from bitspike_core.changes.search import PRIOR_ROWS, Search
from bitspike_core.changes.segments import SHORTEST, measured
from tests.forecasts.sources import (
    NOISES,
    RECORDED,
    SHORT,
    START,
    UNCHANGING,
    carried,
    changing,
    f1,
    length,
)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def only(values, timestamps=None):
    (change,) = change_points(values, timestamps).changes
    return change


def figures(change):
    words = change.explanation.rstrip(".").replace(",", "").split()
    return [float(word) for word in words if word[-1].isdigit()]


def test_each_kind_has_its_row_and_its_figures():
    rows = np.arange(600)
    level = only(120 + 5 * noise(600) + 30 * (rows >= 250))
    assert (level.row, level.kind) == (250, "level") and "rose" in level.explanation
    assert figures(level) == pytest.approx([120, 150], abs=1)
    spread = only(noise(600) * np.where(rows < 250, 8, 2))
    assert spread.kind == "spread" and abs(spread.row - 250) <= 5
    assert figures(spread) == pytest.approx([8, 2], rel=0.15) and "steadier" in spread.explanation
    slope = only(noise(600) - 0.2 * (rows - 250).clip(0), START + 1800 * rows)
    assert (
        slope.kind == "slope" and abs(slope.row - 250) <= 3 and slope.at == START + 1800 * slope.row
    )
    assert "from steady to falling" in slope.explanation and "an hour" in slope.explanation
    assert figures(slope) == pytest.approx([0.4], rel=0.02)


def kt_bits(labels):
    counts = np.bincount(labels, minlength=2)
    return (gammaln(len(labels) + 1) - (gammaln(counts + 0.5) - gammaln(0.5)).sum()) / np.log(2)


@pytest.mark.parametrize("seed", range(4))
def test_labels_get_the_splits_and_savings_of_an_exhaustive_search(seed):
    labels = (np.random.default_rng(seed).random(90) < np.repeat([0.05, 0.9, 0.1], 30)).astype(int)

    def bits(splits):
        parts = np.split(labels, splits)
        is_legal = min(map(len, parts)) >= SHORTEST
        return sum(map(kt_bits, parts)) + len(splits) * (np.log2(90) + 4) if is_legal else np.inf

    best = min((one for count in range(3) for one in combinations(range(90), count)), key=bits)
    found = change_points(labels.astype(bool))
    assert len(best) == 2 and bits(found) == pytest.approx(bits(best))
    assert found.changes[0].bits == pytest.approx(bits(found[1:]) - bits(found))
    assert found.changes[0].kind == "frequencies"
    assert re.fullmatch(
        r'The share of "\w+" in value \w+ from \d+% to \d+%.', found.changes[0].explanation
    )


@pytest.mark.parametrize("carry", [0.0, 0.7])
def test_a_segments_code_is_that_of_generalised_least_squares(carry):
    rows = np.arange(200)
    values = carried(np.random.default_rng(0).uniform(-1, 1, 200), carry) + 0.05 * rows
    code = Search(rows, 0.0).code(values, carry)
    code.sums[:, :3] = np.cumsum(
        [
            [0, 0, 0],
            *[(z, z * z, z * t) for t, z in enumerate(values - carry * np.roll(values, 1))],
        ],
        0,
    )
    code.sums[:, 3] = 0
    part = rows[60:150]
    whiten = np.linalg.inv(np.linalg.cholesky(carry ** abs(part - part[:, None]) / (1 - carry**2)))
    _, (errors,), *_ = np.linalg.lstsq(whiten @ np.vander(part, 2), whiten @ values[part])
    fixed, factor = code.by_length[90]
    (bits,), (is_line,) = measured(code, np.array([60]), np.array([150]))
    assert is_line
    assert bits == pytest.approx(
        (90 + PRIOR_ROWS) / 2 * np.log2((errors + code.prior) * factor) + fixed
    )


def test_the_evidence_for_no_change_is_near_the_true_laws_code():
    innovations = np.random.default_rng(0).standard_t(3, 2000)
    values, evidence = carried(carried(innovations, 0.9), 0.5), Evidence(np.arange(2000), 1e-12)
    bits, lags = evidence.bits(values, np.array([0, 2000]))
    # The evidence leaves out the square root of pi in each value's density.
    true_bits = -(stats.t.logpdf(innovations, 3) + np.log(np.pi) / 2).sum() / np.log(2)
    assert lags == 2 and 0 < bits - true_bits < 30


@pytest.mark.parametrize(("kind", "least"), [("level", 0.85), ("spread", 0.6), ("slope", 0.6)])
def test_most_changes_are_found(kind, least):
    rng = np.random.default_rng(0)
    cases = [changing(rng, length(rng), name, kind) for name in NOISES for _ in range(6)]
    assert np.mean([f1(change_points(values), rows) for values, rows in cases]) > least


def test_few_series_with_no_change_get_one():
    rng = np.random.default_rng(0)
    wrong = {
        name: sum(bool(change_points(source(rng, length(rng)))) for _ in range(12))
        for name, source in UNCHANGING.items()
    }
    assert sum(wrong.values()) <= 0.04 * 12 * len(wrong) and max(wrong.values()) <= 2, wrong


@pytest.mark.parametrize("row", [0, 100, 196])
@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("size", [12, 1e12])
def test_a_spike_is_not_a_change(row, width, size):
    values = noise(200)
    values[row : row + width] += size
    assert change_points(values) == []


def test_labels_that_keep_their_habits_have_none():
    rng = np.random.default_rng(0)
    assert change_points(rng.choice(["a", "b", "c"], 3000, p=[0.9, 0.09, 0.01])) == []
    assert change_points((rng.random(3000) < 0.05).cumsum() % 2 == 0) == []
    assert change_points([f"id {number}" for number in range(500)]) == []
    assert change_points(["a"] * 50 + ["b"] * 50) == [50]


def test_series_with_no_noise():
    assert (
        change_points([3] * 50) == change_points(np.linspace(0, 1, 500)) == change_points([]) == []
    )
    assert change_points([0] * 50 + [1] * 50) == [50]
    assert change_points([1] * 30 + [5] * 40 + [2] * 30) == [30, 70]
    assert change_points(np.abs(np.arange(100) - 40)) in ([40], [41])


def test_missing_values_keep_their_rows_and_break_no_trend():
    values = noise(400) + 0.3 * np.arange(400)
    values[100:180] = values[::7] = np.nan
    assert change_points(values) == []
    values[300:] += 8
    assert change_points(values) == [300]
    assert json.dumps(change_points([None if one != one else one for one in values])) == "[300]"


def test_a_long_series_has_its_exact_rows():
    rows = [31_007, 31_500, 180_013]
    values = (
        1e9
        + noise(200_000)
        + np.array([0, 8, 0, 6])[np.searchsorted(rows, np.arange(200_000), "right")]
    )
    assert change_points(values) == rows


@given(st.integers(0, 999), st.sampled_from([1e-100, -3.0, 1e100]))
def test_units_do_not_matter(seed, unit):
    values, _ = changing(np.random.default_rng(seed), 120, "Gaussian", "level")
    values -= values.mean()
    assert change_points(values * unit) == change_points(values)


@given(st.lists(st.floats(allow_infinity=False) | st.integers(0, 2), min_size=10, max_size=80))
def test_any_numbers_give_ordered_rows_that_save_bits(values):
    found = change_points(values)
    assert found == sorted(set(found)) and all(0 < row < len(values) for row in found)
    assert all(0 < one.bits < np.inf and "nan" not in one.explanation for one in found.changes)


def test_a_stream_counts_from_its_start_and_searches_a_counters_rate():
    rates = 20 + noise(900) + 10 * (np.arange(900) >= 700)
    stream = Stream({"history": 500, "fields": {"sent": {"type": "counter"}}})
    stream.observe(pd.DataFrame({"sent": 60 * rates.cumsum()}), START + 60 * np.arange(900))
    (change,) = stream.changes().changes
    assert (change.row, change.at) == (700, START + 60 * 700)
    assert change.explanation.startswith("the rate of sent rose")
    assert figures(change) == pytest.approx([20, 30], abs=0.3)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.0, np.inf], "not finite"),
        (np.zeros((20, 2)), "neither a number nor a label"),
        ({"a": [1], "b": [2]}, "one column"),
    ],
)
def test_bad_input_is_refused(values, cause):
    with pytest.raises(InvalidInput, match=cause):
        change_points(values)


@pytest.mark.parametrize("levels", [[0, 3] * 3, [0, 3] * 5, range(0, 24, 3)])
def test_a_few_steps_are_changes_however_evenly_they_come(levels):
    values = np.repeat(levels, 100) + noise(100 * len(levels))
    assert f1(change_points(values), range(100, len(values), 100)) == 1


@pytest.mark.parametrize("period", [211, 813])
def test_a_long_sawtooth_is_a_cycle(period):
    rows = np.arange(int(6.5 * period))
    assert change_points(noise(len(rows)) + 10 * (rows / period % 1)) == []


def test_a_smooth_curve_has_only_the_corners_that_show():
    slopes = np.repeat([1.0, 1.1, 1.0, 3.0, 3.1, 3.0], 50)
    (row,) = change_points((slopes + 0.02 * noise(300)).cumsum())
    assert abs(row - 150) <= 2


def test_a_great_jump_in_a_walk_is_a_change():
    assert change_points(noise(200).cumsum() + 20 * (np.arange(200) >= 120)) == [120]


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("steps", 0.9),
        ("small steps", 0.6),
        ("staircase", 0.75),
        ("jumps, smooth noise", 0.75),
        ("turns, smooth noise", 0.55),
    ],
)
def test_changes_in_short_series_are_found(name, least):
    rng = np.random.default_rng(0)
    cases = [SHORT[name](rng) for _ in range(30)]
    assert np.mean([f1(change_points(values), rows) for values, rows in cases]) > least


@pytest.mark.parametrize("name", ["trend", "AR(0.5)", "AR(0.9)", "smooth walk"])
def test_few_series_of_fifty_rows_with_no_change_get_one(name):
    rng = np.random.default_rng(0)
    assert sum(bool(change_points(UNCHANGING[name](rng, 50))) for _ in range(100)) <= 5


@pytest.mark.parametrize("name", RECORDED)
def test_series_like_records_get_about_as_many_changes_as_they_have(name):
    rng = np.random.default_rng(0)
    cases = [RECORDED[name](rng) for _ in range(3)]
    found, true = np.sum([(len(change_points(values)), len(rows)) for values, rows in cases], 0)
    # A curve's bends may be marked too.
    assert true / 2 <= found <= true + 3 * len(cases)


def test_a_sentence_says_that_its_figures_leave_out_a_cycle():
    rows = np.arange(600)
    change = only(100 + 20 * np.sin(rows * np.pi / 12) + noise(600) + 10 * (rows >= 250))
    assert change.explanation.startswith("Apart from its usual cycle, value rose")
    assert figures(change) == pytest.approx([100, 110], abs=1)
