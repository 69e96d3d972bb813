"""A file as batches, read in flat memory."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np

from bitspike.errors import InvalidInput, TooLarge
from bitspike.files.decoder import Decoder
from bitspike.files.errors import InvalidFile
from bitspike.files.formats import open_records
from bitspike.files.numbers import take_apart
from bitspike.files.options import ReadOptions
from bitspike.files.records import Records
from bitspike.files.report import Report
from bitspike.model.batch import Batch, concatenate
from bitspike.model.config import FieldConfig, StreamConfig

MAX_CELLS_AHEAD = 4_000_000

_BACKWARDS = "the times run backwards, but rows count in the file's order"
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)


@dataclass(slots=True)
class Block:
    """Consecutive rows: as a batch, and as the file has them."""

    batch: Batch
    records: Records


class Reader:
    """Iterate once for a file's blocks.

    A column takes its type from `fields`, an existing stream's, or else from `config`, and its
    spellings from the stream's `labels`. `max_size` counts characters, after unzipping.
    """

    def __init__(
        self,
        source: IO[bytes],
        options: ReadOptions | None = None,
        config: StreamConfig | None = None,
        *,
        fields: Mapping[str, FieldConfig] | None = None,
        labels: Mapping[str, Sequence[str]] | None = None,
        is_json: bool = False,
        max_size: int | None = None,
    ) -> None:
        options, config = options or ReadOptions(), config or StreamConfig()
        self.report, self._layout, self._source = open_records(source, options, is_json, max_size)
        self._waiting: deque[Records] = deque()
        self._sums: dict[str, float] = {}
        known = config.fields | dict(fields or {})
        self._decoder = Decoder(
            self.report, options, known, labels or {}, config.ignore, self._layout, self._ahead
        )

    def _has(self, position: int) -> bool:
        """Whether there are records that far past those being decoded. They then wait in line."""
        self._waiting.extend(islice(self._source, position >= len(self._waiting)))
        return position < len(self._waiting)

    def _ahead(self) -> Iterator[Records]:
        position = cells = 0
        while cells < MAX_CELLS_AHEAD and self._has(position):
            yield (records := self._waiting[position])
            position, cells = position + 1, cells + len(records.lines) * len(records.cells)

    def __iter__(self) -> Iterator[Block]:
        while self._has(0):
            records = self._waiting[0]
            if self._ends_in_total(records) and not self._has(1):
                if len(records.lines) > 1:
                    yield self._decode(records.rows(slice(-1)))
                records = records.rows(slice(-1, None))
                if self._is_sum(records):
                    self.report.notes.append(f"skipped the totals on line {records.lines[0]}")
                    return
            yield self._decode(records)
            self._waiting.popleft()
        if not self.report.rows and self._layout.names:
            self._decoder.add_columns({name: [] for name in self._layout.names})

    def _decode(self, records: Records) -> Block:
        with naming_lines(records.lines, self.report.rows):
            batch = self._decoder.decode(records)
        times = batch.timestamps
        if not self.report.rows and times is not None and times[0] > times[-1]:
            self.report.notes.append(_BACKWARDS)
        self.report.rows += batch.size
        with np.errstate(over="ignore", invalid="ignore"):
            for name, column in batch.columns.items():
                if not isinstance(column, list):
                    self._sums[name] = self._sums.get(name, 0.0) + float(np.nansum(column))
        return Block(batch, records)

    def _ends_in_total(self, records: Records) -> bool:
        return not self._layout.is_typed and any(
            _TOTAL.fullmatch(cells[-1]) and cells.index(cells[-1]) == len(cells) - 1
            for cells in records.cells.values()
        )

    def _is_sum(self, last: Records) -> bool:
        """Whether some number in the row is the sum of its column: `total` may be a real label."""
        written = filter(None, (take_apart(cell) for [cell] in last.cells.values()))
        numbers = filter(None, (one.value(mark) for one in written for mark in one.marks))
        sums = list(self._sums.values())
        return any(np.isclose(sums, number, rtol=1e-3).any() for number in numbers)


@contextmanager
def naming_lines(lines: Sequence[int], first_row: int = 0) -> Iterator[None]:
    """Make an error about a row of a batch name that row's line in the file."""
    try:
        yield
    except InvalidInput as error:
        if error.row is None or getattr(error, "line", None) is not None:
            raise
        reason, fixes = getattr(error, "reason", error.detail), getattr(error, "fixes", ())
        line, row = int(lines[error.row]), first_row + error.row
        raise InvalidFile(reason, line=line, row=row, field=error.field, fixes=fixes) from None


@dataclass(slots=True)
class Table:
    """A whole file. Use its batch inside `naming_lines(table.lines)`."""

    batch: Batch
    lines: Sequence[int]
    report: Report

    def in_time_order(self) -> "Table":
        """A row with no time stays behind the one before it."""
        times = self.batch.timestamps
        if times is None or not (np.diff(known := times[~np.isnan(times)]) < 0).any():
            return self
        rows = np.arange(self.batch.size)
        filled = known[(~np.isnan(times)).cumsum().clip(1) - 1]
        # In a file that is newest first, so are the rows that share a time.
        order = np.lexsort((rows if known[0] <= known[-1] else -rows, filled))
        columns = {
            name: [column[row] for row in order] if isinstance(column, list) else column[order]
            for name, column in self.batch.columns.items()
        }
        notes = [note for note in self.report.notes if note != _BACKWARDS]
        report = replace(self.report, notes=[*notes, "the rows were put in order of time"])
        lines = [self.lines[row] for row in order]
        return Table(Batch(len(order), columns, times[order]), lines, report)


def read_table(reader: Reader, max_rows: int | None = None, max_values: int | None = None) -> Table:
    batches, lines = [], list[int]()
    for block in reader:
        rows = reader.report.rows
        if max_rows is not None and rows > max_rows:
            raise TooLarge(f"the file has more than {max_rows:,} rows")
        if max_values is not None and rows * len(reader.report.columns) > max_values:
            raise TooLarge(f"the file has more than {max_values:,} values")
        batches.append(block.batch)
        lines += block.records.lines
    return Table(batches[0] if len(batches) == 1 else concatenate(batches), lines, reader.report)
