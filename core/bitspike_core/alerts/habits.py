"""What the calendar excuses: a series does much the same at this time of every day, or week."""

from bitspike_core.alerts.excursion import Surroundings
from bitspike_core.alerts.state import CALENDAR, STILLNESS, VOLATILITY
from bitspike_core.arrays import Record
from bitspike_core.calendar.leaps import made_leap, usual_leap
from bitspike_core.compiled import kernel

_LEAP_TOLERANCE, _RANGE_TOLERANCE = 1.15, 1.25
_JOB_NOISE = 0.2
_LEAST_HABIT = 5.0
"""In typical steps. Noise reaches about as far every day too, and excuses nothing."""


@kernel
def unexcused_share(
    calendar: Record,
    around: Surroundings,
    view: int,
    value: float,
    usual: float,
    step: float,
    detector: Record,
) -> float:
    """Near 0 if both the step and the distance from `usual` are habits, and near 1 if not.

    `step` is less the series' noise, and has been noted among this hour's leaps.
    """
    leaps, falls = calendar.leaps, value < usual
    leap = usual_leap(leaps, calendar.wall, int(falls))
    reach = _LEAP_TOLERANCE * min(leap, made_leap(leaps, calendar.this_hour, int(falls)))
    # A job is noisier than the quiet hours that set the limits.
    noise = _JOB_NOISE * (around.high - detector.high)
    if noise > reach and value > detector.high:
        leap, reach = max(leap, noise), noise
    if around.low == around.low and view != CALENDAR and view != STILLNESS:
        reach = max(
            reach, _RANGE_TOLERANCE * (usual - around.low if falls else around.high - usual)
        )
    if reach <= _LEAST_HABIT * min(around.noise, detector.views[VOLATILITY].centre):
        return 1.0
    covered = min(reach / abs(value - usual), 1.0)
    if step and (step < 0.0) == falls:
        covered = min(
            covered, max(1.0 - (abs(step) - _LEAP_TOLERANCE * leap) / abs(value - usual), 0.0)
        )
    return min(6.0 * (1.0 - covered), 1.0)
