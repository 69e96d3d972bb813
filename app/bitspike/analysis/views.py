"""A sample's columns as the default model's tests and codes read them."""

import zlib
from functools import cached_property

import numpy as np

from bitspike.analysis.sample import Sample
from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.conditional_test import NeighbourTests
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.p_values import step_up_threshold
from bitspike_core.dependence.pair_test import pair_evidence
from bitspike_core.dependence.row_order import CLEAR_AUTOCORRELATION, has_memory
from bitspike_core.dependence.selection import pair_fields
from bitspike_core.dependence.variable import Variable
from bitspike_core.trace import RANK

MOST_ROWS, MOST_ROWS_IF_WIDE, WIDE = 20_000, 5000, 16
"""Of more rows, this many are drawn at random. Wide means more numeric fields than WIDE."""


def drawn_rows(sample: Sample) -> Ints:
    is_wide = sum(not sample.is_label(name) for name in sample.names) > WIDE
    drawn = np.random.default_rng(0).permutation(sample.batch.size)
    return np.sort(drawn[: MOST_ROWS_IF_WIDE if is_wide else MOST_ROWS])


class Views:
    """In a series, a field that follows its own past becomes its rank under its own forecast.

    Where none does, those surprises are the values, and `levels` is None.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample, self.rows = sample, drawn_rows(sample)
        is_drawn = np.zeros(sample.batch.size, bool)
        is_drawn[self.rows] = True
        levels, surprises, self._remembers = [], [], []
        for name in sample.names:
            whole = sample.variable(name)
            levels.append(variable := whole.among(is_drawn))
            self._remembers.append(sample.config.ordered and has_memory(whole))
            if self._remembers[-1] and has_memory(whole, least=CLEAR_AUTOCORRELATION):
                # Were ties broken by name alone, some names would always seem a little related.
                ranks = sample.coded(name, zlib.crc32(whole.ranks.data)).trace[RANK, self.rows]
                variable = Variable(ranks, False, whole.seed)
            surprises.append(variable)
        self._neighbour_tests = NeighbourTests()
        self.surprises = Families(surprises)
        self.levels = None if surprises == levels else Families(levels)

    def pair_evidence(self, x: int, y: int) -> float:
        """-log2 p. Rows can be permuted freely unless both fields have a memory."""
        both_remember = self._remembers[x] and self._remembers[y]
        test = self._neighbour_tests.evidence if both_remember else pair_evidence
        return test(self.surprises.variables[x], self.surprises.variables[y])

    @cached_property
    def evidence(self) -> Floats:
        """Of each numbered pair."""
        pairs = pair_fields(self.surprises.count).tolist()
        return np.array([self.pair_evidence(x, y) for x, y in pairs])

    @cached_property
    def dependent(self) -> set[frozenset[int]]:
        is_dependent = self.evidence >= step_up_threshold(self.evidence, self.sample.config.alpha)
        return set(map(frozenset, pair_fields(self.surprises.count)[is_dependent].tolist()))
