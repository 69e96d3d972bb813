"""A record's bytes in an order that compresses well.

Each member's top bytes lie together, then its next bytes, and so on. The two top bytes of a number
are much like its neighbour's, so they go as differences.
"""

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import kernel
from bitspike_core.records import Records, members_of

_DIFFERENCED_BYTES = 2


class Shuffle:
    """Scratch and padding are left out, and come back as zeros."""

    def __init__(self, layout: np.dtype[np.void]) -> None:
        record, high, low = np.empty(1, layout), [], []
        for member in members_of(record).values():
            indices = np.indices(member.shape).reshape(member.ndim, -1)
            starts = member.ctypes.data - record.ctypes.data + np.dot(member.strides, indices)
            planes = [starts + byte for byte in reversed(range(member.itemsize))]
            high += planes[:_DIFFERENCED_BYTES]
            low += planes[_DIFFERENCED_BYTES:]
        self._layout = layout
        self._order = np.concatenate(high + low).astype(np.uint32)
        self._differenced = sum(map(len, high))

    def apply(self, records: Records) -> Bytes:
        shuffled = np.empty((len(records), len(self._order)), np.uint8)
        rows = np.frombuffer(records.tobytes(), np.uint8).reshape(-1, self._layout.itemsize)
        _gather(rows, self._order, self._differenced, shuffled)
        return shuffled.ravel()

    def undo(self, content: bytes) -> Records:
        shuffled = np.frombuffer(content, np.uint8).reshape(-1, len(self._order))
        rows = np.zeros((len(shuffled), self._layout.itemsize), np.uint8)
        _scatter(shuffled, self._order, self._differenced, rows)
        return rows.ravel().view(self._layout)


@kernel
def _gather(rows: Bytes, order: NDArray[np.uint32], differenced: int, shuffled: Bytes) -> None:
    for row in range(len(rows)):
        record, target, last = rows[row], shuffled[row], np.uint8(0)
        for place in range(np.uint64(differenced)):
            byte = record[order[place]]
            target[place], last = byte - last, byte
        for place in range(np.uint64(differenced), np.uint64(len(order))):
            target[place] = record[order[place]]


@kernel
def _scatter(shuffled: Bytes, order: NDArray[np.uint32], differenced: int, rows: Bytes) -> None:
    for row in range(len(rows)):
        record, source, byte = rows[row], shuffled[row], np.uint8(0)
        for place in range(np.uint64(differenced)):
            record[order[place]] = byte = np.uint8(byte + source[place])
        for place in range(np.uint64(differenced), np.uint64(len(order))):
            record[order[place]] = source[place]
