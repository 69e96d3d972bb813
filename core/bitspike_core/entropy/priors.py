"""Four exchangeable priors on a source's shares, each with its parameters integrated on a grid.

Evidence is ln of the chance of the sample's partition, less one constant that all four share.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import betaln, expit, gammaln

from bitspike_core.arrays import Floats
from bitspike_core.entropy.gammas import log_rising, trigamma, upper_gamma, upper_gammas
from bitspike_core.entropy.moments import Laws, Partition

NEGLIGIBLE_NATS = 13.0
_MOST_GRIDS = 16
_SIZE_SCALE = 5.0
_DISCOUNT_POWER = 6
"""The discount is Beta(1, this): the entropy grows without bound as it nears 1."""
_UNIFORM_WEIGHT = 1e6
"""A Dirichlet law with this weight on each label is as good as uniform."""
_ROOT_LOG_UNSEEN = (0.0, 7.0)
_STEEPEST = 2.0
"""A power law's greatest exponent d, that of Zipf's law with the exponent 1 / 2."""
_LOG_CUTOFFS = (-8.0, 1.0)
_CUT_OFF_COUNTS = 16
"""A label seen more often than this is far above any cut-off."""
_SIZE_SLACK = 0.1
"""In ln of a power law's size, which is only an expected number and lies on a coarse grid."""


def _log_size_prior(log_size: Floats) -> Floats:
    """The density of the logarithm of a number that could be of any size."""
    return np.asarray(math.log(_SIZE_SCALE) - 2 * np.log(_SIZE_SCALE + log_size))


def _integrate(
    log_density: Callable[..., Floats], ranges: Sequence[tuple[float, float]], size: int
) -> tuple[Floats, list[Floats]]:
    """ln of the mass in each cell that has any, and the cells' middles.

    Each grid covers only the part of the one before that could hold any mass.
    """
    for _ in range(_MOST_GRIDS):
        steps = np.diff(ranges)[:, 0] / size
        axes = [np.linspace(low, high, 2 * size + 1)[1::2] for low, high in ranges]
        with np.errstate(all="ignore"):
            logs = log_density(*np.ix_(*axes)) + np.log(steps).sum()
        logs = np.where(np.isfinite(logs), logs, -np.inf)
        inside = np.nonzero(logs >= logs.max() - NEGLIGIBLE_NATS - _coarseness(logs))
        ranges = [
            (max(axis[own.min()] - 1.5 * step, low), min(axis[own.max()] + 1.5 * step, high))
            for axis, own, step, (low, high) in zip(axes, inside, steps, ranges, strict=True)
        ]
        if (np.diff(ranges)[:, 0] > 0.75 * size * steps).all():
            break
    inside = np.nonzero(logs >= logs.max() - NEGLIGIBLE_NATS)
    return logs[inside], [axis[own] for axis, own in zip(axes, inside, strict=True)]


def _coarseness(logs: Floats) -> float:
    """How far a ridge could rise between the cells, judged by the best cell's neighbours."""
    best, drops = [int(own) for own in np.unravel_index(logs.argmax(), logs.shape)], [0.0]
    for axis, place in enumerate(best):
        line = np.moveaxis(logs, axis, -1)[(*best[:axis], *best[axis + 1 :])]
        line = line[max(place - 1, 0) : place + 2]
        drops.append(np.ptp(line[line > -np.inf]) if line.max() > -np.inf else 0.0)
    return max(drops) / 4


def _of_urn(
    partition: Partition, logs: Floats, discount: Floats, unseen: Floats, labels: Floats
) -> Laws:
    seen = partition.counts - discount[:, None]
    return Laws(logs, seen, np.ones_like(seen), unseen, discount, np.zeros(len(logs)), labels)


