"""From streams' ids to their slots, by open addressing. An id is already a hash."""

import numpy as np

from bitspike_core.arrays import Ints
from bitspike_core.compiled import inlined, kernel

_EMPTY = -1


@inlined
def _place(pairs: Ints, id: int) -> int:
    """Where the id is, or would go."""
    mask = len(pairs) - 1
    place = (id >> 8) & mask
    while pairs[place, 0] != id and pairs[place, 0] != _EMPTY:
        place = (place + 1) & mask
    return place


@kernel
def _find(pairs: Ints, ids: Ints, slots: Ints) -> None:
    for index in range(len(ids)):
        slots[index] = pairs[_place(pairs, ids[index]), 1]


@kernel
def _put(pairs: Ints, added: Ints) -> None:
    for index in range(len(added)):
        place = _place(pairs, added[index, 0])
        pairs[place, 0], pairs[place, 1] = added[index, 0], added[index, 1]


class Index:
    """A dict that can be asked about thousands of ids at once."""

    def __init__(self) -> None:
        self.slot_of: dict[int, int] = {}
        self._pairs = np.full((2, 2), _EMPTY)
        self._filled = 0
        self._changes: list[tuple[int, int]] = []

    def put(self, id: int, slot: int) -> None:
        self.slot_of[id] = slot
        self._note(id, slot)

    def pop(self, id: int) -> int | None:
        self._note(id, _EMPTY)
        return self.slot_of.pop(id, None)

    def _note(self, id: int, slot: int) -> None:
        self._filled += 1
        if 2 * self._filled < len(self._pairs):
            self._changes.append((id, slot))

    def slots(self, ids: Ints) -> Ints:
        """-1 for one that is absent."""
        if 2 * self._filled >= len(self._pairs):
            self._filled, self._changes = len(self.slot_of), list(self.slot_of.items())
            self._pairs = np.full((1 << (3 * self._filled + 1).bit_length(), 2), _EMPTY)
        if self._changes:
            _put(self._pairs, np.array(self._changes))
            self._changes = []
        slots = np.empty(len(ids), np.int64)
        _find(self._pairs, np.require(ids, requirements="W"), slots)
        return slots
