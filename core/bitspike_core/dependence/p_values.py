"""P-values, kept as evidence: -log2 p, which does not underflow."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.dependence.shapes import EVERY

Parts: TypeAlias = Sequence[tuple[slice, slice, float]]
"""Some of x's shapes, some of y's, and the share of alpha that is spent on their correlations."""
_SPENT = 0.88
"""Of alpha. The rest allows for the parts' laws being approximate."""


def best_part(
    parts: Parts,
    sizes: tuple[int, int],
    have_order: tuple[bool, bool],
    evidence_of: Callable[[slice, slice], float],
) -> float:
    """Bonferroni's bound, with weights. Labels have no plainer shapes, so each part reads all."""
    shares: dict[tuple[range, ...], float] = {}
    for *chosen, share in parts:
        read = tuple(
            range(size)[own if has_order else EVERY]
            for own, size, has_order in zip(chosen, sizes, have_order, strict=True)
        )
        if all(read):
            shares[read] = shares.get(read, 0.0) + share
    total = sum(shares.values()) / _SPENT
    bounds = (
        evidence_of(*(slice(own.start, own.stop) for own in read)) + math.log2(share / total)
        for read, share in shares.items()
    )
    return max([0.0, *bounds])


def step_up_threshold(evidence_bits: Floats, alpha: float) -> float:
    """The evidence from which Benjamini and Hochberg's rule calls a pair dependent."""
    needed = np.log2(len(evidence_bits) / np.arange(1, len(evidence_bits) + 1) / alpha)
    return float(needed[np.sort(evidence_bits)[::-1] >= needed].min(initial=math.inf))


def log2_bayes_factor_of(evidence_bits: float) -> float:
    """For p's density under dependence being k p^(k - 1), with k uniform from 0 to 1.

    It is never below -1, and passes 0 at p = 0.17.
    """
    nats = evidence_bits * math.log(2)
    if nats < 1e-4:
        return -1.0
    return evidence_bits + math.log2((-math.expm1(-nats) - nats * math.exp(-nats)) / nats**2)
