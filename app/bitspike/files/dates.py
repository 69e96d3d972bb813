"""Cells to Unix seconds. dateutil reads almost anything, so the patterns say what is a date."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import chain, repeat
from operator import sub

import numpy as np
from dateutil.parser import parse

from bitspike.files.errors import InvalidFile, quote
from bitspike.files.numbers import Numbers, read_each
from bitspike.files.spellings import tidy
from bitspike.model.timestamps import to_seconds
from bitspike_core.arrays import Floats

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"\d\d(?:\d\d)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?P<date>[12]\d{3}(?P<gap>[-/.])\d\d?(?P=gap)\d\d?|[12]\d{3}-(?:0\d|1[012])"
    rf"|(?P<unordered>\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}})|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/ ,]{{0,2}}{_YEAR}|{_MONTH} {_DAY},? \d{{4}}|{_MONTH} \d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?)",
    re.IGNORECASE | re.ASCII,
)
_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?:[\s\u202f]?([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?([-+][01]\d(?::?[0-5]\d)?)?(?: ([a-z]{2,5}))?",
    re.IGNORECASE | re.ASCII,
)
_BEFORE_CLOCK = re.compile(r"[Tt_: ](?<!^.)(?=\d\d?:\d\d(?!:\d\d:))")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(.*)")
_YEAR_LAST = re.compile(r"\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \w+)?) (\d{4})")
_SHORT_DATE = re.compile(r"\s*(\d\d)[/.](\d\d)[/.](\d\d)(?!\d)")
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", None: ""}
_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = 25_569
_SECONDS_PER_DAY = 86_400


def _day_and_clock(cell: str) -> tuple[str, str]:
    text = tidy(cell)
    if other := _COMPACT.fullmatch(text):
        text = other.expand(r"\1-\2-\3 \4:\5:\6\7")
    elif other := _YEAR_LAST.fullmatch(text):
        text = other.expand(r"\1 \2 \4 \3")
    if gap := _BEFORE_CLOCK.search(text):
        return text[: gap.start()].rstrip(", "), text[gap.end() :]
    return text, "00:00"


def is_date(cell: str) -> bool:
    day, clock = _day_and_clock(cell)
    return bool(_DATE.fullmatch(day)) and is_clock(clock)


def has_clock(cell: str) -> bool:
    return _CLOCK.search(cell) is not None


def is_clock(cell: str) -> bool:
    return _CLOCK.fullmatch(cell.strip()) is not None


@lru_cache(maxsize=4096)
def as_date(cell: str) -> str:
    """20240131 and a spreadsheet's 45322 as dates that a clock can follow; others unchanged."""
    if re.fullmatch(r"[2-6][0-9]{4}", cell := cell.strip()):
        return str(date(1970, 1, 1) + timedelta(int(cell) - _SPREADSHEET_EPOCH))
    return re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", cell)


def shown_order(cells: Iterable[str]) -> str | None:
    """`dmy` or `mdy`, by the first date that can be read only one way."""
    for day, _ in map(_day_and_clock, cells):
        if (match := _DATE.fullmatch(day)) and match["unordered"]:
            first, second, _year = map(int, re.split("[-/]", match["unordered"]))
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
        return _ORDERS[self._order]

    def __call__(self, cells: list[str]) -> Floats:
        with suppress(ValueError, TypeError):
            return _read_iso(cells)
        if self._order is None and _SHORT_DATE.match(cells[0]) and _may_be_year_first(cells):
            reason = f"{quote(cells[0])} may be year first or day first"
            raise InvalidFile(reason, row=0, fixes=(("dates", "ymd"), ("dates", "dmy")))
        # dateutil is slow, but days and clocks repeat where whole cells do not.
        halves = list(chain.from_iterable(map(_day_and_clock, cells)))
        return (read_each(halves[::2], self._read_day) + read_each(halves[1::2], _read_clock)) / 1e6

    def _read_day(self, text: str) -> float:
        if not (match := _DATE.fullmatch(text)):
            raise InvalidFile(f"{quote(text)} is not a date such as 2024-01-31 12:00:00")
        if match["unordered"] and self._order is None:
            self._order = self._find_order()
            if self._order is None:
                fixes = (("dates", "dmy"), ("dates", "mdy"))
                raise InvalidFile(f"{quote(text)} may be day first or month first", fixes=fixes)
        parts = re.findall(r"\d+|(?<![a-z])[a-z]{3}", match["date"].lower())
        if max(map(len, parts)) < 4:
            year = 0 if self._order == "ymd" and _SHORT_DATE.fullmatch(match["date"]) else -1
            parts[year] = ("20" if parts[year] < "69" else "19") + parts[year]
        month_first = bool(match["unordered"]) and self._order == "mdy"
        with suppress(ValueError):
            day = _parse("/".join(parts), len(parts[0]) < 3 and not month_first)
            # dateutil swaps the day and the month where only that gives a date.
            if not "".join(parts).isdigit() or day.month == int(parts[0 if month_first else 1]):
                return day.timestamp() * 1e6
        reading = f", read {self.detail}" if match["unordered"] else ""
        raise InvalidFile(f"{quote(text)} is not on the calendar{reading}")


