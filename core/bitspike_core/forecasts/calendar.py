"""What a series' calendar knows that its retained rows are too few to show."""

import numpy as np

from bitspike_core.adaptive.forecast import NO_SEASON
from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.calendar.outlook import DAY_SLOT_SECONDS, WEEK_SLOT_SECONDS, is_month_end_habit
from bitspike_core.calendar.profiles import (
    DAY,
    DAY_SLOTS,
    MONTH_END_START,
    WEEK,
    WEEK_SLOTS,
    WEEK_START,
)
from bitspike_core.calendar.wall import DAY_SECONDS, HOUR_SECONDS, SUNDAY, is_month_end, wall_time
from bitspike_core.compiled import kernel

_PROFILES = {
    DAY: (slice(0, DAY_SLOTS), DAY_SLOT_SECONDS),
    WEEK: (slice(WEEK_START, WEEK_START + WEEK_SLOTS), WEEK_SLOT_SECONDS),
}
_WEEK_SECONDS = 7 * DAY_SECONDS
_CYCLES_THAT_SHOW = 2.0
_CLEARLY_BETTER = 0.9
_SEAM_SLOTS = 4
_WALL, _IS_HOLIDAY = range(2)


@kernel
def _read_times(
    profiles: Record, zone: Floats, times: Floats, least: float, walls: Ints, month_ends: Floats
) -> None:
    """`month_ends` gets the logarithm of each time's ratio to an ordinary day."""
    for row, time in enumerate(times):
        wall, walls[_IS_HOLIDAY, row] = wall_time(zone, time)
        walls[_WALL, row], slot = wall, MONTH_END_START + wall // HOUR_SECONDS % 24
        if is_month_end_habit(profiles, slot, least) and is_month_end(wall // DAY_SECONDS):
            month_ends[row] = profiles.typical[slot]


def _seam(heights: Floats) -> float:
    """By how much a profile's newest end stands above its oldest, as a trend leaves it; or 0."""
    steps = np.diff(heights, prepend=heights[-1])
    seam = -steps[np.arange(-_SEAM_SLOTS // 2, _SEAM_SLOTS // 2)].sum()
    usual = np.abs(heights - np.roll(heights, _SEAM_SLOTS))
    return float(seam) if abs(seam) > 2.0 * np.quantile(usual, 0.9) else 0.0


def _profile(profiles: Record, season: int, now: int, interval: float) -> tuple[Floats, Floats]:
    """Its known slots' places in the cycle, and heights. Empty until it has been once round."""
    slots, seconds = _PROFILES[season]
    known = np.flatnonzero(profiles["latest"][slots])
    cycle = seconds * (slots.stop - slots.start)
    if len(known) < max(0.9 * cycle / max(interval, seconds), _SEAM_SLOTS):
        return np.empty(0), np.empty(0)
    places = known * seconds + now % min(interval, seconds) + max(seconds - interval, 0.0) / 2
    # The present slot is learned when it ends, so it is the oldest.
    ages = (now - now % seconds - 1 - places) % cycle
    heights = profiles["typical"][slots][known].astype(float)
    return places, heights + _seam(heights[np.argsort(-ages)]) * ages / cycle


def _lacking_season(forecast: Record, span: float, now: int, interval: float) -> int | None:
    """The day or week, if it has been forecasting the series, and `span` is too short for it."""
    errors = forecast["baseline_error"]
    season = WEEK if errors[WEEK] < _CLEARLY_BETTER * errors[DAY] else DAY
    cycle = _WEEK_SECONDS if season == WEEK else DAY_SECONDS
    if span >= _CYCLES_THAT_SHOW * cycle or forecast["count"] * interval < span + cycle:
        return None
    _, heights = _profile(forecast["calendar"]["profiles"], season, now, interval)
    swing = np.abs(heights - heights.mean()).mean() if len(heights) else 0.0
    is_useful = swing > 0.0 and errors[season] < max(_CLEARLY_BETTER * errors[NO_SEASON], swing)
    return season if is_useful else None


def calendar_effects(
    forecast: Record, zone: Floats, past: Floats, ahead: Floats, interval: float
) -> tuple[Floats, Floats]:
    """For `past` times and then those `ahead`: a factor for month ends, and a term for the rest.

    The term is for holidays, which are taken for Sundays, and for a day or week that `past` lacks.
    """
    times, profiles = np.concatenate((past, ahead)), forecast["calendar"]["profiles"]
    marks, month_ends = np.empty((2, len(times)), np.int64), np.zeros(len(times))
    error = forecast["baseline_error"][forecast["season"]]
    least = max(4.0 * error / (abs(forecast["last_baseline"]) + 2.0 * error + 1e-300), 0.1)
    _read_times(profiles, zone, times, least, marks, month_ends)
    walls, terms = marks[_WALL], np.zeros(len(times))
    now, holidays = int(walls[len(past) - 1]), np.flatnonzero(marks[_IS_HOLIDAY])
    if (season := _lacking_season(forecast, past[-1] - past[0], now, interval)) is not None:
        cycle = _WEEK_SECONDS if season == WEEK else DAY_SECONDS
        terms += np.interp(walls, *_profile(profiles, season, now, interval), period=cycle)
    if len(holidays) and len((week := _profile(profiles, WEEK, now, interval))[0]):
        sundays = SUNDAY * DAY_SECONDS + walls[holidays] % DAY_SECONDS
        terms[holidays] += np.interp(sundays, *week, period=_WEEK_SECONDS)
        terms[holidays] -= np.interp(walls[holidays], *week, period=_WEEK_SECONDS)
    return np.exp(month_ends), terms
