"""A bounded sample of a stream's points, against which each new one is scored."""

import math

import numpy as np

from bitspike_core.arrays import Floats, State
from bitspike_core.draws import uniform_draw
from bitspike_core.proximity.estimate import (
    KernelEstimate,
    block_rows,
    fit_neighbourhood,
    spread_evenly,
)
from bitspike_core.proximity.kernels import Neighbourhood, log_sums, log_weights
from bitspike_core.proximity.metrics import Metric, Points, as_objects

_SCORING_KERNEL = "gaussian"
"""Under a compact kernel every lone point would have the same, infinite, score."""
_MEMORY_IN_SAMPLES = 16
_LONGEST_BLOCK = 64
_MEMBERS_SCORED = 512
_EDGE_SHARE = 0.01
_BITS_PER_DOUBLING = 3.0


class Reservoir:
    """Keeps a uniform sample of `size` points, or with `forgets` one that favours recent points.

    The bandwidth, the typical point and the edge of the sample are refitted each time that the
    count grows by a half, and at least once in four times `size` points.
    """

    def __init__(
        self, metric: Metric, size: int, bandwidth: float | None, seed: int, forgets: bool
    ) -> None:
        self.metric = metric
        self.count = 0
        self.neighbourhood = Neighbourhood()
        self._size, self._bandwidth, self._seed = size, bandwidth, seed
        self._memory = _MEMORY_IN_SAMPLES * size if forgets else math.inf
        self._points: Points = np.empty(0)
        self._refit_at = 2
        self._log_typical = self._edge = self._edge_bits = math.nan

    @property
    def sample(self) -> Points:
        return self._points[: self.count]

    def bandwidth(self, kernel: str) -> float:
        return self._bandwidth or self.neighbourhood.bandwidth(kernel)

    @property
    def scoring_bandwidth(self) -> float:
        """Half of the one that estimates best, which smooths over the gaps that should alert."""
        return self._bandwidth or self.neighbourhood.bandwidth(_SCORING_KERNEL) / 2

    def observe(self, points: Points) -> tuple[Floats, Floats]:
        """Each point's -log2 R against a typical point (NaN for the first two), and its score."""
        ratios, scores = np.empty((2, len(points)))
        start = 0
        while start < len(points):
            width = min(self._refit_at, self._size)
            if len(self._points) < width:
                # Free slots hold copies, so that every sum has one length however rows are batched.
                filler = points[[start] * (width - len(self.sample))]
                self._points = np.concatenate([self.sample, filler]) if self.count else filler
            length = min(block_rows(width), _LONGEST_BLOCK, self._refit_at - self.count)
            rows = slice(start, start + length)
            ratios[rows] = (self._log_typical - self._admit(points[rows])) / math.log(2)
            scores[rows] = self._discounted(ratios[rows])
            start += length
            if self.count == self._refit_at:
                self._refit()
        return ratios, scores

    def score(self, points: Points) -> tuple[Floats, Floats]:
        """The same, with each point as the next one and none of them kept."""
        ratios, sample = np.full(len(points), np.nan), self.sample
        if self.count and len(points):
            estimate = KernelEstimate(sample, self.metric, _SCORING_KERNEL, self.scoring_bandwidth)
            logs = estimate.log_sums(points) - math.log(len(sample))
            ratios = (self._log_typical - logs) / math.log(2)
        return ratios, self._discounted(ratios)

    def _slot(self, row: int) -> int:
        """Where a block's row goes; past the end for one that is not kept."""
        earlier = self.count + row
        if earlier < self._size:
            return earlier
        return int(uniform_draw(self._seed, earlier) * min(earlier + 1, self._memory))

    def _admit(self, block: Points) -> Floats:
        """ln of the mean weight at each point, from the sample as it stood just before."""
        distances = self.metric(block, self._points)
        held = np.minimum(self.count + np.arange(len(block)), self._size)
        slots = {row: slot for row in range(len(block)) if (slot := self._slot(row)) < self._size}
        if slots and len(block) > 1:
            within = self.metric(block, block[list(slots)])
            for place, (row, slot) in enumerate(slots.items()):
                distances[row + 1 :, slot] = within[row + 1 :, place]
        for row, slot in slots.items():
            self._points[slot] = block[row]
        self.count += len(block)
        logs = log_weights(distances, _SCORING_KERNEL, self.scoring_bandwidth)
        if held[0] < len(self._points):
            logs[np.arange(len(self._points)) >= held[:, None]] = -np.inf
        return log_sums(logs) - np.log(np.maximum(held, 1))

    def _discounted(self, ratios: Floats) -> Floats:
        """The ratios, less what is usual here: a kernel's tail does not say how often gaps occur.

        The edge, which 1 point in 100 passes, scores log2(100); past it they grow as a logarithm.
        """
        reach = np.fmax(ratios / self._edge, 0.0)
        beyond = _BITS_PER_DOUBLING * np.log2(np.maximum(reach, 1.0))
        return np.fmax(self._edge_bits * np.minimum(reach, 1.0) + beyond, 0.0)

    def _refit(self) -> None:
        sample = self.sample
        self._refit_at += min(self.count // 2, 4 * self._size)
        self.neighbourhood = fit_neighbourhood(sample, self.metric)
        estimate = KernelEstimate(sample, self.metric, _SCORING_KERNEL, self.scoring_bandwidth)
        members = spread_evenly(len(sample), _MEMBERS_SCORED)
        logs = np.sort(estimate.log_sums_of_members(members)) - math.log(len(sample) - 1)
        outermost = max(int(_EDGE_SHARE * len(logs)), 1)
        self._log_typical = float(logs[len(logs) // 2])
        self._edge_bits = math.log2(len(logs) / outermost)
        edge = (self._log_typical - float(logs[outermost - 1])) / math.log(2)
        self._edge = max(edge, self._edge_bits)

    def state(self) -> State:
        sample = self.sample
        return {
            "sample": sample.tolist() if sample.dtype == object else sample,
            "count": self.count,
            "refit_at": self._refit_at,
            "neighbourhood": list(self.neighbourhood),
            "levels": [self._log_typical, self._edge, self._edge_bits],
        }

    def restore(self, state: State) -> None:
        sample = state["sample"]
        self._points = as_objects(sample) if isinstance(sample, list) else sample.copy()
        self.count, self._refit_at = state["count"], state["refit_at"]
        self.neighbourhood = Neighbourhood(*state["neighbourhood"])
        self._log_typical, self._edge, self._edge_bits = state["levels"]
