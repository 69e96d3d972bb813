"""Profiles of what a series does at each time of day, time of week, and phase of its own period.

Values here are offsets from an origin near the series, in single precision to keep snapshots small.
"""

import math

import numpy as np

from bitspike_core.adaptive.recent import RECENT_ROWS, STEP_PRECISION
from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import coarsened, from_short, to_short
from bitspike_core.records import layout

DAY, WEEK, PERIOD = range(3)
SEASONS = 3
LONGEST_PERIOD = RECENT_ROWS // 2

_DAY_SLOTS, _WEEK_SLOTS = 288, 336
_PERIOD_START = _DAY_SLOTS + _WEEK_SLOTS
_SLOTS = _PERIOD_START + LONGEST_PERIOD
_REMEMBERED_VISITS = 5
_VISIT_BITS = 0b111
_KNOWN_BUT_UNVISITED = _VISIT_BITS + 1
_SHARE_OF_NOISE_KEPT = 1 / 32
_EXACT_PHASES = 64
"""A slot drops the digits that are lost in its noise, unless its profile is too short to matter."""
_LEAST_CORRELATION = 0.3

PROFILES = layout(
    typical=("f4", _SLOTS),
    # The latest visit less `typical`, as a short float whose lowest bits count the visits.
    # It is 0 where the slot is not known.
    latest=("u2", _SLOTS),
)

VISITS = layout(
    period="i8",  # in rows, or 0
    phase="i8",
    slot=("i8", SEASONS),  # where the current visit is, or -1
    typical=("f8", SEASONS),  # of that slot, or NaN, so that most rows need not read the profiles
    sum=("f8", SEASONS),
    rows=("f8", SEASONS),
)


@kernel
def _learn_slot(profiles: Record, slot: int, value: float, slack: float) -> None:
    """A surprise moves a slot only when it comes twice running, so that one spike has no echo."""
    visits, learned = profiles.latest[slot] & _VISIT_BITS, value
    if profiles.latest[slot]:
        typical = float(profiles.typical[slot])
        latest = typical + from_short(profiles.latest[slot] - visits)
        agreed = min(max(value, min(typical, latest) - slack), max(typical, latest) + slack)
        rate = 1.0 / (visits + 1.0)
        if abs(agreed - typical) > 2.0 * slack:
            rate = 0.75
        is_exact = visits == 0 or 0 <= slot - _PERIOD_START < _EXACT_PHASES
        noise = 0.0 if is_exact else min(slack, abs(value - typical))
        learned = coarsened(typical + rate * (agreed - typical), _SHARE_OF_NOISE_KEPT * noise)
    profiles.typical[slot] = learned
    # Rounded away from zero, so that a surprise which repeats exactly is still agreed in full.
    difference = (to_short(value - profiles.typical[slot]) + _VISIT_BITS) & ~_VISIT_BITS
    profiles.latest[slot] = difference + min(visits + 1, _REMEMBERED_VISITS)


@inlined
def _enter(visits: Record, profiles: Record, season: int, slot: int, slack: float) -> float:
    """What is typical of the slot, or NaN. A visit is learned when it ends, as one value."""
    if slot != visits.slot[season]:
        rows = visits.rows[season]
        if rows > 0.0:
            _learn_slot(profiles, visits.slot[season], visits.sum[season] / rows, slack)
        is_known = slot >= 0 and profiles.latest[slot] != 0
        visits.typical[season] = profiles.typical[slot] if is_known else math.nan
        visits.slot[season] = slot
        visits.sum[season] = visits.rows[season] = 0.0
    return float(visits.typical[season])


@inlined
def look_up(
    visits: Record, profiles: Record, time: float, slack: float
) -> tuple[float, float, float]:
    """The daily profile, the week's correction to it, and the period's profile; NaN if unknown."""
    day_slot = week_slot = period_slot = -1
    if time == time:
        # Half a slot's shift keeps samples taken on the minute away from the slots' edges.
        five_minutes = int((time + 1e12) / 300.0 + 0.5)
        day_slot = five_minutes % _DAY_SLOTS
        week_slot = _DAY_SLOTS + five_minutes // 6 % _WEEK_SLOTS
    if visits.period:
        period_slot = _PERIOD_START + visits.phase
    return (
        _enter(visits, profiles, DAY, day_slot, slack),
        _enter(visits, profiles, WEEK, week_slot, slack),
        _enter(visits, profiles, PERIOD, period_slot, slack),
    )


@inlined
def record_visit(visits: Record, season: int, value: float) -> None:
    if visits.slot[season] >= 0 and value == value:
        visits.sum[season] += value
        visits.rows[season] += 1.0


@inlined
def advance_phase(visits: Record) -> None:
    visits.phase = visits.phase + 1 if visits.phase + 1 < visits.period else 0


@inlined
def _clearly(correlation: float) -> float:
    """The least gain on this correlation that is worth a change of period."""
    return max(0.2 * (1.0 - correlation), 0.02)


@kernel
def _best_period(values: Floats, period: int, level: float, spread: float) -> int:
    """The lag at which recent values best repeat, after their correlation has first died away."""
    size = len(values)
    lags = size // 2
    series = np.zeros(size + lags + 1, np.float32)
    mean = 0.0
    for index in range(size):
        value = (values[index] - level) / spread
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
    if period and best:
        held = products[period] / products[0] * size / (size - period)
        if held > highest - _clearly(highest):
            return period
    return best


@kernel
def search_period(
    visits: Record,
    profiles: Record,
    values: Floats,
    count: int,
    level: float,
    spread: float,
    slack: float,
) -> None:
    """Look for a period in the latest `values` of `count` so far, and learn a new one from them."""
    period = _best_period(values, visits.period, level, spread)
    if period == 0 or period == visits.period:
        return
    visits.period, visits.phase = period, count % period
    visits.slot[PERIOD], visits.rows[PERIOD] = -1, 0.0
    for slot in range(_PERIOD_START, _SLOTS):
        profiles.typical[slot] = profiles.latest[slot] = 0
    for index in range(len(values)):
        slot = _PERIOD_START + (count - len(values) + index) % period
        _learn_slot(profiles, slot, values[index], slack)
    for index in range(max(len(values) - period, period), len(values)):
        # What repeats more exactly than the archive can tell should give way to its next visit.
        rounding = STEP_PRECISION * abs(values[index] - values[index - 1])
        if abs(values[index] - values[index - period]) < 2.0 * rounding:
            slot = _PERIOD_START + (count - len(values) + index) % period
            profiles.latest[slot] = _KNOWN_BUT_UNVISITED
