"""A test of independence given other variables, for one look at exchangeable rows.

What the given variables foretell is taken out twice: by regression, and then by centring within
small groups of rows that are alike, which removes what the regression missed. The products of
what remains of x and y are judged against their own spread (Shah and Peters, 2020).
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.cell_code import combine
from bitspike_core.dependence.p_values import best_part
from bitspike_core.dependence.pair_test import pair_evidence
from bitspike_core.dependence.shapes import BEND, EVERY, LINE
from bitspike_core.dependence.smoother import Smoother
from bitspike_core.dependence.variable import Variable

_LEAST_GROUP = 3
_NEIGHBOURS = 4
_LEAST_ROWS = 10
_NUMBER_SHAPES, _LABEL_SHAPES = 5, 16
_PARTS = (
    (LINE, LINE, 0.6),
    (BEND, LINE, 0.08),
    (LINE, BEND, 0.08),
    (BEND, BEND, 0.06),
    (EVERY, EVERY, 0.18),
)
_BLUR = 0.12
_LEAST_NOISE = 1e-3
"""A number that is foretold to within this share of its spread is a function of the given ones."""
_LEAST_OPEN = 0.005
"""Likewise, the share of a shape's variance that must be left."""


def conditional_evidence(x: Variable, y: Variable, given: Sequence[Variable]) -> float | None:
    """-log2 p, from the rows that hold x, y and the given numbers.

    None where the given variables all but fix x or y, which leaves nothing to test.
    """
    if not given:
        return pair_evidence(x, y)
    needed = [x, y, *(variable for variable in given if not variable.is_label)]
    rows = np.logical_and.reduce([variable.present for variable in needed])
    if rows.sum() < _LEAST_ROWS:
        return 0.0
    x, y, *given = (variable.among(rows) for variable in (x, y, *given))
    if min(len(x.counts), len(y.counts)) < 2:
        return 0.0
    targets = np.column_stack([_plainest(x), _plainest(y)])
    smoother = None if all(variable.is_label for variable in given) else Smoother(given, targets)
    return _evidence_within(alike_rows(given), x, y, smoother)


def _plainest(variable: Variable) -> Floats:
    if variable.has_order:
        return variable.standard
    return (variable.levels[0][0] == 0).astype(float)


