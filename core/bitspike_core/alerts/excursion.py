"""A series' time away from *home*: the baseline that it had before it first passed a limit.

The forecasts and limits soon follow a fault. Home does not, so it says whether the values are back.
"""

import math
from typing import NamedTuple

from bitspike_core.alerts.severity import GRAVE, MINOR_CEILING, WARM_UP_CEILING
from bitspike_core.alerts.state import CALENDAR, DURATION, RISING_FLOOR, STILLNESS, VOLATILITY
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.trace import ACCEPTED, AWAY, HOME, MOVED

UNTIMED_ROW_SECONDS = 60.0
_DAY = 86_400.0
_NEW_NORMAL_ROWS, _NEW_NORMAL_DAYS = 500, 14
_LASTING_ROWS, _LONGER_ROWS = 3, 20
_TOLERATED_ERRORS = 2.5
_RETURN_ROWS = 6
_MINDFUL_ROWS = 128.0
_LONG_ROWS, _LONGEST_RECOVERY = 12, 1024.0
_FORMER_ROWS = 16_000.0
_MINOR_SHARE, _GRAVE_SHARE = 0.02, 0.5
_GRAVE_TOLERANCES = 4.0


class Surroundings(NamedTuple):
    """What was usual just before a value."""

    average: float
    """Of the latest values, moved along by a strong season."""
    level: float
    """A slow average, or a strong season's value."""
    low: float
    """The calendar's range, or NaN."""
    high: float
    error: float
    """The mean distance of values from what the best season expects."""
    noise: float
    """And from their forecasts."""
    is_seasonal: bool
    follows_calendar: bool


@inlined
def _home_range(excursion: Record, usual: Surroundings) -> tuple[float, float]:
    if excursion.follows and usual.low == usual.low:
        return excursion.home + usual.low, excursion.home + usual.high
    if excursion.is_seasonal:
        return excursion.low, excursion.high
    return excursion.home, excursion.home


@inlined
def _beyond(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)


@inlined
def is_recovering(detector: Record) -> bool:
    return bool(detector.count < detector.recovering_until)


@inlined
def _is_back_from_new_normal(detector: Record, value: float) -> bool:
    """After a few such rows the former normal is home again."""
    excursion = detector.excursion
    low, high = excursion.former[0], excursion.former[1]
    is_back = abs(_beyond(value, low, high)) < excursion.former_reach
    excursion.rows_back = excursion.rows_back + 1.0 if is_back else 0.0
    if excursion.rows_back >= _RETURN_ROWS:
        excursion.low, excursion.high, excursion.follows, excursion.is_seasonal = low, high, 0, 1
        detector.mindful_until = detector.recovering_until = detector.count + _LONGEST_RECOVERY
        detector.former_until, detector.standing = 0.0, HOME
    return bool(is_back)


@inlined
def from_home(detector: Record, value: float, usual: Surroundings) -> float:
    """How far a value is from home, where a return to it would be no news; or else NaN."""
    if detector.count < detector.former_until and _is_back_from_new_normal(detector, value):
        return 0.0
    if detector.count >= detector.mindful_until:
        return math.nan
    if detector.excursion.is_seasonal and not detector.standing and not is_recovering(detector):
        return math.nan  # Such a home is wide, and would hide too much.
    low, high = _home_range(detector.excursion, usual)
    return _beyond(value, low, high)


@inlined
def noise_before(detector: Record) -> float:
    """How far from home a value could be without being away; infinite unless it is away."""
    return float(detector.excursion.tolerance) if detector.standing == AWAY else math.inf


@inlined
def noise_growth(detector: Record, noise: float) -> float:
    """A level eight times as high is often as much noisier, and that is no second fault."""
    if detector.standing == HOME or detector.excursion.rows_away < _LONG_ROWS:
        return 1.0
    return float(max(noise / detector.excursion.noise, 1.0))


@inlined
def _begin(
    detector: Record, value: float, time: float, home: float, usual: Surroundings, view: int
) -> None:
    excursion = detector.excursion
    if detector.count >= detector.mindful_until or detector.standing != HOME:
        excursion.follows = usual.low == usual.low and (usual.follows_calendar or view == CALENDAR)
        excursion.is_seasonal, excursion.home = usual.is_seasonal or excursion.follows, home
        if excursion.follows:
            excursion.home = 0.0 if view == CALENDAR else _beyond(home, usual.low, usual.high)
        excursion.low, excursion.high = detector.low, detector.high
        excursion.tolerance, excursion.noise = (
            _TOLERATED_ERRORS * usual.error,
            usual.noise + detector.grain,
        )
        excursion.swing = detector.views[VOLATILITY].centre
    excursion.rows = excursion.rows_away = excursion.rows_home = excursion.peak = 0.0
    excursion.is_swinging = excursion.is_floor = excursion.is_told = False
    excursion.began_at, excursion.first, excursion.size = time, value, abs(value - home)
    excursion.was_constant = not detector.has_varied
    detector.standing = AWAY


@inlined
def _is_away(detector: Record, distance: float, home: float) -> bool:
    excursion = detector.excursion
    # Most of the way back from a large fault is back.
    near = max(excursion.tolerance, min(0.2 * excursion.size, 0.25 * abs(home)))
    if distance * excursion.side > near:
        excursion.size += (abs(distance) - excursion.size) / 8.0
        return True
    swing = detector.views[VOLATILITY].reading
    return bool(excursion.is_swinging and not 0.3 * excursion.swing <= swing <= 2 * excursion.swing)


