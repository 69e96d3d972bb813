"""A test of independence for one look at exchangeable rows, of numbers or labels.

Each part sums the squared correlations between some shapes of x and some of y. Its law under all
permutations is taken as the beta law with the exact mean and variance (Mardia, 1971).
"""

import math

import numpy as np
from scipy.special import betainc, betaln, gammaln

from bitspike_core.dependence.p_values import best_part
from bitspike_core.dependence.shapes import BEND, EVERY, LINE, SLOW
from bitspike_core.dependence.variable import Variable

_LEAST_ROWS = 5
_PARTS = (
    (LINE, LINE, 0.78),
    (BEND, LINE, 0.05),
    (LINE, BEND, 0.05),
    (BEND, BEND, 0.02),
    (EVERY, LINE, 0.025),
    (LINE, EVERY, 0.025),
    (SLOW, SLOW, 0.02),
    (EVERY, EVERY, 0.03),
)
_COARSE_KURTOSIS = 0.1


def pair_evidence(x: Variable, y: Variable) -> float:
    """-log2 p, from the rows that hold both."""
    both = x.present & y.present
    if both.sum() < _LEAST_ROWS:
        return 0.0
    first, second = x.shapes_among(both), y.shapes_among(both)
    correlations = np.abs(first.values.T @ second.values)
    # Where both shapes rest on a few rows, one row moves their correlation by a whole step.
    # The part's worst such correlation gives half a step back, as in Yates's correction.
    is_coarse = np.outer(first.kurtoses, second.kurtoses) > _COARSE_KURTOSIS * both.sum()
    steps = np.outer(first.peaks, second.peaks) * is_coarse
    squares = correlations**2
    corrections = squares - np.maximum(correlations - steps / 2, 0) ** 2

    def evidence_of(ours: slice, theirs: slice) -> float:
        block = squares[ours, theirs]
        leverages = first.squared_leverage(ours), second.squared_leverage(theirs)
        total = block.sum() - corrections[ours, theirs].max()
        return _beta_evidence(total, block.shape, len(first.values), leverages)

    evidence = best_part(_PARTS, squares.shape, (x.has_order, y.has_order), evidence_of)
    return min(evidence, _arrangement_bits(x), _arrangement_bits(y))


def _arrangement_bits(variable: Variable) -> float:
    """No outcome is rarer than one arrangement of the values."""
    return float(gammaln(variable.count + 1) - gammaln(variable.counts + 1).sum()) / math.log(2)


def permutation_moments(
    rows: int, sizes: tuple[int, ...], leverages: tuple[float, float]
) -> tuple[float, float]:
    """The mean and variance of the sum of squared correlations between two orthonormal sets."""
    n, (p, q) = rows, sizes
    excess_x, excess_y = (
        n * (n + 1) * leverage - (n - 1) * size * (size + 2)
        for size, leverage in zip(sizes, leverages, strict=True)
    )
    normal = 2 * p * q * (n - 1 - p) * (n - 1 - q) / ((n - 1) ** 2 * (n + 1) * (n - 2))
    tails = excess_x * excess_y / ((n + 1) * n * (n - 1) * (n - 2) * (n - 3))
    return p * q / (n - 1), normal + tails


def _beta_evidence(
    total: float, sizes: tuple[int, ...], rows: int, leverages: tuple[float, float]
) -> float:
    most = min(sizes)
    mean, variance = permutation_moments(rows, sizes, leverages)
    mean, variance, share = mean / most, variance / most**2, total / most
    if share <= mean or variance < 1e-12 * mean**2:
        return 0.0
    weight = max(mean * (1 - mean) / variance - 1, 1e-6)
    a, b, rest = mean * weight, (1 - mean) * weight, max(1 - share, 1e-12)
    if (chance := betainc(b, a, rest)) > 1e-280:
        return -math.log2(chance)
    nats = b * math.log(rest) + (a - 1) * math.log(share) - math.log(b) - betaln(a, b)
    return float(-nats / math.log(2))
