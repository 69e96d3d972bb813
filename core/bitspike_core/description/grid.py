"""Numbers as whole steps of one resolution, so that every model codes the same thing."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats

MOST_DIGITS = 13
"""A value is fewer than 10^13 steps from zero, which leaves a float room for half steps."""


class Cells(NamedTuple):
    """The stretches of an axis that the distinct values stand for."""

    middles: Floats
    widths: Floats

    @property
    def first(self) -> float:
        return float(self.middles[0] - self.widths[0] / 2)

    @property
    def last(self) -> float:
        return float(self.middles[-1] + self.widths[-1] / 2)

    @property
    def span(self) -> float:
        return self.last - self.first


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

    @property
    def sd(self) -> float:
        return math.sqrt(self.mean_of((self.values - self.mean_of(self.values)) ** 2))

    @property
    def middle(self) -> float:
        return float(self.values[len(self.values) // 2])

    @property
    def cells(self) -> Cells:
        """Measured from the least value."""
        return Cells(self.values - self.values[0], np.ones(len(self.values)))

    @property
    def log_cells(self) -> Cells:
        """For positive values: of ln(value / `middle`)."""
        widths = np.log1p(1 / (self.values - 0.5))
        return Cells(np.log((self.values - 0.5) / self.middle) + widths / 2, widths)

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
