"""The posterior moments of Shannon's and Rényi's entropies, in nats, at given prior parameters.

The seen labels and all the unseen ones together have Dirichlet shares. The last share is split as
a Pitman-Yor process splits it, which with a negative discount is evenly among a finite number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, entr

from bitspike_core.arrays import Floats
from bitspike_core.entropy.gammas import log_rising, trigamma, upper_gamma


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


class Laws(NamedTuple):
    """Posteriors of the shares: a line for each point of a prior's grid."""

    log_weights: Floats
    """The prior's mass times the evidence."""
    seen: Floats
    """The Dirichlet weight of a label with each of the partition's counts."""
    dispersion: Floats
    """Such a weight's variance over its mean: 1, unless it is cut off below."""
    unseen: Floats
    discount: Floats
    cutoff: Floats
    """Of the unseen labels' weights, from below; 0 for none."""
    unseen_labels: Floats


@dataclass(frozen=True)
class Moments:
    mean: Floats
    variance: Floats
    new_label: Floats
    simpson: Floats
    """The chance that two draws have the same label."""


def _log_unseen_power(laws: Laws, order: float) -> Floats:
    """ln of the mean of t^(order - 1), for the weight t of the next new label."""
    is_cut, discount = laws.cutoff > 0, laws.discount
    logs = np.full(len(discount), np.inf)
    is_finite = ~is_cut & (discount < order)
    logs[is_finite] = log_rising(1 - discount[is_finite], order - 1)
    top, bottom = (upper_gamma(own - discount[is_cut], laws.cutoff[is_cut]) for own in (order, 1))
    logs[is_cut] = np.log(top / bottom)
    return logs


def _among_unseen(laws: Laws) -> Moments:
    is_cut, total = laws.cutoff > 0, laws.unseen
    discount = np.where(is_cut, -np.expm1(_log_unseen_power(laws, 2)), laws.discount)
    variance = (
        (total + discount) / ((total + 1) ** 2 * (1 - discount))
        + (1 - discount) / (total + 1) * trigamma(2 - discount)
        - trigamma(total + 2)
    )
    log_weight, cut = digamma(1 - discount), Laws(*(line[is_cut] for line in laws))
    log_weight[is_cut] = (_log_unseen_power(cut, 1.01) - _log_unseen_power(cut, 0.99)) / 0.02
    mean, simpson = digamma(total + 1) - log_weight, (1 - discount) / (total + 1)
    return Moments(mean.clip(0), variance.clip(0), np.ones_like(mean), simpson.clip(max=1))


def _share_terms(weight: Floats, inner: Moments) -> Floats:
    """What a Dirichlet share, with some entropy inside it, adds to the sums for the moments."""
    once = digamma(weight + 1) - inner.mean
    twice, pairs = once + 1 / (weight + 1), weight * (weight + 1)
    return np.array(
        [
            weight * once,
            pairs * twice - weight**2 * once,
            pairs * (twice**2 + trigamma(weight + 2) + inner.variance) - (weight * once) ** 2,
            pairs * inner.simpson,
        ]
    )


def _one_label(laws: Laws) -> Moments:
    """A weight that varies less than a Dirichlet one adds entropy, as if there were some inside."""
    weight, dispersion = laws.seen, laws.dispersion
    added, is_cut = np.zeros_like(weight), dispersion < 1
    cut, scale = weight[is_cut], dispersion[is_cut]
    added[is_cut] = digamma(cut + 1) - digamma(cut / scale + 1) - np.log(scale)
    return Moments(added, np.zeros(1), np.zeros(1), (weight + dispersion) / (weight + 1))


def shannon_moments(partition: Partition, laws: Laws) -> Moments:
    among_unseen = _among_unseen(laws)
    if not partition.n:
        return among_unseen
    of_seen = _share_terms(laws.seen, _one_label(laws)) @ partition.labels
    linear, cross, square, same = of_seen + _share_terms(laws.unseen, among_unseen)
    total = laws.seen @ partition.labels + laws.unseen
    level, pairs = linear / total, total * (total + 1)
    variance = (square - 2 * level * cross + level**2 * total) / pairs
    variance -= trigamma(total + 2) + 1 / (total + 1) ** 2
    mean = digamma(total + 1) - level
    return Moments(mean.clip(0), variance.clip(0), laws.unseen / total, same / pairs)


def renyi_moments(partition: Partition, laws: Laws, order: float) -> tuple[Floats, Floats]:
    """The mean and variance, taking the sum of the shares' powers as log-normal.

    That sum's own two moments are exact. It is infinite where the order is at most the discount.
    """
    total = laws.seen @ partition.labels + laws.unseen
    log_unit = log_rising(total, order)
    shapes, log_scales = laws.seen / laws.dispersion, order * np.log(laws.dispersion)
    once, twice = (
        np.exp(log_rising(shapes, times * order) + times * (log_scales - log_unit[:, None]))
        for times in (1, 2)
    )
    with np.errstate(invalid="ignore"):
        new_once, new_twice = (
            np.exp(_log_unseen_power(laws, times * order) - times * log_unit) for times in (1, 2)
        )
        mean = once @ partition.labels + laws.unseen * new_once
        spread = new_twice - np.expm1(_log_unseen_power(laws, 2)) * new_once**2
        spread = (twice - once**2) @ partition.labels + laws.unseen * spread
        # The shares are gamma weights over their total, of which they are independent.
        variance = np.log1p(spread / mean**2) + 2 * log_unit - log_rising(total, 2 * order)
    variance = np.nan_to_num(variance).clip(0)
    return (np.log(mean) - variance / 2) / (1 - order), variance / (1 - order) ** 2
