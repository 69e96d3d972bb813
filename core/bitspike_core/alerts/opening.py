"""A series' first values, which have no past to be judged against.

One wild value among them, such as a sensor's 2^32 - 1 at start-up, would set every scale for
hundreds of rows. So they are kept until they can judge one another, and the series then starts
again without any that are wild.
"""

import math

import numpy as np

from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.medians import median_and_spread
from bitspike_core.records import layout

OPENING_ROWS = 8

OPENING = layout(
    left_out="i8",  # how many values were wild
    values=("f8", OPENING_ROWS),  # NaN for those that an earlier release did not keep
    times=("f8", OPENING_ROWS),
)

_WILD_RATIO = 1000.0
_SCALE_OF_ZEROS = 1e6
"""A burst among zeros is usually real, as a disk's first write is. 2^31 is not."""


@inlined
def keep_value(opening: Record, index: int, value: float, time: float) -> None:
    opening.values[index], opening.times[index] = value, time


@kernel
def close_opening(opening: Record) -> tuple[Floats, Floats]:
    """Empty a full opening, and return the values that are not wild, with their times.

    The wild are a minority, each far further from the median than any of the rest.
    """
    distances = opening.values.copy()
    median, _ = median_and_spread(distances)
    reach = distances[OPENING_ROWS // 2]
    for distance in distances[OPENING_ROWS // 2 :]:
        # Where the rest are all the same, their size is the only scale that they have.
        if distance <= _WILD_RATIO * (reach or abs(median) or _SCALE_OF_ZEROS):
            reach = distance
    if math.isnan(opening.values[0]):
        reach = math.inf
    values, times, tame = np.empty(OPENING_ROWS), np.empty(OPENING_ROWS), 0
    for index in range(OPENING_ROWS):
        values[tame], times[tame] = opening.values[index], opening.times[index]
        tame += not abs(values[tame] - median) > reach
        keep_value(opening, index, 0.0, 0.0)
    opening.left_out += OPENING_ROWS - tame
    return values[:tame], times[:tame]
