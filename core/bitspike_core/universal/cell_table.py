"""The occupied cells of every level, in one hash table.

Cell c of level k has the key 2^k + c. No look-up waits on another, unlike a walk down a tree, so
the processor overlaps them. Once the table can hold every cell, a key is its own slot.
"""

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel

CellTable = NDArray[np.void]

_ENTRY = np.dtype([("key", np.int64), ("count", np.float64), ("inverse_share", np.float64)])
"""A key of 0 marks a free slot, and an inverse share of 0 one that is yet to be computed."""

_MOST_RESERVED = 2**15


def table_of(keys: Ints, counts: Floats, depth: int, coming_rows: int = 0) -> CellTable:
    """A table of these cells, with room for more."""
    expected = len(keys) + 4 * (depth + 1) + min(4 * coming_rows, _MOST_RESERVED)
    slots = min(1 << (3 * expected).bit_length(), 2 << depth)
    table = np.zeros(slots, _ENTRY)
    _insert(table, depth, keys, counts)
    return table


def occupied(table: CellTable) -> tuple[Ints, Floats]:
    """The keys in order, so that coarse cells, which are read most, are inserted first."""
    slots = np.flatnonzero(table["key"])
    slots = slots[np.argsort(table["key"][slots], kind="stable")]
    return table["key"][slots], table["count"][slots]


@inlined
def is_complete(table: CellTable, depth: int) -> bool:
    """Whether every cell has a slot of its own."""
    return len(table) == 2 << depth


@inlined
def has_room(table: CellTable, depth: int, used: int) -> bool:
    """Whether one more value can be counted at every level."""
    return is_complete(table, depth) or 2 * (used + depth + 1) <= len(table)


@inlined
def slot_of(table: CellTable, depth: int, key: int) -> np.uint64:
    """The key's slot, or the free one where it belongs. Unsigned, as that indexes faster."""
    if is_complete(table, depth):
        return np.uint64(key)
    mask = np.uint64(len(table) - 1)
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    slot = (mixed >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)
    while table[slot]["key"] != key and table[slot]["key"] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _insert(table: CellTable, depth: int, keys: Ints, counts: Floats) -> None:
    for place in range(len(keys)):
        entry = table[slot_of(table, depth, keys[place])]
        entry["key"] = keys[place]
        entry["count"] = counts[place]
