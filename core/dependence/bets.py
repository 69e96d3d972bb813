"""A test martingale against independence, for every pair of fields at once.

Each field arrives as ranks in (0, 1). A pair's rows are taken four at a time, and every bet is on
whether y's ranks came in the order seen or in a swapped one. Under independence both are equally
likely, so the mean wealth over the bets passes 1/alpha with chance at most alpha (Ville).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bitspike.core.arrays import Bytes, Floats, Ints, Record, State
from bitspike.core.compiled import inlined, kernel
from bitspike.core.records import layout

EPOCH = 512
"""Recent evidence covers a pair's last whole epoch of rows, and the one under way."""

_SIDE = 16
_ABSENT = 255
_BLOCK = 4
_FOLD_EVERY = 128
_STAKE = 0.99
"""No bet loses everything, so the gains between two folds stay within a float's range."""
_SCORE_LIMIT = 3.0

# Count tables on the unit square. The last two forget, so that a new shape is learned at once.
_SIDES = np.array([2, 4, 8, 16, 4, 8])
_LASTING_TABLES = 4
_LASTING_HALF_LIFE = 2**22
"""Keeps counts where a float32 can still add one."""
_PSEUDO_COUNTS = np.array([[2, 32], [1, 16], [0.5, 4], [0.5, 4], [1, 16], [0.5, 4]], dtype=float)
_STARTS = np.append(0, np.cumsum(_SIDES**2))
_LASTING_CELLS = int(_STARTS[_LASTING_TABLES])
_CELLS = int(_STARTS[-1])
_TABLES = len(_SIDES)
_COARSE = np.arange(_SIDE)[:, None] * _SIDES // _SIDE
_LINE_OF = (_STARTS[:-1] + _COARSE * _SIDES).astype(np.uint64)
_COLUMN_OF = _COARSE.astype(np.uint64)

_SLOPES = np.array([0.12, 0.25, 0.6])
_GRID_BETS = _PSEUDO_COUNTS.size
_BETS = _GRID_BETS + 2 * len(_SLOPES)
_PRIOR = np.where(np.arange(_BETS) < _GRID_BETS, 0.5 / _GRID_BETS, 0.25 / len(_SLOPES))
_LEAST_SHARE = 1e-100

_LIFETIME, _RECENT, _THIS_EPOCH = range(3)
_PAIR = layout(
    rows="i8",
    gain=("f8", _BETS),  # since the last fold
    shares=("f8", (3, _BETS)),  # of each span's wealth, at that fold
    log2_wealth=("f8", 3),
    moments=("f8", 5),
    scores=("f8", (2, _BLOCK)),  # of the block being gathered
    cells=("u1", (2, _BLOCK)),
    counts=("f4", _CELLS),
)


class Information(NamedTuple):
    bits: float
    """An estimate from below of the mutual information per row."""
    correlation: float
    """Between the ranks' normal scores."""


class Bets:
    """Pairs are numbered as in `selection.pair_fields`."""

    def __init__(self, fields: int = 0) -> None:
        self._fields = fields
        self._played = np.zeros(0, _PAIR)

    def add_field(self) -> None:
        self._fields += 1

    @property
    def _pairs(self) -> NDArray[np.void]:
        # Grown here, since 64 fields added at once would copy the pairs 64 times.
        if missing := self._fields * (self._fields - 1) // 2 - len(self._played):
            grown = np.zeros(len(self._played) + missing, _PAIR)
            grown["gain"], grown["shares"] = 1.0, _PRIOR
            grown[:-missing] = self._played
            self._played = grown
        return self._played

    def observe(self, ranks: Floats) -> None:
        """Play the rows of a (fields, rows) array, with NaN for missing."""
        ranks = np.ascontiguousarray(ranks)
        cells = np.where(np.isnan(ranks), _ABSENT, np.minimum(ranks * _SIDE, _SIDE - 1))
        _play(cells.astype(np.uint8), ndtri(ranks).clip(-_SCORE_LIMIT, _SCORE_LIMIT), self._pairs)

    @property
    def rows(self) -> Ints:
        """For each pair, the rows in which both fields were present."""
        return self._pairs["rows"]

    def evidence_bits(self, *, recent: bool = False) -> Floats:
        """log2 of each pair's wealth."""
        bits = np.empty(len(self._pairs))
        _read_wealth(self._pairs, _RECENT if recent else _LIFETIME, bits)
        return bits

    def information(self, pair: int) -> Information:
        return Information(*_information(self._pairs, pair))

    def state(self) -> State:
        return {"pairs": self._pairs.view(np.uint8)}

    def restore(self, state: State) -> None:
        self._played = state["pairs"].view(_PAIR)


