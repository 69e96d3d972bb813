"""The posterior of a distribution's entropy, counting labels that have not been seen yet.

Unless they are given, the Pitman-Yor discount and concentration are integrated out under the prior
of Archer, Park and Pillow's mixture.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, expit, ndtr

from bitspike_core.arrays import Floats
from bitspike_core.entropy_moments import Partition, log_evidence, posterior_moments

LEAST_REPEATS = 2
"""With fewer rows that repeat a label, the integral over the concentration diverges."""

_LOGIT_DISCOUNTS = (-40.0, 10.0)
_LOG_CONCENTRATIONS = (-25.0, 60.0)
_GRID_SIZES = (48, 32, 32, 32, 80)
_NEGLIGIBLE_NATS = 18.0


@dataclass(frozen=True)
class EntropyPosterior:
    mean_bits: float
    sd_bits: float
    interval_bits: tuple[float, float]
    new_label: float
    simpson: float
    discount: float
    concentration: float
    """Its geometric mean, since the plain one can be infinite."""


def _log_prior(discount: Floats, concentration: Floats) -> Floats:
    """-10 / (1 - g), where g is the part of the prior mean entropy that is owed to the discount."""
    from_concentration = digamma(concentration + 1) - digamma(1)
    from_discount = digamma(1) - digamma(1 - discount)
    return np.asarray(-10 * (1 + from_discount / np.maximum(from_concentration, 1e-300)))


def _narrowed(axis: Floats, log_weights: Floats) -> tuple[float, float]:
    inside = np.flatnonzero(log_weights > -_NEGLIGIBLE_NATS)
    return axis[max(inside[0] - 1, 0)], axis[min(inside[-1] + 1, len(axis) - 1)]


def _weighted_priors(
    partition: Partition, discount: float | None, concentration: float | None
) -> tuple[Floats, Floats, Floats]:
    """A column of discounts, a row of concentrations and their posterior weights.

    Each grid covers only the part of the one before that held any weight.
    """
    if discount is not None and concentration is not None:
        return np.array([[discount]]), np.array([[concentration]]), np.ones((1, 1))
    logit_range, log_range = _LOGIT_DISCOUNTS, _LOG_CONCENTRATIONS
    for size in _GRID_SIZES:
        logits = np.linspace(*logit_range, size if discount is None else 1)
        logs = np.linspace(*log_range, size if concentration is None else 1)
        discounts = expit(logits)[:, None] if discount is None else np.array([[discount]])
        concentrations = (
            np.exp(logs)[None] if concentration is None else np.array([[concentration]])
        )
        log_weights = _log_prior(discounts, concentrations) + logs
        if discount is None:
            log_weights += np.log(discounts * (1 - discounts))
        if partition.n:
            log_weights += log_evidence(partition, discounts, concentrations)
        log_weights -= log_weights.max()
        logit_range = _narrowed(logits, log_weights.max(axis=1))
        log_range = _narrowed(logs, log_weights.max(axis=0))
    weights = np.exp(log_weights)
    return discounts, concentrations, weights / weights.sum()


def _quantile(weights: Floats, means: Floats, variances: Floats, chance: float) -> float:
    """Of a mixture of normal laws with these moments: the exact law has no closed form."""
    sds = np.sqrt(variances) + 1e-12

    def excess(entropy: float) -> float:
        return float((weights * ndtr((entropy - means) / sds)).sum()) - chance

    if excess(0.0) >= 0:
        return 0.0
    return float(brentq(excess, 0, (means + 10 * sds).max()))


def entropy_posterior(
    partition: Partition, discount: float | None, concentration: float | None, credibility: float
) -> EntropyPosterior | None:
    """None if the concentration is not given and too few labels repeat."""
    if concentration is None and partition.n - partition.size < LEAST_REPEATS:
        return None
    discounts, concentrations, weights = _weighted_priors(partition, discount, concentration)
    moments = posterior_moments(partition, discounts, concentrations)

    def average(figures: Floats) -> float:
        return float((weights * figures).sum())

    mean = average(moments.mean)
    variance = max(average(moments.variance + (moments.mean - mean) ** 2), 0.0)
    low, high = (
        _quantile(weights, moments.mean, moments.variance, chance) / math.log(2)
        for chance in ((1 - credibility) / 2, (1 + credibility) / 2)
    )
    return EntropyPosterior(
        mean / math.log(2),
        math.sqrt(variance) / math.log(2),
        (low, high),
        average(moments.new_label),
        average(moments.simpson),
        average(discounts) if discount is None else discount,
        math.exp(average(np.log(concentrations))) if concentration is None else concentration,
    )
