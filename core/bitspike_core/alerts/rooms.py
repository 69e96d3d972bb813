"""The least room that a series had left to a limit, in its latest blocks at three scales."""

import math

import numpy as np

from bitspike_core.alerts.approach import Approach
from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined
from bitspike_core.precision import from_short, to_short
from bitspike_core.records import layout

MINUTES, HOURS, DAYS = range(3)
RINGS, SLOTS = 3, 24
SPANS = np.array([1, 12, 72])
"""Of each ring's blocks, in the shortest: as a rule 20 minutes, four hours and a day."""

RING = layout(shorts=("u2", SLOTS))
"""Short floats, with 0 for a block that had no rows."""

_AT_LIMIT = 0.02
_DAY_OF_BLOCKS = 6


@inlined
def note_room(rings: Record, block: int, room: float) -> None:
    short = to_short(min(max(room, 1e-37), 1e37))
    for ring in range(RINGS):
        shorts, slot = rings[ring].shorts, block // SPANS[ring] % SLOTS
        shorts[slot] = min(shorts[slot], short) if shorts[slot] else short


@inlined
def forget_blocks(ring: Record, last: int, following: int) -> None:
    """Make way for the blocks after `last`."""
    for block in range(max(last, following - SLOTS), following):
        ring.shorts[(block + 1) % SLOTS] = 0


@inlined
def _room_in(ring: Record, block: int) -> float:
    short = ring.shorts[block % SLOTS]
    return from_short(short) if short else math.nan


@inlined
def read_ring(ring: Record, last: int, rooms: Floats) -> tuple[float, float]:
    """Fill `rooms`, up to the block `last`. Returns the greatest, and that one."""
    greatest = 0.0
    for age in range(len(rooms)):
        room = rooms[len(rooms) - 1 - age] = _room_in(ring, last - age)
        greatest = room if room > greatest else greatest
    return greatest, rooms[-1]


@inlined
def _has_turned_back_twice(days: Record, today: int, age: int, room: float) -> bool:
    """From so little room, short of the limit, on days that are at least so old."""
    turns, least = 0, math.inf
    for day in range(today - SLOTS + 1, today - age + 1):
        then = _room_in(days, day)
        if then <= room:
            least = min(least, then)
        elif then > room:
            turns, least = turns + (_AT_LIMIT * then < least < math.inf), math.inf
    return turns >= 2


@inlined
def is_precedented(
    rings: Record, ring: int, block: int, blocks: int, cycle: int, line: Approach
) -> bool:
    """Whether the series has come back from a fall like that of a ring's latest `blocks`.

    A fall of some hours also needs a day before it, to show that it is no daily cycle.
    """
    age, fall = blocks * SPANS[ring], line.pace * line.span
    today = block // SPANS[DAYS]
    if _has_turned_back_twice(
        rings[DAYS], today, max(age // SPANS[DAYS] - 1, 0), 1.1 * line.lowest
    ):
        return True
    if cycle > 1 or ring == DAYS:
        return False
    last, before = block // SPANS[HOURS], (block - age) // SPANS[HOURS]
    least, least_before, rebound, known = math.inf, math.inf, 0.0, 0
    for earlier in range(last - SLOTS + 1, last + 1):
        room = _room_in(rings[HOURS], earlier)
        if room == room:
            least = min(least, room)
            rebound = max(rebound, room - least)
            if earlier < before:
                least_before, known = least, known + 1
    if ring == MINUTES and (known < _DAY_OF_BLOCKS or least_before < line.lowest + 0.5 * fall):
        return True
    return bool(2.0 * rebound > fall)
