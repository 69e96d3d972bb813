"""Cells to Unix seconds."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import lru_cache
from operator import add

import numpy as np

from bitspike.files.errors import InvalidFile, quote
from bitspike.files.numbers import read_each
from bitspike.files.spellings import tidy
from bitspike_core.arrays import Floats

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"\d\d(?:\d\d)?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?P<date>[12]\d{3}(?P<gap>[-/.])\d\d?(?P=gap)\d\d?|[12]\d{3}-(?:0\d|1[012])"
    rf"|(?P<unordered>\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}})|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/ ,]{{0,2}}{_YEAR}|{_MONTH} {_DAY},? \d{{4}}|{_MONTH} \d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?)"
    rf"(?:(?:[T_:]|,? {{1,2}}){_CLOCK}"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?)?"
    r"(?: (?P<zone>[a-z]{2,5}))?)?",
    re.IGNORECASE | re.ASCII,
)
_SHORT_DATE = re.compile(r"\s*(\d\d)[/.](\d\d)[/.](\d\d)(?!\d)")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(.*)")
_YEAR_LAST = re.compile(r"\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \w+)?) (\d{4})")
_CLOCK_ALONE = re.compile(_CLOCK, re.IGNORECASE | re.ASCII)
_ISO_SHAPE = re.compile(r"(0000-00-00(?:[T ]00:00(?::00(?:\.0{1,9})?)?)?)(Z|[-+]00:?00)?")
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = 25_569
_SECONDS_PER_DAY = 86_400
_MICROSECONDS = 1_000_000


def _match(cell: str) -> re.Match[str] | None:
    text = tidy(cell).replace("\N{NARROW NO-BREAK SPACE}", " ")
    if other := _COMPACT.fullmatch(text):
        text = other.expand(r"\1-\2-\3 \4:\5:\6\7")
    elif other := _YEAR_LAST.fullmatch(text):
        text = other.expand(r"\1 \2 \4 \3")
    return _MOMENT.fullmatch(text)


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def has_clock(cell: str) -> bool:
    return _CLOCK_ALONE.search(cell) is not None


def is_clock(cell: str) -> bool:
    return has_clock(cell) and is_date(f"1970-01-01 {cell.strip()}")


@lru_cache(maxsize=4096)
def as_date(cell: str) -> str:
    """20240131 and a spreadsheet's 45322 as dates that a clock can follow; others unchanged."""
    if re.fullmatch(r"[2-6][0-9]{4}", cell := cell.strip()):
        return date.fromordinal(_EPOCH + int(cell) - _SPREADSHEET_EPOCH).isoformat()
    return re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", cell)


def shown_order(cells: Iterable[str]) -> str | None:
    """`dmy` or `mdy`, by the first date that can be read only one way."""
    for match in map(_match, cells):
        if match and match["unordered"]:
            first, second, _ = map(int, re.split("[-/]", match["unordered"]))
            if max(first, second) > 12:
                return "dmy" if first > 12 else "mdy"
    return None


def _may_be_year_first(cells: list[str]) -> bool:
    """Whether dates like 24/01/31 would have more years than days if the day came first."""
    found = [match.groups() for match in map(_SHORT_DATE.match, cells) if match]
    if not all(1 <= int(month) <= 12 and 1 <= int(last) <= 31 for _, month, last in found):
        return False
    return len({last for _, _, last in found}) > len({first for first, _, _ in found}) + 1


