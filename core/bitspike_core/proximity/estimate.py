"""Kernel sums over a fixed sample, from which R(x, y) and conditional probabilities come."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.proximity.kernels import Neighbourhood, log_sums, log_weights, neighbourhood_of
from bitspike_core.proximity.metrics import Metric, Points

_DISTANCES_AT_ONCE = 2**15
_PROBED_DISTANCES = 2**22
_MOST_HALVINGS = 5
_CLEAR_GAIN_NATS = 2.0


def spread_evenly(size: int, wanted: int) -> Ints:
    return np.arange(min(wanted, size)) * size // min(wanted, size)


def block_rows(sample_size: int) -> int:
    """How many points' distances to a sample stay in the processor's cache."""
    return max(_DISTANCES_AT_ONCE // sample_size, 4)


def probes(size: int, wanted: int) -> Ints:
    """Members to try a bandwidth on: fewer in a large sample, where each costs more."""
    return spread_evenly(size, min(max(_PROBED_DISTANCES // size, 8), wanted))


def fit_neighbourhood(sample: Points, metric: Metric) -> Neighbourhood:
    return neighbourhood_of(metric(sample[probes(len(sample), 64)], sample))


@dataclass(frozen=True)
class KernelEstimate:
    sample: Points
    metric: Metric
    kernel: str
    bandwidth: float

    def _blocks(self, points: Points) -> Iterator[tuple[slice, Floats]]:
        step = block_rows(len(self.sample))
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            distances = self.metric(points[rows], self.sample)
            yield rows, log_weights(distances, self.kernel, self.bandwidth)

    def log_sums(self, points: Points) -> Floats:
        """ln of the sample's total weight at each point; -inf where a compact kernel finds none."""
        return np.concatenate([log_sums(logs) for _, logs in self._blocks(points)])

    def _without_own(self, members: Ints) -> Iterator[tuple[slice, Floats]]:
        for rows, logs in self._blocks(self.sample[members]):
            logs[np.arange(len(logs)), members[rows]] = -np.inf
            yield rows, logs

    def log_sums_of_members(self, members: Ints) -> Floats:
        """The same at points of the sample, each leaving itself out."""
        return np.concatenate([log_sums(logs) for _, logs in self._without_own(members)])

    def sharpened_for(self, labels: Ints) -> "KernelEstimate":
        """With the bandwidth halved for as long as that predicts left-out labels better."""
        members = probes(len(labels), 512)

        def fit(estimate: KernelEstimate) -> float:
            total = 0.0
            for rows, logs in estimate._without_own(members):
                own = np.where(labels == labels[members[rows], None], logs, -np.inf)
                with np.errstate(invalid="ignore"):
                    chances = np.nan_to_num(np.exp(log_sums(own) - log_sums(logs)))
                total += np.log(chances + 1 / len(labels)).sum()
            return total

        best, best_fit = self, fit(self)
        for _ in range(_MOST_HALVINGS):
            tighter = replace(best, bandwidth=best.bandwidth / 2)
            if (tighter_fit := fit(tighter)) < best_fit + _CLEAR_GAIN_NATS:
                break
            best, best_fit = tighter, tighter_fit
        return best

    def label_chances(self, points: Points, labels: Ints) -> Floats:
        """P(label | point) for the sample's labels 0, 1, ...; NaN where there is no weight."""
        chances = np.empty((len(points), labels.max() + 1))
        for rows, logs in self._blocks(points):
            with np.errstate(invalid="ignore"):
                shares = np.exp(logs - logs.max(axis=1, keepdims=True))
            chances[rows] = [np.bincount(labels, own) / own.sum() for own in shares]
        return chances
