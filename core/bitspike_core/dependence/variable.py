"""A column, prepared for the codes that networks and conditional tests compare."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.dependence.shapes import Shapes, label_shapes, number_shapes, orthonormal

DEPTH = 5
"""Numbers are cut at their quantiles, into 2 to 2^DEPTH cells."""
_MOST_LABELS = 64
_FEW_NUMBERS = 8
"""A column with no more distinct numbers than this is taken as labels."""
_WAVES = 6

ONE, VALUE, SCORE, UNTIED_SCORE = range(4)
TERMS = 5 + _WAVES
"""A number's regression terms: the four above, the score's square, and cosines of its rank."""


@dataclass(eq=False)
class Variable:
    """`values` has NaN for missing; labels are given as any numbers. `seed` breaks ties."""

    values: Floats
    is_label: bool
    seed: int

    def __post_init__(self) -> None:
        self.present: NDArray[np.bool_] = ~np.isnan(self.values)
        self.count = int(self.present.sum())
        self._distinct, self._places, self._counts = np.unique(
            self.values[self.present], return_inverse=True, return_counts=True
        )
        self.has_order = not self.is_label
        self.is_label = self.is_label or len(self._distinct) <= _FEW_NUMBERS

    @property
    def counts(self) -> Ints:
        """How often each distinct value occurs."""
        return self._counts

    @property
    def has_own_cells(self) -> bool:
        """Whether each value has a cell to itself, so that counts code it exactly."""
        return self.is_label and len(self._counts) < _MOST_LABELS

    def among(self, rows: NDArray[np.bool_]) -> "Variable":
        return self if rows.all() else Variable(self.values[rows], not self.has_order, self.seed)

    @cached_property
    def shapes(self) -> Shapes:
        """For each row that has a value, the functions of it that the tests correlate."""
        shapes = (
            number_shapes(self._ranks) if self.has_order else label_shapes(self._counts, self.seed)
        )
        return Shapes(orthonormal(shapes, self._counts)[self._places])

    def shapes_among(self, rows: NDArray[np.bool_]) -> Shapes:
        """In some of the rows that have a value."""
        kept = rows[self.present]
        return self.shapes if kept.all() else Shapes(orthonormal(self.shapes.values[kept]))

    @property
    def ranks(self) -> Floats:
        """Each row's, with -1 for missing."""
        ranks = np.full(len(self.values), -1.0)
        ranks[self.present] = self._ranks[self._places]
        return ranks

    @cached_property
    def scores(self) -> Floats:
        """The normal scores of those ranks, with NaN for missing."""
        return np.asarray(ndtri(self.ranks))

    @cached_property
    def _ranks(self) -> Floats:
        """Of each distinct value, at the middle of its ties."""
        return (np.cumsum(self._counts) - self._counts / 2) / self.count

    @cached_property
    def levels(self) -> list[tuple[Bytes, int]]:
        """Each row's cell and the number of cells, coarsest first. Missing is one cell more."""
        if self.is_label:
            commonest = np.argsort(-self._counts, kind="stable")[: _MOST_LABELS - 1]
            commonest = commonest[self._counts[commonest] > 1]
            cell_of = np.full(len(self._counts), len(commonest))
            cell_of[commonest] = np.arange(len(commonest))
            return [self._level(cell_of)]
        return [self._level(np.floor(self._ranks * 2**depth)) for depth in range(1, DEPTH + 1)]

    @cached_property
    def merges(self) -> Ints:
        """For each level, where each of the finest cells lies."""
        finest, size = self.levels[-1]
        examples = np.unique(finest, return_index=True)[1][:size]
        return np.array([cells[examples] for cells, _ in self.levels], np.int64)

    def _level(self, cell_of: NDArray[np.number]) -> tuple[Bytes, int]:
        occupied, numbers = np.unique(cell_of, return_inverse=True)
        cells = np.full(len(self.values), len(occupied), np.uint8)
        cells[self.present] = numbers[self._places]
        return cells, len(occupied)

    @cached_property
    def _standard(self) -> Floats:
        """The distinct values, with mean 0 and variance 1 over the rows."""
        bounded = self._distinct / np.abs(self._distinct).max()
        centred = bounded - np.average(bounded, weights=self._counts)
        standard: Floats = centred / math.sqrt(np.average(centred**2, weights=self._counts))
        return standard

    @property
    def standard(self) -> Floats:
        """The same, for each row that has a value."""
        return self._standard[self._places]

    @cached_property
    def terms(self) -> Floats:
        """Shape (rows, TERMS). Where the value is missing, all but ONE are zero."""
        scores = ndtri(self._ranks)
        waves = np.cos(np.pi * np.arange(1, _WAVES + 1)[:, None] * self._ranks)
        known = np.column_stack([self._standard, scores, scores, scores**2 - 1, *waves])
        terms = np.zeros((len(self.values), TERMS))
        terms[:, ONE] = 1
        terms[self.present, VALUE:] = known[self._places]
        order = np.lexsort((np.random.default_rng(self.seed).random(self.count), self._places))
        untied = ndtri((np.arange(self.count) + 0.5) / self.count)
        terms[np.flatnonzero(self.present)[order], UNTIED_SCORE] = untied
        return terms

    @cached_property
    def histogram_bits(self) -> float:
        """The cost of the standardised values in cells of equal mass, with that of the cuts."""
        values, cell_of = self._standard, (self._ranks * math.isqrt(self.count)).astype(int)
        firsts = np.unique(cell_of, return_index=True)[1]
        counts = np.add.reduceat(self._counts, firsts)
        borders = np.concatenate([values[:1], (values[:-1] + values[1:]) / 2, values[-1:]])
        widths = np.diff(borders[[*firsts, len(values)]]).clip(1e-300)
        coded = counts @ np.log2(widths * self.count / counts)
        return float(coded + np.log2(counts).sum() / 2)
