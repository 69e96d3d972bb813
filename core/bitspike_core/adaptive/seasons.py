"""Profiles of what a series does at each time of day, time of week, and phase of its own period.

Values here are offsets from an origin near the series, in single precision to keep snapshots small.
"""

import math

import numpy as np

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import layout

DAY, WEEK, PERIOD = range(3)
SEASONS = 3
RECENT = 1024
LONGEST_PERIOD = RECENT // 2

_DAY_SLOTS, _WEEK_SLOTS = 288, 336
_PERIOD_START = _DAY_SLOTS + _WEEK_SLOTS
_SLOTS = _PERIOD_START + LONGEST_PERIOD
_REMEMBERED_VISITS = 5
_LEAST_CORRELATION = 0.3

PROFILES = layout(
    period="i8",  # in rows, or 0
    phase="i8",
    slot=("i8", SEASONS),  # where the current visit is, or -1
    visit_sum=("f8", SEASONS),
    visit_rows=("f8", SEASONS),
    typical=("f4", _SLOTS),
    latest=("f4", _SLOTS),
    recent=("f4", RECENT),  # a ring
    visits=("u1", _SLOTS),
)


@inlined
def _learn_slot(profiles: Record, slot: int, value: float, slack: float) -> None:
    """A surprise moves a slot only when it comes twice running, so that one spike has no echo."""
    visits = profiles.visits[slot]
    typical, latest = profiles.typical[slot], profiles.latest[slot]
    if visits == 0:
        profiles.typical[slot] = value
    else:
        agreed = min(max(value, min(typical, latest) - slack), max(typical, latest) + slack)
        rate = 1.0 / (visits + 1.0)
        if abs(agreed - typical) > 2.0 * slack:
            rate = 0.75
        profiles.typical[slot] = typical + rate * (agreed - typical)
    profiles.latest[slot] = value
    profiles.visits[slot] = min(visits + 1, _REMEMBERED_VISITS)


@inlined
def _enter(profiles: Record, season: int, slot: int, slack: float) -> float:
    """What is typical of the slot, or NaN. A visit is learned when it ends, as one value."""
    if slot != profiles.slot[season]:
        rows = profiles.visit_rows[season]
        if rows > 0.0:
            _learn_slot(profiles, profiles.slot[season], profiles.visit_sum[season] / rows, slack)
        profiles.slot[season] = slot
        profiles.visit_sum[season] = profiles.visit_rows[season] = 0.0
    return float(profiles.typical[slot]) if slot >= 0 and profiles.visits[slot] else math.nan


@inlined
def look_up(profiles: Record, time: float, slack: float) -> tuple[float, float, float]:
    """The daily profile, the week's correction to it, and the period's profile; NaN if unknown."""
    day_slot = week_slot = period_slot = -1
    if time == time:
        # Half a slot's shift keeps samples taken on the minute away from the slots' edges.
        five_minutes = int((time + 1e12) / 300.0 + 0.5)
        day_slot = five_minutes % _DAY_SLOTS
        week_slot = _DAY_SLOTS + five_minutes // 6 % _WEEK_SLOTS
    if profiles.period:
        period_slot = _PERIOD_START + profiles.phase
    return (
        _enter(profiles, DAY, day_slot, slack),
        _enter(profiles, WEEK, week_slot, slack),
        _enter(profiles, PERIOD, period_slot, slack),
    )


@inlined
def record_visit(profiles: Record, season: int, value: float) -> None:
    if profiles.slot[season] >= 0 and value == value:
        profiles.visit_sum[season] += value
        profiles.visit_rows[season] += 1.0


@inlined
def remember(profiles: Record, index: int, value: float) -> None:
    profiles.recent[index % RECENT] = value
    profiles.phase = profiles.phase + 1 if profiles.phase + 1 < profiles.period else 0


@inlined
def _clearly(correlation: float) -> float:
    """The least gain on this correlation that is worth a change of period."""
    return max(0.2 * (1.0 - correlation), 0.02)


@kernel
def _best_period(profiles: Record, count: int, level: float, spread: float) -> int:
    """The lag at which recent values best repeat, after their correlation has first died away."""
    size = min(count, RECENT)
    lags = size // 2
    series = np.zeros(size + lags + 1, np.float32)
    mean = 0.0
    for index in range(size):
        value = (profiles.recent[(count - size + index) % RECENT] - level) / spread
        series[index] = min(max(value, -4.0), 4.0)
        mean += series[index] / size
    for index in range(size):
        series[index] -= mean
    products = np.zeros(lags + 1, np.float32)
    for index in range(size):
        later, factor = series[index:], series[index]
        for lag in range(lags + 1):
            products[lag] += factor * later[lag]
    best, highest, lowest = 0, max(_LEAST_CORRELATION, 4.5 / math.sqrt(size)), 1.0
    for lag in range(1, lags + 1):
        correlation = products[lag] / products[0] * size / (size - lag)
        lowest = min(lowest, correlation)
        if lowest < 0.1 and correlation - lowest > _LEAST_CORRELATION:
            # A multiple of the period must do clearly better, as it does if that is not whole.
            needed = highest if lag < 1.5 * best or not best else highest + _clearly(highest)
            if correlation > needed:
                best, highest = lag, correlation
    if profiles.period and best:
        held = products[profiles.period] / products[0] * size / (size - profiles.period)
        if held > highest - _clearly(highest):
            return int(profiles.period)
    return best


@kernel
def search_period(profiles: Record, count: int, level: float, spread: float, slack: float) -> None:
    """Look for a period among the `count` values so far, and learn a new one from recent values."""
    period = _best_period(profiles, count, level, spread)
    if period == 0 or period == profiles.period:
        return
    profiles.period, profiles.phase = period, count % period
    profiles.slot[PERIOD], profiles.visit_rows[PERIOD] = -1, 0.0
    for slot in range(_PERIOD_START, _SLOTS):
        profiles.visits[slot] = 0
    for index in range(max(count - RECENT, 0), count):
        value = float(profiles.recent[index % RECENT])
        _learn_slot(profiles, _PERIOD_START + index % period, value, slack)
