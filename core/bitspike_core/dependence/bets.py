"""A test martingale against independence, for every pair of fields at once.

Each field arrives as ranks in (0, 1). A pair's rows are taken four at a time, and every bet is on
whether y's ranks came in the order seen or in a swapped one. Under independence both are equally
likely, so the mean wealth over the bets passes 1/alpha with chance at most alpha (Ville).
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes, Floats, Ints, Record, State
from bitspike_core.compiled import inlined, kernel
from bitspike_core.dependence.selection import pairs_without
from bitspike_core.records import layout

_EPOCH = 512
"""Recent evidence covers a pair's last whole epoch of rows, and the one under way."""

BLOCK = 4
"""A pair's figures move once in this many of its rows."""
_FOLD_EVERY = 128
_STAKE = 0.99
"""No bet loses everything, so the gains between two folds stay within a float's range."""
_STEPS = 1024
"""Ranks are rounded to this many steps."""
_MIDDLES = (np.arange(_STEPS) + 0.5) / _STEPS
_SCORES = np.array([NormalDist().inv_cdf(middle) for middle in _MIDDLES.tolist()])


def _even_cuts(cells: int) -> Floats:
    return np.arange(1, cells) / cells


# Grids on the unit square: their cuts, and the pseudo-count of each cell.
_LASTING_GRIDS = [
    (_even_cuts(4), 12),
    (_even_cuts(8), 4),
    (_even_cuts(16), 1),
    (np.array([1, 8, 32, 56, 63]) / 64, 1),  # For rare labels, and spikes that come together.
]
_FORGETTING_GRIDS = [(_even_cuts(4), 1), (_even_cuts(8), 0.75)]
"""Halved at each epoch, so that a new shape is learned at once."""
_LASTING_HALF_LIFE = 2**22
"""Keeps counts where a float32 can still add one."""

_CUTS, _PSEUDO_COUNTS = zip(*_LASTING_GRIDS, *_FORGETTING_GRIDS, strict=True)
_GRIDS, _LASTING = len(_CUTS), len(_LASTING_GRIDS)
_PSEUDO_COUNT = np.array(_PSEUDO_COUNTS, np.float32)
_SIDES = np.array([len(cuts) + 1 for cuts in _CUTS])
_STARTS = np.append(0, np.cumsum(_SIDES**2))
_COLUMN = np.array([np.digitize(_MIDDLES, cuts) for cuts in _CUTS], np.uint16).T.copy()
_LINE = (_STARTS[:-1] + _COLUMN * _SIDES).astype(np.uint16)

_SLOPES = np.array([0.12, 0.25, 0.6])
# The last share is never staked, which leaves room for ranks that are only nearly exchangeable.
_PRIOR = np.repeat([0.4 / _GRIDS, 0.2 / len(_SLOPES), 0.2], [_GRIDS, 2 * len(_SLOPES), 1])
_BETS = len(_PRIOR)
_LEAST_SHARE = 1e-100
"""A bet that has fallen far behind must not underflow, or it could never come back."""

_LIFETIME, _RECENT, _THIS_EPOCH = range(3)
PAIR = layout(
    rows="i8",
    gain=("f8", _BETS),  # since the last fold
    shares=("f8", (3, _BETS)),  # of each span's wealth, at that fold
    log2_wealth=("f8", 3),
    moments=("f8", 5),
    steps=("u2", (2, BLOCK)),  # of the block being gathered
    counts=("f4", _STARTS[-1]),
)
_FINEST_SIDE = int(_SIDES.max())
_FINEST_OFFSET = int(dict(PAIR.fields or {})["counts"][1] + 4 * _STARTS[_SIDES.argmax()])


class Information(NamedTuple):
    bits: float
    """An estimate from below of the mutual information per row."""
    correlation: float
    """Between the ranks' normal scores."""


