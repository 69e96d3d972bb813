"""The mutual information of two variables, from exchangeable rows.

Numbers are replaced by their normal scores, with ties broken at random, which leaves the
information as it was. Estimates are in nats until the last step.
"""

import math

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma, entr, gammaln, ndtri

from bitspike_core.arrays import Floats, Ints

_NEIGHBOURS = np.array([2, 3, 4, 6])
_ROWS_FOR_A_LABEL = 25
"""Numbers whose distinct values have this many rows each, on average, are counted as labels."""
_EXTRAPOLATED = 0.8
"""Blur grows faster than the number of neighbours, so a straight line would overshoot."""
_CONCENTRATIONS = np.geomspace(1e-3, 1e7, 70)


def mutual_information_bits(
    first: Floats, second: Floats, are_labels: tuple[bool, bool], step: int = 1
) -> float:
    """For values with none missing. Their order makes no difference.

    Neighbours are counted around one row in `step`, which is quicker and noisier, but no blurrier.
    """
    random = np.random.default_rng(0)
    x, y = (np.unique(values, return_inverse=True)[1] for values in (first, second))
    if len(x) < 2 or not x.any() or not y.any():
        return 0.0
    order = np.argsort(x * len(y) + y)
    x, y = x[order], y[order]
    x_is_label, y_is_label = (
        is_label or (places.max() + 1) * _ROWS_FOR_A_LABEL <= len(places)
        for places, is_label in zip((x, y), are_labels, strict=True)
    )
    if x_is_label and y_is_label:
        nats = _of_labels(*sorted((x, y), key=np.max, reverse=True))
    elif x_is_label or y_is_label:
        labels, numbers = (x, y) if x_is_label else (y, x)
        nats = _of_label_and_number(labels, _scores(numbers, random))
    else:
        nats = _of_numbers(_scores(x, random), _scores(y, random), step)
    return max(float(nats), 0.0) / math.log(2)


def _scores(places: Ints, random: np.random.Generator) -> Floats:
    """Each is moved a little within its own rank, so that no two distances tie."""
    ranks = np.empty(len(places))
    ranks[np.argsort(places + random.random(len(places)))] = np.arange(len(places))
    return np.asarray(ndtri((ranks + random.uniform(0.1, 0.9, len(ranks))) / len(ranks)))


def _within(scores: Floats, radii: Floats, step: int = 1) -> Ints:
    """How many scores lie closer than its radii to each `step`th one, itself included."""
    order = np.argsort(scores[::step])
    ordered, own, reach = np.sort(scores), scores[::step][order], radii[order].T * (1 - 1e-9)
    counts = np.searchsorted(ordered, own + reach) - np.searchsorted(ordered, own - reach)
    return np.asarray(np.maximum(counts, 1))


def _without_blur(estimates: Floats, rows: int) -> float:
    """More neighbours blur a thin relation. Where that shows, extrapolate towards none of them."""
    spread = _NEIGHBOURS - _NEIGHBOURS.mean()
    blur = -float(spread @ estimates / (spread @ spread)) * _NEIGHBOURS.mean()
    noise = 1 / math.sqrt(rows)
    return float(estimates.mean()) + _EXTRAPOLATED * max(blur - noise, 0.0)


def _of_numbers(x: Floats, y: Floats, step: int) -> float:
    """Kraskov, Stögbauer and Grassberger's (2004), unless a Gaussian's is within its noise."""
    rows, points = len(x), np.column_stack([x, y])
    unexplained = max(1 - np.corrcoef(x, y)[0, 1] ** 2, rows**-2.0)
    gaussian = -(math.log(unexplained) + 1 / rows) / 2
    if rows <= 2 * _NEIGHBOURS[-1]:
        return gaussian
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    radii = tree.query(points[::step], (_NEIGHBOURS + 1).tolist(), p=math.inf)[0]
    digammas = digamma(np.arange(1, rows + 1))
    crowding = sum(digammas[_within(own, radii, step) - 1].mean(axis=1) for own in (x, y))
    nearest = _without_blur(digamma(_NEIGHBOURS) + digammas[-1] - crowding, len(radii))
    return nearest if nearest > gaussian + 1 / math.sqrt(len(radii)) else gaussian


def _of_label_and_number(labels: Ints, scores: Floats) -> float:
    """Ross's (2014): how many rows of any label lie among the nearest of a row's own."""
    sizes = np.bincount(labels)[labels]
    order = np.lexsort((scores, labels))
    order = order[sizes[order] > 1]
    labels, scores, sizes = labels[order], scores[order], sizes[order]
    if not len(order):
        return 0.0
    gaps = np.full((len(order), 2, _NEIGHBOURS[-1]), np.inf)
    for step in range(1, min(_NEIGHBOURS[-1] + 1, len(order))):
        apart = np.where(labels[step:] == labels[:-step], scores[step:] - scores[:-step], np.inf)
        gaps[step:, 0, step - 1] = gaps[:-step, 1, step - 1] = apart
    neighbours = np.minimum(_NEIGHBOURS, sizes[:, None] - 1)
    radii = np.take_along_axis(np.sort(gaps.reshape(len(order), -1)), neighbours - 1, axis=1)
    estimates = digamma(neighbours).mean(axis=0) - digamma(_within(scores, radii)).mean(axis=1)
    return _without_blur(estimates + digamma(len(order)) - digamma(sizes).mean(), len(order))


def _of_labels(many: Ints, few: Ints) -> float:
    """After Hernández and Samengo (2019): each of `many` has a Dirichlet law over `few`.

    The laws centre on the overall shares, and the evidence says how closely.
    """
    cells, counts = np.unique(many * len(few) + few, return_counts=True)
    sizes, shares = np.bincount(many), np.bincount(few) / len(few)
    size, share = sizes[cells // len(few)], shares[cells % len(few)]
    if sizes.max() == 1:
        return 0.0

    def log_evidence(weight: float) -> float:
        of_cells = gammaln(counts + weight * share) - gammaln(weight * share)
        return float(of_cells.sum() - (gammaln(sizes + weight) - gammaln(weight)).sum())

    def term(weights: Floats) -> Floats:
        return np.asarray(weights * digamma(weights + 1))

    weight = max(_CONCENTRATIONS.tolist(), key=log_evidence)
    seen = (term(counts + weight * share) - term(weight * share)) @ (size / (size + weight))
    alike = digamma(sizes + weight + 1) - term(weight * shares).sum() / (sizes + weight)
    return float(entr(shares).sum() - (sizes @ alike - seen) / len(few))
