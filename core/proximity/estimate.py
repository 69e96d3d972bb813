"""Kernel sums over a fixed sample, from which R(x, y) and conditional probabilities come."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bitspike.core.arrays import Floats, Ints
from bitspike.core.proximity.kernels import Neighbourhood, log_sums, log_weights, neighbourhood_of
from bitspike.core.proximity.metrics import Metric, Points

_DISTANCES_AT_ONCE = 2**15
_PROBED_DISTANCES = 2**22


def spread_evenly(size: int, wanted: int) -> Ints:
    return np.arange(min(wanted, size)) * size // min(wanted, size)


def block_rows(sample_size: int) -> int:
    """How many points' distances to a sample stay in the processor's cache."""
    return max(_DISTANCES_AT_ONCE // sample_size, 4)


def fit_neighbourhood(sample: Points, metric: Metric) -> Neighbourhood:
    probes = min(max(_PROBED_DISTANCES // len(sample), 8), 64)
    return neighbourhood_of(metric(sample[spread_evenly(len(sample), probes)], sample))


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
        sums = np.empty(len(points))
        for rows, logs in self._blocks(points):
            sums[rows] = log_sums(logs)
        return sums

    def log_sums_of_members(self, members: Ints) -> Floats:
        """The same at points of the sample, each leaving itself out."""
        sums = np.empty(len(members))
        for rows, logs in self._blocks(self.sample[members]):
            logs[np.arange(len(logs)), members[rows]] = -np.inf
            sums[rows] = log_sums(logs)
        return sums

    def label_chances(self, points: Points, labels: Ints) -> Floats:
        """P(label | point) for the sample's labels 0, 1, ...; NaN where there is no weight."""
        chances = np.empty((len(points), labels.max() + 1))
        for rows, logs in self._blocks(points):
            with np.errstate(invalid="ignore"):
                shares = np.exp(logs - logs.max(axis=1, keepdims=True))
            chances[rows] = [np.bincount(labels, own) / own.sum() for own in shares]
        return chances
