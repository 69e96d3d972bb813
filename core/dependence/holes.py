"""Scores rows that fall where two related fields never go together.

Reference rows are counted on a grid. Around a new row grows the largest box that holds next to none
of them. Its *depth* is the square root of how many it would hold if the fields were independent, so
it is large only in a hole that the relation makes, whatever the relation's shape. The depths of the
reference rows themselves give the tail against which a new row, and a run of rows, is judged.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike.core.arrays import Bytes, Floats, Ints, Record
from bitspike.core.compiled import inlined, kernel
from bitspike.core.records import layout

SIDE = 64
ABSENT = 255
import os

P = lambda k, d: type(d)(os.environ.get(k, d))
_STRAYS = P("STRAYS", 2)
"""A box may hold this many rows, so that one break does not hide the next."""
_RUN_WEIGHT = 1 / 16
_RUN_CAP = P("CAP", 8.0)
"""One deep row cannot make a run."""
_BLOCK = 16
"""Tails are fitted to the greatest depth in each block of rows, so a burst counts once."""
_PEAKS = P("PEAKS", 12)
_PRIOR_PEAKS = P("PP", 4)
_PRIOR_EXCESS = np.array([P("E0", 1.0), P("E1", 0.3)])

_ROW, _RUN = range(2)
EDGE = layout(
    fields=("i8", 2),
    is_label=("i8", 2),
    rows="i8",
    run="f8",  # the recent mean depth
    floor=("f8", 2),  # where each view's tail starts
    excess=("f8", 2),  # the sum of its peaks' heights above that
    below=("u2", (SIDE + 1, SIDE + 1)),  # the rows to the lower left of each grid point
)


def fit_edges(reference: Bytes, fields: Ints, is_label: NDArray[np.bool_]) -> NDArray[np.void]:
    """Learn each pair in `fields` from a (fields, rows) array of cells, of under 2^16 rows."""
    edges = np.zeros(len(fields), EDGE)
    edges["fields"] = fields
    edges["is_label"] = is_label[fields]
    peaks = np.zeros((len(fields), 2, max(reference.shape[1] // _BLOCK + 1, _PEAKS + 1)))
    _fit(edges, np.ascontiguousarray(reference), np.empty((SIDE, SIDE)), peaks)
    highest = np.sort(peaks)[..., -_PEAKS - 1 :]
    edges["floor"] = highest[..., 0]
    edges["excess"] = (highest - highest[..., :1]).sum(axis=-1) + _PRIOR_PEAKS * _PRIOR_EXCESS
    return edges


@inlined
def _count(edge: Record, left: int, right: int, bottom: int, top: int) -> int:
    below = edge.below
    inside = np.int64(below[right, top]) + np.int64(below[left, bottom])
    return int(inside - np.int64(below[left, top]) - np.int64(below[right, bottom]))


@inlined
def _depth(edge: Record, x: int, y: int, allowed: int) -> float:
    """A box does not grow along a label's axis, where nearness means nothing."""
    step_x, step_y = 1 - edge.is_label[0], 1 - edge.is_label[1]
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
    return math.sqrt(across * down / edge.rows)


@inlined
def _extend_run(edge: Record, depth: float) -> None:
    edge.run += _RUN_WEIGHT * (min(depth, _RUN_CAP) - edge.run)


@kernel
def _fit(edges: NDArray[np.void], reference: Bytes, depths: Floats, peaks: Floats) -> None:
    for number in range(len(edges)):
        edge: Record = edges[number]
        xs, ys, below = reference[edge.fields[0]], reference[edge.fields[1]], edge.below
        for row in range(len(xs)):
            if xs[row] != ABSENT and ys[row] != ABSENT:
                below[xs[row] + 1, ys[row] + 1] += 1
                edge.rows += 1
        for x in range(SIDE):
            in_line = 0
            for y in range(SIDE):
                in_line += below[x + 1, y + 1]
                below[x + 1, y + 1] = below[x, y + 1] + in_line
                depths[x, y] = -1.0
        seen = 0
        for row in range(len(xs)):
            x, y = np.int64(xs[row]), np.int64(ys[row])
            if x != ABSENT and y != ABSENT:
                if depths[x, y] < 0:
                    depths[x, y] = _depth(edge, x, y, _STRAYS + 1)  # The row itself is one more.
                _extend_run(edge, depths[x, y])
                block = seen // _BLOCK
                peaks[number, _ROW, block] = max(peaks[number, _ROW, block], depths[x, y])
                peaks[number, _RUN, block] = max(peaks[number, _RUN, block], edge.run)
                seen += 1


@inlined
def _tail_bits(edge: Record, view: int, depth: float) -> float:
    """The predictive tail of exponential excesses whose rate is learned: a power law."""
    if depth <= edge.floor[view]:
        return 0.0
    beyond = math.log2(1 + (depth - edge.floor[view]) / edge.excess[view])
    return math.log2(edge.rows / _PEAKS) + (_PEAKS + _PRIOR_PEAKS) * beyond


@kernel
def score_rows(edges: NDArray[np.void], cells: Bytes, start: int, found: Floats) -> None:
    """Fill `found` with each row's greatest score, less the choice of edge, and that edge's fields."""
    choice_bits = math.log2(2 * len(edges))
    for number in range(len(edges)):
        edge: Record = edges[number]
        first, second = edge.fields[0], edge.fields[1]
        for row in range(found.shape[1]):
            x, y = np.int64(cells[first, start + row]), np.int64(cells[second, start + row])
            if x == ABSENT or y == ABSENT:
                continue
            depth = _depth(edge, x, y, _STRAYS)
            _extend_run(edge, depth)
            bits = _tail_bits(edge, _ROW, depth)
            if depth > edge.run:
                bits = max(bits, _tail_bits(edge, _RUN, edge.run))
            if bits - choice_bits > found[0, row]:
                found[0, row], found[1, row], found[2, row] = bits - choice_bits, first, second
