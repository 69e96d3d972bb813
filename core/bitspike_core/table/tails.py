"""The latest rows of many streams, in one buffer in their order of arrival."""

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel

# A stream's cursor: where its last row starts, how many rows it has here, and their size.
LAST, HELD, SIZE = range(3)
CURSOR_SIZE = 3


@kernel
def _append(
    buffer: Floats, end: int, cursors: Ints, slots: Ints, counts: Ints, rows: Floats
) -> int:
    """Each row goes behind the place of its stream's row before. A slot of -1 is passed over."""
    size, first = rows.shape[1], 0
    for stream, slot in enumerate(slots):
        for row in range(first, first + counts[stream] * (slot >= 0)):
            buffer[end] = cursors[slot, LAST]
            for part in range(size):
                buffer[end + 1 + part] = rows[row, part]
            cursors[slot, LAST], cursors[slot, SIZE] = end, size
            cursors[slot, HELD] += 1
            end += 1 + size
        first += counts[stream]
    return end


@kernel
def _gather(buffer: Floats, cursors: Ints, slots: Ints, counts: Ints, rows: Floats) -> None:
    first = 0
    for stream, slot in enumerate(slots):
        at = cursors[slot, LAST]
        for row in range(first + counts[stream] - 1, first - 1, -1):
            for part in range(rows.shape[1]):
                rows[row, part] = buffer[at + 1 + part]
            at = int(buffer[at])
        first += counts[stream]


class Tails:
    """Streams are known by their slots in `cursors`, which the caller keeps."""

    def __init__(self) -> None:
        self._buffer = np.empty(0)
        self._end = 0

    @property
    def nbytes(self) -> int:
        return self._end * self._buffer.itemsize

    def append(self, cursors: Ints, slots: Ints, counts: Ints, rows: Floats) -> None:
        """`rows` holds `counts` rows for each of `slots` in turn."""
        needed = self._end + rows.size + len(rows)
        if needed > len(self._buffer):
            # Memory that is never written is never resident.
            grown = np.empty(max(4 * needed, len(self._buffer)))
            grown[: self._end] = self._buffer[: self._end]
            self._buffer = grown
        self._end = _append(self._buffer, self._end, cursors, slots, counts, rows)

    def last(self, cursors: Ints, slots: Ints, counts: Ints, size: int) -> Floats:
        """The last `counts` rows of each of `slots` in turn, which must be held, at this size."""
        rows = np.empty((counts.sum(), size))
        _gather(self._buffer, cursors, slots, counts, rows)
        return rows

    def keep(self, cursors: Ints, counts: Ints) -> None:
        """Forget all but the last `counts` rows of each stream."""
        counts, kept = np.minimum(counts, cursors[:, HELD]), []
        for size in np.unique(cursors[counts > 0, SIZE]).tolist():
            slots = np.flatnonzero((counts > 0) & (cursors[:, SIZE] == size))
            kept.append((slots, counts[slots], self.last(cursors, slots, counts[slots], size)))
        self._buffer, self._end, cursors[:, HELD] = np.empty(self._end * 3 // 2), 0, 0
        for group in kept:
            self.append(cursors, *group)
