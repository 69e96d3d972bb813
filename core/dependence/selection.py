"""Choosing among many pairs: which are dependent, and which of those make the forest."""

import math
from collections.abc import Iterable

import numpy as np

from bitspike.core.arrays import Floats


def discovery_threshold(evidence_bits: Floats, alpha: float) -> float:
    """The evidence from which e-BH calls a pair dependent (Wang and Ramdas, 2022).

    The false discovery rate stays within alpha however the pairs depend on one another.
    """
    count = len(evidence_bits)
    needed = np.log2(count / np.arange(1, count + 1)) - math.log2(alpha)
    passed = needed[np.sort(evidence_bits)[::-1] >= needed]
    return float(passed[-1]) if len(passed) else math.inf


def spanning_forest(edges: Iterable[tuple[int, int]], nodes: int) -> list[tuple[int, int]]:
    """Kruskal's algorithm, on edges given best first."""
    tree_of = list(range(nodes))
    forest = []
    for x, y in edges:
        kept, absorbed = tree_of[x], tree_of[y]
        if kept != absorbed:
            forest.append((x, y))
            tree_of = [kept if tree == absorbed else tree for tree in tree_of]
    return forest
