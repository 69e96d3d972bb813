"""How far a series went, and how far it jumped, at this time on both of the last two days.

A nightly job seldom starts on the same row twice, so an average for each time of day blurs it.
The extremes of the half hours around that time do not.
"""

import math

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import coarsened
from bitspike_core.records import layout

_SLOT_SECONDS = 1800.0
_DAY_SLOTS = 48
_SLOTS = 2 * _DAY_SLOTS + 2
_SHIFT_SECONDS = 1e6 * 86_400  # whole days, which make every legal time positive
_VALUES, _JUMPS = 0, 2
_TOLERANCE = 1.2
_SHARE_OF_JUMP_KEPT = 1 / 32

SCHEDULE = layout(
    half_hours=("i4", _SLOTS),  # which half hour each slot holds
    reach=("f4", (_SLOTS, 4)),  # of its values, then its jumps: the highest, and the lowest negated
)


@inlined
def note_value(schedule: Record, time: float, value: float, jump: float) -> None:
    half_hour = int((time + _SHIFT_SECONDS) / _SLOT_SECONDS)
    slot = half_hour % _SLOTS
    fresh = schedule.half_hours[slot] != half_hour
    schedule.half_hours[slot] = half_hour
    for index, reach in enumerate((value, -value, jump, -jump)):
        if fresh or reach > schedule.reach[slot, index]:
            schedule.reach[slot, index] = coarsened(reach, _SHARE_OF_JUMP_KEPT * abs(jump))


@kernel
def _covered(schedule: Record, time: float, kind: int, reading: float, usual: float) -> float:
    """The share of the way from `usual` to the reading that both days went."""
    falls = reading < usual
    first = int((time + _SHIFT_SECONDS) / _SLOT_SECONDS) - 1
    reach = math.inf
    for day in range(1, 3):
        farthest = -math.inf
        for half_hour in range(first - day * _DAY_SLOTS, first - day * _DAY_SLOTS + 3):
            if schedule.half_hours[half_hour % _SLOTS] == half_hour:
                farthest = max(farthest, schedule.reach[half_hour % _SLOTS, kind + falls])
        reach = min(reach, farthest)
    gone = reach + usual if falls else reach - usual
    return min(_TOLERANCE * gone / abs(reading - usual), 1.0) if gone > 0.0 else 0.0


@inlined
def unscheduled_share(
    schedule: Record, time: float, value: float, usual: float, jump: float
) -> float:
    """Near 0 if both days did as much, and near 1 if either fell well short."""
    covered = min(
        _covered(schedule, time, _VALUES, value, usual), _covered(schedule, time, _JUMPS, jump, 0.0)
    )
    return 1.0 - 0.999 * covered**8
