"""Profiles of what a series does at each time of the calendar, and phase of its own period.

Values here are offsets from an origin near the series, in single precision to keep snapshots small.
A month end's are logarithms of its ratio to an ordinary day.
"""

import math

import numpy as np

from bitspike_core.adaptive.recent import RECENT_ROWS
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import coarsened, from_short, to_short
from bitspike_core.records import layout

DAY, WEEK, PERIOD, HOUR, MONTH_END = range(5)
SEASONS = 4
"""A month end is no season of its own: it scales the others."""

DAY_SLOTS, WEEK_SLOTS, HOUR_SLOTS, MONTH_END_SLOTS = 288, 336, 60, 24
WEEK_START = DAY_SLOTS
HOUR_START = WEEK_START + WEEK_SLOTS
MONTH_END_START = HOUR_START + HOUR_SLOTS
PERIOD_START = MONTH_END_START + MONTH_END_SLOTS
SLOTS = PERIOD_START + RECENT_ROWS // 2

_REMEMBERED_VISITS = 5
_VISIT_BITS = 0b111
KNOWN_BUT_UNVISITED = _VISIT_BITS + 1
_SURPRISE_RATE = 0.9
_SHARE_OF_NOISE_KEPT = 1 / 32
_EXACT_PHASES = 64
"""A slot drops the digits that are lost in its noise, unless its profile is too short to matter."""

PROFILES = layout(
    typical=("f4", SLOTS),
    # The latest visit less `typical`, as a short float whose lowest bits count the visits.
    # It is 0 where the slot is not known.
    latest=("u2", SLOTS),
)

VISITS = layout(
    period="i4",  # in rows, or 0
    phase="i4",
    slot=("i2", SEASONS + 1),  # where the current visit is, or -1
    rows=("i4", SEASONS + 1),
    typical=("f4", SEASONS + 1),  # of that slot, or NaN, so that most rows skip the profiles
    sum=("f8", SEASONS + 1),
)


@inlined
def visits_to(profiles: Record, slot: int) -> int:
    return int(profiles.latest[slot] & _VISIT_BITS)


@inlined
def typical_of(profiles: Record, slot: int) -> float:
    return float(profiles.typical[slot]) if profiles.latest[slot] else math.nan


@inlined
def latest_of(profiles: Record, slot: int) -> float:
    return typical_of(profiles, slot) + from_short(profiles.latest[slot] & ~_VISIT_BITS)


@inlined
def learn_slot(profiles: Record, slot: int, value: float, slack: float) -> None:
    """A surprise moves a slot only when it comes twice running, so that one spike has no echo."""
    visits, learned = visits_to(profiles, slot), value
    if profiles.latest[slot]:
        typical, latest = typical_of(profiles, slot), latest_of(profiles, slot)
        agreed = min(max(value, min(typical, latest) - slack), max(typical, latest) + slack)
        rate = 1.0 / (visits + 1.0)
        if abs(agreed - typical) > 2.0 * slack:
            rate = _SURPRISE_RATE
        is_exact = visits == 0 or 0 <= slot - PERIOD_START < _EXACT_PHASES
        noise = 0.0 if is_exact else min(slack, abs(value - typical))
        learned = coarsened(typical + rate * (agreed - typical), _SHARE_OF_NOISE_KEPT * noise)
    profiles.typical[slot] = learned
    # Rounded away from zero, so that a surprise which repeats exactly is still agreed in full.
    difference = (to_short(value - profiles.typical[slot]) + _VISIT_BITS) & ~_VISIT_BITS
    profiles.latest[slot] = difference + min(visits + 1, _REMEMBERED_VISITS)


@kernel
def _move(visits: Record, profiles: Record, season: np.int64, slot: np.int64, slack: float) -> None:
    """A visit is learned when it ends, as one value."""
    if visits.rows[season]:
        mean = visits.sum[season] / visits.rows[season]
        learn_slot(profiles, int(visits.slot[season]), mean, slack)
    visits.typical[season] = typical_of(profiles, int(slot)) if slot >= 0 else math.nan
    visits.slot[season] = slot
    visits.sum[season] = visits.rows[season] = 0


@inlined
def enter(visits: Record, profiles: Record, season: int, slot: int, slack: float) -> bool:
    """Whether this began a new visit."""
    is_new = slot != visits.slot[season]
    if is_new:
        _move(visits, profiles, np.int64(season), np.int64(slot), slack)
    return bool(is_new)


@inlined
def record_visit(visits: Record, season: int, value: float) -> None:
    if visits.slot[season] >= 0:
        visits.sum[season] += value
        visits.rows[season] += 1


@inlined
def advance_phase(visits: Record, rows: int) -> None:
    visits.phase += rows
    if visits.phase >= visits.period:
        visits.phase %= max(visits.period, 1)
