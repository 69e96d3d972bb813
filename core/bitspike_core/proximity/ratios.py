"""Ratios of densities with their standard errors, and with less bias than two kernel sums have.

A kernel sum is the density blurred by the kernel, which pulls every ratio towards 1.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.proximity.estimate import KernelEstimate, block_rows
from bitspike_core.proximity.kernels import log_weights
from bitspike_core.proximity.metrics import Points

_LEAST_POINTS = 3


class Density(NamedTuple):
    """At each of some points."""

    logs: Floats
    """ln of the density, but for a constant."""
    influences: Floats
    """How far each point of the sample moves that."""
    points: Floats
    """How many of them it rests on, in effect."""


class Estimator(Protocol):
    @property
    def method(self) -> str: ...
    @property
    def bandwidth(self) -> float: ...
    def at(self, points: Points) -> Density: ...


def kernel_density(logs: Floats) -> Density:
    """From ln of each sample point's weight. Its influence is then its share."""
    greatest = logs.max(axis=1)
    with np.errstate(invalid="ignore"):
        shares = np.exp(np.maximum(logs - greatest[:, None], -300.0))
    totals = shares.sum(axis=1)
    shares /= totals[:, None]
    sums = np.where(greatest > -np.inf, greatest + np.log(totals), -np.inf)
    return Density(sums, shares, 1 / np.einsum("ij,ij->i", shares, shares))


@dataclass(frozen=True)
class KernelSums:
    """With `extrapolates`, sums at h and 2h cancel the blur's h^2 (Terrell and Scott, 1980)."""

    estimate: KernelEstimate
    extrapolates: bool

    @property
    def method(self) -> str:
        return "extrapolated" if self.extrapolates else "kernel"

    @property
    def bandwidth(self) -> float:
        return self.estimate.bandwidth

    def at(self, points: Points) -> Density:
        distances, kernel = self.estimate.metric(points, self.estimate.sample), self.estimate.kernel
        near = kernel_density(log_weights(distances, kernel, self.bandwidth))
        if not self.extrapolates:
            return near
        wide = kernel_density(log_weights(distances, kernel, 2 * self.bandwidth))
        logs = (4 * near.logs - np.where(near.logs > -np.inf, wide.logs, 0)) / 3
        return Density(logs, (4 * near.influences - wide.influences) / 3, near.points)


def log2_ratios(estimator: Estimator, size: int, x: Points, y: Points) -> tuple[Floats, Floats]:
    """And their standard errors, which are NaN where too few of the `size` points are near."""
    count, step = max(len(x), len(y)), block_rows(size)
    lone = [estimator.at(own) if len(own) < count else None for own in (x, y)]
    ratios, errors = np.empty((2, count))
    for start in range(0, count, step):
        rows = slice(start, start + step)
        top, bottom = (
            known or estimator.at(own[rows]) for known, own in zip(lone, (x, y), strict=True)
        )
        with np.errstate(invalid="ignore", over="ignore"):
            ratios[rows] = top.logs - bottom.logs
            spreads = np.linalg.norm(top.influences - bottom.influences, axis=1)
        errors[rows] = np.where(
            np.minimum(top.points, bottom.points) >= _LEAST_POINTS, spreads, np.nan
        )
    return ratios / math.log(2), errors / math.log(2)
