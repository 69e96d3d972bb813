"""The bits saved by coding a variable given others: the terms of -log g(data | model)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from bitspike_core.dependence.cell_code import cell_savings
from bitspike_core.dependence.regression_code import Regressions
from bitspike_core.dependence.variable import Variable

_MOST_NUMBERS_IN_CELLS = 2
"""With more numeric parents, cells are slow to count and too coarse to beat a regression."""


def mixture_saving(savings: Sequence[float]) -> float:
    """What a mixture of codes, with equal weights, saves."""
    return float(np.logaddexp2.reduce(savings)) - math.log2(len(savings))


class Savings(ABC):
    """Variables are known by their numbers. `edge_bits` is what the prior charges for an edge."""

    def __init__(self, count: int, edge_bits: float) -> None:
        self.count, self.edge_bits = count, edge_bits
        self._savings: dict[tuple[int, frozenset[int]], float] = {}

    def saving(self, child: int, parents: Iterable[int]) -> float:
        family = child, frozenset(parents)
        if family not in self._savings:
            self._savings[family] = self._measure(child, sorted(family[1]))
        return self._savings[family]

    @property
    def measured(self) -> int:
        return len(self._savings)

    @abstractmethod
    def _measure(self, child: int, parents: list[int]) -> float: ...


class Families(Savings):
    """Under a mixture of cells and regressions. Rows must be exchangeable."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        super().__init__(len(variables), 2 + math.log2(max(len(variables), 1)))
        self.variables = variables
        self._regressions = Regressions(variables)

    def _measure(self, child: int, parents: list[int]) -> float:
        variable = self.variables[child]
        if not parents or not variable.count:
            return 0.0
        given = [self.variables[parent] for parent in parents]
        savings = [] if variable.is_label else self._regressions.savings(child, parents)
        if not savings or sum(not parent.is_label for parent in given) <= _MOST_NUMBERS_IN_CELLS:
            savings.append(mixture_saving(cell_savings(variable, given)))
        return mixture_saving(savings)

    def conditional_saving(self, x: int, y: int, given: Sequence[int]) -> float:
        """log2 of the Bayes factor against the independence of x and y given the others."""
        either_way = [
            self.saving(child, [*given, parent]) - self.saving(child, given)
            for child, parent in ((x, y), (y, x))
        ]
        return mixture_saving(either_way)
