"""Text to records: the cells of some lines, by column and not yet given any meaning."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import orjson

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile
from bitspike.files.layout import MAX_COLUMNS, Layout, split_rows
from bitspike.model.inputs import LONE_FIELD

_BLANK = frozenset(("", "```"))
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


def csv_records(blocks: Iterable[str], layout: Layout) -> Iterator[Records]:
    """About one for each block."""
    names, width, first_line = layout.names, len(layout.names), layout.first_line
    is_new_block = False

    def lines_of(block: str) -> Iterable[str]:
        nonlocal is_new_block
        is_new_block = True
        return io.StringIO(block)

    text = chain.from_iterable(map(lines_of, blocks))
    reader = split_rows(islice(text, first_line - 1, None), layout.separator)
    cells, lines, line = list[str](), list[int](), first_line
    try:
        for row in reader:
            if is_new_block:
                yield from _from_cells(names, cells, lines)
                cells, lines, is_new_block = [], [], False
            is_plain = len(row) == width and row[0].strip() not in _BLANK and row != names
            if is_plain or (row := _fitted(row, layout, line)):
                cells += row
                lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        reason = f"a quoted cell is not closed properly, or a cell is too long ({error})"
        raise InvalidFile(reason, line=line) from error
    yield from _from_cells(names, cells, lines)


def _from_cells(names: list[str], cells: list[str], lines: list[int]) -> Iterator[Records]:
    if lines:
        yield Records({name: cells[at :: len(names)] for at, name in enumerate(names)}, lines)


def _fitted(row: list[str], layout: Layout, line: int) -> list[str]:
    """A row without empty cells past the last column. Nothing, if it is blank or the header."""
    width = len(layout.names)
    # In a single column, "" is how a missing value is told from a blank line.
    is_blank = "".join(row).strip() in _BLANK and (width > 1 or row != [""])
    if is_blank or row == layout.names:
        return []
    if len(row) < width or "".join(row[width:]).strip():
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
