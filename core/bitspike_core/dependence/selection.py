"""Choosing among many pairs: which are dependent, and which of those make the forest."""

import math
from functools import cache

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel


@cache
def pair_fields(fields: int) -> Ints:
    """Each numbered pair's two fields, the earlier first. A new field moves no earlier pair."""
    return np.column_stack(np.tril_indices(fields, -1)[::-1])


def pairs_without(field: int, fields: int) -> Ints:
    """The numbers of the pairs that this field is no part of."""
    return np.flatnonzero((pair_fields(fields) != field).all(axis=1))


@kernel
def discovery_threshold(evidence_bits: Floats, alpha: float) -> float:
    """The evidence from which e-BH calls a pair dependent (Wang and Ramdas, 2022).

    The false discovery rate stays within alpha however the pairs depend on one another.
    """
    supposed = len(evidence_bits)
    while supposed:
        threshold = math.log2(len(evidence_bits) / supposed) - math.log2(alpha)
        passed = 0
        for bits in evidence_bits:
            passed += bits >= threshold
        if passed == supposed:
            return threshold
        supposed = passed
    return math.inf


def spanning_forest(pairs: Ints, weights: Floats, fields: int) -> Ints:
    """Those of the numbered pairs that make the heaviest forest, by Kruskal's algorithm."""
    pairs = pairs[np.argsort(-weights, kind="stable")]
    tree_of = list(range(fields))
    forest = []
    for pair, (x, y) in zip(pairs.tolist(), pair_fields(fields)[pairs].tolist(), strict=True):
        kept, absorbed = tree_of[x], tree_of[y]
        if kept != absorbed:
            forest.append(pair)
            tree_of = [kept if tree == absorbed else tree for tree in tree_of]
    return np.array(forest, dtype=np.int64)
