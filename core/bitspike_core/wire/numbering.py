"""Numbers keys from 0 in the order in which they are first seen."""

import numpy as np

from bitspike_core.arrays import Ints
from bitspike_core.compiled import kernel
from bitspike_core.wire.keys import Keys, empty_table, row_of


@kernel
def _number(table: Keys, count: int, keys: Keys, numbers: Ints) -> int:
    """Returns the new count, or stops with -1 when the table is two thirds full."""
    for index in range(len(keys)):
        if 3 * (count + 1) > 2 * len(table):
            return -1
        row = row_of(table, (keys[index, 0], keys[index, 1]))
        if not table[row, 2]:
            count += 1
            table[row, 2] = count
        numbers[index] = np.int64(table[row, 2]) - 1
    return count


class Numbering:
    def __init__(self) -> None:
        self.count = 0
        self._table = empty_table(1024)

    def numbers(self, keys: Keys) -> Ints:
        keys, numbers = np.ascontiguousarray(keys), np.empty(len(keys), np.int64)
        while (count := _number(self._table, self.count, keys, numbers)) < 0:
            self._grow()
        self.count = count
        return numbers

    def _grow(self) -> None:
        used = self._table[self._table[:, 2] > 0]
        in_order = np.empty_like(used)
        in_order[used[:, 2] - 1] = used
        self._table = np.zeros((2 * len(self._table), 3), np.uint64)
        self.count = _number(self._table, 0, in_order, np.empty(len(used), np.int64))
