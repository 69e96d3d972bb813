"""Where a CSV file's table is: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bitspike.errors import TooLarge
from bitspike.files.cells import is_missing_number, tidy
from bitspike.files.dates import is_date
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.numbers import KNOWN_UNIT, take_apart

MAX_COLUMNS = 4096

_SAMPLE_LINES = 120
_PROFILE_ROWS = 15
_PREAMBLE_ROWS = 40
# A tie goes to the earlier one, since commas also stand inside numbers and sentences.
_SEPARATORS = "\t;,|"
_UNIT = re.compile(rf"\[.*\]|\(.*\)|{KNOWN_UNIT.pattern}|(?i:units?|utc|[ymdhs:/. -]{{6,}})")
_NUMBER_WITH_COMMA = re.compile(r"-?[0-9.]+(,[0-9]+)?\s*")


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str = ""
    names: list[str] = field(default_factory=list)
    row_names: str | None = None
    first_line: int = 1
    notes: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    """By column, from a row of units below the header."""
    is_typed: bool = False
    """Whether cells come with types, as JSON's do, and not as text."""


class _Row(NamedTuple):
    line: int
    next_line: int
    cells: list[str]


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`. Without `strict`, an unclosed quote would swallow the rows below it."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def find_layout(head: str, header_option: str | None, separator: str | None) -> Layout:
    header_line = None if header_option is None else int(header_option)
    declared = re.match(r'"?sep=([^"\n])"?\n', head)
    start = header_line or 1 + bool(declared)
    lines = [line + "\n" for line in head.split("\n", start + _SAMPLE_LINES)[start - 1 : -1]]
    separator = separator or (declared[1] if declared else _find_separator(lines))
    rows = _parse(lines, separator, start)
    if not rows:
        raise InvalidFile("no table starts here; is a quote left open?", line=start)
    width = _usual_width(rows)[0]
    if width > MAX_COLUMNS:
        raise TooLarge(f"the table has more than {MAX_COLUMNS:,} columns")
    typed = _typed_columns(rows, width)
    position = _find_header(rows, width, typed) if header_line is None else 0
    if position is None or header_line == 0:
        first = next(row for row in rows if len(row.cells) == width or header_line == 0)
        notes = [*_skipped(start, first.line), "no line names the columns"]
        return Layout(separator, _made_up_names(width, first), None, first.line, notes)
    header, *below = rows[position:]
    notes, first_line = _skipped(start, header.line), header.next_line
    names = _names(header, width)
    row_names = None if tidy(header.cells[0]) else names[0]
    units = {}
    if typed and below and _is_units(below[0].cells):
        notes.append(f"skipped the units on line {below[0].line}")
        first_line = below[0].next_line
        given = zip(
            names, (take_apart(f"1 {cell.strip(' []()')}") for cell in below[0].cells), strict=False
        )
        units = {name: written.unit for name, written in given if written}
    return Layout(separator, names, row_names, first_line, notes, units)


def _parse(lines: list[str], separator: str, start: int = 1) -> list[_Row]:
    """The rows that are not blank, as far as they can be split."""
    reader, rows, line = split_rows(lines, separator), [], start
    with suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip():
                rows.append(_Row(line, start + reader.line_num, cells))
            line = start + reader.line_num
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. A tie goes to the wider."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_separator(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    used = filter(("".join(lines) + ",").__contains__, _SEPARATORS)
    shapes = {separator: _usual_width(_parse(lines, separator)) for separator in used}
    agreeing = {separator: rows * (width > 1) for separator, (width, rows) in shapes.items()}
    best = max(agreeing, key=agreeing.__getitem__)
    named = bool(filled) and "," not in filled[0] and not _is_typed(filled[0])
    if best == "," and named and all(map(_NUMBER_WITH_COMMA.fullmatch, filled[1:])):
        return ";"  # One column with decimal commas.
    if agreeing[best]:
        return best
    # Either one column, or a ragged table whose header must tell the separator.
    if found := [separator for separator in _SEPARATORS if filled and separator in filled[0]]:
        return found[0]
    words = filled[-1].split() if filled else []
    aligned = len(words) > 1 and all(len(line.split()) == len(words) for line in filled)
    return " " if aligned and all(map(_is_typed, words)) else ","


def _is_typed(cell: str) -> bool:
    return take_apart(cell) is not None or is_date(cell)


def _typed_columns(rows: list[_Row], width: int) -> list[int]:
    """The columns of numbers or dates, judged by the sample's last rows."""
    body = [row.cells for row in rows if len(row.cells) == width]
    columns = zip(*(body[1:] or body)[-_PROFILE_ROWS:], strict=True)
    present = ([cell for cell in cells if not is_missing_number(cell)] for cells in columns)
    return [
        column
        for column, cells in enumerate(present)
        if cells and 2 * sum(map(_is_typed, cells)) >= len(cells)
    ]


def _find_header(rows: list[_Row], width: int, typed: list[int]) -> int | None:
    """The position of the row of names, or None if the table has none."""
    table = [position for position, row in enumerate(rows) if _fits(row, rows[-1], width)]
    found, data_above = None, False
    if not typed:
        # With labels alone, any row could be names; only gaps tell a title from them.
        return next((position for position in table if not _is_title(rows[position])), table[0])
    for position in table[:_PREAMBLE_ROWS]:
        if _could_name(rows[position].cells, width, typed):
            is_first = found is None and not data_above
            if is_first or _ends_preamble(rows, position, typed, data_above):
                found = position
        data_above = data_above or _is_data(rows[position].cells, typed)
    if found is not None:
        return found
    first, *below = rows[table[0] :]
    if not _is_data(first.cells, typed) or _has_years(first.cells):
        return table[0]
    if table[0] and not _is_set_apart(first, rows[table[0] - 1]):
        return table[0] - 1  # Too few names, rather than a title above none.
    if all(map(_is_value, first.cells)) or is_date(first.cells[0]) or _recurs(first, below):
        return None
    fixes = (("header", str(first.line)), ("header", "0"))
    raise InvalidFile("this row may be names or values", line=first.line, fixes=fixes)


def _ends_preamble(rows: list[_Row], position: int, typed: list[int], data_above: bool) -> bool:
    """Whether the rows above this one are no part of the table, though they are as wide.

    It takes a clear sign, so that a typo in the first row of data is an error and not a header.
    """
    above, row, *below = rows[position - 1 :]
    names_all = len(typed) > 1 and not data_above and not _is_units(row.cells)
    names_all = names_all and not any(map(is_missing_number, row.cells))
    is_marked = names_all or _is_set_apart(row, above)
    return bool(below) and is_marked and not _recurs(row, below)


def _is_title(row: _Row) -> bool:
    """One cell of text, padded with separators."""
    return len(row.cells) > 1 and not "".join(row.cells[1:]).strip()


def _is_set_apart(row: _Row, above: _Row) -> bool:
    return above.next_line < row.line or above.cells[0].startswith(("#", "```"))


