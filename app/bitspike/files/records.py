"""Text to records: the cells of some lines, by column and not yet given any meaning."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile
from bitspike.files.layout import MAX_COLUMNS, Layout, split_rows
from bitspike.files.text import Text
from bitspike.model.inputs import LONE_FIELD

_CODE_FENCE = "```"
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


def csv_records(text: Text, block: str, layout: Layout) -> Iterator[Records]:
    """The rows from `block`, which `text` has just given, to the end of the file."""
    first_line = layout.first_line
    block = "".join(block.split("\n", first_line - 1)[first_line - 1 :]) or text.block()
    while block:
        records = _split_plain(block, first_line, layout) or _split_any(
            block, first_line, layout, text
        )
        if records:
            yield records
        first_line, block = text.next_line, text.block()


def _split_plain(block: str, first_line: int, layout: Layout) -> Records | None:
    """The common case, in a few passes over the text: every line a full row of simple cells."""
    separator, stride, size = layout.separator, len(layout.names) + 1, block.count("\n")
    block = _without_idle_quotes(block, separator)
    if '"' in block or separator == " " or block.count(separator) != size * (stride - 2):
        return None
    cells = block.replace("\n", f"{separator}\n{separator}").split(separator)
    columns = [cells[start:-1:stride] for start in range(stride)]
    ends_align = columns.pop().count("\n") == size
    if not ends_align or not all(map(str.strip, columns[0])) or layout.names[0] in columns[0]:
        return None
    return Records(
        dict(zip(layout.names, columns, strict=True)), range(first_line, first_line + size)
    )


def _without_idle_quotes(block: str, separator: str) -> str:
    """The block unchanged, unless each pair of quotes is around a whole cell that needs none."""
    if '"' not in block:
        return block
    parts = block.split('"')
    quoted, flat = "".join(parts[1::2]), separator + block.replace("\n", separator)
    around_cells = (
        flat.count(f'{separator}"') == flat.count(f'"{separator}') == (len(parts) - 1) / 2
    )
    return (
        "".join(parts) if around_cells and separator not in quoted and "\n" not in quoted else block
    )


def _split_any(block: str, first_line: int, layout: Layout, text: Text) -> Records | None:
    names, size = layout.names, block.count("\n")
    width = len(names)
    # A quoted cell can run on past the block's last line.
    reader = split_rows(chain(io.StringIO(block), iter(text.line, "")), layout.separator)
    rows, lines, lines_read = [], [], 0
    try:
        for row in reader:
            line, lines_read = first_line + lines_read, reader.line_num
            # In a single column, "" is how a missing value is told from a blank line.
            is_blank = "".join(row).strip() in ("", _CODE_FENCE) and (width > 1 or row != [""])
            if not is_blank and row != names:
                if len(row) < width or "".join(row[width:]).strip():
                    raise InvalidFile(_ragged(row, width, layout.separator), line=line)
                rows.append(row[:width])
                lines.append(line)
            if lines_read >= size:
                break
    except csv.Error as error:
        reason = f"a quoted cell is not closed properly, or is too long ({error})"
        raise InvalidFile(reason, line=first_line + lines_read) from error
    if not rows:
        return None
    return Records(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)), lines)


def _ragged(row: list[str], width: int, separator: str) -> str:
    reason = f"the table has {width} column{'s' * (width > 1)}, but this row has {len(row)}"
    return reason if len(row) < width else f"{reason}; put quotes around cells with {separator!r}"


def json_records(text: Text, block: str) -> Iterator[Records]:
    """JSON objects, or arrays of them. Any other value is the column `value`."""
    line, is_indented = 1, _OPEN_FIRST_LINE.match(block)
    while block:
        rows: list[dict[str, Any]] = []
        lines: list[int] = []
        if is_indented:
            block += "".join(iter(text.block, ""))
        for content in _BETWEEN_VALUES.split(block) if is_indented else block[:-1].split("\n"):
            if content.strip():
                rows += _parse_json(content, line)
                count = len(rows) - len(lines)
                lines += _lines_of_rows(content, line, count) if is_indented else [line] * count
            line += content.count("\n") + 1
        if rows:
            yield _by_column(rows, lines)
        block = text.block()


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