@inlined
def _has_lasted(detector: Record, seconds: float) -> bool:
    if detector.settings.new_normal_after:
        return bool(seconds >= detector.settings.new_normal_after)
    has_rows = detector.excursion.rows >= _NEW_NORMAL_ROWS or seconds >= _NEW_NORMAL_DAYS * _DAY
    return bool(seconds >= _DAY and has_rows)


@inlined
def _accept(detector: Record, level: float) -> None:
    excursion = detector.excursion
    excursion.former[0], excursion.former[1] = excursion.low, excursion.high
    if not excursion.is_seasonal:
        excursion.former[0] = excursion.former[1] = excursion.home
    excursion.former_reach, excursion.rows_back = 0.3 * excursion.size, 0.0
    excursion.home, excursion.follows, excursion.is_seasonal = level, False, False
    detector.former_until = detector.count + _FORMER_ROWS
    detector.mindful_until, detector.recovering_until = detector.count + _MINDFUL_ROWS, 0.0
    detector.standing = ACCEPTED


@inlined
def _size_of(detector: Record, value: float, usual: float) -> float:
    """A change as a share of the usual value, or of the room left by a bound if less."""
    settings = detector.settings
    room = min(abs(usual), usual - settings.least, settings.greatest - usual)
    return abs(value - usual) / room if room > 0.0 else math.inf


@kernel
def follow_excursion(
    detector: Record,
    value: float,
    time: float,
    usual: Surroundings,
    leaves: float,
    score: float,
    view: int,
    compared: float,
) -> tuple[float, int, float]:
    """The row's score, view and usual value, now with regard to size and duration.

    `leaves` is the home of a value that passed a limit, whether or not it may alert; or else NaN.
    """
    excursion, settings = detector.excursion, detector.settings
    if leaves == leaves and detector.standing != AWAY:
        _begin(detector, value, time, leaves, usual, view)
    if detector.standing != AWAY:
        detector.standing = MOVED if detector.count < detector.mindful_until else HOME
        return score, view, compared
    if view == RISING_FLOOR and not excursion.rows:
        excursion.is_floor, excursion.follows, excursion.is_seasonal = True, False, False
        excursion.home, excursion.tolerance = compared, 0.5 * (value - compared)

    seconds = time - excursion.began_at
    if seconds != seconds:
        seconds = excursion.rows * UNTIMED_ROW_SECONDS
    # After a day the calendar begins to learn the fault itself.
    excursion.follows = excursion.follows and seconds < 0.95 * _DAY
    low, high = _home_range(excursion, usual)
    distance = _beyond(value, low, high)
    home = value - distance
    if not excursion.rows or (leaves == leaves and abs(distance) > excursion.tolerance):
        excursion.side = 1.0 if distance > 0.0 else -1.0
    excursion.is_swinging |= leaves == leaves and view in (VOLATILITY, STILLNESS)
    excursion.first = value if value == excursion.first else math.nan
    is_away = _is_away(detector, distance, home) or leaves == leaves
    excursion.rows += 1.0
    excursion.rows_away += is_away
    excursion.rows_home = 0.0 if is_away else excursion.rows_home + 1.0

    # One step of a series that has never moved has no scale to be measured on.
    is_one_step = excursion.was_constant and abs(distance) <= 1.0
    is_one_event = is_one_step and home == 0.0 and value == excursion.first
    if is_one_step or _size_of(detector, value, compared) < _MINOR_SHARE:
        score = min(score, MINOR_CEILING)
    excursion.peak = max(excursion.peak, score)
    if not excursion.is_told:
        if seconds < settings.min_duration or not is_away:
            score = 0.0 if score >= settings.warning_at else score
        elif excursion.peak >= settings.warning_at:
            excursion.is_told = True
            if excursion.peak > score:
                score, view, compared = excursion.peak, DURATION, home
    is_large = _size_of(detector, value, home) >= _GRAVE_SHARE and not is_one_event
    is_large &= abs(distance) > _GRAVE_TOLERANCES * excursion.tolerance
    is_large &= is_one_step or score >= WARM_UP_CEILING
    is_lasting = is_away and excursion.rows_away == (_LASTING_ROWS if is_one_step else _LONGER_ROWS)
    if excursion.is_told and is_large and is_lasting and score < GRAVE:
        score, view, compared = GRAVE, DURATION, home

    until = detector.count + min(_MINDFUL_ROWS + 2.0 * excursion.rows_away, _LONGEST_RECOVERY)
    if excursion.rows_away > _LONG_ROWS:
        detector.recovering_until = until
    elif is_away and abs(distance) > _GRAVE_TOLERANCES * excursion.tolerance:
        detector.recovering_until = max(detector.recovering_until, detector.count + 2 * _LONG_ROWS)
    detector.mindful_until = max(until, detector.recovering_until)
    # Noise alone brings a small shift home for a few rows.
    patience = _RETURN_ROWS * (1.0 if excursion.size > 2.5 * excursion.tolerance else 3.0)
    patience = 1.0 if excursion.is_floor else min(excursion.rows_away, patience)
    if excursion.rows_home >= patience:
        detector.standing = HOME
    elif is_away and _has_lasted(detector, seconds):
        _accept(detector, usual.average)
    return score, view, compared


@inlined
def told_standing(detector: Record) -> int:
    """An excursion that no row has alerted on holds no incident open."""
    return int(detector.standing) if detector.standing and detector.excursion.is_told else HOME
