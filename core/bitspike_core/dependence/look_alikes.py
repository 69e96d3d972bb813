"""Telling a real conditional dependence from a flaw in the codes.

No code follows every curve exactly, so a variable can seem to help only because it echoes the given
ones. Shuffled among rows that are alike in those, it keeps the echo and loses all else.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bitspike_core.arrays import Ints
from bitspike_core.dependence.cell_code import combine
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.variable import Variable

_LEAST_GROUP = 4


def alike_rows(given: Sequence[Variable], rows: int) -> Ints:
    """Group rows by their labels, then halve each group along each number in turn."""
    groups, _ = combine([variable.levels[0] for variable in given if variable.is_label], rows)
    axes = [variable.ranks for variable in given if not variable.is_label]
    halvings = 0
    while axes and (sizes := np.bincount(groups)).max() >= 2 * _LEAST_GROUP:
        order = np.lexsort((axes[halvings % len(axes)], groups))
        place = np.argsort(order) - (np.cumsum(sizes) - sizes)[groups]
        is_upper = (sizes[groups] >= 2 * _LEAST_GROUP) & (place >= sizes[groups] // 2)
        groups = np.unique(2 * groups + is_upper, return_inverse=True)[1]
        halvings += 1
    return groups


def with_shuffled(families: Families, x: int, y: int, given: Sequence[int]) -> Iterator[Families]:
    """Without end: x, then y shuffled among rows that are alike, then the given variables."""
    first, second, *others = (families.variables[number] for number in (x, y, *given))
    groups = alike_rows(others, len(first.values))
    by_group, random = np.argsort(groups, kind="stable"), np.random.default_rng(0)
    while True:
        values = np.empty(len(groups))
        values[by_group] = second.values[np.argsort(groups + random.random(len(groups)))]
        yield Families([first, Variable(values, second.is_label, second.seed), *others])


def is_echo(families: Families, child: int, parent: int, others: Sequence[int]) -> bool:
    """Whether a shuffled parent would do nearly as well, beside the child's other parents."""
    if all(families.variables[other].is_label for other in others):
        return False  # Labels are coded exactly.
    saving = families.saving(child, [parent, *others])
    gain = max(saving - families.saving(child, others), 0)
    noise = min(4 * math.sqrt(gain), gain / 2)
    shuffled = next(with_shuffled(families, child, parent, others))
    return shuffled.saving(0, range(1, len(others) + 2)) > saving - noise
