"""Incidents about a limit that a series is heading for."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitspike import Stream
from bitspike.errors import InvalidConfig
from tests.forecasts.sources import DAY, HARMLESS, HOUR, START, clock, filling_disk, limit_events


def story(events):
    return [(event.kind, event.incident.severity) for event in events]


TOLD = [("opened", "warning"), ("escalated", "critical")]


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("interval", [15, 300, 3600])
@pytest.mark.parametrize("steady_days", [0, 5])
def test_a_filling_disk_is_told_of_once_a_day_ahead(is_declared, interval, steady_days):
    times, used, full = filling_disk(np.random.default_rng(0), interval, steady_days=steady_days)
    events = limit_events(
        used[times < full + 6 * HOUR], times[times < full + 6 * HOUR], is_declared
    )
    assert story(events) == TOLD
    warning, critical = (event.incident for event in events)
    assert 30 < (full - warning.at) / HOUR < 60 and 4 < (full - critical.at) / HOUR < 20
    target = "its max of 100" if is_declared else "0"
    said = re.match(rf"value reaches {target} in about (\d+) hours: it is", warning.explanation)
    assert int(said[1]) == pytest.approx((full - warning.at) / HOUR, abs=8)


@pytest.mark.parametrize("name", [name for name in HARMLESS if "wandering" not in name])
def test_harmless_series_are_not_told_of(name):
    rng = np.random.default_rng(0)
    for interval in (120, 300, 900, 3600):
        times = clock(10, interval) + rng.uniform(0, DAY)
        used = HARMLESS[name](rng, times).clip(0, 100)
        assert limit_events(used, times, True) == limit_events(used, times, False) == []


def steady_then(course, interval=300):
    """Free space: 80 for two days, and then through these (day, value) points."""
    times = clock(course[-1][0], interval)
    free = np.interp((times - START) / DAY, *np.array([(2, 80), *course]).T)
    return (free + np.random.default_rng(0).normal(0, 0.1, len(times))) * (free > 0), times


@pytest.mark.parametrize(
    ("course", "resolution", "resolved_on"),
    [
        ([(7, 5), (7.001, 70), (9, 70)], "recovered", (7, 7.1)),
        ([(7, 5), (13, 5)], "recovered", (7.2, 11.5)),
        ([(7.2, 0), (10, 0)], "new_normal", (8, 8.5)),
    ],
    ids=["emptied", "halted", "full"],
)
def test_how_it_ends(course, resolution, resolved_on):
    free, times = steady_then(course)
    events = limit_events(free.clip(0), times)
    assert story(events) == [*TOLD, ("resolved", "critical")]
    ended = events[-1].incident
    assert ended.resolution == resolution
    assert resolved_on[0] < (ended.resolved_at - START) / DAY < resolved_on[1]


def test_a_runaway_is_critical_at_once():
    free, times = steady_then([(2.33, 1)], 15)
    events = limit_events(free, times)
    assert [event.incident.severity for event in events] == ["critical"]
    assert times[-1] - events[0].incident.at > 2.5 * HOUR


def test_settings():
    free, times = steady_then([(7.2, 1)])
    for config in (
        {"limit_horizon": 0},
        {"fields": {"value": {"limit_horizon": 0}}},
        {"direction": "up"},
        {"fields": {"value": {"min": -1000}}},
        {"ordered": False},
    ):
        assert limit_events(free, times, **config) == []
    assert limit_events(free.cumsum(), times, fields={"value": {"type": "counter"}}) == []
    assert limit_events(np.where(np.arange(len(free)) == 50, -1, free), times) == []
    sooner = limit_events(free, times, limit_horizon=8 * HOUR, sensitivity=100)
    assert story(sooner) == TOLD and times[-1] - sooner[0].incident.at < 8 * HOUR
    with pytest.raises(InvalidConfig, match="limit_horizon"):
        Stream({"limit_horizon": -1})


def test_long_and_short_horizons_and_rows_with_no_times():
    left = np.linspace(1000, 10, 100)
    days = limit_events(left, START + DAY * np.arange(100), limit_horizon=20 * DAY)
    assert story(days) == TOLD and re.search(
        r"in about (18|19|20) days", days[0].incident.explanation
    )
    seconds = limit_events(np.linspace(1000, 1, 7200), START + np.arange(7200), limit_horizon=600)
    assert story(seconds) == TOLD and "minutes" in seconds[0].incident.explanation
    rows = limit_events(np.linspace(1000, 1, 9000), None)
    assert re.search(r"in about 2,[6-9]00 rows", rows[0].incident.explanation)


def test_scores_and_bands_are_as_they_would_be_without():
    times, used, _ = filling_disk(np.random.default_rng(0))
    on, off = (Stream({"limit_horizon": own}).observe(100 - used, times) for own in (2 * DAY, 0))
    assert on.alert != off.alert
    assert np.array_equal([on.bits, on.score, *on.band()], [off.bits, off.score, *off.band()], True)


def test_another_field_can_still_alert_and_rows_may_lack_the_disk():
    free, times = steady_then([(6.5, 11)])
    free[1::2] = np.nan
    latency = np.random.default_rng(1).normal(100, 2, len(times))
    latency[-150] = 400
    events = Stream().observe({"free": free, "latency": latency}, times).events
    events = [event for event in events if "limit" in str(event.incident.causes)]
    assert story(events) == [("opened", "warning"), ("resolved", "warning"), ("opened", "critical")]
    assert [(cause.field, cause.view == "limit") for cause in events[-1].incident.causes] == [
        ("latency", False),
        ("free", True),
    ]


def test_it_is_told_again_after_a_silence():
    free, times = steady_then([(6.5, 11)])
    stream = Stream()
    stream.observe(free[:-1], times[:-1])
    stream.open_silence(times[-1], 300)
    stream.observe(free[-1:], times[-1:])
    assert stream.incident.causes[0].view == "limit"


@settings(max_examples=15)
@given(st.lists(st.integers(0, 2000), max_size=6), st.integers(0, 99))
def test_batches_and_restarts_change_nothing(cuts, seed):
    times, used, _ = filling_disk(np.random.default_rng(seed))
    stream, events = Stream(), []
    for part in np.split(np.arange(len(times)), sorted(cuts)):
        events += stream.observe(100 - used[part], times[part]).events
        stream = Stream.restore(stream.snapshot())
    assert events == Stream().observe(100 - used, times).events
    assert any(event.incident.causes[0].view == "limit" for event in events)
