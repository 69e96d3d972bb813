"""The paper's measure on pairs (Theorem 3), in closed form from joint counts of cells."""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.compiled import inlined, kernel
from bitspike_core.dependence.selection import pairs_without
from bitspike_core.kt import kt_mass
from bitspike_core.trace import CELL, CELL_BITS
from bitspike_core.universal.cell_tree import CellTree, halving_tree

_ROWS_IN_CACHE = 4096
_NO_CELL_BITS = np.zeros(2)
_LOG_NUMERATORS = np.array([math.lgamma(count + 0.5) - math.lgamma(0.5) for count in range(4096)])
"""One cell's part in ln Q, for the small counts that nearly all cells have."""


class PairBits(NamedTuple):
    """Code lengths of the `n` rows in which both fields have a cell."""

    n: int
    bits_x: float
    bits_y: float
    bits_xy: float

    @property
    def log2_bayes_factor(self) -> float:
        """Positive favours dependence."""
        return self.bits_x + self.bits_y - self.bits_xy


class PairCounts:
    """Fields x > y make pair number x (x - 1) / 2 + y, so a new field moves no earlier pair."""

    def __init__(self) -> None:
        self._capacities = np.zeros(0, dtype=np.int64)
        self._counts = np.zeros(0, dtype=np.int64)
        self._cell_bits = np.zeros((0, 2))
        self._lay_out()

    def add_field(self, capacity: int) -> None:
        """One more field, whose cells are numbered below `capacity`."""
        self._capacities = np.append(self._capacities, capacity)
        self._lay_out()

    def remove_field(self, field: int) -> None:
        self._allocate()
        is_kept = np.zeros(len(self._cell_bits), bool)
        is_kept[pairs_without(field, len(self._capacities))] = True
        self._counts = self._counts[np.repeat(is_kept, np.diff(self._starts))]
        self._cell_bits = self._cell_bits[is_kept]
        self._capacities = np.delete(self._capacities, field)
        self._lay_out()

    def observe(self, traces: Floats) -> None:
        """Count the rows of a (fields, lines, rows) array, each pair's complete cases only."""
        self._allocate()
        _count(traces, self._capacities, self._starts, self._counts, self._cell_bits)

    def bits(
        self, x: int, y: int, tree_x: CellTree | None, tree_y: CellTree | None, jointly: bool = True
    ) -> PairBits:
        """Unless `jointly`, the two are coded as independent, which takes far less time."""
        if tree_x is None or tree_y is None:
            return PairBits(0, 0.0, 0.0, 0.0)
        if x < y:
            n, bits_y, bits_x, bits_xy = self.bits(y, x, tree_y, tree_x, jointly)
            return PairBits(n, bits_x, bits_y, bits_xy)
        self._allocate()
        pair = x * (x - 1) // 2 + y
        joint = self._counts[self._starts[pair] : self._starts[pair + 1]]
        joint = joint.reshape(self._capacities[x], self._capacities[y])
        coarsest = 0 if jointly else len(tree_x.sizes)
        return PairBits(*_pair_bits(joint, self._cell_bits[pair], coarsest, *tree_x, *tree_y))

    def state(self) -> State:
        self._allocate()
        counts = self._counts.astype(np.min_scalar_type(self._counts.max(initial=0)))
        return {"capacities": self._capacities, "counts": counts, "cell_bits": self._cell_bits}

    def restore(self, state: State) -> None:
        self._capacities = state["capacities"].copy()
        self._counts = state["counts"].astype(np.int64)
        self._cell_bits = state["cell_bits"].copy()
        self._lay_out()

    def _lay_out(self) -> None:
        later, earlier = np.tril_indices(len(self._capacities), -1)
        self._starts = np.append(0, np.cumsum(self._capacities[later] * self._capacities[earlier]))

    def _allocate(self) -> None:
        # Not in `add_field`: 64 fields at once would copy the counts 64 times.
        if new_pairs := len(self._starts) - 1 - len(self._cell_bits):
            self._counts = np.pad(self._counts, (0, self._starts[-1] - len(self._counts)))
            self._cell_bits = np.pad(self._cell_bits, ((0, new_pairs), (0, 0)))


def rank_factor(counts: Ints) -> float:
    """log2 of the paper's Bayes factor, for ranks counted on a square grid.

    A level with one cell for x or for y is independence itself, so only the others are mixed.
    """
    tree = halving_tree(len(counts))
    return PairBits(*_pair_bits(counts, _NO_CELL_BITS, 1, *tree, *tree)).log2_bayes_factor


@kernel
def _count(traces: Floats, capacities: Ints, starts: Ints, counts: Ints, cell_bits: Floats) -> None:
    rows = traces.shape[2]
    for first_row in range(0, rows, _ROWS_IN_CACHE):
        stop_row = np.uint64(min(first_row + _ROWS_IN_CACHE, rows))
        pair = 0
        for x in range(len(capacities)):
            for y in range(x):
                start, width = starts[pair], float(capacities[y])
                bits_x, bits_y = cell_bits[pair, 0], cell_bits[pair, 1]
                for row in range(np.uint64(first_row), stop_row):
                    cell = traces[x, CELL, row] * width + traces[y, CELL, row]
                    if not math.isnan(cell):
                        counts[np.uint64(start + int(cell))] += 1
                        bits_x += traces[x, CELL_BITS, row]
                        bits_y += traces[y, CELL_BITS, row]
                cell_bits[pair, 0], cell_bits[pair, 1] = bits_x, bits_y
                pair += 1


