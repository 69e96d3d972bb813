"""Closed forms for the entropy of a distribution under a Pitman-Yor prior, in nats.

Given counts n_i of K labels, the posterior gives the seen labels and all unseen ones together the
shares Dirichlet(n_i - discount, concentration + K discount), and splits the last share as a new
Pitman-Yor process does. Discounts and concentrations broadcast against each other.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, digamma, entr, gammaln, zeta

from bitspike_core.arrays import Floats


@dataclass(frozen=True)
class Partition:
    """`labels[i]` labels were each seen `counts[i]` times."""

    counts: Floats
    labels: Floats

    @property
    def n(self) -> float:
        return float(self.counts @ self.labels)

    @property
    def size(self) -> float:
        return float(self.labels.sum())

    def plugin_entropy(self) -> float:
        return float(entr(self.counts / self.n) @ self.labels)


@dataclass(frozen=True)
class Moments:
    mean: Floats
    variance: Floats
    new_label: Floats
    simpson: Floats
    """The chance that two draws have the same label."""


def _trigamma(x: Floats) -> Floats:
    return np.asarray(zeta(2, x))


def _prior_moments(discount: Floats, concentration: Floats) -> Moments:
    variance = (
        (concentration + discount) / ((concentration + 1) ** 2 * (1 - discount))
        + (1 - discount) / (concentration + 1) * _trigamma(2 - discount)
        - _trigamma(concentration + 2)
    )
    mean = digamma(concentration + 1) - digamma(1 - discount)
    simpson = (1 - discount) / (concentration + 1)
    return Moments(mean, np.maximum(variance, 0), np.ones_like(mean), simpson)


def _share_terms(weight: Floats, inner: Moments) -> Floats:
    """What a Dirichlet share, with some entropy inside it, adds to the sums for the moments."""
    once, twice = digamma(weight + 1) - inner.mean, digamma(weight + 2) - inner.mean
    pairs = weight * (weight + 1)
    return np.array(
        [
            weight * once,
            pairs * twice - weight**2 * once,
            pairs * (twice**2 + _trigamma(weight + 2) + inner.variance) - (weight * once) ** 2,
            pairs * inner.simpson,
        ]
    )


def posterior_moments(partition: Partition, discount: Floats, concentration: Floats) -> Moments:
    unseen = concentration + partition.size * discount
    among_unseen = _prior_moments(discount, unseen)
    if not partition.n:
        return among_unseen
    one_label = Moments(*np.array([0.0, 0.0, 0.0, 1.0]))
    of_seen = _share_terms(partition.counts - discount[..., None], one_label) @ partition.labels
    linear, cross, square, same = of_seen + _share_terms(unseen, among_unseen)
    total = concentration + partition.n
    level, pairs = linear / total, total * (total + 1)
    variance = (square - 2 * level * cross + level**2 * total) / pairs
    variance -= _trigamma(total + 2) + 1 / (total + 1) ** 2
    mean = digamma(total + 1) - level
    return Moments(mean, np.maximum(variance, 0), unseen / total, same / pairs)


def log_evidence(partition: Partition, discount: Floats, concentration: Floats) -> Floats:
    """ln of the chance of a partition with at least one row, but for a constant."""

    def log_rising(start: Floats, steps: float) -> Floats:
        """ln of start (start + 1) ... over steps!; log-gammas would cancel for a large start."""
        return np.asarray(-betaln(start, steps) if steps else np.zeros_like(start))

    discount = np.maximum(discount, 1e-30)
    repeats = gammaln(partition.counts - discount[..., None]) @ partition.labels
    repeats = repeats - partition.size * gammaln(1 - discount)
    openings = log_rising(concentration / discount + 1, partition.size - 1)
    openings = openings + (partition.size - 1) * np.log(discount)
    return np.asarray(repeats + openings - log_rising(concentration + 1, partition.n - 1))
