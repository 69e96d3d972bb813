"""Scores rows that fall where two related fields never go together.

Reference rows are counted on a grid. Around a new row grows the largest box that holds next to none
of them. Its *depth* is the square root of how many it would hold if the fields were independent, so
it is large only in a gap that the relation makes, whatever the relation's shape. A row, and a run
of rows, is judged against the deepest that the reference rows themselves went.
"""

import math

import numpy as np

from bitspike_core.arrays import Bytes, Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import layout

SIDE = 64
ABSENT = 255

_STRAYS = 4
"""A box may hold this many rows, so that one break does not hide the next."""
_OUTERMOST_WEIGHT = 0.5
"""An axis's first and last cells each squeeze a whole tail, of which little is known."""
_RUN_WEIGHT = 1 / 16
_RUN_CAP = 8.0
"""One deep row cannot make a run."""
_BLOCK = 16
"""Each block of rows gives one peak, so that a burst counts once."""
_PEAK_RANK, _LOWER_RANK = 3, 16
"""The tail starts at the third peak from the top, unless that lies far above the sixteenth."""
_TAIL_INDEX = 6.5
"""Beyond there, twice as deep is this many bits rarer."""
_MARGINS = np.array([0.5, 0.2])
"""Added to a row's and a run's peak, which an exact relation leaves at zero."""

_ROW, _RUN = range(2)
EDGE = layout(
    fields=("i8", 2),
    growth=("i8", 2),  # 0 along a label's axis, where nearness means nothing
    rows="i8",
    run="f8",  # the recent mean depth
    rare=("f8", 2),  # where the tail starts, for a row and for a run
    below=("u2", (SIDE + 1, SIDE + 1)),  # the rows to the lower left of each grid point
)


def fit_edges(reference: Bytes, fields: Ints, is_label: Bytes) -> Bytes:
    """Learn each pair in `fields` from a (fields, rows) array of cells, of under 2^16 rows."""
    edges = np.zeros(len(fields), EDGE)
    edges["fields"], edges["growth"] = fields, 1 - is_label[fields]
    peaks = np.zeros((len(fields), 2, reference.shape[1] // _BLOCK + _LOWER_RANK))
    _fit(edges.view(np.uint8), np.ascontiguousarray(reference), np.empty((SIDE, SIDE)), peaks)
    peaks.sort()
    # Peaks that far above the others were breaks themselves, and must not blunt the next alert.
    highest_normal = 2 * peaks[..., -_LOWER_RANK] + 5 * _MARGINS
    edges["rare"] = np.minimum(peaks[..., -_PEAK_RANK], highest_normal) + _MARGINS
    return edges.view(np.uint8)


@inlined
def _count(edge: Record, left: int, right: int, bottom: int, top: int) -> int:
    below = edge.below
    x1, x2, y1, y2 = np.uint64(left), np.uint64(right), np.uint64(bottom), np.uint64(top)
    return int(np.uint16(below[x2, y2] + below[x1, y1] - below[x1, y2] - below[x2, y1]))


@kernel
def _depth(edge: Record, cell_x: np.uint8, cell_y: np.uint8, allowed: np.int64) -> float:
    x, y = int(np.int64(cell_x)), int(np.int64(cell_y))
    step_x, step_y = edge.growth[0], edge.growth[1]
    left, right, bottom, top = x, x + 1, y, y + 1
    if _count(edge, left, right, bottom, top) > allowed:
        return 0.0
    for _ in range(SIDE * max(step_x, step_y)):
        wider = max(left - step_x, 0), min(right + step_x, SIDE)
        taller = max(bottom - step_y, 0), min(top + step_y, SIDE)
        if _count(edge, wider[0], wider[1], taller[0], taller[1]) > allowed:
            break
        (left, right), (bottom, top) = wider, taller
    across, down = _count(edge, left, right, 0, SIDE), _count(edge, 0, SIDE, bottom, top)
    depth = math.sqrt(across * down / max(edge.rows, 1))
    is_outermost = (step_x and x % (SIDE - 1) == 0) or (step_y and y % (SIDE - 1) == 0)
    return _OUTERMOST_WEIGHT * depth if is_outermost else depth


@inlined
def _extended(run: float, depth: float) -> float:
    return (1 - _RUN_WEIGHT) * run + _RUN_WEIGHT * min(depth, _RUN_CAP)


@kernel
def _fit(memory: Bytes, reference: Bytes, depths: Floats, peaks: Floats) -> None:
    edges = memory.view(EDGE)
    for number in range(len(edges)):
        edge: Record = edges[number]
        xs, ys, below = reference[edge.fields[0]], reference[edge.fields[1]], edge.below
        rows = 0
        for row in range(len(xs)):
            if xs[row] != ABSENT and ys[row] != ABSENT:
                below[np.uint64(xs[row] + 1), np.uint64(ys[row] + 1)] += 1
                rows += 1
        edge.rows = rows
        for x in range(SIDE):
            in_line = 0
            for y in range(SIDE):
                count = below[x + 1, y + 1]
                in_line += count
                below[x + 1, y + 1] = below[x, y + 1] + in_line
                depths[x, y] = -1.0 if count <= _STRAYS + 1 else 0.0
        seen, run = 0, 0.0
        for row in range(len(xs)):
            x, y = xs[row], ys[row]
            if x != ABSENT and y != ABSENT:
                if depths[x, y] < 0:  # Not yet known. The row itself is one more stray.
                    depths[x, y] = _depth(edge, x, y, np.int64(_STRAYS + 1))
                run = _extended(run, depths[x, y])
                block = np.uint64(seen // _BLOCK)
                peaks[number, _ROW, block] = max(peaks[number, _ROW, block], depths[x, y])
                peaks[number, _RUN, block] = max(peaks[number, _RUN, block], run)
                seen += 1
        edge.run = run


@kernel
def score_rows(
    memory: Bytes, cells: Bytes, slot: int, found: Floats, start: int, stop: int
) -> None:
    """Give rows of `found` their best score and that edge's fields. Their cells start at `slot`."""
    edges = memory.view(EDGE)
    for number in range(len(edges)):
        edge: Record = edges[number]
        first, second = edge.fields[0], edge.fields[1]
        # Looking at two views of every edge makes a deep row that many times less rare.
        bits_at_peak = math.log2(edge.rows / _PEAK_RANK / (2 * len(edges)))
        for row in range(start, stop):
            column = slot + row - start
            x, y = cells[first, column], cells[second, column]
            if x == ABSENT or y == ABSENT:
                continue
            depth = _depth(edge, x, y, np.int64(_STRAYS))
            edge.run = _extended(edge.run, depth)
            ratio = max(depth / edge.rare[_ROW], min(edge.run, depth) / edge.rare[_RUN])
            if ratio > 1:
                bits = bits_at_peak + _TAIL_INDEX * math.log2(ratio)
                if bits > found[0, row]:
                    found[0, row], found[1, row], found[2, row] = bits, first, second
