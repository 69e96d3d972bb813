"""Looking further into a file, to settle what its first rows leave open."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from bitspike.files.numbers import shown_mark
from bitspike.files.records import Records
from bitspike.files.roles import holds_numbers, sample_of

MAX_CELLS_AHEAD = 4_000_000


class Lookahead:
    """`waiting` holds the records being decoded, then those that were only looked at."""

    def __init__(self, source: Iterator[Records], separator: str) -> None:
        self.waiting: deque[Records] = deque()
        self._source, self._separator = source, separator
        self._marks: dict[int, str | None] = {}

    def fetch(self) -> bool:
        if (records := next(self._source, None)) is not None:
            self.waiting.append(records)
        return records is not None

    def __iter__(self) -> Iterator[Records]:
        position = cells = 0
        while cells < MAX_CELLS_AHEAD and (position < len(self.waiting) or self.fetch()):
            yield (records := self.waiting[position])
            position, cells = position + 1, cells + len(records.lines) * len(records.cells)

    def column(self, name: str) -> Iterator[list[Any]]:
        return (records.cells.get(name, []) for records in self)

    def decimal_mark(self, name: str, text: str) -> str | None:
        """For a column like 1,234 or 1.234: what the other columns, or later rows, show."""
        for records in self:
            if mark := shown_mark(records.cells[name]) or self._table_mark(records):
                return mark
            # Where the decimal mark is a comma, spreadsheets put semicolons between cells.
            if "," not in text and self._separator != ";":
                return "."
        return None

    def _table_mark(self, records: Records) -> str | None:
        """The mark on which all the columns that show one agree."""
        line = records.lines[0]
        if line not in self._marks:
            samples = filter(holds_numbers, map(sample_of, records.cells.values()))
            marks = set(map(shown_mark, samples)) - {None}
            self._marks[line] = marks.pop() if len(marks) == 1 else None
        return self._marks[line]
