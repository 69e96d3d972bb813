"""Every row that a replay makes, on disk, to be read back stream by stream."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bitspike.archive.splice import picked, times_of
from bitspike.errors import Unavailable
from bitspike.model.batch import Batch, concatenate
from bitspike.model.inputs import LONE_FIELD
from bitspike.protocols.assembly import Assembly
from bitspike.service.arrivals import Arrivals, Source
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.codec import pack_blocks, unpack_blocks

_ROWS_IN_MEMORY = 2_000_000
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE blocks (stream INTEGER, fields TEXT, count INTEGER, numbers BLOB);
    CREATE INDEX by_stream ON blocks (stream);
"""


class RowSpill:
    def __init__(self) -> None:
        self.sources: dict[int, Source] = {}
        """By stream, the latest."""
        # With no name, the file goes when the process does, however that ends.
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._waiting: dict[str, list[tuple[Ints, Floats]]] = defaultdict(list)
        """By the names of the fields: each row's stream, and its time and values."""
        self._count = 0

    def close(self) -> None:
        self._database.close()

    def enter(self, plain: Arrivals, assemblies: list[Assembly]) -> None:
        """What a service has just been given."""
        plain = plain.part(np.flatnonzero(np.isfinite(plain.values)))
        if len(plain.ids):
            self.sources.update(zip(plain.ids.tolist(), plain.sources.tolist(), strict=True))
            self._add(LONE_FIELD, plain.ids, np.column_stack([plain.times, plain.values]))
        derived: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        streams: dict[str, list[int]] = defaultdict(list)
        for each in assemblies:
            if each.made is not None and each.made.times:
                self.sources[each.id], fields = each.source, " ".join(each.made.columns)
                derived[fields] += zip(each.made.times, *each.made.columns.values(), strict=True)
                streams[fields] += [each.id] * len(each.made.times)
        for fields, ids in streams.items():
            self._add(fields, np.array(ids), np.array(derived[fields]))

    def _add(self, fields: str, ids: Ints, rows: Floats) -> None:
        self._waiting[fields].append((ids, rows))
        self._count += len(ids)
        if self._count > _ROWS_IN_MEMORY:
            self._flush()

    def _flush(self) -> None:
        while self._waiting:
            fields, parts = self._waiting.popitem()
            ids, rows = map(np.concatenate, zip(*parts, strict=True))
            parts.clear()
            streams, counts = np.unique(ids, return_counts=True)
            blocks = pack_blocks(rows[ids.argsort(kind="stable")], counts.cumsum())
            lines = zip(streams.tolist(), counts.tolist(), blocks, strict=True)
            with self._using_disk():
                self._database.executemany(
                    "INSERT INTO blocks VALUES (?, ?, ?, ?)",
                    ((stream, fields, count, block) for stream, count, block in lines),
                )
        self._count = 0

    def rows_of(self, stream: int) -> Batch:
        """In order of time, with each time once."""
        self._flush()
        batches = []
        with self._using_disk():
            query = "SELECT fields, count, numbers FROM blocks WHERE stream = ? ORDER BY rowid"
            for fields, count, numbers in self._database.execute(query, [stream]):
                times, *columns = unpack_blocks(numbers, count, 1 + len(names := fields.split())).T
                batches.append(Batch(count, dict(zip(names, columns, strict=True)), times))
        rows = concatenate(batches)
        return picked(rows, np.unique(times_of(rows), return_index=True)[1])

    @contextmanager
    def _using_disk(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.OperationalError as error:
            raise Unavailable(f"cannot keep the rows in TMPDIR: {error}") from error