class Dates:
    """Reads one column. `find_order` looks further into the file when a date has two readings."""

    def __init__(self, order: str | None, find_order: Callable[[], str | None]) -> None:
        self._order = order
        self._find_order = find_order

    @property
    def detail(self) -> str:
        return {"dmy": "day first", "mdy": "month first", "ymd": "year first", None: ""}[
            self._order
        ]

    def read(self, cells: list[str]) -> Floats:
        if self._order is None and _SHORT_DATE.match(cells[0]) and _may_be_year_first(cells):
            fixes = (("dates", "ymd"), ("dates", "dmy"))
            raise InvalidFile(
                f"{quote(cells[0])} may be year first or day first", row=0, fixes=fixes
            )
        seconds = self._read_uniform_iso(cells)
        if seconds is None:
            seconds = self._read_by_halves(cells)
        return read_each(cells, self._read_one) if seconds is None else seconds

    def _read_uniform_iso(self, cells: list[str]) -> Floats | None:
        """The common case, at numpy's speed: every cell in one ISO 8601 layout and one zone."""
        shape = cells[0].translate(_DIGITS_TO_ZERO)
        match = _ISO_SHAPE.fullmatch(shape)
        joined = "\n".join(cells) + "\n"
        if not match or joined.translate(_DIGITS_TO_ZERO) != f"{shape}\n" * len(cells):
            return None
        local, zone = cells, cells[0][match.end(1) :]
        if zone:
            local = joined.split(f"{zone}\n")[:-1]
        if len(local) != len(cells) or not "1" <= min(cells) <= max(cells) < "3":
            return None
        try:
            microseconds = np.array(local, "datetime64[us]").astype(np.int64)
            first = self._microseconds(cells[0])
        except ValueError:
            return None
        return (microseconds + (first - microseconds[0])) / _MICROSECONDS  # type: ignore[no-any-return]

    def _read_by_halves(self, cells: list[str]) -> Floats | None:
        """Cells like `1/31/2024 9:05` all differ, but their days and their clocks repeat."""
        days, _, clocks = zip(*(cell.partition(" ") for cell in cells), strict=True)
        try:
            day_starts = {day: self._microseconds(day) for day in set(days) if ":" not in day}
            offsets = {clock: self._microseconds(f"1970-01-01 {clock}") for clock in set(clocks)}
            sums = map(add, map(day_starts.__getitem__, days), map(offsets.__getitem__, clocks))
            return np.fromiter(sums, np.int64, len(cells)) / _MICROSECONDS
        except (InvalidFile, KeyError):
            return None

    def _read_one(self, cell: str) -> float:
        return float(self._microseconds(cell)) / _MICROSECONDS

    def _microseconds(self, cell: str) -> int:
        match = _match(cell)
        if match is None:
            raise InvalidFile(f"{quote(cell)} is not a date such as 2024-01-31 12:00:00")
        if match["zone"] and not match["sign"]:
            raise InvalidFile(f"{quote(cell)} names a zone; write its offset, such as -05:00")
        if match["unordered"] and self._order is None:
            self._order = self._find_order()
            if self._order is None:
                fixes = (("dates", "dmy"), ("dates", "mdy"))
                raise InvalidFile(f"{quote(cell)} may be day first or month first", fixes=fixes)
        try:
            text = match["date"]
            if self._order == "ymd" and _SHORT_DATE.fullmatch(text):
                text = f"20{text}"
            day = _day_number(text, bool(match["unordered"]) and self._order == "mdy")
            seconds = day * _SECONDS_PER_DAY + _seconds_of_day(match)
        except ValueError as error:
            reading = f", read {self.detail}" if match["unordered"] else ""
            raise InvalidFile(f"{quote(cell)} is not on the calendar{reading}") from error
        return seconds * _MICROSECONDS + int((match["fraction"] or "").ljust(6, "0")[:6])


@lru_cache(maxsize=4096)
def _day_number(text: str, month_first: bool) -> int:
    parts = [part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[A-Za-z]{3,}", text)]
    month = "%b" if any(part.isalpha() for part in parts) else "%m"
    year = "%Y" if len(parts[-1]) == 4 else "%y"
    if len(parts[0]) == 4:
        layout = ["%Y", month, "%d"][: len(parts)]
    elif len(parts) == 2:
        layout = [month, year]
    else:
        layout = [month, "%d", year] if month_first or parts[0].isalpha() else ["%d", month, year]
    return datetime.strptime(" ".join(parts), " ".join(layout)).toordinal() - _EPOCH


def _seconds_of_day(match: re.Match[str]) -> int:
    """In UTC, so perhaps negative or past a day."""
    hour, minute, second, hours, minutes = (
        int(part or 0) for part in match.group("hour", "minute", "second", "hours", "minutes")
    )
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] in "pP")
    if (hour, minute, second) > (24, 0, 0) or minute > 59 or second > 60:
        raise ValueError("no such time of day")
    offset = (hours * 60 + minutes) * (-1 if match["sign"] == "-" else 1)
    return (hour * 60 + minute - offset) * 60 + second


def count_from(name: str, numbers: Floats) -> str:
    """What a time column of numbers counts, judged by its name and its usual size."""
    size = float(np.median(np.abs(numbers)))
    for layout in ("YYYYMMDD", "YYYYMMDDhhmm", "YYYYMMDDhhmmss"):
        if 1900 <= size / 10 ** (len(layout) - 4) <= 2100 and not np.any(numbers % 1):
            return layout
    if 10_000 <= size <= 80_000 and ("date" in name.lower() or _has_day_fractions(numbers)):
        return "spreadsheet days"
    units = ("seconds", "milliseconds", "microseconds", "nanoseconds")
    return f"Unix {units[int(np.searchsorted([1e11, 1e14, 1e17], size))]}"


def _has_day_fractions(numbers: Floats) -> bool:
    return bool(np.any(numbers % 1) and np.median(numbers) > _SPREADSHEET_EPOCH)


def to_seconds(numbers: Floats, count: str) -> Floats:
    if count == "spreadsheet days":
        # A spreadsheet saves too few digits to tell fractions of a second.
        return np.round((numbers - _SPREADSHEET_EPOCH) * _SECONDS_PER_DAY)
    if count.startswith("YYYY"):
        digits = ["" if np.isnan(number) else f"{number:.0f}" for number in numbers]
        cells = [text and f"{text[:8]}T{text[8:]:0<6}" for text in digits]
        return Dates(None, lambda: None).read(cells)
    return numbers / {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}.get(
        count.removeprefix("Unix "), 1.0
    )
