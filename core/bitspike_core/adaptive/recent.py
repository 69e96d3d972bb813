"""A series' latest values, as offsets from an origin near it.

The newest few are kept in single precision. Older ones, which only the search for a period reads,
are kept as short steps. Each step also makes up for the rounding of the one before.
"""

import numpy as np

from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import from_short, to_short
from bitspike_core.records import layout

RECENT_ROWS = 1024
NEWEST_ROWS = 65
STEP_PRECISION = 2.0**-7

RECENT = layout(
    steps=("u2", RECENT_ROWS),  # a ring
    archived="i8",  # how many values have become steps
    start="f8",  # where the oldest step starts
    end="f8",  # where the last one ends
    newest=("f4", NEWEST_ROWS),  # a ring
)


@inlined
def remember(recent: Record, index: int, value: float) -> None:
    recent.newest[index % NEWEST_ROWS] = value


@kernel
def archive(recent: Record, count: int) -> None:
    """Turn the first `count` values into steps. Call it at least once in NEWEST_ROWS values."""
    for index in range(recent.archived, count):
        place = index % RECENT_ROWS
        recent.start += from_short(recent.steps[place])
        recent.steps[place] = to_short(recent.newest[index % NEWEST_ROWS] - recent.end)
        recent.end += from_short(recent.steps[place])
    recent.archived = count


@kernel
def archived_values(recent: Record) -> Floats:
    """The last RECENT_ROWS or fewer, oldest first."""
    values = np.empty(min(recent.archived, RECENT_ROWS))
    value, first = recent.start, recent.archived - len(values)
    for index in range(len(values)):
        value += from_short(recent.steps[(first + index) % RECENT_ROWS])
        values[index] = value
    return values
