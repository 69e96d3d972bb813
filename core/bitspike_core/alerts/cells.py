"""KT counts over a series' usual range, which find a value in a stretch where none has been.

An empty cell costs log2(2n) bits wherever it lies. The levels know more: the coarser the level at
which a value's cell is still empty, the stranger the value.
"""

import math

from bitspike_core.alerts.severity import MINOR_CEILING
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.kt import kt_probability
from bitspike_core.records import layout

_SIZE = 32
CELLS = layout(start="f8", per_width="f8", total="i8", counts=("u2", _SIZE))

_MOST_ROWS = 16_384
_FEWEST_ROWS = 256
_LEAST_MODE = 0.02
_BITS_PER_LEVEL = 1.5


@kernel
def _emptiness(cells: Record, cell: int, least_reach: float) -> float:
    """Each level's cell is centred on the value, and must have many values on either side."""
    below = 0
    for lower in range(cell):
        below += cells.counts[lower]
    score = 0.0
    for level in range(4):
        reach, inside = 1 << level, 0
        for near in range(max(cell - reach, 0), min(cell + reach + 1, _SIZE)):
            inside += cells.counts[near]
        is_between = min(below, cells.total - below) - inside > _LEAST_MODE * cells.total
        if is_between and reach >= least_reach:
            bits = -math.log2(kt_probability(float(inside), float(cells.total), float(_SIZE)))
            score = max(score, bits + _BITS_PER_LEVEL * level)
    return min(score, MINOR_CEILING)


@inlined
def cell_score(cells: Record, value: float, grain: float) -> float:
    """Score, then count."""
    position = (value - cells.start) * cells.per_width
    if not 0.0 < position < _SIZE:
        return 0.0
    cell, score = int(position), 0.0
    if cells.counts[cell] * _FEWEST_ROWS < cells.total >= _FEWEST_ROWS:
        score = _emptiness(cells, cell, grain * cells.per_width)
    cells.counts[cell] += 1
    cells.total += 1
    return score


@inlined
def place_cells(cells: Record, low: float, high: float) -> None:
    """Start again if the usual range has left the cells, or has shrunk to a few."""
    first, last = (low - cells.start) * cells.per_width, (high - cells.start) * cells.per_width
    has_moved = first < 0.0 or last > _SIZE or last - first < 0.4 * _SIZE
    if has_moved and high - low > 1e-290:
        cells.start, cells.per_width = low - 0.2 * (high - low), _SIZE / (1.4 * (high - low))
    if has_moved or cells.total >= _MOST_ROWS:
        cells.total = 0
        for cell in range(_SIZE):
            cells.counts[cell] = 0 if has_moved else (cells.counts[cell] + 1) >> 1
            cells.total += cells.counts[cell]