@kernel
def _play(cells: Bytes, scores: Floats, pairs: NDArray[np.void]) -> None:
    number = 0
    for y in range(len(cells)):
        for x in range(y):
            pair: Record = pairs[number]
            number += 1
            rows = pair.rows
            for row in range(np.uint64(cells.shape[1])):
                if cells[x, row] == _ABSENT or cells[y, row] == _ABSENT:
                    continue
                place = np.uint64(rows & (_BLOCK - 1))
                pair.cells[0, place], pair.cells[1, place] = cells[x, row], cells[y, row]
                pair.scores[0, place], pair.scores[1, place] = scores[x, row], scores[y, row]
                rows += 1
                if place == _BLOCK - 1:
                    _bet_on_grids(pair)
                    _bet_on_slopes(pair)
                    if rows % _FOLD_EVERY == 0:
                        _fold(pair, rows)
            pair.rows = rows


@inlined
def _bet_on_grids(pair: Record) -> None:
    """Each table stakes on the pairing that its Dirichlet predictive finds likelier."""
    counts = pair.counts
    for first in range(0, _BLOCK, 2):
        x1, x2 = pair.cells[0, first], pair.cells[0, first + 1]
        y1, y2 = pair.cells[1, first], pair.cells[1, first + 1]
        for table in range(_TABLES):
            line1, line2 = _LINE_OF[x1, table], _LINE_OF[x2, table]
            column1, column2 = _COLUMN_OF[y1, table], _COLUMN_OF[y2, table]
            seen1, seen2 = counts[line1 + column1], counts[line2 + column2]
            swapped1, swapped2 = counts[line1 + column2], counts[line2 + column1]
            counts[line1 + column1] += np.float32(1)
            counts[line2 + column2] += np.float32(1)
            for choice in range(2):
                pseudo_count = _PSEUDO_COUNTS[table, choice]
                seen = (seen1 + pseudo_count) * (seen2 + pseudo_count)
                swapped = (swapped1 + pseudo_count) * (swapped2 + pseudo_count)
                pair.gain[2 * table + choice] *= 1 + _STAKE * (seen - swapped) / (seen + swapped)


@inlined
def _bet_on_slopes(pair: Record) -> None:
    """Stake on the normal scores' differences: within each two rows, and between the two twos.

    The last swap leaves the first two as they were, so the three payoffs multiply fairly.
    """
    x1, x2, x3, x4 = pair.scores[0, 0], pair.scores[0, 1], pair.scores[0, 2], pair.scores[0, 3]
    y1, y2, y3, y4 = pair.scores[1, 0], pair.scores[1, 1], pair.scores[1, 2], pair.scores[1, 3]
    first, second = (x1 - x2) * (y1 - y2), (x3 - x4) * (y3 - y4)
    between = 0.5 * (x1 + x2 - x3 - x4) * (y1 + y2 - y3 - y4)
    for choice in range(len(_SLOPES)):
        slope = _SLOPES[choice]
        a, b, c = _stake(slope * first), _stake(slope * second), _stake(slope * between)
        pair.gain[_GRID_BETS + 2 * choice] *= (1 + a) * (1 + b) * (1 + c)
        pair.gain[_GRID_BETS + 2 * choice + 1] *= (1 - a) * (1 - b) * (1 - c)
    pair.moments[0] += x1 + x2 + x3 + x4
    pair.moments[1] += y1 + y2 + y3 + y4
    pair.moments[2] += x1 * x1 + x2 * x2 + x3 * x3 + x4 * x4
    pair.moments[3] += y1 * y1 + y2 * y2 + y3 * y3 + y4 * y4
    pair.moments[4] += x1 * y1 + x2 * y2 + x3 * y3 + x4 * y4


