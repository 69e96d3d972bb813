"""Forecasts in the library, against series whose future law is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bitspike import Stream
from bitspike.errors import InvalidInput
from tests.forecasts.sources import DAY, HOUR, START, carried, clock

DECILES = np.arange(1, 10) / 10


def taught(values, times=None, **config):
    stream = Stream(config)
    stream.observe(values, times)
    return stream


def median(stream, steps):
    return stream.forecast(steps, quantiles=[0.5]).quantiles[:, 0]


def pinball(values, quantiles):
    errors = values[:, None] - quantiles
    return np.maximum(DECILES * errors, (DECILES - 1) * errors).mean()


ROWS, STEPS = np.arange(1048), np.arange(1, 49)
# A signal, and the share of its noise that each row carries over.
LAWS = {
    "noise": (0 * ROWS, 0),
    "AR(0.9)": (0 * ROWS, 0.9),
    "random walk": (0 * ROWS, 1),
    "trend": (0.1 * ROWS, 0),
    "drifting walk": (0.5 * ROWS, 1),
    "period and trend": (5 * np.sin(2 * np.pi * ROWS / 37) - 0.05 * ROWS, 0),
}


@pytest.mark.parametrize("law", LAWS)
def test_the_loss_is_near_the_true_laws_and_the_band_holds(law):
    (signal, carry), rng = LAWS[law], np.random.default_rng(0)
    ours, best, inside = 0, 0, []
    for _ in range(60):
        noise = carried(rng.normal(size=len(ROWS)), carry)
        values = signal + noise - 500
        found = taught(values[:1000]).forecast(48, quantiles=DECILES).quantiles
        centre = signal[1000:] + noise[999] * carry**STEPS - 500
        spread = np.sqrt(np.cumsum(float(carry) ** (2 * STEPS - 2)))
        truth = values[1000:]
        ours += pinball(truth, found)
        best += pinball(truth, stats.norm.ppf(DECILES, centre[:, None], spread[:, None]))
        inside.append((found[:, 0] < truth) & (truth < found[:, -1]))
    assert ours < 1.2 * best
    assert 0.72 < np.mean(inside) < 0.88


def test_a_walks_band_goes_on_widening_past_what_could_be_tested():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(20):
        low, _, high = taught(rng.normal(size=400).cumsum() - 1e4).forecast(1600).quantiles[-1]
        ratios.append((high - low) / (2 * 1.28 * 40))
    assert 0.5 < np.median(ratios) < 2


def test_a_season_that_grows_with_the_level():
    months = np.arange(156)
    sales = 100 * np.exp(0.01 * months + 0.3 * np.sin(2 * np.pi * months / 12))
    noisy = sales * np.random.default_rng(0).lognormal(0, 0.02, 156)
    dates = pd.date_range("2010-01-31", periods=156, freq="ME")
    found = taught(pd.Series(noisy, dates)[:144]).forecast(12)
    assert np.abs(found.quantiles[:, 1] / sales[144:] - 1).mean() < 0.05
    assert list(pd.to_datetime(found.timestamps, unit="s")) == list(dates[144:])


def office(times, zone="UTC"):
    local = pd.to_datetime(times, unit="s", utc=True).tz_convert(zone)
    return 20 + 80 * np.asarray((local.hour >= 9) & (local.hour < 17) & (local.day_of_week < 5))


def test_a_week_in_local_time_across_a_change_of_the_clocks_and_a_holiday():
    times = pd.Timestamp("2026-03-27", tz="UTC").timestamp() + HOUR * np.arange(-24 * 35, 24 * 6)
    values = office(times, "Europe/Berlin") + np.random.default_rng(0).normal(size=len(times))
    config = {"timezone": "Europe/Berlin", "holidays": ["2026-03-31"]}
    stream = taught(values[:-144], times[:-144], **config)
    expected = office(times[-144:], "Europe/Berlin")
    expected[4 * 24 : 5 * 24] = 20
    assert np.array_equal(stream.forecast(144).timestamps, times[-144:])
    assert np.abs(median(stream, 144) - expected).max() < 5


def test_the_calendar_gives_the_day_that_few_retained_rows_lack():
    times = clock(6, 60)
    shape = 50 + 30 * np.sin(2 * np.pi * times / DAY)
    values = shape + np.random.default_rng(0).normal(size=len(times))
    low, middle, high = (
        taught(values[:-1440], times[:-1440], history=128).forecast(1440).quantiles.T
    )
    assert np.abs(middle - shape[-1440:]).max() < 3
    assert 0.65 < np.mean((low < values[-1440:]) & (values[-1440:] < high)) < 0.97


def test_a_month_end_is_foreseen():
    dates = pd.date_range("2026-01-01", "2026-07-02", freq="h")
    values = np.random.default_rng(0).normal(100, 2, len(dates)) * (1 + dates.is_month_end)
    found = median(taught(pd.Series(values, dates)[:-72], history=400), 72)
    assert np.abs(found / (100 + 100 * dates[-72:].is_month_end) - 1).max() < 0.15


def test_gaps_disorder_and_a_wild_value_do_not_move_a_season():
    times, rng = clock(12, 1800), np.random.default_rng(0)
    shape = 50 + 30 * np.sin(2 * np.pi * times / DAY)
    values = shape + rng.normal(size=len(times))
    values[300], values[-52:-48] = 4294967295, np.nan
    kept = np.delete(np.arange(len(times) - 48), np.r_[100:131, 400:417])
    kept[[200, 201]] = kept[[201, 200]]
    assert np.abs(median(taught(values[kept], times[kept]), 48) - shape[-48:]).max() < 4


def test_bounds_whole_numbers_and_rates():
    rows = np.arange(200)
    fields = {"used": {"max": 100}, "left": {"type": "integer"}, "total": {"type": "counter"}}
    fields["balance"] = {"min": -50}
    columns = {"used": 0.45 * rows, "left": 300 - rows, "total": 30 * rows, "balance": 200 - rows}
    stream = taught(columns, START + 10 * rows, fields=fields)
    used, left, total, balance = (stream.forecast(400, name).quantiles for name in fields)
    assert used[9] == pytest.approx(0.45 * 209, abs=0.1) and used.max() == 100
    assert left[:, 1].tolist() == np.maximum(100 - np.arange(400), 0).tolist()
    assert total == pytest.approx(3)
    assert balance.min() == -50


def test_rows_with_no_order_have_their_own_quantiles():
    values = np.sort(np.random.default_rng(0).lognormal(size=500))
    found = taught(values, ordered=False).forecast(2).quantiles
    assert found == pytest.approx(np.tile(np.quantile(values, [0.1, 0.5, 0.9]), (2, 1)))


numbers = st.floats(allow_infinity=False) | st.integers(-3, 3).map(float)


@given(
    st.lists(
        st.tuples(numbers, st.sampled_from([0, 1, 60, 3600, -500, 1e7])), min_size=8, max_size=90
    ),
    st.sampled_from(["adaptive", "universal"]),
    st.booleans(),
)
def test_any_rows_give_ordered_finite_quantiles_and_change_nothing(rows, model, is_timed):
    values, gaps = np.array([*rows, *[(1.0, 60)] * 8]).T
    stream = taught(values, START + gaps.cumsum() if is_timed else None, model=model)
    before = stream.snapshot()
    found = stream.forecast(70, quantiles=[0.999, 0.001, 0.3, 0.5]).quantiles
    assert np.isfinite(found).all() and (np.diff(found[:, [1, 2, 3, 0]]) >= 0).all()
    fewer = stream.forecast(9, quantiles=[0.3]).quantiles
    assert fewer[:, 0] == pytest.approx(found[:9, 2], rel=1e-6, abs=1e-9 * np.abs(found).max())
    assert stream.snapshot() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"steps": 0}, "steps must be"),
        ({"steps": 2.5}, "steps must be"),
        ({"steps": 100_001}, "steps must be"),
        ({"steps": 100_000, "quantiles": np.linspace(0.1, 0.9, 11)}, "at most 1,000,000"),
        ({"quantiles": [10, 90]}, "above 0 and below 1"),
        ({"quantiles": ["high"]}, "must be numbers"),
        ({"quantiles": []}, "1 to 99"),
        ({}, "name a field"),
        ({"field": "side"}, "has no forecast"),
        ({"field": "late"}, "needs 8 values"),
    ],
)
def test_a_bad_question_is_refused(arguments, cause):
    stream = taught({"side": ["a"] * 20, "late": [None] * 13 + [1] * 7})
    with pytest.raises(InvalidInput, match=cause):
        stream.forecast(**arguments)


@pytest.mark.parametrize("rows", [200, 700])
def test_one_step_is_neither_a_trend_nor_a_season(rows):
    for noise in np.random.default_rng(0).normal(size=(10, rows)):
        values = noise + 8 * (np.arange(rows) >= rows // 2)
        assert np.abs(median(taught(values), 50) - 8).max() < 2
