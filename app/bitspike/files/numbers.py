"""Cells to numbers: decimal commas, grouped digits, units and accountants' signs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from statistics import mode, multimode
from typing import Any, NamedTuple

import msgspec
import numpy as np
import orjson

from bitspike.files.cells import read_each, tidy
from bitspike.files.errors import InvalidFile, quote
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
_NOT_DIGITS = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_ENOUGH_VOTES = 25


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


def holds_numbers(sample: list[str]) -> bool:
    """Half is enough: the other cells are then refused, where a category would hide them."""
    units = Counter(written.unit for written in map(take_apart, sample) if written)
    # An unknown word is a unit only if no other word is used.
    unknown = [count for unit, count in units.items() if unit and not KNOWN_UNIT.fullmatch(unit)]
    return 2 * (units.total() - (sum(unknown) if len(unknown) > 1 else 0)) >= len(sample) > 0


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the first cells to allow only one of them mostly have."""
    numbers = filter(None, (take_apart(cell) for cell in cells if "." in cell or "," in cell))
    votes = islice((one.marks for one in numbers if len(one.marks) == 1), _ENOUGH_VOTES)
    return next(iter(multimode(votes)), None)


class Numbers:
    """Reads one column. `find_mark` looks further into the file when the column needs a mark."""

    def __init__(
        self, sample: list[str], mark: str | None, find_mark: Callable[[str], str | None]
    ) -> None:
        self._mark = mark
        self._find_mark = find_mark
        self.unit = mode([one.unit for one in map(take_apart, sample) if one] or [""])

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
                numbers = np.fromiter(_floats(plain), float, len(cells))
                if not np.isinf(numbers).any():
                    return numbers
        return np.array(read_each(cells, self._read_one), float)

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


def _floats(cells: list[str]) -> Iterable[float]:
    """msgspec is up to three times as fast as `float`, but takes only JSON's spellings."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(cells, list[float], strict=False)
    return map(float, map(_NAN.get, cells, cells))


def read_points(cells: list[str]) -> list[Any]:
    """Each cell is JSON, or numbers with commas, semicolons or spaces between them."""
    return read_each(cells, _read_point)


def _read_point(cell: str) -> Any:
    text = cell.strip().strip("[]()").strip()
    parts = text.replace(",", ".").split(";") if ";" in text else re.split(r"[,\s]+", text)
    try:
        return orjson.loads(cell) if text.startswith("{") else list(map(float, parts))
    except ValueError:
        raise InvalidFile(
            f"{quote(cell)} is not a list of numbers such as [47.6, -122.3]"
        ) from None
