"""The average of several priors' posteriors, each weighted by its evidence."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr, softmax

from bitspike_core.arrays import Floats
from bitspike_core.entropy.moments import Laws, Partition, renyi_moments, shannon_moments
from bitspike_core.entropy.priors import NEGLIGIBLE_NATS

LEAST_REPEATS = 2
"""With fewer rows that repeat a label, nothing bounds the number of labels."""
_NEAR_SHANNON = 1e-3


class Estimate(NamedTuple):
    """A median and a central interval. Any of them may be infinite."""

    middle: float
    low: float
    high: float


class Posterior:
    def __init__(
        self, partition: Partition, priors: Mapping[str, Laws], credibility: float
    ) -> None:
        self._partition = partition
        self._chances = 0.5, (1 - credibility) / 2, (1 + credibility) / 2
        evidence = [logsumexp(laws.log_weights) for laws in priors.values()]
        self.prior_weights: dict[str, float] = dict(
            zip(priors, softmax(evidence).tolist(), strict=True)
        )
        self._every_law = Laws(*map(np.concatenate, zip(*priors.values(), strict=True)))
        logs = self._every_law.log_weights
        is_kept = logs >= logs.max() - NEGLIGIBLE_NATS
        self._laws = Laws(*(line[is_kept] for line in self._every_law))
        self._weights = softmax(self._laws.log_weights)
        self._shannon = moments = shannon_moments(partition, self._laws)
        mean = float(self._weights @ moments.mean)
        variance = self._weights @ (moments.variance + (moments.mean - mean) ** 2)
        self.mean_bits, self.sd_bits = mean / math.log(2), math.sqrt(variance) / math.log(2)
        self.new_label = min(float(self._weights @ moments.new_label), 1.0)
        self.simpson = min(float(self._weights @ moments.simpson), 1.0)

    def entropy_bits(self, order: float = 1.0) -> Estimate:
        """Rényi's, which at order 1 is Shannon's."""
        if abs(order - 1) < _NEAR_SHANNON:
            means, variances = self._shannon.mean, self._shannon.variance
        else:
            means, variances = renyi_moments(self._partition, self._laws, order)
        found = (_quantile(self._weights, means, variances, chance) for chance in self._chances)
        return Estimate(*(nats / math.log(2) for nats in found))

    def unseen_labels(self) -> Estimate | None:
        """Supposing that there are finitely many. None if no prior allows that."""
        labels, logs = self._every_law.unseen_labels, self._every_law.log_weights
        if not (is_finite := np.isfinite(labels) & np.isfinite(logs)).any():
            return None
        weights = softmax(logs[is_finite])
        found = np.quantile(
            labels[is_finite], self._chances, weights=weights, method="inverted_cdf"
        )
        return Estimate(*found.tolist())


def _quantile(weights: Floats, means: Floats, variances: Floats, chance: float) -> float:
    """Of a mixture of normal laws with these moments: the exact law has no closed form."""
    is_finite = np.isfinite(means)
    weights, means, sds = (
        weights[is_finite],
        means[is_finite],
        np.sqrt(variances[is_finite]) + 1e-12,
    )

    def excess(entropy: float) -> float:
        return float(weights @ ndtr((entropy - means) / sds)) - chance

    if excess(0.0) >= 0:
        return 0.0
    greatest = (means + 10 * sds).max(initial=0)
    return float(brentq(excess, 0, greatest, xtol=1e-9)) if excess(greatest) > 0 else math.inf
