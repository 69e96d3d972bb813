"""A straight line through the room that a series had left in its latest blocks."""

import math
from typing import NamedTuple

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel

_FEWEST_FREE = 3
_SPARE_ONE_FROM = 10
_STRAIGHTNESS, _SMALL_SAMPLE = 11.0, 130.0
"""The line must fall by the first of these times the blocks' scatter about it, and by the second
divided by the degrees of freedom. A random walk seldom does."""
_DECLARED_SHARE = 0.6
"""Of that, for a limit that someone has declared."""


class Approach(NamedTuple):
    """Times are in blocks."""

    pace: float
    """The room used in each."""
    left: float
    """Until there is none, after the last; infinite if it is not shrinking."""
    span: float
    """From the first known to the last."""
    scatter: float
    free: int
    """The degrees of freedom."""
    lowest: float
    """The least room in the last cycle."""


@kernel
def _least_squares(rooms: Floats, cycle: int, sums: Floats) -> tuple[float, float, int, int]:
    """Parallel lines, one for each phase. Leaves their heights at block 0 in `sums[0]`.

    Returns the slope, the scatter, the degrees of freedom, and the block that fits worst.
    """
    heights, middles, counts = sums[0], sums[1], sums[2]
    for phase in range(cycle):
        heights[phase] = middles[phase] = counts[phase] = 0.0
    free = -1
    for block, room in enumerate(rooms):
        if room == room:
            phase = block % cycle
            free += counts[phase] > 0.0
            counts[phase] += 1.0
            heights[phase] += (room - heights[phase]) / counts[phase]
            middles[phase] += (block - middles[phase]) / counts[phase]
    rise = run = 0.0
    for block, room in enumerate(rooms):
        if room == room:
            away = block - middles[block % cycle]
            rise, run = rise + away * (room - heights[block % cycle]), run + away * away
    slope = rise / run
    for phase in range(cycle):
        heights[phase] = heights[phase] - slope * middles[phase] if counts[phase] else math.nan
    squares, largest, worst = 0.0, -1.0, 0
    for block, room in enumerate(rooms):
        if room == room:
            square = (room - heights[block % cycle] - slope * block) ** 2
            squares += square
            if square > largest and block < len(rooms) - 1:
                largest, worst = square, block
    return slope, math.sqrt(squares / free), free, worst


@kernel
def fit_approach(rooms: Floats, cycle: int, sums: Floats) -> Approach:
    """`rooms` has NaN for a block with no rows, and gets one for an outlier. `sums` is scratch."""
    last, first, lowest = len(rooms) - 1, 0, math.inf
    slope, scatter, free, worst = 0.0, math.inf, 0, 0
    for is_again in range(2):
        slope, scatter, free, worst = _least_squares(rooms, cycle, sums)
        error = rooms[worst] - sums[0, worst % cycle] - slope * worst
        if free < _SPARE_ONE_FROM or error * error < 0.5 * free * scatter * scatter or is_again:
            break
        rooms[worst] = math.nan
    for block in range(last, -1, -1):
        if rooms[block] == rooms[block]:
            first = block
            lowest = min(lowest, rooms[block]) if block > last - cycle else lowest
    # A series that has fallen behind its line is taken from where it is.
    lift = max(rooms[last] - sums[0, last % cycle] - slope * last, 0.0)
    left = math.inf
    for phase in range(cycle if slope < 0.0 and free >= _FEWEST_FREE else 0):
        height = sums[0, phase]
        if height == height:
            end = max((height + lift) / -slope, last)
            if cycle > 1:
                end += (phase - end) % cycle - 0.5
            left = min(left, max(end - last, 0.0))
    return Approach(-slope, left, float(last - first), scatter, free, lowest)


@inlined
def is_straight(
    rooms: Floats, cycle: int, line: Approach, is_declared: bool, logs: Floats, sums: Floats
) -> bool:
    """Too straight for wandering, and no better told as a decay, which would never arrive."""
    needed = (_STRAIGHTNESS + _SMALL_SAMPLE / line.free) * (_DECLARED_SHARE if is_declared else 1.0)
    if line.pace * line.span < needed * line.scatter:
        return False
    total = count = 0.0
    for block, room in enumerate(rooms):
        logs[block] = math.log(room)
        if room == room:
            total, count = total + logs[block], count + 1.0
    return bool(fit_approach(logs, cycle, sums).scatter * math.exp(total / count) > line.scatter)
