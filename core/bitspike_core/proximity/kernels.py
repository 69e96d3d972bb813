"""How a point's weight falls with distance, and over what distance."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats

_FARTHEST = 1e100
_LEAST_LOG_WEIGHT = -700.0
_MOST_DIMENSIONS = 16.0


class Kernel(NamedTuple):
    log_weight: Callable[[Floats], Floats]
    """Of a distance in bandwidths."""
    volume: Callable[[float], float]
    """Its integral in so many dimensions, over the volume of the unit ball."""


KERNELS = {
    "gaussian": Kernel(
        lambda x: -0.5 * x * x,
        lambda dimensions: 2 ** (dimensions / 2) * math.gamma(dimensions / 2 + 1),
    ),
    "exponential": Kernel(np.negative, lambda dimensions: math.gamma(dimensions + 1)),
    "epanechnikov": Kernel(
        lambda x: np.log(np.maximum(1 - x * x, 0)), lambda dimensions: 2 / (dimensions + 2)
    ),
    "uniform": Kernel(lambda x: np.where(x <= 1, 0.0, -np.inf), lambda dimensions: 1.0),
}


def log_weights(distances: Floats, kernel: str, bandwidth: float) -> Floats:
    with np.errstate(over="ignore", divide="ignore"):
        return KERNELS[kernel].log_weight(np.minimum(distances / bandwidth, _FARTHEST))


def log_sums(logs: Floats) -> Floats:
    """ln of each line's sum of exponentials, using `logs` up. scipy's is several times slower."""
    greatest = logs.max(axis=1)
    logs -= np.where(greatest > -np.inf, greatest, 0)[:, None]
    weights = np.exp(np.maximum(logs, _LEAST_LOG_WEIGHT, out=logs), out=logs)
    sums: Floats = greatest + np.log(weights.sum(axis=1))
    return sums


class Neighbourhood(NamedTuple):
    """The ball that a kernel should cover, judged from distances alone."""

    radius: float = 1.0
    dimensions: float = 1.0

    def bandwidth(self, kernel: str) -> float:
        """The one that gives the kernel as much weight as the ball holds."""
        volume = KERNELS[kernel].volume(self.dimensions)
        return max(self.radius / math.pow(volume, 1 / self.dimensions), 1e-300)


def neighbourhood_of(distances: Floats) -> Neighbourhood:
    """From the distances of some of the n points to all of them, each itself included.

    In D dimensions the ball holds n^(4 / (D + 4)) / 2 points, the rate at which a kernel estimate
    converges fastest. D comes from how much further four times as many neighbours reach.
    """
    n = distances.shape[1]
    # Not the median, which jumps between the parts of a sample that is half in a thin ridge.
    radii = np.quantile(np.sort(distances, axis=1), 0.75, axis=0, method="higher")

    def radius_of(neighbours: float) -> float:
        return float(radii[min(math.ceil(neighbours), n - 1)])

    near, far = radius_of(math.sqrt(n) / 2), radius_of(2 * math.sqrt(n))
    growth = math.log(far / near, 4) if near else 0.0
    dimensions = max(1 / max(growth, 1 / _MOST_DIMENSIONS), 1.0)
    if radius := radius_of(n ** (4 / (dimensions + 4)) / 2):
        return Neighbourhood(radius, dimensions)
    # Most points have many exact copies, so the kernel should stop well short of the next value.
    gaps = distances.min(axis=1, where=distances > 0, initial=np.inf)
    gap = float(np.median(gaps))
    return Neighbourhood(gap / 4 if gap < math.inf else 0.25, dimensions)
