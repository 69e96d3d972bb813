"""A test of independence given other variables, for one look at exchangeable rows.

What the given variables foretell is taken out twice: by regression, and then by centring within
small groups of rows that are alike, which removes what the regression missed. The products of
what remains of x and y are judged against their own spread (Shah and Peters, 2020): summed over
all the rows, and within regions of the given variables, since a relation can change its sign.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bitspike_core.arrays import Floats, Ints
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
_REGIONS_SHARE = 0.12
"""Of alpha, for the sums within regions."""
_MOST_REGIONS, _LEAST_REGION, _SHAPES_IN_REGIONS = 32, 16, 4
_BLUR = 0.12
_LEAST_NOISE = 1e-3
"""A number that is foretold to within this share of its spread is a function of the given ones."""
_LEAST_OPEN = 0.005
"""Likewise, the share of a shape's variance that must be left."""


class Unexplained(NamedTuple):
    """The shapes of what the given variables leave open, and the share of freedom in them."""

    variable: Variable
    shapes: Floats
    freedom: float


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
    regions = alike_rows(given, max(len(targets) // _MOST_REGIONS, _LEAST_REGION))
    groups = alike_rows(given, _LEAST_GROUP)
    first, second = (_unexplained(own, smoother, groups) for own in (x, y))
    if smoother and not (x.is_label or y.is_label) and first.shapes.size and second.shapes.size:
        trust = _trust(first.shapes[:, 0], second.shapes[:, 0], groups)
        first = first._replace(shapes=first.shapes * trust[:, None])
    return _evidence_within(groups, first, second, regions)


def _plainest(variable: Variable) -> Floats:
    if variable.has_order:
        return variable.standard
    return np.asarray(variable.levels[0][0] == 0, float)


class NeighbourTests:
    """Tests given the time: each row is compared only with its neighbours in a series."""

    def __init__(self) -> None:
        self._of_whole = cache(_beside_neighbours)

    def evidence(self, x: Variable, y: Variable) -> float:
        """-log2 p."""
        rows = x.present & y.present
        if (count := int(rows.sum())) < _LEAST_ROWS:
            return 0.0
        first, second = (
            self._of_whole(own) if own.count == count else _beside_neighbours(own.among(rows))
            for own in (x, y)
        )
        return _evidence_within(np.arange(count) // _NEIGHBOURS, first, second) or 0.0


def _beside_neighbours(variable: Variable) -> Unexplained:
    groups = np.arange(variable.count) // _NEIGHBOURS
    return _unexplained(variable.among(variable.present), None, groups)


def _evidence_within(
    groups: Ints, x: Unexplained, y: Unexplained, regions: Ints | None = None
) -> float | None:
    first, second = x.shapes, y.shapes
    if not first.size or not second.size:
        return None
    sizes = np.bincount(groups)[groups]
    # Both steps make rows' residuals lean against each other, which their squares do not show.
    weights = sizes / np.maximum(sizes - 1, 1) / max(x.freedom, y.freedom)

    sums, spreads = _product_moments(first, second, weights)
    places = np.arange(sums.size).reshape(first.shape[1], -1)

    def evidence_of(ours: slice, theirs: slice) -> float:
        own = places[ours, theirs].ravel()
        return _product_evidence(sums[:, own], spreads[:, own[:, None], own])

    counts = first.shape[1], second.shape[1]
    overall = best_part(_PARTS, counts, (x.variable.has_order, y.variable.has_order), evidence_of)
    if regions is None:
        return overall
    regional = _product_evidence(*_product_moments(_foremost(x), _foremost(y), weights, regions))
    return max(overall + math.log2(1 - _REGIONS_SHARE), regional + math.log2(_REGIONS_SHARE), 0.0)


def _foremost(unexplained: Unexplained) -> Floats:
    """A number's line, or the shapes of a few values or of the commonest labels."""
    variable, shapes, _ = unexplained
    if variable.has_order:
        return shapes[:, : _SHAPES_IN_REGIONS if variable.is_label else 1]
    return shapes[:, -_SHAPES_IN_REGIONS:]


def alike_rows(given: Sequence[Variable], least: int) -> Ints:
    """Group rows by their labels, then halve each group along each number in turn."""
    groups = np.zeros(len(given[0].values), np.int64)
    for variable in given:
        if variable.is_label:
            groups = np.unique(groups + (1 + variable.ranks) / 2, return_inverse=True)[1]
    axes = [variable.ranks for variable in given if not variable.is_label]
    halvings = 0
    while axes and (sizes := np.bincount(groups)).max() >= 2 * least:
        place = np.empty(len(groups), np.int64)
        place[np.argsort(groups + axes[halvings % len(axes)])] = np.arange(len(groups))
        place -= (np.cumsum(sizes) - sizes)[groups]
        is_split = sizes >= 2 * least
        firsts = np.cumsum(1 + is_split) - 1 - is_split
        groups = firsts[groups] + (is_split[groups] & (place >= sizes[groups] // 2))
        halvings += 1
    return groups


def _unexplained(variable: Variable, smoother: Smoother | None, groups: Ints) -> Unexplained:
    source, freedom = variable, 1.0
    if not variable.is_label:
        residuals, freedom = _residuals(variable, smoother, groups)
        spread = np.median(np.abs(variable.standard - np.median(variable.standard)))
        if np.quantile(np.abs(residuals), 0.75) <= _LEAST_NOISE * spread and spread:
            return Unexplained(variable, np.zeros((len(groups), 0)), freedom)
        # Tied values have residuals that differ only by the fit, which their ranks must not show.
        blur = np.random.default_rng(variable.seed).normal(size=len(residuals))
        blur *= _BLUR * np.quantile(np.abs(residuals), 0.9)
        source = Variable(residuals + blur, False, variable.seed)
    shapes = source.shapes.values
    shapes = shapes[:, :_NUMBER_SHAPES] if variable.has_order else shapes[:, -_LABEL_SHAPES:]
    if smoother is not None and shapes.size:
        shapes, freedoms = smoother.residuals(shapes)
        freedom = min(freedom, freedoms.max())
    shapes = _centred(shapes, groups)
    after = (shapes**2).sum(axis=0)
    is_open = after > _LEAST_OPEN
    return Unexplained(variable, shapes[:, is_open] / np.sqrt(after[is_open]), freedom)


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
    means = np.array([np.bincount(groups, own) / sizes for own in columns.T])
    return columns - means.reshape(-1, len(sizes)).T[groups]


def _product_moments(
    first: Floats, second: Floats, weights: Floats, regions: Ints | None = None
) -> tuple[Floats, Floats]:
    """In each region, the sums of the shapes' products, and the covariances of those sums."""
    products = (first.T.copy()[:, None] * second.T.copy()).reshape(-1, len(first))
    weighted = products * np.sqrt(weights)
    chosen: Sequence[slice | Ints] = [slice(None)]
    if regions is not None:
        chosen = np.split(np.argsort(regions), np.cumsum(np.bincount(regions))[:-1])
    sums = [products[:, rows].sum(axis=1) for rows in chosen]
    return np.array(sums), np.array([own @ own.T for own in (weighted[:, at] for at in chosen)])


def _product_evidence(sums: Floats, spreads: Floats) -> float:
    """The sums' squares, against a chi-squared law with their two moments."""
    total, half_variance = float((sums**2).sum()), float((spreads**2).sum())
    mean = float(np.einsum("rii->", spreads))
    if total <= mean or mean < 1e-24:
        return 0.0
    freedom, square = mean**2 / half_variance, total * mean / half_variance
    if (chance := chdtrc(freedom, square)) > 1e-280:
        return -math.log2(chance)
    nats = square / 2 - (freedom / 2 - 1) * math.log(square / 2) + math.lgamma(freedom / 2)
    return nats / math.log(2)
