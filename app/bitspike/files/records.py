"""Text to records: the cells of some lines, by column and not yet given any meaning."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile
from bitspike.files.layout import MAX_COLUMNS, Layout, split_rows
from bitspike.files.text import MAX_LINE_LENGTH
from bitspike.model.inputs import LONE_FIELD

_BLANK = frozenset(("", "```"))
_UNSPLIT = "a quoted cell is not closed properly, or a cell is too long"
_MOST_JSON_CELLS = 8_000_000
_OPEN_FIRST_LINE = re.compile(r"\s*(\[.*[^]\s]|\{.*[^}\s]|[{[])[ \t]*\n")
_BETWEEN_VALUES = re.compile(r"(?<=[]}])\n(?=[{[])")


@dataclass(slots=True)
class Records:
    """At least one row. `lines` gives the line on which each row starts."""

    cells: dict[str, list[Any]]
    lines: Sequence[int]

    def rows(self, part: slice) -> "Records":
        return Records({name: cells[part] for name, cells in self.cells.items()}, self.lines[part])


def csv_records(head: str, rest: Iterable[str], layout: Layout) -> Iterator[Records]:
    """One for each block. A row that a block leaves unfinished goes with the next."""
    line, unfinished = layout.first_line, ""
    for block in chain(["".join(head.split("\n", line - 1)[line - 1 :])], rest):
        block, unfinished = unfinished + block, ""
        size = block.count("\n")
        lines: Sequence[int] = range(line, line + size)
        if (columns := _split_at_once(block, size, layout)) is None:
            columns, lines, unfinished = _split_by_row(block, line, layout)
        if lines:
            yield Records(dict(zip(layout.names, columns, strict=True)), lines)
        line += size - unfinished.count("\n")
    if unfinished:
        raise InvalidFile(_UNSPLIT, line=line)


def _split_at_once(block: str, size: int, layout: Layout) -> list[list[str]] | None:
    """The columns, if each line is a full row. It is faster to split one long row than many."""
    separator, stride = layout.separator, len(layout.names) + 1
    with suppress(csv.Error):
        [cells] = split_rows([block.replace("\n", f"{separator}\0{separator}")], separator)
        *columns, ends = (cells[at:-1:stride] for at in range(stride))
        is_full = ends == ["\0"] * size and "\0" not in block and "```" not in block
        if is_full and all(map(str.strip, columns[0])) and layout.names[0] not in columns[0]:
            return columns
    return None


def _split_by_row(block: str, first: int, layout: Layout) -> tuple[list[list[str]], list[int], str]:
    """The columns, the rows' lines, and the text of a last row that is unfinished."""
    texts, width = list(io.StringIO(block)), len(layout.names)
    reader = split_rows(texts, layout.separator)
    cells, lines, done = list[str](), list[int](), 0
    try:
        for row in reader:
            if row := _fitted(row, layout, first + done):
                cells += row
                lines.append(first + done)
            done = reader.line_num
    except csv.Error as error:
        if reader.line_num < len(texts) or len(block) > MAX_LINE_LENGTH:
            raise InvalidFile(f"{_UNSPLIT} ({error})", line=first + done) from error
    return [cells[at::width] for at in range(width)], lines, "".join(texts[done:])


def _fitted(row: list[str], layout: Layout, line: int) -> list[str]:
    """A row without empty cells past the last column. Nothing, if it is blank or the header."""
    width = len(layout.names)
    # In a single column, "" is how a missing value is told from a blank line.
    is_blank = "".join(row).strip() in _BLANK and (width > 1 or row != [""])
    if is_blank or row == layout.names:
        return []
    if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
        reason = f"the table has {width} column{'s' * (width > 1)}, but this row has {len(row)}"
        advice = f"; put quotes around cells with {layout.separator!r}" * (len(row) > width)
        raise InvalidFile(reason + advice, line=line)
    return row[:width]


def json_records(head: str, rest: Iterable[str]) -> Iterator[Records]:
    """JSON objects, or arrays of them. Any other value is the column `value`."""
    line, is_indented = 1, _OPEN_FIRST_LINE.match(head)
    for block in [head + "".join(rest)] if is_indented else chain([head], rest):
        rows: list[dict[str, Any]] = []
        lines: list[int] = []
        for content in _BETWEEN_VALUES.split(block) if is_indented else block[:-1].split("\n"):
            if content.strip():
                rows += _parse_json(content, line)
                count = len(rows) - len(lines)
                lines += _lines_of_rows(content, line, count) if is_indented else [line] * count
            line += content.count("\n") + 1
        if rows:
            yield _by_column(rows, lines)


def _lines_of_rows(content: str, line: int, count: int) -> list[int]:
    """The lines that open an object at the first one's depth, if each row has such a line."""
    opening = re.search(r"^[ \t]*\{", content, re.MULTILINE)
    numbered = enumerate(content.split("\n"), line)
    found = [number for number, text in numbered if opening and text.startswith(opening[0])]
    return found if len(found) == count else [line] * count


def _parse_json(content: str, line: int) -> list[dict[str, Any]]:
    try:
        value = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        reason = f"NDJSON or JSON is not valid at character {error.colno}: {error.msg}"
        raise InvalidFile(reason, line=line + error.lineno - 1) from error
    if isinstance(value, dict):
        return [value]
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return value
    return [{LONE_FIELD: value}]


def _by_column(rows: list[dict[str, Any]], lines: list[int]) -> Records:
    names = dict.fromkeys(chain.from_iterable(rows))
    cells = len(names) * len(rows)
    if len(names) > MAX_COLUMNS or (cells > _MOST_JSON_CELLS and cells > 2 * sum(map(len, rows))):
        raise TooLarge(f"lines {lines[0]} to {lines[-1]} have {len(names):,} different keys")
    return Records({name: [row.get(name) for row in rows] for name in names}, lines)
