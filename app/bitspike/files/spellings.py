"""How people spell names and missing values."""

import re
import unicodedata

MISSING_LABELS = frozenset(
    ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N")
) | frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"))
"""Missing in any column. Letter case counts: Na is sodium and Nan is a name."""

_MISSING_NUMBERS = {label.casefold() for label in MISSING_LABELS} | {
    *("none", "nil", "missing", "undefined", "n.a.", "-nan", "+nan"),
    *("?", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"),
}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def is_missing_number(cell: str) -> bool:
    """Whether a cell is missing among numbers or dates. Among labels, None and ? are labels."""
    return tidy(cell).casefold() in _MISSING_NUMBERS


def tidy(cell: str) -> str:
    """A cell without the differences that its reader cannot see."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    visible = _COLOUR_CODE.sub("", cell).strip("\0\ufeff\u200b").strip()
    return unicodedata.normalize("NFC", visible)


def name_key(name: str) -> str:
    """The same for `Body Mass (g)` and `body_mass_g`."""
    return re.sub(r"[\s_.()-]+", "", unicodedata.normalize("NFKC", name).casefold())
