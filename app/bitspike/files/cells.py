"""What holds for cells of any role: their tidy form, and which are missing."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from bitspike.files.errors import InvalidFile

MISSING_LABELS = frozenset(
    ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N")
) | frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"))
"""Missing in any column. Letter case counts: Na is sodium and Nan is a name."""

_MISSING_NUMBERS = {label.casefold() for label in MISSING_LABELS} | {
    *("none", "nil", "missing", "undefined", "n.a.", "-nan", "+nan"),
    *("?", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"),
}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_SAMPLE_SIZE = 60
_PLACES = [step * (math.sqrt(5) - 1) / 2 % 1 for step in range(_SAMPLE_SIZE)]


def is_missing_number(cell: Any) -> bool:
    """Whether a cell is missing among numbers or dates. Among labels, None and ? are labels."""
    return tidy(cell).casefold() in _MISSING_NUMBERS if isinstance(cell, str) else cell is None


def tidy(cell: str) -> str:
    """A cell without the differences that its reader cannot see."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    visible = _COLOUR_CODE.sub("", cell).strip("\0\ufeff\u200b").strip()
    return unicodedata.normalize("NFC", visible)


def sample_of(cells: list[Any]) -> list[Any]:
    """Values from all over a column, at uneven steps so that no cycle in it is matched."""
    is_short = len(cells) <= _SAMPLE_SIZE
    spread = cells if is_short else [cells[int(at * len(cells))] for at in _PLACES]
    present = [cell for cell in spread if not is_missing_number(cell)]
    if is_short or 2 * len(present) >= len(spread):
        return present
    distinct = dict.fromkeys(cell for cell in cells if isinstance(cell, str | int | float))
    values = [cell for cell in distinct if not is_missing_number(cell)]
    return values[:: len(values) // _SAMPLE_SIZE + 1] or present


def read_each(cells: list[str], read_one: Callable[[str], Any]) -> list[Any]:
    """Read each distinct cell once. A refusal is given the first row that holds its cell."""
    values = dict.fromkeys(cells)
    for cell in values:
        try:
            values[cell] = None if is_missing_number(cell) else read_one(cell)
        except InvalidFile as error:
            error.row = cells.index(cell)
            raise
    return list(map(values.__getitem__, cells))
