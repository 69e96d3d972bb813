"""Coding a number by Bayesian regression on its parents, within each combination of labels.

Cells need too many rows to follow several numeric parents at once. These codes do not.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations_with_replacement

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.dependence.cell_code import combine
from bitspike_core.dependence.variable import ONE, SCORE, TERMS, UNTIED_SCORE, VALUE, Variable

_MOST_GROUPS = 128
_RIDGE = 0.02
"""A coefficient's prior precision, in units of the noise's."""
_PRIOR_ROWS, _PRIOR_SQUARES = 1.0, 0.1
_TIGHT_NOISE, _LEAST_NOISE = 0.01, 2e-6
"""Shares of the variance. Below the first, those priors shrink with the noise: else a fit would
gain by sharing a coefficient with a copy of its parent. Below the second, a fit is exact."""
_CURVE = [term for term in range(TERMS) if term not in (ONE, UNTIED_SCORE)]
_MODELS = ((VALUE, [VALUE]), (UNTIED_SCORE, [SCORE]), (VALUE, _CURVE), (UNTIED_SCORE, _CURVE))
"""What is coded, and from which terms of each parent: lines and curves, in values and in scores."""


class Regressions:
    """Sums of products are kept, so most families cost no pass over the rows."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._groups = lru_cache(16)(self._find_groups)
        self._products = lru_cache(2048)(self._find_products)
        self._alone = lru_cache(None)(self._find_alone)

    def savings(self, child: int, parents: Sequence[int]) -> list[float]:
        """The bits that the parents save under each model."""
        lengths = self._lengths(child, parents)
        return [self._alone(child)[target] - bits for target, bits in lengths]

    def _find_alone(self, child: int) -> dict[int, float]:
        alone = dict(self._lengths(child, ()))
        # A bell curve codes skewed values badly, and mending that is no merit of a parent.
        alone[VALUE] = min(alone[VALUE], self._variables[child].histogram_bits)
        return alone

    def _lengths(self, child: int, parents: Sequence[int]) -> list[tuple[int, float]]:
        variables, rows = self._variables, len(self._variables[child].values)
        numbers = [parent for parent in parents if not variables[parent].is_label] + [child]
        gapped = [number for number in numbers if variables[number].count < rows]
        splitting = frozenset(parents).difference(numbers).union(gapped)
        if self._groups(splitting)[1] > _MOST_GROUPS:
            return []
        count, size = self._groups(splitting)[1], len(numbers) * TERMS
        blocks = np.empty((count, len(numbers), TERMS, len(numbers), TERMS))
        for (i, first), (j, second) in combinations_with_replacement(enumerate(numbers), 2):
            # Only the lower triangle is read.
            block = self._products(splitting, min(first, second), max(first, second))
            blocks[:, j, :, i] = block if second <= first else block.transpose(0, 2, 1)
        products, count = blocks.reshape(count, size, size), max(variables[child].count, 1)
        return [(own, _fitted_bits(products, read, count)) for own, read in _models(len(numbers))]

    def _find_groups(self, splitting: frozenset[int]) -> tuple[Ints, int]:
        """Rows are grouped by their labels, and by which of their numbers are missing."""
        parts = [
            variable.levels[0] if variable.is_label else (variable.present.view(np.uint8), 1)
            for variable in (self._variables[number] for number in sorted(splitting))
        ]
        return combine(parts, len(self._variables[0].values))

    def _find_products(self, splitting: frozenset[int], first: int, second: int) -> Floats:
        groups, count = self._groups(splitting)
        ours, theirs = self._variables[first].terms, self._variables[second].terms
        if count == 1:
            return np.asarray(ours.T @ theirs)[None]
        products = np.zeros((count, TERMS, TERMS))
        _add_products(groups, ours, theirs, products)
        return products


@cache
def _models(numbers: int) -> list[tuple[int, Ints]]:
    """Each model's target and its terms, among those of so many numbers with the child last."""
    own, starts = (numbers - 1) * TERMS, range(0, (numbers - 1) * TERMS, TERMS)
    return [
        (target, np.array([ONE, *(at + term for at in starts for term in terms), own + target]))
        for target, terms in (_MODELS if numbers > 1 else _MODELS[:2])
    ]


@kernel
def _add_products(groups: Ints, first: Floats, second: Floats, products: Floats) -> None:
    for row in range(len(groups)):
        group = np.uint64(groups[row])
        for i in range(TERMS):
            term = first[row, i]
            for j in range(TERMS):
                products[group, i, j] += term * second[row, j]


@kernel
def _fitted_bits(products: Floats, chosen: Ints, rows: int) -> float:
    """Under priors that are scaled to the noise, where that is small."""
    bits = _marginal_bits(products, chosen, 1.0)
    if _noise_of(bits / rows) > 3 * _TIGHT_NOISE:
        return bits
    noise = _noise_of(_marginal_bits(products, chosen, _LEAST_NOISE / _TIGHT_NOISE) / rows)
    return _marginal_bits(products, chosen, min(noise / _TIGHT_NOISE, 1.0))


@kernel
def _noise_of(bits: float) -> float:
    """The variance of a Gaussian whose values cost this much."""
    return math.pow(4.0, bits) / (2 * math.pi * math.e)


@kernel
def _marginal_bits(products: Floats, chosen: Ints, scale: float) -> float:
    """-log2 of the normal-inverse-gamma evidence for the last chosen term. The first is ONE."""
    size = len(chosen)
    factor = np.empty((size, size))
    nats, ridge, prior_squares = 0.0, scale * _RIDGE, scale * _PRIOR_SQUARES
    for group in range(len(products)):
        rows, squares = products[group, ONE, ONE], 0.0
        if products[group, chosen[-1], chosen[-1]] == 0:  # The child is missing here.
            continue
        for i in range(size):  # Cholesky's factor, whose last pivot is what remains unexplained.
            for j in range(i + 1):
                rest = products[group, chosen[i], chosen[j]]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = rest / factor[j, j]
                elif i < size - 1:
                    factor[i, i] = math.sqrt(max(rest, 0.0) + ridge)
                    nats += math.log(factor[i, i] / math.sqrt(ridge))
                else:
                    squares = max(rest, _LEAST_NOISE * rows)
        nats += rows / 2 * math.log(math.pi * (squares + prior_squares))
        nats += _PRIOR_ROWS / 2 * math.log(1 + squares / prior_squares)
        nats += math.lgamma(_PRIOR_ROWS / 2) - math.lgamma((rows + _PRIOR_ROWS) / 2)
    return nats / math.log(2)
