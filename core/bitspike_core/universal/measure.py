"""The paper's universal Bayesian measure for one variable (Theorems 1 and 2)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.kt import kt_mass
from bitspike_core.universal.cell_table import CellTable, occupied, table_of
from bitspike_core.universal.domain import LARGEST, Domain
from bitspike_core.universal.mixture import (
    CELLS,
    FACTOR,
    LEVEL_LINES,
    MANTISSA,
    SEEN,
    code_lengths,
    continuous_law,
    learn,
    rescale,
)
from bitspike_core.universal.opening import Opening
from bitspike_core.universal.partition import Partition, count_cells, partition_of
from bitspike_core.universal.scale_free import scale_free_law

_OPENING_LENGTH = 256


class UniversalMeasure:
    """A mixture of KT histograms at levels 0 to `levels`, with prior `weights` (equal if None).

    A value costs O(levels) time, and memory only for cells that no earlier value reached. Where the
    domain lacks a center or scale, the measure is rebuilt on all its values each time that their
    number doubles, until there are 256.
    """

    def __init__(
        self, domain: Domain, levels: int = 16, weights: Sequence[float] | None = None
    ) -> None:
        self._given = domain
        self._depth = levels
        self._prior = np.ones(levels + 1) if weights is None else np.array(weights, dtype=float)
        self._atoms = np.array(domain.atoms, dtype=float)
        self._atom_counts = np.zeros(len(self._atoms))
        self._opening = None if domain.is_placed else Opening(domain, _OPENING_LENGTH)
        self._start(domain if self._opening is None else self._opening.placed())

    @property
    def center(self) -> float | None:
        """The one in use, which may still move. None, like `scale`, for a dyadic partition."""
        return None if self._domain.dyadic else self._domain.center

    @property
    def scale(self) -> float | None:
        return None if self._domain.dyadic else self._domain.scale

    def observe(self, values: Floats, bits: Floats) -> None:
        """Write each value's code length into `bits`, then learn it. NaN is skipped, at no cost.

        The values must be legal in the domain.
        """
        while self._opening is not None:
            is_blank = self._is_blank
            if not (rows := self._opening.gather(values)):
                break
            if is_blank:
                self._learn(values[: rows - 1], bits[: rows - 1])
                bits[rows - 1 : rows] = self._first_bits(values[rows - 1 : rows])
            else:
                self._learn(values[:rows], bits[:rows])
            values, bits = values[rows:], bits[rows:]
            self._start(self._opening.placed())
            self._learn(self._opening.sample, np.empty_like(self._opening.sample))
            if self._opening.is_complete:
                self._opening = None
        self._learn(values, bits)

    def score(self, values: Floats, bits: Floats) -> None:
        """Write each value's code length as the next one, and learn none of them."""
        code_lengths(*self._arrays(), values, bits)
        if self._is_blank:
            firsts = ~np.isnan(values) & ~np.isin(values, self._atoms)
            bits[firsts] = self._first_bits(values[firsts])

    def level_weights(self) -> Floats:
        """The posterior probability of each level."""
        weights: Floats = self._levels[MANTISSA] * self._levels[FACTOR]
        return weights / float(weights.sum())

    def density(self, x: ArrayLike) -> Floats:
        """Of the next value: a probability at an integer or atom, otherwise per unit of x."""
        values = np.array(x, dtype=float, ndmin=1)
        legal = self._nearest_legal(values)
        densities = np.where(legal == values, self._continuous_law(legal)[0], 0.0)
        for atom, chance in zip(self._atoms, self._atom_chances(), strict=True):
            densities[values == atom] = chance
        return densities.clip(0, LARGEST)

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance that the next value is at most x."""
        values = np.array(x, dtype=float, ndmin=1)
        cumulative = self._continuous_law(self._nearest_legal(values))[1]
        cumulative[values < self._domain.least] = 0.0
        cumulative += (values[:, None] >= self._atoms) @ self._atom_chances()
        return cumulative.clip(0, 1)

    def quantiles(self, p: ArrayLike) -> Floats:
        """The least x whose `cdf` reaches p."""
        chances = np.array(p, dtype=float, ndmin=1)
        # Bisecting the order of the floats takes 64 steps at any scale.
        ends = _flip_negatives(self._nearest_legal(np.array([-LARGEST, LARGEST])).view(np.int64))
        low, high = (np.full(len(chances), end) for end in ends)
        while (low < high).any():
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            reached = self.cdf(_flip_negatives(middle).view(float)) >= chances
            low = np.where(reached, low, np.minimum(middle + 1, high))
            high = np.where(reached, middle, high)
        return np.asarray(_flip_negatives(high).view(float) + 0.0)  # never minus zero

    def state(self) -> State:
        keys, counts = occupied(self._table)
        return {
            "center": self._domain.center,
            "scale": self._domain.scale,
            "opening": None if self._opening is None else self._opening.state(),
            "keys": keys.astype(np.min_scalar_type(2 << self._depth)),
            "counts": counts.astype(np.min_scalar_type(self._tally[SEEN])),
            "atom_counts": self._atom_counts,
            "levels": self._levels,
            "tally": self._tally,
        }

    def restore(self, state: State) -> None:
        self._opening = None
        if state["opening"] is not None:
            self._opening = Opening(self._given, _OPENING_LENGTH)
            self._opening.restore(state["opening"])
        self._start(replace(self._given, center=state["center"], scale=state["scale"]))
        keys, counts = state["keys"].astype(np.int64), state["counts"].astype(float)
        self._table = table_of(keys, counts, self._depth)
        self._atom_counts[:] = state["atom_counts"]
        self._levels[:] = state["levels"]
        self._tally[:] = state["tally"]

    @property
    def _is_blank(self) -> bool:
        """Whether the next value is a real one that nothing gives a scale to."""
        if self._opening is None or len(self._opening.sample) or self._given.scale is not None:
            return False
        return not (self._given.integer or self._partition["flat"][0])

    def _start(self, domain: Domain) -> None:
        """Forget all but the atoms, whose cells do not depend on the center or scale."""
        self._domain = domain
        self._partition = partition_of(domain, self._depth)
        self._table = table_of(np.zeros(0, dtype=np.int64), np.zeros(0), self._depth)
        self._tally = np.array([self._atom_counts.sum(), 0], dtype=np.int64)
        self._levels = np.zeros((LEVEL_LINES, self._depth + 1))
        self._levels[MANTISSA] = self._prior
        rescale(self._levels)
        count_cells(self._partition, self._levels[CELLS])
        self._levels[CELLS] += len(self._atoms)

    def _first_bits(self, values: Floats) -> Floats:
        return scale_free_law(self._domain, values)[0] - math.log2(1 - self._atom_chances().sum())

    def _arrays(self) -> tuple[Partition, CellTable, Floats, Floats, Floats, Ints]:
        atoms, counts = self._atoms, self._atom_counts
        return self._partition, self._table, self._levels, atoms, counts, self._tally

    def _learn(self, values: Floats, bits: Floats) -> None:
        while (done := learn(*self._arrays(), values, bits)) < len(values):
            values, bits = values[done:], bits[done:]
            self._table = table_of(*occupied(self._table), self._depth, len(values))

    def _nearest_legal(self, values: Floats) -> Floats:
        inside = np.clip(
            values, max(self._domain.least, -LARGEST), min(self._domain.greatest, LARGEST)
        )
        return np.floor(inside) if self._domain.integer else inside

    def _continuous_law(self, values: Floats) -> tuple[Floats, Floats]:
        if self._is_blank:
            bits, cumulative = scale_free_law(self._domain, values)
            share = 1 - self._atom_chances().sum()
            return share * np.exp2(-bits.clip(-1023)), share * cumulative
        densities, cumulative = np.empty((2, len(values)))
        weights, sizes, seen = self.level_weights(), self._levels[CELLS], float(self._tally[SEEN])
        continuous_law(
            self._partition, self._table, weights, sizes, seen, values, densities, cumulative
        )
        return densities, cumulative

    def _atom_chances(self) -> Floats:
        totals = [kt_mass(float(self._tally[SEEN]), size) for size in self._levels[CELLS].tolist()]
        per_mass = (self.level_weights() / totals).sum()
        return np.array([kt_mass(count, 1.0) * per_mass for count in self._atom_counts.tolist()])


def _flip_negatives(words: Ints) -> Ints:
    """Between the bits of floats and integers in the same order; its own inverse."""
    return words ^ ((words >> 63) & np.iinfo(np.int64).max)
