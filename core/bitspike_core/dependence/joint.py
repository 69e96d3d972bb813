"""The paper's measure on any number of variables (the end of its section 5)."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.dependence.cell_code import refine
from bitspike_core.dependence.families import Savings, mixture_saving
from bitspike_core.kt import kt_log_measure
from bitspike_core.universal.cell_tree import CellTree

MOST_LEVEL_CHOICES = 8000
"""The measure mixes every choice of levels: 6^5 of them for five numeric fields."""


class Level(NamedTuple):
    """One variable's rows at one level of its partition."""

    cells: Bytes
    size: int
    bits: float
    """The cost of the values given those cells."""


def levels_of(cells: Floats, cell_bits: Floats, tree: CellTree) -> list[Level]:
    """From a trace's CELL and CELL_BITS lines, with no value missing."""
    numbers = cells.astype(np.int64)
    bits = cell_bits.sum() - tree.log2_masses[-1, numbers].sum()
    levels = []
    for size, parents, log2_masses in zip(*(line[::-1] for line in tree), strict=True):
        levels.append(Level(numbers.astype(np.uint8), size, bits + log2_masses[numbers].sum()))
        numbers = parents[numbers]
    return levels


def joint_bits(variables: Sequence[Sequence[Level]], rows: int) -> float:
    """-log2 g, mixing every choice of one level for each variable with equal weights."""

    def log2_measures(depth: int, groups: Ints, count: int, cells: float) -> Iterator[float]:
        if depth == len(variables):
            yield kt_log_measure(np.bincount(groups).astype(float), cells) / math.log(2)
            return
        for level in variables[depth]:
            finer = groups.copy()
            finer_count = refine(finer, count, level.cells, level.size)
            for measure in log2_measures(depth + 1, finer, finer_count, cells * level.size):
                yield measure - level.bits

    return -mixture_saving(list(log2_measures(0, np.zeros(rows, np.int64), 1, 1.0)))


def is_measurable(variables: Sequence[Sequence[Level]]) -> bool:
    return math.prod(map(len, variables)) <= MOST_LEVEL_CHOICES


class PapersFamilies(Savings):
    """A child given its parents has the measure g(child, parents) / g(parents) (section 6)."""

    def __init__(self, variables: Sequence[Sequence[Level]], rows: int, edge_bits: float) -> None:
        super().__init__(len(variables), edge_bits)
        self.variables, self.rows = variables, rows
        self._bits = cache(self._find_bits)

    def _find_bits(self, chosen: frozenset[int]) -> float:
        return joint_bits([self.variables[number] for number in sorted(chosen)], self.rows)

    def _measure(self, child: int, parents: list[int]) -> float:
        if not parents or not self.rows:
            return 0.0
        if not is_measurable([self.variables[number] for number in (child, *parents)]):
            return -math.inf
        alone, given, both = map(self._bits, map(frozenset, ([child], parents, [child, *parents])))
        # Rounding must not make an edge of a constant.
        return round(alone + given - both, 6)