@lru_cache(maxsize=8192)
def _parse(text: str, day_first: bool = False) -> datetime:
    moment: datetime = parse(text, default=_EPOCH, dayfirst=day_first)
    return moment


def _read_iso(cells: list[str]) -> Floats:
    """Raises unless every cell is ISO 8601, and all or none have an offset."""
    one_of_each_length = dict(zip(map(len, cells), cells, strict=True)).values()
    if not all(map(is_date, one_of_each_length)) or not "1" <= min(cells) <= max(cells) < "3":
        raise ValueError("ISO 8601 allows more forms and years than are surely times")
    moments = list(map(datetime.fromisoformat, cells))
    spans = map(sub, moments, repeat(_EPOCH if moments[0].tzinfo else _EPOCH.replace(tzinfo=None)))
    return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(cells))


def _read_clock(text: str) -> float:
    """Microseconds from midnight in UTC, so perhaps negative or past a day."""
    if not (match := _CLOCK.fullmatch(text)):
        raise InvalidFile(f"{quote(text)} is not a time of day such as 12:00:00")
    hour, minute, second, fraction, half, offset, zone = match.groups("")
    if zone and not offset:
        raise InvalidFile(f"{quote(text)} names a zone; write its offset, such as -05:00")
    hours, seconds = int(hour), int(second or 0)
    if (hours, int(minute), seconds) > (24, 0, 0) or int(minute) > 59 or seconds > 60:
        raise InvalidFile(f"{quote(text)} is not on the calendar")
    half = f"{half}m" if half and hours <= 12 else ""
    start = _parse(f"{hours % 24}:{minute} {half} {offset}").timestamp()
    return (start + hours // 24 * _SECONDS_PER_DAY + seconds) * 1e6 + int(f"{fraction:0<6.6}")


class CountedTimes:
    """Reads a time column of numbers. Its name and its usual size tell what they count."""

    def __init__(self, name: str, read_numbers: Numbers, sample: Floats) -> None:
        self._read_numbers = read_numbers
        size, has_fractions = float(np.median(np.abs(sample))), bool(np.any(sample % 1))
        self.detail = f"Unix {list(_PER_SECOND)[np.searchsorted([1e11, 1e14, 1e17], size)]}"
        is_days = "date" in name.lower() or (has_fractions and size > _SPREADSHEET_EPOCH)
        if 10_000 <= size <= 80_000 and is_days:
            self.detail = "spreadsheet days"
        for layout in ("YYYYMMDD", "YYYYMMDDhhmm", "YYYYMMDDhhmmss"):
            if 1900 <= size / 10 ** (len(layout) - 4) <= 2100 and not has_fractions:
                self.detail = layout

    def __call__(self, cells: list[str]) -> Floats:
        numbers = self._read_numbers(cells)
        if self.detail.startswith("YYYY"):
            digits = ["" if np.isnan(number) else f"{number:.0f}" for number in numbers]
            return Dates(None, lambda: None)([at and f"{at[:8]}T{at[8:]:0<6}" for at in digits])
        if self.detail == "spreadsheet days":
            # A spreadsheet saves too few digits to tell fractions of a second.
            seconds = np.round((numbers - _SPREADSHEET_EPOCH) * _SECONDS_PER_DAY)
        else:
            seconds = numbers / _PER_SECOND[self.detail.removeprefix("Unix ")]
        return to_seconds(seconds, len(cells))
