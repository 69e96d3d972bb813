"""The gamma and the negative binomial, each by its mean and a coefficient of variation."""

import math

import numpy as np
from scipy.special import betaln, digamma, gammainc, gammaincc, gammaln, zeta

from bitspike_core.arrays import Floats
from bitspike_core.description.family import Candidate, Family, log_logistic
from bitspike_core.description.grid import Steps

LEAST_VARIATION, _GREATEST_VARIATION = 0.01, 30.0
_NARROW_STEPS = 50
"""This far from zero, and with an sd of as many steps, a cell's density is as good as flat."""


def _bounds(steps: Steps) -> tuple[Floats, Floats]:
    return np.array([1e-9, LEAST_VARIATION]), np.array([steps.values[-1] + 1, _GREATEST_VARIATION])


def gamma(steps: Steps) -> Candidate:
    """Zero's cell is half a step wide."""
    mean, values = steps.mean_of(steps.values), steps.values
    is_narrow = (values > _NARROW_STEPS) & (steps.sd > _NARROW_STEPS)
    narrow, ratios = steps.counts[is_narrow], values[is_narrow] / mean
    rows, total, logs = narrow.sum(), narrow @ ratios, narrow @ np.log(ratios)
    edges = np.maximum(values[~is_narrow] + [[-0.5], [0.5]], 0)
    is_high = values[~is_narrow] > mean

    def data_length(points: Floats) -> Floats:
        shape = points[1] ** -2.0
        rate = shape * mean / points[0]
        of_narrow = rate * total - (shape - 1) * logs
        of_narrow += rows * (gammaln(shape) - shape * np.log(rate) + math.log(mean))
        # Each cell from its own tail, where the distribution function keeps its precision.
        for tail, cells in ((gammainc, ~is_high), (gammaincc, is_high)):
            low, high = (
                tail(shape[..., None], rate[..., None] / mean * own) for own in edges[:, cells]
            )
            of_narrow -= np.log(np.abs(high - low) + 1e-300) @ steps.counts[~is_narrow][cells]
        return np.asarray(of_narrow)

    def fisher(point: Floats) -> Floats:
        shape = point[1] ** -2.0
        of_mean = 1 / ((point[0] * point[1]) ** 2 + 1 / 12)
        return np.asarray(
            steps.n * np.array([of_mean, 4 * shape**2 * (shape * zeta(2, shape) - 1)])
        )

    def log_prior(points: Floats) -> Floats:
        # Steep, since with little variation this family only imitates the log-normal.
        return log_logistic(points[1], 0.75, 6) - math.log(values[-1] + 1)

    # Minka's (2002) approximation to the likeliest shape.
    gap = max(math.log(mean) - steps.mean_of(np.log(np.maximum(values, 0.2))), 1e-6)
    shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    family = Family(data_length, log_prior, fisher, np.array([mean, shape**-0.5]), *_bounds(steps))
    return Candidate(
        "gamma", ("mean", "shape"), family, lambda x: np.array([steps.to_units(x[0]), x[1] ** -2.0])
    )


def negative_binomial(steps: Steps) -> Candidate:
    """A Poisson whose rate is gamma. The variance is mean + mean^2 / size."""
    mean, values = steps.mean_of(steps.values), steps.values
    positive, counts = values[values > 0], steps.counts[values > 0]

    def data_length(points: Floats) -> Floats:
        size = points[1] ** -2.0
        sizes, places = np.unique(size, return_inverse=True)
        ways = (betaln(sizes[:, None], positive) + np.log(positive)) @ counts
        odds = points[0] / size
        of_odds = size * np.log1p(odds) + mean * np.log1p(1 / odds)
        return np.asarray(ways[places].reshape(size.shape) + steps.n * of_odds)

    def fisher(point: Floats) -> Floats:
        """That of the variation has no closed form, so it is the sum of the squared scores."""
        centre, size = point[0], point[1] ** -2.0
        scores = digamma(values + size) - digamma(size) - math.log1p(centre / size)
        scores += (centre - values) / (size + centre)
        of_variation = max(4 * size**3 * steps.n * steps.mean_of(scores**2), 1.0)
        return np.array([steps.n / (centre + centre**2 / size), of_variation])

    def log_prior(points: Floats) -> Floats:
        return log_logistic(points[1], 1, 3) - math.log(values[-1] + 1)

    start = np.array([mean, math.sqrt(steps.sd**2 - mean) / mean])
    family = Family(data_length, log_prior, fisher, start, *_bounds(steps))
    return Candidate(
        "negative-binomial", ("mean", "size"), family, lambda x: np.array([x[0], x[1] ** -2.0])
    )