def pitman_yor(partition: Partition, discount: float | None, concentration: float | None) -> Laws:
    """Endlessly many labels. A parameter that is not given is integrated out."""
    size = partition.size

    def parameters(*axes: Floats) -> Sequence[Floats]:
        discounts = expit(axes[0]) if discount is None else np.full(1, discount)
        return discounts, np.exp(axes[-1]) if concentration is None else np.full(1, concentration)

    def log_density(*axes: Floats) -> Floats:
        d, a = parameters(*axes)
        logs = np.zeros(1)
        if discount is None:
            logs = logs + np.log(_DISCOUNT_POWER * d) + _DISCOUNT_POWER * np.log1p(-d)
        if concentration is None:
            logs = logs + np.log(a / (1 + a)) + _log_size_prior(np.log1p(a))
        if not partition.n:
            return logs
        d = np.maximum(d, 1e-30)
        repeats = log_rising(partition.counts, -d[..., None]) @ partition.labels
        openings = size * (np.log(d) - gammaln(1 - d)) + log_rising(a / d, size)
        return np.asarray(logs + repeats + openings + betaln(a, partition.n))

    ranges = [(-20.0, 10.0)] * (discount is None) + [(-25.0, 60.0)] * (concentration is None)
    logs, axes = _integrate(log_density, ranges, 36) if ranges else (np.zeros(1), [])
    d, a = np.broadcast_arrays(*parameters(*axes))
    return _of_urn(partition, logs, d, a + size * d, np.full(len(logs), np.inf))


def _alphabet(partition: Partition, root: Floats) -> tuple[Floats, Floats]:
    """The size at a point of its axis, which is finest near no unseen labels; and ln its prior."""
    size = partition.size + np.expm1(root**2)
    return np.floor(size), _log_size_prior(np.log(size)) + root**2 + np.log(2 * root / size)


def _log_dirichlet_evidence(partition: Partition, size: Floats, weight: Floats) -> Floats:
    if not partition.n:
        return np.zeros(1)
    choices = log_rising(size - partition.size + 1, partition.size)
    weights = np.minimum(weight, _UNIFORM_WEIGHT)[..., None]
    of_labels = log_rising(partition.counts, weights) - gammaln(weights)
    return np.asarray(choices + of_labels @ partition.labels + betaln(size * weight, partition.n))


def _of_alphabet(partition: Partition, logs: Floats, size: Floats, weight: Floats) -> Laws:
    unseen, weight = np.broadcast_arrays(size - partition.size, weight)
    return _of_urn(partition, logs, -weight, unseen * weight, unseen)


def dirichlet(partition: Partition, known_size: int | None) -> Laws:
    """Nemenman, Shafee and Bialek's mixture, which is flat in the prior's mean entropy."""

    def sizes(*root: Floats) -> tuple[Floats, Floats]:
        return _alphabet(partition, *root) if root else (np.full(1, known_size, float), np.zeros(1))

    def log_density(log_total: Floats, *root: Floats) -> Floats:
        size, logs = sizes(*root)
        weight, several = np.exp(log_total) / size, np.maximum(size, 2)
        slope = several * trigamma(several * weight + 1) - trigamma(weight + 1)
        logs = logs + np.log(weight * slope / np.log(several))
        logs = np.where(weight < _UNIFORM_WEIGHT, logs, -np.inf)
        return logs + _log_dirichlet_evidence(partition, size, weight)

    if known_size:
        logs, (log_total, *root) = _integrate(log_density, [(-20.0, 50.0)], 150)
    else:
        ranges = [(-20.0, 50.0), _ROOT_LOG_UNSEEN]
        logs, (log_total, *root) = _integrate(log_density, ranges, 24)
    size = sizes(*root)[0]
    return _of_alphabet(partition, logs, size, np.exp(log_total) / size)


def uniform(partition: Partition, known_size: int | None) -> Laws:
    """Equally likely labels, which the Dirichlet mixture all but rules out."""
    weight = np.full(1, _UNIFORM_WEIGHT)
    if known_size:
        size = np.full(1, known_size, float)
        return _of_alphabet(
            partition, _log_dirichlet_evidence(partition, size, weight), size, weight
        )

    def log_density(root: Floats) -> Floats:
        size, logs = _alphabet(partition, root)
        return logs + _log_dirichlet_evidence(partition, size, weight)

    logs, (root,) = _integrate(log_density, [_ROOT_LOG_UNSEEN], 150)
    return _of_alphabet(partition, logs, _alphabet(partition, root)[0], weight)


