"""The values that a number field may take, and where its histogram sequence is placed."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bitspike_core.arrays import Floats

LARGEST = sys.float_info.max


@dataclass(frozen=True, slots=True)
class Domain:
    integer: bool = False
    dyadic: bool = False
    """Halve the range at each level (the paper's Example 1). Needs both bounds."""
    center: float | None = None
    scale: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    atoms: Sequence[float] = ()
    """Values that are cells of their own at every level (Example 4)."""

    @property
    def least(self) -> float:
        return -math.inf if self.minimum is None else self.minimum

    @property
    def greatest(self) -> float:
        return math.inf if self.maximum is None else self.maximum

    @property
    def is_placed(self) -> bool:
        return self.dyadic or (self.center is not None and self.scale is not None)

    def placed_on(self, sample: Floats) -> "Domain":
        """This domain, with a center and scale from `sample` where it has none."""
        center, scale = self.center, self.scale
        if center is None:
            center = _median(sample) if len(sample) else min(max(0.0, self.least), self.greatest)
        if scale is None:
            with np.errstate(over="ignore"):
                distances = np.abs(sample[sample != center] - center)
            if len(distances):
                scale = min(2 * _median(distances), LARGEST)
            else:
                scale = 1.0 if self.integer else abs(center) or 1.0
        return replace(self, center=center, scale=scale)


def _median(values: Floats) -> float:
    # One of the values rather than the mean of two, which could overflow or leave the integers.
    return float(np.sort(values)[(len(values) - 1) // 2])
