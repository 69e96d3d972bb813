"""A kin's surges at the same time on most days, which a new instance's calendar has yet to see."""

import math

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined
from bitspike_core.records import layout

ROUTINES = 3
ROUTINE = layout(
    began="f8",  # on its latest day
    level="f4",  # the highest of late
    days="i4",
)

_DAY = 86_400.0
_PUNCTUAL_SECONDS = 600.0
_MARGIN, _KEPT_A_DAY = 2.0, 0.9
_LEAST_DAYS, _FORGOTTEN_AFTER = 2, 35 * _DAY


@inlined
def _days_of(routine: Record, time: float) -> int:
    return int(routine.days) if time - routine.began < _FORGOTTEN_AFTER else 0


@inlined
def _is_due(routine: Record, time: float) -> bool:
    lateness = (time - routine.began + _PUNCTUAL_SECONDS) % _DAY - _PUNCTUAL_SECONDS
    return bool(_days_of(routine, time) and lateness < _PUNCTUAL_SECONDS)


@inlined
def learn_routine(routines: Record, began: float, level: float) -> None:
    """From a rise that came back. One at a new time of day takes the least proven place."""
    chosen = routines[0]
    for index in range(ROUTINES):
        routine = routines[index]
        if _is_due(routine, began):
            if began > routine.began + _DAY / 2:
                routine.began, routine.days = began, routine.days + 1
                routine.level *= _KEPT_A_DAY
            if routine.days <= _LEAST_DAYS or level < _MARGIN * routine.level:
                routine.level = max(routine.level, level)
            return
        if (_days_of(routine, began), routine.began) < (_days_of(chosen, began), chosen.began):
            chosen = routine
    chosen.began, chosen.level, chosen.days = began, level, 1


@inlined
def routine_ceiling(routines: Record, time: float) -> float:
    """The most that the routine which is due accounts for, or minus infinity."""
    for index in range(ROUTINES):
        routine = routines[index]
        # A sibling whose rows came first may have counted today already.
        earlier = routine.days - (time < routine.began + _DAY / 2)
        if _is_due(routine, time) and earlier >= _LEAST_DAYS:
            return float(_MARGIN * routine.level)
    return -math.inf