class Bets:
    """Pairs are numbered as in `selection.pair_fields`."""

    def __init__(self, fields: int = 0) -> None:
        self._fields = fields
        self._played: Bytes = np.zeros(0, np.uint8)

    def add_field(self) -> None:
        self._fields += 1

    def remove_field(self, field: int) -> None:
        pairs = self._memory.reshape(-1, PAIR.itemsize)
        self._played = pairs[pairs_without(field, self._fields)].ravel()
        self._fields -= 1

    @property
    def _memory(self) -> Bytes:
        # Grown here, since 64 fields added at once would copy the pairs 64 times.
        pairs = self._fields * (self._fields - 1) // 2
        if missing := pairs - len(self._played) // PAIR.itemsize:
            fresh = np.zeros(missing, PAIR)
            fresh["gain"], fresh["shares"] = 1.0, _PRIOR
            self._played = np.append(self._played, fresh.view(np.uint8))
        return self._played

    def observe(self, ranks: Floats) -> None:
        """Play the rows of a (fields, rows) array, with NaN for missing."""
        _play(self._memory, np.fmax(ranks * _STEPS, -1).astype(np.int16, order="C"))

    @property
    def rows(self) -> Ints:
        """For each pair, the rows in which both fields were present."""
        return self._memory.view(PAIR)["rows"]

    def evidence_bits(self, *, recent: bool = False) -> Floats:
        """log2 of each pair's wealth."""
        return _read_wealth(self._memory, _RECENT if recent else _LIFETIME)

    def information(self, pair: int) -> Information:
        return Information(*_information(self._memory, pair))

    def rank_counts(self, pair: int) -> Ints:
        """How many of a pair's rows fell in each cell of the finest even grid."""
        start = (pair * PAIR.itemsize + _FINEST_OFFSET) // 4
        counts = self._memory.view(np.float32)[start : start + _FINEST_SIDE**2]
        return counts.astype(np.int64).reshape(_FINEST_SIDE, -1)

    def state(self) -> State:
        return {"pairs": self._memory.view(PAIR)}

    def restore(self, state: State) -> None:
        self._played = state["pairs"].view(np.uint8)


@kernel
def _play(memory: Bytes, steps: NDArray[np.int16]) -> None:
    pairs = memory.view(PAIR)
    number = 0
    for y in range(len(steps)):
        for x in range(y):
            pair: Record = pairs[number]
            number += 1
            rows = pair.rows
            for row in range(np.uint64(steps.shape[1])):
                if steps[x, row] | steps[y, row] < 0:
                    continue
                place = np.uint64(rows & (BLOCK - 1))
                pair.steps[0, place] = steps[x, row] & (_STEPS - 1)
                pair.steps[1, place] = steps[y, row] & (_STEPS - 1)
                rows += 1
                if place == BLOCK - 1:
                    _bet_on_grids(pair)
                    _bet_on_slopes(pair)
                    if rows % _FOLD_EVERY == 0:
                        _fold(pair, rows)
            pair.rows = rows


@inlined
def _bet_on_grids(pair: Record) -> None:
    """Each grid stakes on the pairing that its Dirichlet predictive finds likelier."""
    counts = pair.counts
    for first in range(0, BLOCK, 2):
        x1, x2 = pair.steps[0, first], pair.steps[0, first + 1]
        y1, y2 = pair.steps[1, first], pair.steps[1, first + 1]
        for grid in range(_GRIDS):
            line1, line2 = _LINE[x1, grid], _LINE[x2, grid]
            column1, column2 = _COLUMN[y1, grid], _COLUMN[y2, grid]
            prior = _PSEUDO_COUNT[grid]
            seen = (counts[line1 + column1] + prior) * (counts[line2 + column2] + prior)
            swapped = (counts[line1 + column2] + prior) * (counts[line2 + column1] + prior)
            pair.gain[grid] *= 1 + _STAKE * ((seen - swapped) / (seen + swapped))
            counts[line1 + column1] += np.float32(1)
            counts[line2 + column2] += np.float32(1)


