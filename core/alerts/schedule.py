"""How far a series went at this time of day on both of the last two days.

A nightly job seldom starts on the same row twice, so an average for each time of day blurs it.
The extremes of the hour around that time do not.
"""

import math

from bitspike.core.arrays import Record
from bitspike.core.compiled import inlined, kernel
from bitspike.core.records import layout

_SLOT_SECONDS = 1800.0
_DAY_SLOTS = 48
_SLOTS = 2 * _DAY_SLOTS + 2
_SHIFT_SECONDS = 72e9  # whole days, which make every legal time positive

SCHEDULE = layout(
    half_hours=("i4", _SLOTS),  # which half hour each slot holds
    reach=("f4", (_SLOTS, 2)),  # its highest value, and its lowest negated
)


@inlined
def note_value(schedule: Record, time: float, value: float) -> None:
    half_hour = int((time + _SHIFT_SECONDS) / _SLOT_SECONDS)
    slot = half_hour % _SLOTS
    if schedule.half_hours[slot] != half_hour:
        schedule.half_hours[slot] = half_hour
        schedule.reach[slot, 0] = schedule.reach[slot, 1] = -math.inf
    schedule.reach[slot, 0] = max(schedule.reach[slot, 0], value)
    schedule.reach[slot, 1] = max(schedule.reach[slot, 1], -value)


@kernel
def unscheduled_share(schedule: Record, time: float, value: float, usual: float) -> float:
    """Near 0 if both days went this far from `usual`, and near 1 if either fell well short."""
    side = int(value < usual)
    sign = 1.0 - 2.0 * side
    first = int((time + _SHIFT_SECONDS) / _SLOT_SECONDS - 0.5)
    reach = math.inf
    for day in range(1, 3):
        farthest = -math.inf
        for half_hour in range(first - day * _DAY_SLOTS, first - day * _DAY_SLOTS + 2):
            if schedule.half_hours[half_hour % _SLOTS] == half_hour:
                farthest = max(farthest, schedule.reach[half_hour % _SLOTS, side])
        reach = min(reach, farthest)
    if value == usual or reach <= sign * usual:
        return 1.0
    covered = min((reach - sign * usual) / abs(value - usual), 1.0)
    return 1.0 - 0.999 * covered**4