def local_evidence(x: Variable, y: Variable) -> float:
    """-log2 p, given the time: each row is compared only with its neighbours in a series."""
    rows = x.present & y.present
    if rows.sum() < _LEAST_ROWS:
        return 0.0
    return (
        _evidence_within(np.arange(rows.sum()) // _NEIGHBOURS, x.among(rows), y.among(rows)) or 0.0
    )


def _evidence_within(
    groups: Ints, x: Variable, y: Variable, smoother: Smoother | None = None
) -> float | None:
    first, first_freedom = _unexplained(x, smoother, groups)
    second, second_freedom = _unexplained(y, smoother, groups)
    if not first.size or not second.size:
        return None
    sizes = np.bincount(groups)[groups]
    # Both steps make rows' residuals lean against each other, which their squares do not show.
    weights = sizes / np.maximum(sizes - 1, 1) / max(first_freedom, second_freedom)

    if smoother and not (x.is_label or y.is_label):
        first = first * _trust(first[:, 0], second[:, 0], groups)[:, None]

    def evidence_of(ours: slice, theirs: slice) -> float:
        return _product_evidence(first[:, ours], second[:, theirs], weights)

    counts = first.shape[1], second.shape[1]
    return best_part(_PARTS, counts, (x.has_order, y.has_order), evidence_of)


def alike_rows(given: Sequence[Variable]) -> Ints:
    """Group rows by their labels, then halve each group along each number in turn."""
    labels = [variable.levels[0] for variable in given if variable.is_label]
    groups, _ = combine(labels, len(given[0].values))
    axes = [variable.ranks for variable in given if not variable.is_label]
    halvings = 0
    while axes and (sizes := np.bincount(groups)).max() >= 2 * _LEAST_GROUP:
        place = np.empty(len(groups), np.int64)
        place[np.argsort(groups + axes[halvings % len(axes)])] = np.arange(len(groups))
        place -= (np.cumsum(sizes) - sizes)[groups]
        is_split = sizes >= 2 * _LEAST_GROUP
        firsts = np.cumsum(1 + is_split) - 1 - is_split
        groups = firsts[groups] + (is_split[groups] & (place >= sizes[groups] // 2))
        halvings += 1
    return groups


def _unexplained(
    variable: Variable, smoother: Smoother | None, groups: Ints
) -> tuple[Floats, float]:
    """The shapes of what the given variables leave open, and the share of freedom in them."""
    freedom = 1.0
    if not variable.is_label:
        residuals, freedom = _residuals(variable, smoother, groups)
        spread = np.median(np.abs(variable.standard - np.median(variable.standard)))
        if np.quantile(np.abs(residuals), 0.75) <= _LEAST_NOISE * spread and spread:
            return np.zeros((len(groups), 0)), freedom
        # Tied values have residuals that differ only by the fit, which their ranks must not show.
        blur = np.random.default_rng(variable.seed).normal(size=len(residuals))
        blur *= _BLUR * np.quantile(np.abs(residuals), 0.9)
        variable = Variable(residuals + blur, False, variable.seed)
    shapes = variable.shapes.values
    shapes = shapes[:, :_NUMBER_SHAPES] if variable.has_order else shapes[:, -_LABEL_SHAPES:]
    if smoother is not None and shapes.size:
        shapes, freedoms = smoother.residuals(shapes)
        freedom = min(freedom, freedoms.max())
    shapes = _centred(shapes, groups)
    after = (shapes**2).sum(axis=0)
    is_open = after > _LEAST_OPEN
    return shapes[:, is_open] / np.sqrt(after[is_open]), freedom


def _residuals(variable: Variable, smoother: Smoother | None, groups: Ints) -> tuple[Floats, float]:
    """Of the values or of their normal scores, whichever codes the variable in fewer bits."""
    scores = variable.scores
    if smoother is None:
        return _centred(scores[:, None], groups)[:, 0], 1.0
    residuals, freedoms = smoother.residuals(np.column_stack([variable.standard, scores]))
    alone = variable.histogram_bits / variable.count, math.log2(2 * math.pi * math.e) / 2
    spreads = np.quantile(np.abs(residuals), 0.75, axis=0) / freedoms
    best = int(np.argmin(np.log2(spreads + 1e-300) - alone))
    return residuals[:, best], float(freedoms[best])


def _trust(x: Floats, y: Floats, groups: Ints) -> Floats:
    """A flaw that x and y share makes both vary much in a group, which then counts for less."""
    spreads = np.sqrt(np.bincount(groups, x**2) * np.bincount(groups, y**2))
    spreads = spreads / np.maximum(np.bincount(groups) - 1, 1) + 1e-300
    return np.asarray(np.minimum(spreads.mean() / spreads, 1)[groups])


def _centred(columns: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups)
    means = np.zeros((len(sizes), columns.shape[1]))
    np.add.at(means, groups, columns / sizes[groups, None])
    return columns - means[groups]


def _product_evidence(first: Floats, second: Floats, weights: Floats) -> float:
    """The squared sum of the rows' products, against a chi-squared law with its two moments."""
    products = (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
    total = float((products.sum(axis=0) ** 2).sum())
    products *= np.sqrt(weights)[:, None]
    covariance = products.T @ products
    mean, half_variance = float(covariance.trace()), float((covariance**2).sum())
    if total <= mean or mean < 1e-24:
        return 0.0
    freedom, square = mean**2 / half_variance, total * mean / half_variance
    if (chance := chdtrc(freedom, square)) > 1e-280:
        return -math.log2(chance)
    nats = square / 2 - (freedom / 2 - 1) * math.log(square / 2) + math.lgamma(freedom / 2)
    return nats / math.log(2)