@inlined
def _bet_on_slopes(pair: Record) -> None:
    """Stake on the normal scores' differences: within each two rows, and between the two twos.

    The last swap leaves the first two as they were, so the three payoffs multiply fairly.
    """
    x1, x2, x3, x4 = _scores(pair, 0)
    y1, y2, y3, y4 = _scores(pair, 1)
    first, second = (x1 - x2) * (y1 - y2), (x3 - x4) * (y3 - y4)
    between = 0.5 * (x1 + x2 - x3 - x4) * (y1 + y2 - y3 - y4)
    for choice in range(len(_SLOPES)):
        slope = _SLOPES[choice]
        a, b, c = _stake(slope * first), _stake(slope * second), _stake(slope * between)
        pair.gain[_GRIDS + 2 * choice] *= (1 + a) * (1 + b) * (1 + c)
        pair.gain[_GRIDS + 2 * choice + 1] *= (1 - a) * (1 - b) * (1 - c)
    pair.moments[0] += x1 + x2 + x3 + x4
    pair.moments[1] += y1 + y2 + y3 + y4
    pair.moments[2] += x1 * x1 + x2 * x2 + x3 * x3 + x4 * x4
    pair.moments[3] += y1 * y1 + y2 * y2 + y3 * y3 + y4 * y4
    pair.moments[4] += x1 * y1 + x2 * y2 + x3 * y3 + x4 * y4


@inlined
def _scores(pair: Record, field: int) -> tuple[float, float, float, float]:
    steps = pair.steps
    first, second = _SCORES[steps[field, 0]], _SCORES[steps[field, 1]]
    return first, second, _SCORES[steps[field, 2]], _SCORES[steps[field, 3]]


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
    if rows % _EPOCH == 0:
        pair.log2_wealth[_RECENT], pair.log2_wealth[_THIS_EPOCH] = pair.log2_wealth[_THIS_EPOCH], 0
        for bet in range(_BETS):
            pair.shares[_RECENT, bet] = pair.shares[_THIS_EPOCH, bet]
            pair.shares[_THIS_EPOCH, bet] = _PRIOR[bet]
        for cell in range(_STARTS[_LASTING if rows % _LASTING_HALF_LIFE else 0], _STARTS[-1]):
            pair.counts[cell] *= np.float32(0.5)


@kernel
def _read_wealth(memory: Bytes, span: int) -> Floats:
    pairs = memory.view(PAIR)
    bits = np.empty(len(pairs))
    for number in range(len(pairs)):
        pair: Record = pairs[number]
        bits[number] = pair.log2_wealth[span] + math.log2(_growth(pair, span))
    return bits


@kernel
def _information(memory: Bytes, number: int) -> tuple[float, float]:
    """The best of several lower bounds: each lasting grid's, and a Gaussian's."""
    pair: Record = memory.view(PAIR)[number]
    n = pair.rows - pair.rows % BLOCK
    if n == 0:
        return 0.0, 0.0
    sum_x, sum_y = pair.moments[0], pair.moments[1]
    spread = (pair.moments[2] - sum_x * sum_x / n) * (pair.moments[3] - sum_y * sum_y / n)
    covariance = pair.moments[4] - sum_x * sum_y / n
    correlation = min(max(covariance / math.sqrt(spread), -1.0), 1.0) if spread > 0 else 0.0
    nats = -0.5 * math.log(max(1 - correlation**2, 1 / n)) - 1 / n
    for grid in range(_LASTING):
        nats = max(nats, _grid_information(pair, _STARTS[grid], _SIDES[grid]))
    return max(nats, 0.0) / math.log(2), correlation


@kernel
def _grid_information(pair: Record, start: int, side: int) -> float:
    """The plug-in estimate in nats, less its bias and one standard error under independence."""
    across, down = np.zeros(side), np.zeros(side)
    total = 0.0
    for cell in range(side * side):
        count = float(pair.counts[start + cell])
        across[cell // side] += count
        down[cell % side] += count
        total += count
    if total < side * side:
        return 0.0
    plug_in, freedom = 0.0, (side - 1) ** 2
    for cell in range(side * side):
        count = float(pair.counts[start + cell])
        expected = across[cell // side] * down[cell % side] / total
        if count > 0:
            plug_in += count * math.log(count / expected)
        elif expected > 3:  # Empty by law, not by chance, so it adds no bias.
            freedom = max(freedom - 1, 0)
    # The bias is half the freedom in a full table, and up to 0.6 of it in a sparse one.
    return (plug_in - 0.6 * freedom - math.sqrt(freedom / 2)) / total
