"""The parametric candidates. Each gives a value the probability of its cell, one step wide.

Priors are flat over what the data's range allows, which every message takes as already sent.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, log_ndtr, xlogy

from bitspike_core.arrays import Floats
from bitspike_core.description.family import Candidate, Family, log_logistic
from bitspike_core.description.fitted import log_normal_mixture, normal_mixture, student
from bitspike_core.description.grid import Cells, Steps
from bitspike_core.description.skewed import LEAST_VARIATION, gamma, negative_binomial

_NARROW_CELL = 0.05
"""In standard deviations. Such a cell's probability is its width times its middle's density."""
_LEAST_MEAN = 1e-9
_MOST_DISTINCT_COUNTS = 10_000
_LEAST_VALUES_TO_FIT = 8


def _flat_prior(lower: Floats, upper: Floats) -> Callable[[Floats], Floats]:
    log_density = -np.log(upper - lower).sum()
    return lambda points: np.full(points.shape[1:], log_density)


def _gaussian(steps: Steps, cells: Cells) -> Family:
    middles, widths = cells
    mean = steps.mean_of(middles)
    rounding = steps.mean_of(widths**2) / 12
    sd = math.sqrt(steps.mean_of((middles - mean) ** 2))
    is_narrow = widths < _NARROW_CELL * sd
    narrow_counts = steps.counts * is_narrow
    sums = [(narrow_counts * (middles - mean) ** power).sum() for power in range(3)]
    log_widths = (narrow_counts * np.log(widths)).sum()
    wide_counts, wide_middles, half_widths = (
        figures[~is_narrow] for figures in (steps.counts, middles, widths / 2)
    )

    def data_length(points: Floats) -> Floats:
        shift, scale = points[0] - mean, points[1]
        squares = (sums[2] - 2 * shift * sums[1] + shift**2 * sums[0]) / scale**2
        narrow = sums[0] * np.log(math.sqrt(2 * math.pi) * scale) + squares / 2 - log_widths
        # Mirrored into the lower tail, where the distribution function keeps its precision.
        distances = np.abs(wide_middles - points[0, ..., None])
        upto, before = (
            log_ndtr((side * half_widths - distances) / points[1, ..., None]) for side in (1, -1)
        )
        within = np.log(np.maximum(-np.expm1(before - upto), 1e-300))
        return np.asarray(narrow - (upto + within) @ wide_counts)

    def fisher(points: Floats) -> Floats:
        return np.asarray(np.array([1.0, 2.0]) * steps.n / (points[1] ** 2 + rounding))

    lower, upper = np.array([[cells.first, widths.min() / 100], [cells.last, cells.span]])
    return Family(
        data_length, _flat_prior(lower, upper), fisher, np.array([mean, sd]), lower, upper
    )


def normal(steps: Steps) -> Candidate:
    origin = np.array([steps.values[0], 0.0])
    family = _gaussian(steps, steps.cells)
    return Candidate("normal", ("mean", "sd"), family, lambda x: steps.to_units(x + origin))


def log_normal(steps: Steps) -> Candidate:
    family = _gaussian(steps, steps.log_cells)
    log_range = math.log(family.upper[0] - family.lower[0])

    def log_prior(points: Floats) -> Floats:
        # Log-logistic around 1: with a small sigma this family only imitates the normal.
        return log_logistic(points[1], 1, 3) - log_range

    def to_units(point: Floats) -> Floats:
        return np.array([steps.to_units(steps.middle * np.exp(point[0])), point[1]])

    family = replace(family, log_prior=log_prior)
    return Candidate("log-normal", ("median", "sigma"), family, to_units)


def _by_mean(
    name: str,
    steps: Steps,
    data_length: Callable[[Floats], Floats],
    variance: Callable[[Floats], Floats],
) -> Candidate:
    lower, upper = np.array([_LEAST_MEAN]), steps.values[-1:] + 1
    family = Family(
        lambda points: data_length(points[0]),
        _flat_prior(lower, upper),
        lambda points: steps.n / variance(points),
        np.array([steps.mean_of(steps.values)]),
        lower,
        upper,
    )
    return Candidate(name, ("mean",), family, steps.to_units)


def exponential(steps: Steps) -> Candidate:
    """Zero's cell is half a step wide."""
    zeros = steps.counts[0] if steps.values[0] == 0 else 0.0
    starts = steps.n * steps.mean_of(np.maximum(steps.values - 0.5, 0))

    def data_length(mean: Floats) -> Floats:
        whole, half = (np.log(-np.expm1(-width / mean)) for width in (1, 0.5))
        return np.asarray(starts / mean - (steps.n - zeros) * whole - zeros * half)

    def variance(mean: Floats) -> Floats:
        """The inverse of one rounded value's Fisher information."""
        rate = np.minimum(1 / mean, 100)
        whole, half = (width**2 / np.expm1(width * rate) for width in (1, 0.5))
        return np.asarray(1 / (rate**4 * (half + whole * np.exp(-rate / 2) / -np.expm1(-rate))))

    return _by_mean("exponential", steps, data_length, variance)


def geometric(steps: Steps) -> Candidate:
    total = steps.n * steps.mean_of(steps.values)

    def data_length(mean: Floats) -> Floats:
        return np.asarray(steps.n * np.log1p(mean) + total * np.log1p(1 / mean))

    return _by_mean("geometric", steps, data_length, lambda mean: mean * (1 + mean))


def poisson(steps: Steps) -> Candidate:
    best = steps.mean_of(steps.values)
    least = steps.n * steps.mean_of(best - xlogy(steps.values, best) + gammaln(steps.values + 1))

    def data_length(mean: Floats) -> Floats:
        # As an excess over the best fit, which large counts would otherwise drown in rounding.
        return np.asarray(least + steps.n * (mean - best - best * np.log1p((mean - best) / best)))

    return _by_mean("poisson", steps, data_length, lambda mean: mean)


def candidates(steps: Steps) -> list[Candidate]:
    """The families that can code these values, of which at least two differ."""
    makers = [normal]
    if steps.values[0] > 0:
        makers.append(log_normal)
    are_counts = steps.values[0] >= 0 and steps.resolution == 1
    if are_counts:
        makers += [poisson, geometric]
    mean = steps.mean_of(steps.values)
    is_varied = steps.sd > 2 * LEAST_VARIATION * mean
    if (
        are_counts
        and is_varied
        and steps.sd**2 > mean
        and len(steps.values) <= _MOST_DISTINCT_COUNTS
    ):
        makers.append(negative_binomial)
    # On small counts a rounded density only imitates the laws of counts.
    if steps.values[0] >= 0 and not (are_counts and mean < 2):
        makers += [exponential, gamma] if is_varied else [exponential]
    if len(steps.values) >= _LEAST_VALUES_TO_FIT:
        makers += [student, normal_mixture, *[log_normal_mixture] * bool(steps.values[0] > 0)]
    return [make(steps) for make in makers]