def _log_labels_prior(labels: Floats, known_size: int | None) -> Floats:
    """A known size is as likely to be the number of labels in use as a mere bound on it."""
    logs = _log_size_prior(np.log(labels))
    if not known_size:
        return logs
    near = -((np.log(labels / known_size) / _SIZE_SLACK) ** 2) / 2
    near -= math.log(_SIZE_SLACK * math.sqrt(2 * math.pi))
    below = np.where(labels <= known_size, logs, -np.inf)
    return np.asarray(np.logaddexp(near, below) - math.log(2))


def power_law(partition: Partition, known_size: int | None) -> Laws:
    """Finitely many labels, whose expected counts t have the density t^(-1 - d) e^(-t / scale).

    It is cut off below, at `cutoff` times scale / (1 + scale). Such are Zipf's laws on a finite
    alphabet. With the number of labels summed out, each seen count is a Poisson mixture that is
    not zero.
    """
    size, is_low = partition.size, partition.counts <= _CUT_OFF_COUNTS
    low, high = partition.counts[is_low].astype(int), partition.counts[~is_low]

    def tails_of(d: Floats, cutoff: Floats) -> Floats:
        """upper_gamma(c - d) for each low count c, from 0. Its chance is that times q^c / c!."""
        return upper_gammas(-d, cutoff, _CUT_OFF_COUNTS + 1)

    def chance_of_seen(d: Floats, cutoff: Floats, scale: Floats, unseen: Floats) -> Floats:
        return (1 + scale) ** -d * upper_gamma(-d, cutoff / (1 + scale)) - unseen

    def log_density(d: Floats, log_cutoff: Floats, log_scale: Floats) -> Floats:
        cutoff, scale = np.exp(log_cutoff), np.exp(log_scale)
        tails = tails_of(d, cutoff)
        seen = chance_of_seen(d, cutoff, scale, tails[..., 0])
        logs = (np.log(tails[..., low]) - gammaln(low)) @ partition.labels[is_low]
        logs = logs + log_rising(high, -d[..., None]) @ partition.labels[~is_low]
        logs = logs + gammaln(size) - size * np.log(seen) - partition.n * np.log1p(1 / scale)
        logs += _log_labels_prior(size * (1 + tails[..., 0] / seen), known_size)
        logs += _log_size_prior(np.log1p(scale) - log_cutoff) - math.log(_STEEPEST)
        return np.asarray(logs)

    ranges = [(0.0, _STEEPEST), _LOG_CUTOFFS, (-6.0, math.log(partition.n) + 6)]
    logs, (d, log_cutoff, log_scale) = _averaged_over_last(*_integrate(log_density, ranges, 18))
    cutoff = np.exp(log_cutoff)
    tails = tails_of(d, cutoff)
    each = size / chance_of_seen(d, cutoff, np.exp(log_scale), tails[:, 0])
    # The mean and variance of each seen label's t are exact. Its law is taken as a gamma.
    seen, least = partition.counts - d[:, None], cutoff[:, None]
    raised = least ** seen[:, is_low] * np.exp(-least) / tails[:, low]
    seen[:, is_low] += raised
    dispersion = np.ones_like(seen)
    dispersion[:, is_low] -= raised * (1 - least / seen[:, is_low])
    labels = each * tails[:, 0]
    if known_size:
        labels[size + labels > known_size * math.exp(-3 * _SIZE_SLACK)] = known_size - size
    return Laws(logs, seen, dispersion, each * tails[:, 1] * (labels > 0), d, cutoff, labels)


def _averaged_over_last(logs: Floats, axes: list[Floats]) -> tuple[Floats, list[Floats]]:
    """Merge the cells that differ only on the last axis, which stand together, at their mean."""
    *kept, last = axes
    starts = np.flatnonzero(np.diff(kept, prepend=np.nan).any(axis=0))
    merged = np.logaddexp.reduceat(logs, starts)
    shares = np.exp(np.nan_to_num(logs - np.repeat(merged, np.diff(starts, append=len(logs)))))
    mean = np.add.reduceat(shares * last, starts) / np.add.reduceat(shares, starts)
    return merged, [*(axis[starts] for axis in kept), mean]
