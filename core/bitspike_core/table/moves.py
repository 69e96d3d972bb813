"""Whether a series is a counter or a gauge, by how its values have moved."""

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.table.figures import DIPS, FALLS, LAST_VALUE, RISES

_RESTART_SHARE = 0.1
"""A counter that starts again falls below this share of its total, unless its life was short."""
_RISES_TO_PROVE = 32
_RISES_PER_RESTART = 500
_RISES_PER_DIP = 20
_FALLS_TO_PROVE = 4
_STILL_ROWS = 24


@kernel
def note_moves(figures: Floats, counts: Ints, values: Floats) -> None:
    """Stream s has `figures[s]`, and the next `counts[s]` of the values."""
    first = 0
    for stream in range(len(counts)):
        for row in range(first, first + counts[stream]):
            value, last = values[row], figures[stream, LAST_VALUE]
            figures[stream, RISES] += value > last
            figures[stream, FALLS] += value < last
            figures[stream, DIPS] += _RESTART_SHARE * last <= value < last or value < 0.0
            figures[stream, LAST_VALUE] = value
        first += counts[stream]


def acts_as_counter(figures: Floats) -> NDArray[np.bool_]:
    """For each stream: it has long only risen, but for the odd restart."""
    needed = np.maximum(_RISES_TO_PROVE, _RISES_PER_RESTART * figures[:, FALLS])
    return (figures[:, DIPS] == 0) & (figures[:, RISES] >= needed)  # type: ignore[no-any-return]


def cannot_be_counter(figures: Floats) -> NDArray[np.bool_]:
    dips = figures[:, DIPS]
    return (dips >= 2) & (_RISES_PER_DIP * dips >= figures[:, RISES])


def acts_as_gauge(figures: Floats) -> NDArray[np.bool_]:
    """Weaker: it could be a counter that restarts about as often as it rises."""
    falls = figures[:, FALLS]
    return (falls >= _FALLS_TO_PROVE) & (2 * falls >= figures[:, RISES])


def is_still(figures: Floats, rows: Floats) -> NDArray[np.bool_]:
    """It has had a while to show that it counts, and has not."""
    return (rows >= _STILL_ROWS) & (figures[:, RISES] <= figures[:, FALLS])