@inlined
def _stake(log_odds: float) -> float:
    """Close to the best stake, tanh(log_odds / 2), and far cheaper. Only its oddness is needed."""
    return min(max(0.5 * log_odds, -0.75), 0.75)


@inlined
def _growth(pair: Record, span: int) -> float:
    growth = 0.0
    for bet in range(_BETS):
        growth += pair.shares[span, bet] * pair.gain[bet]
    return growth


@kernel
def _fold(pair: Record, rows: int) -> None:
    for span in range(3):
        growth = _growth(pair, span)
        pair.log2_wealth[span] += math.log2(growth)
        for bet in range(_BETS):
            share = pair.shares[span, bet] * pair.gain[bet] / growth
            pair.shares[span, bet] = max(share, _LEAST_SHARE)
    for bet in range(_BETS):
        pair.gain[bet] = 1.0
    if rows % EPOCH == 0:
        pair.log2_wealth[_RECENT], pair.log2_wealth[_THIS_EPOCH] = pair.log2_wealth[_THIS_EPOCH], 0
        for bet in range(_BETS):
            pair.shares[_RECENT, bet] = pair.shares[_THIS_EPOCH, bet]
            pair.shares[_THIS_EPOCH, bet] = _PRIOR[bet]
        for cell in range(_LASTING_CELLS if rows % _LASTING_HALF_LIFE else 0, _CELLS):
            pair.counts[cell] *= np.float32(0.5)


@kernel
def _read_wealth(pairs: NDArray[np.void], span: int, bits: Floats) -> None:
    for number in range(len(pairs)):
        pair: Record = pairs[number]
        bits[number] = pair.log2_wealth[span] + math.log2(_growth(pair, span))


@kernel
def _information(pairs: NDArray[np.void], number: int) -> tuple[float, float]:
    """The best of several lower bounds: each lasting grid's, and a Gaussian's."""
    pair: Record = pairs[number]
    n = pair.rows - pair.rows % _BLOCK
    if n == 0:
        return 0.0, 0.0
    sum_x, sum_y = pair.moments[0], pair.moments[1]
    spread = (pair.moments[2] - sum_x * sum_x / n) * (pair.moments[3] - sum_y * sum_y / n)
    covariance = pair.moments[4] - sum_x * sum_y / n
    correlation = min(max(covariance / math.sqrt(spread), -1.0), 1.0) if spread > 0 else 0.0
    nats = -0.5 * math.log(max(1 - correlation**2, 1 / n)) - 1 / n
    for table in range(_LASTING_TABLES):
        nats = max(nats, _grid_information(pair, _STARTS[table], _SIDES[table]))
    return max(nats, 0.0) / math.log(2), correlation


@kernel
def _grid_information(pair: Record, start: int, side: int) -> float:
    """The plug-in estimate in nats, less its bias and one standard error under independence."""
    total = plug_in = 0.0
    freedom = 1
    for line in range(side):
        across = down = 0.0
        for column in range(side):
            count = float(pair.counts[start + line * side + column])
            across += count
            down += pair.counts[start + column * side + line]
            if count > 0:
                plug_in += count * math.log(count)
                freedom += 1
        total += across
        for margin in (across, down):
            if margin > 0:
                plug_in -= margin * math.log(margin)
                freedom -= 1
    if total < side * side:
        return 0.0
    freedom = max(freedom, 0)
    bias = 0.6 * freedom + math.sqrt(freedom / 2)
    return (plug_in - bias) / total + math.log(total)
