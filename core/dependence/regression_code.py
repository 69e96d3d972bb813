"""Coding a number by Bayesian regression on its parents, within each combination of labels.

Cells need too many rows to follow several numeric parents at once. These codes do not.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from bitspike.core.arrays import Floats, Ints
from bitspike.core.compiled import kernel
from bitspike.core.dependence.cell_code import combine
from bitspike.core.dependence.variable import ONE, SCORE, TERMS, UNTIED_SCORE, VALUE, Variable

_MOST_GROUPS = 128
_RIDGE = 0.25
"""A coefficient's prior precision, in units of the noise's."""
_PRIOR_ROWS, _PRIOR_SQUARES = 1.0, 0.05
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
        variables = self._variables
        numbers = [parent for parent in parents if not variables[parent].is_label] + [child]
        gapped = [number for number in numbers if not variables[number].present.all()]
        splitting = frozenset(parents).difference(numbers).union(gapped)
        if self._groups(splitting)[1] > _MOST_GROUPS:
            return []
        count, size = self._groups(splitting)[1], len(numbers) * TERMS
        blocks = np.empty((count, len(numbers), TERMS, len(numbers), TERMS))
        for i, first in enumerate(numbers):
            for j, second in enumerate(numbers):
                block = self._products(splitting, min(first, second), max(first, second))
                blocks[:, i, :, j] = block if first <= second else block.transpose(0, 2, 1)
        products, own = blocks.reshape(count, size, size), size - TERMS
        products = products[products[:, own + UNTIED_SCORE, own + UNTIED_SCORE] > 0]
        lengths = []
        for target, terms in _MODELS if len(numbers) > 1 else _MODELS[:2]:
            chosen = [ONE, *(start + term for start in range(0, own, TERMS) for term in terms)]
            chosen.append(own + target)
            lengths.append((target, _marginal_bits(products[:, chosen][:, :, chosen])))
        return lengths

    def _find_groups(self, splitting: frozenset[int]) -> tuple[Ints, int]:
        """Rows are grouped by their labels, and by which of their numbers are missing."""
        parts = [
            variable.levels[0] if variable.is_label else (variable.present.view(np.uint8), 1)
            for variable in (self._variables[number] for number in sorted(splitting))
        ]
        return combine(parts, len(self._variables[0].values))

    def _find_products(self, splitting: frozenset[int], first: int, second: int) -> Floats:
        groups, count = self._groups(splitting)
        products = np.zeros((count, TERMS, TERMS))
        _add_products(groups, self._variables[first].terms, self._variables[second].terms, products)
        return products


@kernel
def _add_products(groups: Ints, first: Floats, second: Floats, products: Floats) -> None:
    for row in range(len(groups)):
        group = np.uint64(groups[row])
        for i in range(TERMS):
            term = first[row, i]
            for j in range(TERMS):
                products[group, i, j] += term * second[row, j]


def _marginal_bits(products: Floats) -> float:
    """-log2 of the normal-inverse-gamma evidence. The first term is ONE and the last is coded."""
    rows = products[:, 0, 0]
    factors = np.linalg.cholesky(products + _RIDGE * np.eye(products.shape[1]))
    pivots = np.diagonal(factors, axis1=1, axis2=2) ** 2
    squares = (pivots[:, -1] - _RIDGE).clip(0)
    nats = np.log(pivots[:, :-1] / _RIDGE).sum() / 2 + np.sum(
        rows / 2 * math.log(math.pi)
        + (rows + _PRIOR_ROWS) / 2 * np.log(squares + _PRIOR_SQUARES)
        - _PRIOR_ROWS / 2 * math.log(_PRIOR_SQUARES)
        - gammaln((rows + _PRIOR_ROWS) / 2)
        + gammaln(_PRIOR_ROWS / 2)
    )
    return float(nats) / math.log(2)