@inlined
def cell_log_numerator(count: int) -> float:
    if count < len(_LOG_NUMERATORS):
        return float(_LOG_NUMERATORS[np.uint64(count)])
    return math.lgamma(kt_mass(float(count), 1.0)) - math.lgamma(0.5)


@kernel
def kt_log2_measure(log_numerator: float, n: np.int64, cells: int) -> float:
    log_denominator = math.lgamma(kt_mass(float(n), float(cells)))
    log_denominator -= math.lgamma(kt_mass(0.0, float(cells)))
    return (log_numerator - log_denominator) / math.log(2)


@kernel
def _mixture_bits(log2_measures: Floats) -> float:
    """-log2 of their mean."""
    greatest = -math.inf
    for log2_measure in log2_measures:
        greatest = max(greatest, log2_measure)
    total = 0.0
    for log2_measure in log2_measures:
        total += 2.0 ** (log2_measure - greatest)
    return -greatest - math.log2(total / len(log2_measures))


@kernel
def _marginal_bits(
    counts: Ints, n: np.int64, sizes: Ints, parents: Ints, log2_masses: Floats, shrinkage: Floats
) -> float:
    """The cost of one field's finest cells. `counts` is used up.

    `shrinkage` gets, for each level, the sum over rows of log2 eta(finest cell) / eta(cell).
    """
    log2_measures = np.empty(len(sizes))
    finest_mass = 0.0
    for level in range(len(sizes) - 1, -1, -1):
        log_numerator = log2_mass = 0.0
        for cell in range(sizes[level]):
            count = counts[cell]
            log_numerator += cell_log_numerator(count)
            log2_mass += count * log2_masses[level, cell]
            counts[cell] = 0
            counts[parents[level, cell]] += count
        if level == len(sizes) - 1:
            finest_mass = log2_mass
        shrinkage[level] = finest_mass - log2_mass
        log2_measures[level] = kt_log2_measure(log_numerator, n, sizes[level]) + shrinkage[level]
    return _mixture_bits(log2_measures)


@kernel
def _pair_bits(
    joint: Ints,
    cell_bits: Floats,
    coarsest: int,
    sizes_x: Ints,
    parents_x: Ints,
    log2_masses_x: Floats,
    sizes_y: Ints,
    parents_y: Ints,
    log2_masses_y: Floats,
) -> tuple[int, float, float, float]:
    """The joint code mixes each field's levels from `coarsest` on."""
    levels_x, levels_y = len(sizes_x), len(sizes_y)
    height, width = sizes_x[-1], sizes_y[-1]
    counts_x, counts_y = np.zeros(height, np.int64), np.zeros(width, np.int64)
    n = np.int64(0)  # a plain 0 would have its callees compiled twice
    for x in range(height):
        for y in range(width):
            counts_x[x] += joint[x, y]
            counts_y[y] += joint[x, y]
        n += counts_x[x]
    if n == 0:
        return 0, 0.0, 0.0, 0.0
    shrinkage_x, shrinkage_y = np.empty(levels_x), np.empty(levels_y)
    bits_x = _marginal_bits(counts_x, n, sizes_x, parents_x, log2_masses_x, shrinkage_x)
    bits_y = _marginal_bits(counts_y, n, sizes_y, parents_y, log2_masses_y, shrinkage_y)
    bits_x, bits_y = bits_x + cell_bits[0], bits_y + cell_bits[1]
    if coarsest >= levels_x:
        return int(n), bits_x, bits_y, bits_x + bits_y

    # Each pass scores the counts and merges them, in place, into the level above.
    merged, line = joint.copy(), np.empty(width, np.int64)
    log2_measures, mixed = np.empty((levels_x - coarsest) * (levels_y - coarsest)), 0
    log_numerators = np.empty(levels_y)
    for level_x in range(levels_x - 1, coarsest - 1, -1):
        log_numerators[:] = 0.0
        for x in range(sizes_x[level_x]):
            parent = parents_x[level_x, x]
            for y in range(width):
                line[y] = merged[x, y]
                merged[x, y] = 0
                merged[parent, y] += line[y]
            for level_y in range(levels_y - 1, coarsest - 1, -1):
                log_numerator = 0.0
                for y in range(sizes_y[level_y]):
                    count = line[y]
                    log_numerator += cell_log_numerator(count)
                    line[y] = 0
                    line[np.uint64(parents_y[level_y, y])] += count
                log_numerators[level_y] += log_numerator
        for level_y in range(coarsest, levels_y):
            cells = sizes_x[level_x] * sizes_y[level_y]
            log2_measure = kt_log2_measure(log_numerators[level_y], n, cells)
            log2_measure += shrinkage_x[level_x] + shrinkage_y[level_y]
            log2_measures[mixed] = log2_measure
            mixed += 1
    bits_xy = _mixture_bits(log2_measures) + cell_bits[0] + cell_bits[1]
    return int(n), bits_x, bits_y, bits_xy
