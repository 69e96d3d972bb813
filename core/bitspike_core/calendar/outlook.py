"""What the calendar expects of a series now: each season's value, and a range that holds them."""

import math

from bitspike_core.arrays import Record
from bitspike_core.calendar.leaps import LEAPS, THIS_HOUR, begin_hour
from bitspike_core.calendar.profiles import (
    DAY,
    DAY_SLOTS,
    HOUR,
    HOUR_SLOTS,
    HOUR_START,
    MONTH_END,
    MONTH_END_START,
    PERIOD,
    PERIOD_START,
    PROFILES,
    VISITS,
    WEEK,
    WEEK_SLOTS,
    WEEK_START,
    enter,
    latest_of,
    typical_of,
    visits_to,
)
from bitspike_core.calendar.wall import DAY_SECONDS, HOUR_SECONDS, SUNDAY, is_month_end
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import agreed, layout

DAY_SLOT_SECONDS, WEEK_SLOT_SECONDS = 300, 1800
_HALF_HOURS = DAY_SECONDS // WEEK_SLOT_SECONDS
_NEAREST_SLOTS = 6

CALENDAR = layout(
    profiles=PROFILES,
    leaps=LEAPS,
    this_hour=THIS_HOUR,  # every row touches the members from here on
    visits=VISITS,
    wall="i8",  # the row's local time, or -1
    is_holiday="i4",
    slope="f4",  # of the week's profile, for each second
    low="f4",  # the range of what the series does at about this time, or NaN
    high="f4",
)


@inlined
def _nearest(profiles: Record, start: int, size: int, place: int, reach: int) -> float:
    """Rows that come at new times, as after a change of interval, borrow from the slots nearby."""
    for away in range(1, reach + 1):
        for near in (place - away, place + away):
            if profiles.latest[start + near % size]:
                return typical_of(profiles, start + near % size)
    return math.nan


@inlined
def _range_near(
    profiles: Record, start: int, size: int, place: int, reach: int
) -> tuple[float, float]:
    """Empty, from inf to -inf, where the slot is not known."""
    if not profiles.latest[start + place]:
        return math.inf, -math.inf
    low = high = latest_of(profiles, start + place)
    for near in range(place - reach, place + reach + 1):
        slot = start + (near + size if near < 0 else near - size if near >= size else near)
        # A slot that has just had its first visit knows only today.
        if visits_to(profiles, slot) > (near < place):
            low, high = min(low, profiles.typical[slot]), max(high, profiles.typical[slot])
    return low, high


@kernel
def _survey(calendar: Record, keeps_week: bool) -> None:
    """The work of each five minutes. A holiday is expected to be a Sunday, but need not be."""
    profiles, visits = calendar.profiles, calendar.visits
    today, week = int(visits.slot[DAY]), visits.slot[WEEK] - WEEK_START
    low, high = _range_near(profiles, WEEK_START, WEEK_SLOTS, week, 1)
    is_known = keeps_week and visits_to(profiles, WEEK_START + week) >= 2
    if not is_known:
        lowest, highest = _range_near(profiles, 0, DAY_SLOTS, today, 1 + calendar.leaps.jitter)
        low, high = min(low, lowest), max(high, highest)
        is_known = visits_to(profiles, today) >= 2
    if calendar.is_holiday:
        week = SUNDAY * _HALF_HOURS + week % _HALF_HOURS
        lowest, highest = _range_near(profiles, WEEK_START, WEEK_SLOTS, week, 1)
        low, high = min(low, lowest), max(high, highest)
    calendar.low, calendar.high = (low, high) if is_known else (math.nan, math.nan)

    typical = typical_of(profiles, WEEK_START + week)
    before = typical_of(profiles, WEEK_START + (week - 1) % WEEK_SLOTS)
    after = typical_of(profiles, WEEK_START + (week + 1) % WEEK_SLOTS)
    # The lesser of two slopes follows a ramp, and leaves a step sharp.
    slope = agreed(typical - before, after - typical) if math.isfinite(before + after) else 0.0
    calendar.slope = slope / WEEK_SLOT_SECONDS if typical == typical else 0.0
    if typical != typical:
        typical = _nearest(profiles, WEEK_START, WEEK_SLOTS, week, 1)
    visits.typical[WEEK] = typical
    if not profiles.latest[today]:
        visits.typical[DAY] = _nearest(profiles, 0, DAY_SLOTS, today, _NEAREST_SLOTS)
    if calendar.is_holiday and typical == typical:
        visits.typical[DAY] = typical


@inlined
def turn_to(
    calendar: Record,
    wall: int,
    is_holiday: bool,
    interval: float,
    slack: float,
    size: float,
    least_job: float,
    keeps_week: bool,
) -> None:
    """`slack` is the series' noise, `size` its magnitude, and `interval` its usual one."""
    profiles, visits = calendar.profiles, calendar.visits
    calendar.wall, calendar.is_holiday = wall, is_holiday
    enter(visits, profiles, PERIOD, PERIOD_START + visits.phase if visits.period else -1, slack)
    if wall < 0:
        for season in (DAY, WEEK, HOUR, MONTH_END):
            enter(visits, profiles, season, -1, slack / size if season == MONTH_END else slack)
        calendar.low = calendar.high = math.nan
        return
    minute, hour = wall // 60, wall // HOUR_SECONDS
    # Slower rows have a slot of the day to themselves.
    is_brisk = interval < DAY_SLOT_SECONDS
    enter(visits, profiles, HOUR, HOUR_START + minute % HOUR_SLOTS if is_brisk else -1, slack)
    if hour != calendar.this_hour.hour:
        begin_hour(calendar.leaps, calendar.this_hour, hour, least_job)
        slot = MONTH_END_START + hour % 24 if is_month_end(hour // 24) else -1
        enter(visits, profiles, MONTH_END, slot, slack / size)
    is_new = enter(visits, profiles, WEEK, WEEK_START + minute // 30 % WEEK_SLOTS, slack)
    if enter(visits, profiles, DAY, minute // 5 % DAY_SLOTS, slack) or is_new:
        _survey(calendar, keeps_week)


@inlined
def weekly_value(calendar: Record, interval: float) -> float:
    """A slot's mean belongs to the middle of its rows."""
    middle = 0.5 * max(WEEK_SLOT_SECONDS - interval, 0.0)
    past = min(calendar.wall % WEEK_SLOT_SECONDS - middle, middle)
    return float(calendar.visits.typical[WEEK] + calendar.slope * past)


@inlined
def is_month_end_habit(profiles: Record, slot: int, least: float) -> bool:
    """Whether two month ends have shown a ratio whose logarithm is more than `least`."""
    if visits_to(profiles, slot) < 2:
        return False
    return bool(abs(agreed(profiles.typical[slot], latest_of(profiles, slot))) > least)


@inlined
def month_end_gain(calendar: Record, least: float) -> float:
    """By what factor the series is larger now, if that is a habit."""
    visits = calendar.visits
    if not abs(visits.typical[MONTH_END]) > least:
        return 1.0
    is_habit = is_month_end_habit(calendar.profiles, visits.slot[MONTH_END], least)
    return math.exp(visits.typical[MONTH_END]) if is_habit else 1.0
