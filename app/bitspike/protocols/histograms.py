"""Bucketed observations, and the arithmetic that turns their running totals into rates."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import add, lt, sub

import msgspec


class Histogram(msgspec.Struct, frozen=True, array_like=True, gc=False):
    count: float
    total: float
    """The observations' sum; NaN if the sender gave none."""
    bounds: list[float]
    """Finite and increasing."""
    below: list[float]
    """How many observations were at most each bound."""

    def __mul__(self, factor: float) -> "Histogram":
        below = [count * factor for count in self.below]
        return Histogram(self.count * factor, self.total * factor, self.bounds, below)

    def __add__(self, other: "Histogram") -> "Histogram":
        """Keeps the bounds at which both counts are known, so differing layouts only coarsen."""
        if self.bounds == other.bounds:
            bounds, below = self.bounds, list(map(add, self.below, other.below))
        else:
            every = sorted({*self.bounds, *other.bounds})
            counts = {bound: self._at_most(bound) + other._at_most(bound) for bound in every}
            bounds = [bound for bound in every if not math.isnan(counts[bound])]
            below = [counts[bound] for bound in bounds]
        return Histogram(self.count + other.count, self.total + other.total, bounds, below)

    def __sub__(self, other: "Histogram") -> "Histogram":
        if self.bounds != other.bounds:
            return self + other * -1.0
        below = list(map(sub, self.below, other.below))
        return Histogram(self.count - other.count, self.total - other.total, self.bounds, below)

    def _at_most(self, bound: float) -> float:
        """NaN where the bound cuts through a bucket that holds something."""
        before, after = bisect_right(self.bounds, bound), bisect_left(self.bounds, bound)
        least = self.below[before - 1] if before else 0.0
        most = self.below[after] if after < len(self.below) else self.count
        return least if math.isclose(least, most, rel_tol=1e-12) else math.nan

    def mean(self) -> float:
        return self.total / self.count if self.count > 0 else math.nan

    def quantile(self, share: float) -> float:
        """As Prometheus's histogram_quantile: linear within a bucket, and the first starts at 0."""
        if self.count <= 0 or not self.bounds:
            return math.nan
        rank, before = share * self.count, 0.0
        for index, through in enumerate(self.below):
            if before < rank <= through:
                high = self.bounds[index]
                low = self.bounds[index - 1] if index else min(high, 0.0)
                return low + (high - low) * (rank - before) / (through - before)
            before = through
        return self.bounds[-1]


def are_increasing(bounds: Sequence[float]) -> bool:
    """And finite."""
    return all(map(lt, [-math.inf, *bounds], [*bounds, math.inf]))


def exponential_edge(index: int, scale: int) -> float:
    """`base ** index`, where `base = 2 ** 2 ** -scale`, kept within the doubles."""
    return math.pow(2.0, min(max(math.ldexp(index, -scale), -1074), 1023.999))
