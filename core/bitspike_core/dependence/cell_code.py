"""Coding a variable's cells with one KT estimator for each combination of its parents' cells."""

import math
from collections.abc import Sequence

import numpy as np

from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.dependence.variable import DEPTH, Variable
from bitspike_core.universal.pairs import cell_log_numerator, kt_log2_measure

_MOST_GROUPS = 512


def refine(groups: Ints, count: int, cells: Bytes, size: int) -> int:
    """Split `count` groups of rows by `size` cells, in place, and give their new count."""
    return _split(groups, cells, int(size), np.full(count * size, -1))


def combine(parts: Sequence[tuple[Bytes, int]], rows: int) -> tuple[Ints, int]:
    """Number the combinations of cells that occur. Each part is one of `Variable.levels`."""
    if not parts:
        return np.zeros(rows, np.int64), 1
    groups, count = parts[0][0].astype(np.int64), int(parts[0][0].max(initial=0)) + 1
    for cells, size in parts[1:]:
        count = refine(groups, count, cells, size + 1)
    return groups, count


def cell_savings(child: Variable, parents: Sequence[Variable]) -> list[float]:
    """The bits that the parents save at each pairing of their level with the child's."""
    rows = len(child.values)
    finest, size = child.levels[-1]
    savings = []
    for depth in range(1 if all(parent.is_label for parent in parents) else DEPTH):
        parts = [parent.levels[0 if parent.is_label else depth] for parent in parents]
        groups, count = combine(parts, rows)
        counts = np.zeros((count, size + 1), np.int64)
        _tally(groups, finest, counts)
        savings += _savings(counts, child.merges).tolist()
        # Finer cells would hold too few rows to save anything.
        if count * 16 > rows or count * 4 > _MOST_GROUPS:
            break
    return savings


@kernel
def _split(groups: Ints, cells: Bytes, size: int, numbers: Ints) -> int:
    count = 0
    for row in range(len(groups)):
        key = np.uint64(groups[row] * size + cells[row])
        if numbers[key] < 0:
            numbers[key] = count
            count += 1
        groups[row] = numbers[key]
    return count


@kernel
def _tally(groups: Ints, cells: Bytes, counts: Ints) -> None:
    for row in range(len(groups)):
        counts[np.uint64(groups[row]), cells[row]] += 1


@kernel
def _savings(counts: Ints, merges: Ints) -> Floats:
    savings = np.empty(len(merges))
    for level in range(len(merges)):
        savings[level] = _saving(counts, merges[level], merges[level, -1] + 1)
    return savings


@kernel
def _saving(counts: Ints, coarser: Ints, size: int) -> float:
    merged, margin = np.zeros(size, np.int64), np.zeros(size, np.int64)
    given = 0.0
    for group in range(len(counts)):
        for cell in range(size):
            merged[cell] = 0
        for cell in range(len(coarser)):
            merged[coarser[cell]] += counts[group, cell]
            margin[coarser[cell]] += counts[group, cell]
        given += _log2_measure(merged)
    # Many small groups cost nearly what the uniform code does, so that is the one to beat, too.
    return float(given - max(_log2_measure(margin), -margin.sum() * math.log2(size)))


@kernel
def _log2_measure(counts: Ints) -> float:
    log_numerator, total = 0.0, np.int64(0)
    for count in counts:
        log_numerator += cell_log_numerator(count)
        total += count
    return kt_log2_measure(log_numerator, total, len(counts))
