"""Cells to numbers: decimal commas, grouped digits, units and accountants' signs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bitspike.files.errors import InvalidFile, quote
from bitspike.files.spellings import is_missing_number, tidy
from bitspike_core.arrays import Floats

_CURRENCY = "[$€£¥₹]"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)(?P<currency>{_CURRENCY}?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}))*+)(?P<exponent>[eE][-+]?[0-9]++)?"
    r"(?P<last_sign>-?)(?P<unit> ?[^\s0-9.,+-][^\s]{0,11})?"
)
# NFKC has already turned the micro sign into mu.
KNOWN_UNIT = re.compile(
    rf"{_CURRENCY}|%|°[CF]?|[mnu\u03bc]?s|secs?|min|h|[mck]?m|[mk]?g|lbs?|[kKMGT]i?B|[kMG]?Hz"
    r"|[kM]?Wh?|[hk]?Pa|m/s|km/h|mph|[kKM]|USD|EUR|GBP"
)
_LONGEST_NUMBER = 400
_NAN = dict.fromkeys(("", " ", "NA", "N/A", "null", "NULL", "None"), "nan")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_WITH_POINT, _WITH_COMMA = (
    re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{2}})*(?:[{groups}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, groups in ((".", ",' "), (",", ".' "))
)
_NOT_DIGITS = {
    ".": str.maketrans("", "", ",' "),
    ",": str.maketrans(",", ".", ".' "),
}


class Written(NamedTuple):
    """A number taken apart. `marks` are the decimal marks under which its digits make sense."""

    negative: bool
    digits: str
    exponent: str
    unit: str
    marks: str

    def value(self, mark: str) -> float:
        number = float(self.digits.translate(_NOT_DIGITS[mark]) + self.exponent)
        return -number if self.negative else number


def take_apart(cell: str) -> Written | None:
    """None unless the cell is a number, perhaps with a unit."""
    text = tidy(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    bracketed = text.startswith("(") and text.endswith(")")
    match = len(text) <= _LONGEST_NUMBER and _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if not match:
        return None
    sign, currency, inner_sign, digits, exponent, last_sign, unit = match.groups("")
    signs = sign + inner_sign + last_sign + "-" * bracketed
    marks = "." * bool(_WITH_POINT.fullmatch(digits)) + "," * bool(_WITH_COMMA.fullmatch(digits))
    is_unit = not unit or unit.startswith(" ") or KNOWN_UNIT.fullmatch(unit)
    if len(signs) > 1 or not marks or not is_unit:
        return None
    return Written(signs == "-", digits, exponent, currency + unit.strip(), marks)


def count_numbers(cells: Iterable[str]) -> int:
    """How many cells are numbers. An unknown word is a unit only if no other word is used."""
    units = Counter(written.unit for written in map(take_apart, cells) if written)
    unknown = [count for unit, count in units.items() if unit and not KNOWN_UNIT.fullmatch(unit)]
    return units.total() - (sum(unknown) if len(unknown) > 1 else 0)


def shown_mark(cells: Iterable[str], enough: int = 25) -> str | None:
    """The decimal mark that most cells allow to the exclusion of the other, if any do."""
    votes: Counter[str] = Counter()
    for cell in cells:
        written = ("." in cell or "," in cell) and take_apart(cell)
        if written and len(written.marks) == 1:
            votes[written.marks] += 1
            if votes[written.marks] == enough:
                break
    return votes.most_common(1)[0][0] if votes else None


class Numbers:
    """Reads one column. `find_mark` looks further into the file when the column needs a mark."""

    def __init__(
        self, sample: list[str], mark: str | None, find_mark: Callable[[str], str | None]
    ) -> None:
        self._mark = mark
        self._find_mark = find_mark
        units = Counter(written.unit for written in map(take_apart, sample) if written)
        self.unit = units.most_common(1)[0][0] if units else ""

    @property
    def detail(self) -> str:
        remarks = ["decimal comma"] * (self._mark == ",") + [f"in {self.unit}"] * bool(self.unit)
        return ", ".join(remarks)

    def __call__(self, cells: list[str]) -> Floats:
        joined = "\n".join(cells)
        if self._mark is None and ("." in joined or "," in joined):
            self._mark = shown_mark(cells) or self._find_mark(joined)
        # Most columns need only `float`, which would also take 1_0, and 1.234 for any mark.
        if "_" not in joined and ("." not in joined or self._mark == "."):
            plain = [cell.replace(",", ".") for cell in cells] if self._mark == "," else cells
            with suppress(ValueError):
                numbers = np.fromiter(map(float, map(_NAN.get, plain, plain)), float, len(cells))
                if not np.isinf(numbers).any():
                    return numbers
        return read_each(cells, self._read_one)

    def _read_one(self, cell: str) -> float:
        written = take_apart(cell)
        if written is None:
            if tidy(cell).lstrip("+-").lower() in ("inf", "infinity", "∞"):
                raise InvalidFile(
                    f"{quote(cell)} is not finite", fixes=(("missing", cell.strip()),)
                )
            raise InvalidFile(f"{quote(cell)} is not a number, unlike the rest of the column")
        if written.unit not in ("", self.unit):
            usual = f"is in {self.unit}" if self.unit else "has plain numbers"
            raise InvalidFile(f"{quote(cell)} has a unit, but the rest of the column {usual}")
        fixes = (("decimal", "point"), ("decimal", "comma"))
        if self._mark is None and re.search("[.,]", written.digits):
            raise InvalidFile(f"{quote(cell)} may have decimals or thousands", fixes=fixes)
        mark = self._mark or "."
        if mark not in written.marks:
            raise InvalidFile(f"{quote(cell)} is not a number where the decimal mark is {mark!r}")
        if math.isinf(number := written.value(mark)):
            raise InvalidFile(f"{quote(cell)} is too large for a 64-bit float")
        return number


def read_each(cells: list[str], read_one: Callable[[str], float]) -> Floats:
    """Read each distinct cell once. A refusal is given the first row that holds its cell."""
    numbers = dict.fromkeys(cells, math.nan)
    for cell in numbers:
        try:
            if not is_missing_number(cell):
                numbers[cell] = read_one(cell)
        except InvalidFile as error:
            error.row = cells.index(cell)
            raise
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))
