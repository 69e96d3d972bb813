"""Moving streams' heads and rows out of the journal, so that it can be trimmed."""

import numpy as np
from msgspec.structs import replace

from bitspike.shards.catalogue import Catalogue
from bitspike.shards.changes import Change, ChangeWrite, Packed
from bitspike.shards.entries import Entry
from bitspike.shards.journal import STORAGE
from bitspike.shards.records import seal
from bitspike_core.alerts.incidents import TOTAL_BITS
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.codec import pack_blocks
from bitspike_core.table.figures import PACKED, PACKED_BITS, ROWS, SAVED, WATCH
from bitspike_core.table.tails import HELD, SIZE

_ROWS_PER_TRIM = 128


class Packing:
    """What some streams have in the journal. Once made, it no longer reads the catalogue."""

    def __init__(self, catalogue: Catalogue, position: int, slots: Ints) -> None:
        self._position = position
        self._heads = [catalogue.heads[slot] for slot in slots.tolist()]
        self._ids, self._history = catalogue.facts["id"][slots], catalogue.facts["history"][slots]
        self._figures = figures = catalogue.figures[slots]
        self._tails: list[tuple[Ints, Ints, Floats]] = []
        cursors = catalogue.cursors[slots]
        counts = np.maximum(figures[:, ROWS] - figures[:, PACKED], 1).astype(np.int64)
        sizes = cursors[:, SIZE] * (cursors[:, HELD] > 0)
        for size in np.unique(sizes[sizes > 0]).tolist():
            members = np.flatnonzero(sizes == size)
            rows = catalogue.last_rows(slots[members], counts[members])
            self._tails.append((members, counts[members].cumsum(), rows))

    def write(self) -> ChangeWrite:
        before, after = self._figures[:, :ROWS].tolist(), self._figures.copy()
        after[:, PACKED], after[:, PACKED_BITS] = after[:, ROWS], after[:, WATCH + TOTAL_BITS]
        packed = Packed(self._position, self._ids.tobytes(), after[:, :ROWS].tobytes())
        write = ChangeWrite((self._ids + STORAGE).tobytes(), change=Change(packed=packed)).close()
        ends = after[:, ROWS].astype(np.int64).tolist()
        spare = np.minimum(after[:, SAVED], after[:, ROWS] - self._history).astype(int).tolist()
        last_rows = [head.last_row for head in self._heads]
        for members, stops, rows in self._tails:
            blocks, size, lasts = (
                pack_blocks(rows, stops),
                rows.shape[1],
                _bytes_of(rows[stops - 1]),
            )
            for index, block, last in zip(members.tolist(), blocks, lasts, strict=True):
                head, end, (first, bits) = self._heads[index], ends[index], before[index]
                last_rows[index] = last
                if end > first:
                    names = [name for name, _ in head.fields]
                    entry = Entry(int(first), end - int(first), bits, names, size, block)
                    write.entries.append((head.id, end, seal(entry)))
                    if spare[index] > 0 and end // _ROWS_PER_TRIM > first // _ROWS_PER_TRIM:
                        write.trims.append((head.id, spare[index]))
        write.heads = [
            (head.id, seal(replace(head, figures=figures, last_row=last_row)))
            for head, figures, last_row in zip(
                self._heads, _bytes_of(after), last_rows, strict=True
            )
        ]
        return write


def _bytes_of(matrix: Floats) -> list[bytes]:
    """Of each row."""
    return matrix.view(f"V{matrix[0].nbytes}").ravel().tolist()  # type: ignore[no-any-return]