def _fits(row: _Row, last: _Row, width: int) -> bool:
    """Whether a row is as wide as the table, allowing for a separator at the end of each row."""
    return len(row.cells) >= width or (
        1 < len(row.cells) == width - 1 and not last.cells[-1].strip()
    )


def _could_name(cells: list[str], width: int, typed: list[int]) -> bool:
    names = [tidy(cell) for cell in cells]
    filled = [name for name in names if name]
    named = [names[column] for column in typed if 0 < column < len(names) or width == 1]
    return (
        len(set(filled)) == len(filled) >= (min(width, 2) if names[0] else 1)
        and not any(_is_typed(names[column]) for column in typed if column < len(names))
        and not all(map(is_missing_number, filled))
        and all(named)
    )


def _recurs(row: _Row, below: list[_Row]) -> bool:
    """Names do not come again as cells, while the labels in a row of data often do."""
    labels = {cell for cell in row.cells if not _is_value(cell)}
    return any(labels.intersection(other.cells) for other in below)


def _is_value(cell: str) -> bool:
    return is_missing_number(cell) or _is_typed(cell)


def _is_data(cells: list[str], typed: list[int]) -> bool:
    values = [cells[column] for column in typed if column < len(cells)]
    present = [cell for cell in values if not is_missing_number(cell)]
    return bool(present) and all(map(_is_typed, present))


def _has_years(cells: list[str]) -> bool:
    """Whether a row reads like `country,2019,2020`."""
    years = [re.fullmatch(r"(19|20)\d\d", cell.strip()) for cell in cells]
    return len(cells) > 2 and not _is_typed(cells[0]) and all(years[1:])


def _is_units(cells: list[str]) -> bool:
    """A dash means no unit, but only in a row that has no values at all: it may mean missing."""
    units = [tidy(cell) for cell in cells if not is_missing_number(cell)]
    if not units:
        return {tidy(cell) for cell in cells} == {"", "-"}
    known = sum(bool(_UNIT.fullmatch(unit)) for unit in units)
    return 2 * known > len(units) and not any(map(_is_typed, units))


def _skipped(start: int, line: int) -> list[str]:
    return [f"the table starts on line {line}"] * (line > start)


def _made_up_names(width: int, first: _Row) -> list[str]:
    if width == 1:
        return ["value"]
    if width == 2 and is_date(first.cells[0]):
        return ["time", "value"]
    return [f"column_{number}" for number in range(1, width + 1)]


def _names(header: _Row, width: int) -> list[str]:
    given = [tidy(cell) for cell in header.cells]
    given[0] = given[0].removeprefix("# ")
    while len(given) > width and not given[-1]:
        given.pop()
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InvalidFile(f"{count} columns are named {quote(name)}", line=header.line)
    return names
