"""From a row's time to its place in the local calendar."""

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined

# A zone is a matrix with a row for each stretch of time, in order. The first has no beginning.
STARTS, OFFSET, IS_HOLIDAY = range(3)
UTC = np.array([[-np.inf, 0.0, 0.0]])

HOUR_SECONDS, DAY_SECONDS = 3600, 86_400
_DAYS_BEFORE_1970 = 719_468 + 146_097
"""From 1 March of the year -400, a Wednesday, so that every legal time is positive."""
_EARLY = 2.5
"""Samples meant for the minute may be stamped a moment before it."""
SUNDAY = 4


@inlined
def wall_time(zone: Floats, time: float) -> tuple[int, bool]:
    """Local seconds since a midnight long ago, or -1 for NaN; and whether it is a holiday."""
    if time != time:
        return -1, False
    low, high = 0, len(zone)
    while high - low > 1:
        middle = (low + high) >> 1
        if zone[middle, STARTS] <= time:
            low = middle
        else:
            high = middle
    seconds = time + zone[low, OFFSET] + (_DAYS_BEFORE_1970 * DAY_SECONDS + _EARLY)
    return int(seconds), bool(zone[low, IS_HOLIDAY])


@inlined
def is_month_end(day: int) -> bool:
    """Whether the next day is a first. Years start in March, so that a leap day comes last."""
    of_era = (day + 1) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    month = (5 * of_year + 2) // 153
    return of_year == (153 * month + 2) // 5
