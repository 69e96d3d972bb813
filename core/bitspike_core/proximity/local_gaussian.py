"""A density from coordinates, by fitting a Gaussian around each point (Loader, 1996).

A Gaussian kernel times the density is taken as a Gaussian, whose mass, mean and covariance the
weighted sample gives. That is exact for a Gaussian density at any bandwidth, so a wide one serves.
"""

import math
from copy import copy

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.proximity.kernels import log_weights
from bitspike_core.proximity.metrics import euclidean
from bitspike_core.proximity.ratios import Density, kernel_density

_MOST_DIMENSIONS = 20
_MOST_TERMS = 2**24
_POINTS_FOR_A_TERM = 3
_WIDENING, _MOST_WIDENINGS, _STEPS_BACK = 1.4, 9, 2
_AGREEMENT = 2.0
"""The mean squared difference, in standard errors, past which a wider kernel is too blurred."""
_FARTHEST = 1e50


def can_fit(sample: Floats) -> bool:
    """Whether there are enough points, and they fill all their dimensions."""
    size, dimensions = sample.shape
    terms = math.comb(dimensions + 2, 2)
    if (
        dimensions > _MOST_DIMENSIONS
        or not _POINTS_FOR_A_TERM * terms <= size <= _MOST_TERMS / terms
    ):
        return False
    if np.abs(sample).max() > _FARTHEST:
        return False
    spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(sample.T)))
    return bool(spreads[0] > max(1e-10 * spreads[-1], _FARTHEST**-2))


class LocalGaussian:
    method = "local-gaussian"

    def __init__(self, sample: Floats, bandwidth: float) -> None:
        self.bandwidth = bandwidth
        self._origin = np.median(sample, axis=0)
        self._sample = sample - self._origin
        self._precision = np.linalg.inv(np.atleast_2d(np.cov(sample.T)))
        self._upper = first, second = np.triu_indices(sample.shape[1])
        products = self._sample[:, first] * self._sample[:, second]
        self._terms = np.column_stack([np.ones(len(sample)), self._sample, products])

    def at(self, points: Floats) -> Density:
        return self._fit(points.clip(-_FARTHEST, _FARTHEST) - self._origin)

    def _fit(self, points: Floats, own: Ints | None = None) -> Density:
        count, dimensions = points.shape
        logs = log_weights(euclidean(points, self._sample), "gaussian", self.bandwidth)
        if own is not None:
            logs[np.arange(count), own] = -np.inf
        mass = kernel_density(logs)
        means, squares = np.hsplit((mass.influences @ self._terms)[:, 1:], [dimensions])
        first, second = self._upper
        covariances = np.empty((count, dimensions, dimensions))
        covariances[:, first, second] = covariances[:, second, first] = squares
        covariances -= means[:, :, None] * means[:, None]
        # Where few points are near, the covariance leans on that of a Gaussian of the whole sample.
        usual = np.linalg.inv(self._precision + np.eye(dimensions) / self.bandwidth**2)
        trust = (mass.points / (mass.points + 1))[:, None, None]
        covariances = trust * covariances + (1 - trust) * usual
        precisions = np.linalg.inv(covariances)
        slopes = np.einsum("pij,pj->pi", precisions, points - means)
        distances = np.abs(np.einsum("pi,pi->p", slopes, points - means))
        logs = mass.logs - (distances + np.linalg.slogdet(covariances)[1]) / 2

        # A sample point's influence is its share, times a quadratic in its place.
        curves = (slopes[:, :, None] * slopes[:, None] - precisions) / 2
        pulls = np.einsum("pij,pj->pi", curves, means)
        level = 1 + (dimensions - distances) / 2 + np.einsum("pi,pi->p", pulls - slopes, means)
        of_products = curves[:, first, second] * np.where(first == second, 1, 2)
        quadratics = np.column_stack([level, slopes - 2 * pulls, of_products]) @ self._terms.T
        return Density(logs, mass.influences * quadratics, mass.points)

    def widened(self, members: Ints) -> "LocalGaussian":
        """For as long as the ratios among these members stay within their noise (Lepski, 1990).

        Blur that can be seen is already too much, so it then goes a few steps back.
        """
        chosen, narrower = copy(self), list[Density]()
        for widening in range(_MOST_WIDENINGS + 1):
            chosen.bandwidth = self.bandwidth * _WIDENING**widening
            density = chosen._fit(self._sample[members], members)
            if any(_disagreement(density, earlier) > _AGREEMENT for earlier in narrower[-3:]):
                chosen.bandwidth /= _WIDENING ** min(_STEPS_BACK, len(narrower) + 1)
                break
            if np.median(density.points) >= _POINTS_FOR_A_TERM * self._terms.shape[1]:
                narrower.append(density)
        return chosen


def _disagreement(wide: Density, narrow: Density) -> float:
    gaps = wide.logs - narrow.logs
    errors = np.linalg.norm(wide.influences - narrow.influences, axis=1) + 1e-12
    return float(np.mean(np.minimum(np.abs(gaps - np.median(gaps)) / errors, 4) ** 2))
