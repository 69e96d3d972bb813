"""Numbers as whole steps of one resolution, so that every model codes the same thing."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from bitspike_core.arrays import Floats

MOST_DIGITS = 13
"""A value is fewer than 10^13 steps from zero, which leaves a float room for half steps."""


@dataclass(frozen=True)
class Steps:
    """The distinct values in order, in units of the resolution, and how often each occurs."""

    values: Floats
    counts: Floats
    resolution: float

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def span(self) -> float:
        """The number of grid points from the least value to the greatest."""
        return float(self.values[-1] - self.values[0] + 1)

    def mean_of(self, figures: Floats) -> float:
        return float((self.counts * figures).sum()) / self.n

    def to_units(self, steps: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip(steps * self.resolution, -sys.float_info.max, sys.float_info.max)


def _decimal_resolution(values: Floats) -> float:
    """The coarsest of 1, 0.1, 0.01, ... that all the values lie on, as far as the digits go."""
    largest = float(np.abs(values).max())
    finest = max(math.floor(math.log10(largest or 1.0)) + 1 - MOST_DIGITS, -300)
    for exponent in range(0, finest, -1):
        resolution = 10.0**exponent
        error = np.abs(values - np.round(values / resolution) * resolution).max()
        if error <= 8 * sys.float_info.epsilon * largest:
            return resolution
    return 10.0**finest


def steps_of(values: Floats, resolution: float | None = None) -> Steps:
    if resolution is None:
        resolution = _decimal_resolution(values)
        # Where the digits run out, a positive field must not gain zeros: they rule out a family.
        values = np.maximum(values, resolution) if values.min() > 0 else values
    distinct, counts = np.unique(np.round(values / resolution), return_counts=True)
    return Steps(distinct + 0.0, counts.astype(float), resolution)
