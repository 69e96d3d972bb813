"""A run of a stream's rows and results. Replayed, it rebuilds a model; read, it is history."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bitspike.model.batch import Batch, Column
from bitspike.model.scores import Scores
from bitspike.shards.records import Unsealer
from bitspike_core.arrays import Floats
from bitspike_core.table.codec import pack_block, unpack_blocks
from bitspike_core.table.rows import (
    FIELD_SIZE,
    FIRST_FIELD,
    MARKS,
    MUTED,
    ROW_BITS,
    TIME,
    fill_field,
    fill_whole,
    row_size,
)

Mask: TypeAlias = NDArray[np.bool_]

_NO_VALUES = np.empty(0)


class Entry(Struct, array_like=True, gc=False):
    """`Rows`, as they are stored."""

    first_row: int
    count: int
    bits_before: float
    fields: list[str]
    size: int
    numbers: bytes
    texts: dict[str, str] = {}
    """Each as the inside of a JSON array, so that entries join by joining their parts."""
    reply: bytes = b""
    """Kept for a request that had an idempotency key."""


unseal_entry = Unsealer(Entry, "an entry")


@dataclass(slots=True)
class Rows:
    first_row: int
    bits_before: float
    fields: list[str]
    matrix: Floats
    """As `table.rows` lays it out."""
    texts: dict[str, list[Any]] = field(default_factory=dict)
    """The columns that are not plain numbers."""

    @classmethod
    def scored(
        cls,
        batch: Batch,
        times: Floats,
        muted: Mask | None,
        scores: Scores,
        now: float,
        skipped: int,
    ) -> "Rows":
        """But for the first `skipped` rows. Ignored fields have no trace, and are left out."""
        fields, texts = [name for name in batch.columns if name in scores.traces], {}
        is_lone = len(fields) == 1 and scores.traces[fields[0]] is scores.totals
        size = FIRST_FIELD + FIELD_SIZE * len(fields) + 2 * (not is_lone)
        matrix = np.empty((batch.size - skipped, size))
        for index, name in enumerate(fields):
            if isinstance(column := batch.columns[name], list):
                texts[name], column = column[skipped:], _NO_VALUES
            fill_field(matrix, index, _for_kernel(column), _for_kernel(scores.traces[name]))
        fill_whole(matrix, times, now, scores.marks, scores.totals)
        if muted is not None:
            matrix[:, MARKS] += MUTED * muted[skipped:]
        before = scores.running_bits.item(skipped - 1) if skipped else scores.bits_before
        return cls(scores.n - len(matrix), before, fields, matrix, texts)

    @property
    def end(self) -> int:
        return self.first_row + len(self.matrix)

    def by_field(self) -> list[Floats]:
        """For each field, a matrix of its parts, as `table.rows.FIELD_PARTS` names them."""
        starts = range(FIRST_FIELD, FIRST_FIELD + FIELD_SIZE * len(self.fields), FIELD_SIZE)
        return [self.matrix[:, start : start + FIELD_SIZE] for start in starts]

    def batch(self) -> Batch:
        columns: dict[str, Column] = {
            name: self.texts[name] if name in self.texts else parts[:, 0].copy()
            for name, parts in zip(self.fields, self.by_field(), strict=True)
        }
        return Batch(len(self.matrix), columns, self.matrix[:, TIME].copy())

    def values(self, names: list[str]) -> Floats:
        """A column for each of these numeric fields."""
        columns, absent = self.batch().columns, np.full(len(self.matrix), np.nan)
        return np.array([columns.get(name, absent) for name in names], float).T

    def muted(self) -> Mask | None:
        muted = self.matrix[:, MARKS] >= MUTED
        return muted if muted.any() else None

    def between(self, first_row: int, end: int) -> "Rows":
        start, stop = max(first_row - self.first_row, 0), max(end - self.first_row, 0)
        if not start and stop >= len(self.matrix):
            return self
        before = running_bits(self.bits_before, self.matrix[:start, ROW_BITS]).item(-1)
        texts = {name: column[start:stop] for name, column in self.texts.items()}
        return Rows(self.first_row + start, before, self.fields, self.matrix[start:stop], texts)

    def whole_last_row(self, fields: list[str]) -> bytes:
        """With all of these fields, and NaN for those that it lacks."""
        last: Floats = self.matrix[-1]
        if self.fields == fields and len(last) == row_size(len(fields)):
            return last.tobytes()
        whole = np.full(row_size(len(fields)), np.nan)
        parts = whole[FIRST_FIELD:][: FIELD_SIZE * len(fields)].reshape(-1, FIELD_SIZE)
        given = last[FIRST_FIELD:][: FIELD_SIZE * len(self.fields)].reshape(-1, FIELD_SIZE)
        place = {name: index for index, name in enumerate(fields)}
        kept = [index for index, name in enumerate(self.fields) if name in place]
        parts[[place[self.fields[index]] for index in kept]] = given[kept]
        whole[:FIRST_FIELD], whole[ROW_BITS:] = last[:FIRST_FIELD], last[ROW_BITS:]
        return whole.tobytes()

    def to_entry(self, reply: bytes = b"") -> Entry:
        texts = {
            name: msgspec.json.encode(each)[1:-1].decode() for name, each in self.texts.items()
        }
        count, size = self.matrix.shape
        numbers = pack_block(self.matrix)
        return Entry(
            self.first_row, count, self.bits_before, self.fields, size, numbers, texts, reply
        )


def _for_kernel(numbers: Floats) -> Floats:
    return numbers if numbers.flags.carray else numbers.copy()


def running_bits(before: float, bits: Floats) -> Floats:
    """`before`, and then the total after each row, added up as the stream did."""
    return np.concatenate(([before], bits)).cumsum()


def rows_between(
    sealed: Iterable[bytes], later: list[Rows], first_row: int, end: int
) -> list[Rows]:
    """Those of these rows that are kept, each once. Two workers' entries may overlap."""
    parts = [*map(_decode, _alike_runs(map(unseal_entry, sealed))), *later]
    kept = []
    for part in sorted(parts, key=lambda part: part.first_row):
        if len((part := part.between(first_row, end)).matrix):
            kept.append(part)
            first_row = part.end
    return kept


def _alike_runs(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    run: list[Entry] = []
    for entry in entries:
        if run and not _continues(run[-1], entry):
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _continues(last: Entry, entry: Entry) -> bool:
    return (
        last.first_row + last.count == entry.first_row
        and last.size == entry.size
        and last.fields == entry.fields
        and last.texts.keys() == entry.texts.keys()
    )


def _decode(run: list[Entry]) -> Rows:
    first, count = run[0], sum([entry.count for entry in run])
    matrix = unpack_blocks(b"".join([entry.numbers for entry in run]), count, first.size)
    texts = {
        name: msgspec.json.decode(f"[{','.join([entry.texts[name] for entry in run])}]")
        for name in first.texts
    }
    return Rows(first.first_row, first.bits_before, first.fields, matrix, texts)
