"""Cells to Unix seconds. The patterns say what is a date, and in which order its parts are."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain

import numpy as np

from bitspike.files.cells import read_each, tidy
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.numbers import Numbers
from bitspike.model.timestamps import datetime_seconds, to_seconds
from bitspike_core.arrays import Floats

SECONDS_PER_DAY = 86_400

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"\d\d(?:\d\d)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?:(?P<ymd>[12]\d{3}(?P<gap>[-/.])\d\d?(?P=gap)\d\d?|[12]\d{3}-(?:0\d|1[012])"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?)|(?P<mdy>{_MONTH} {_DAY},? \d{{4}})|(?P<my>{_MONTH} \d{{4}})"
    rf"|(?P<dmy>\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d|{_DAY}[-/ ]?{_MONTH}[-/ ,]{{0,2}}{_YEAR})"
    rf"|(?P<unordered>\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}}))",
    re.IGNORECASE | re.ASCII,
)
_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?:[\s\u202f]?([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?([-+][01]\d(?::?[0-5]\d)?)?(?: ([a-z]{2,5}))?",
    re.IGNORECASE | re.ASCII,
)
_BEFORE_CLOCK = re.compile(r"[Tt_: ](?<!^.)(?=\d\d?:\d\d(?!:\d\d:))")
_ZONE = re.compile(r":\d\d(?:\.\d+)?(Z| UTC| ?[-+][\d:]+)$")
_ISO_SHAPE = re.compile(r"0000-00-00([T ]00:00(:00(\.0{1,9})?)?)?")
_AS_ZEROS = str.maketrans("123456789", "000000000")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(.*)")
_YEAR_LAST = re.compile(r"\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \w+)?) (\d{4})")
_SHORT_DATE = re.compile(r"\s*(\d\d)[/.](\d\d)[/.](\d\d)(?!\d)")
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", None: ""}
_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SPREADSHEET_EPOCH = 25_569


def _day_and_clock(cell: str) -> tuple[str, str]:
    text = tidy(cell)
    if other := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}{}".format(*other.groups())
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
        with suppress(ValueError):
            return _read_iso(cells)
        if self._order is None and _SHORT_DATE.match(cells[0]) and _may_be_year_first(cells):
            reason = f"{quote(cells[0])} may be year first or day first"
            raise InvalidFile(reason, row=0, fixes=(("dates", "ymd"), ("dates", "dmy")))
        # Days and clocks repeat where whole cells do not.
        halves = list(chain.from_iterable(map(_day_and_clock, cells)))
        days: Floats = np.array(read_each(halves[::2], self._read_day), float)
        return days + read_clocks(halves[1::2])

    def _read_day(self, text: str) -> float:
        if not (match := _DATE.fullmatch(text)):
            raise InvalidFile(f"{quote(text)} is not a date such as 2024-01-31 12:00:00")
        if match["unordered"] and self._order is None:
            self._order = self._find_order()
            if self._order is None:
                fixes = (("dates", "dmy"), ("dates", "mdy"))
                raise InvalidFile(f"{quote(text)} may be day first or month first", fixes=fixes)
        order = form = str(match.lastgroup)
        if self._order == "ymd" and _SHORT_DATE.fullmatch(match[form]):
            order = "ymd"
        elif form == "unordered":
            order = "mdy" if self._order == "mdy" else "dmy"
        parts = re.findall(r"\d+|(?<![a-z])[a-z]{3}", match[form].lower())
        codes = (
            "%b" if part.isalpha() else "%Y" if len(part) == 4 and code == "y" else f"%{code}"
            for code, part in zip(order, parts, strict=False)
        )
        try:
            day = datetime.strptime(" ".join(parts), " ".join(codes))
        except ValueError:
            reading = f", read {_ORDERS[order]}" if order != form else ""
            raise InvalidFile(f"{quote(text)} is not on the calendar{reading}") from None
        return day.replace(tzinfo=UTC).timestamp()


def _read_iso(cells: list[str]) -> Floats:
    """Raises ValueError unless the cells are ISO 8601, all with one offset."""
    zone = found[1] if (found := _ZONE.search(cells[0])) else ""
    bare = "\n".join([*cells, ""]).split(f"{zone}\n")[:-1] if zone else cells
    shapes = "\n".join(bare).translate(_AS_ZEROS)
    first = shapes.partition("\n")[0]
    forms = [first] if f"{shapes}\n" == f"{first}\n" * len(cells) else set(shapes.split("\n"))
    if len(bare) != len(cells) or not all(map(_ISO_SHAPE.fullmatch, forms)):
        raise ValueError("the forms or the offsets differ")
    moments = np.array(bare, "M8[us]")
    if not (is_date(cells[moments.argmin()]) and is_date(cells[moments.argmax()])):
        raise ValueError("numpy takes more years than are surely times")
    return datetime_seconds(moments) + _read_clock(f"00:00{zone}")


def read_clocks(cells: list[str]) -> Floats:
    """Seconds from midnight in UTC, so perhaps negative or past a day. Nothing is midnight."""
    clocks = [cell.strip() or "00:00" for cell in cells]
    with suppress(ValueError):
        return _read_iso([f"1970-01-01T{clock}".replace(",", ".") for clock in clocks])
    return np.array(read_each(clocks, _read_clock), float)


def _read_clock(text: str) -> float:
    if not (match := _CLOCK.fullmatch(text)):
        raise InvalidFile(f"{quote(text)} is not a time of day such as 12:00:00")
    hour, minute, second, fraction, half, offset, zone = match.groups("")
    if zone and not offset:
        raise InvalidFile(f"{quote(text)} names a zone; write its offset, such as -05:00")
    hours, seconds = int(hour), int(second or 0)
    if (hours, int(minute), seconds) > (24, 0, 0) or int(minute) > 59 or seconds > 60:
        raise InvalidFile(f"{quote(text)} is not on the calendar")
    if half and hours <= 12:
        hours = hours % 12 + 12 * (half in "pP")
    midnight = datetime.fromisoformat(f"1970-01-01T00:00{offset or 'Z'}").timestamp()
    return midnight + 3600 * hours + 60 * int(minute) + seconds + float(f"0.{fraction:.6}")


class CountedTimes:
    """Reads a time column of numbers. Their usual size tells what they count."""

    def __init__(self, are_dates: bool, read_numbers: Numbers, sample: Floats) -> None:
        self._read_numbers = read_numbers
        size, has_fractions = float(np.median(np.abs(sample))), bool(np.any(sample % 1))
        self.detail = f"Unix {list(_PER_SECOND)[np.searchsorted([1e11, 1e14, 1e17], size)]}"
        is_days = are_dates or (has_fractions and size > _SPREADSHEET_EPOCH)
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
            seconds = np.round((numbers - _SPREADSHEET_EPOCH) * SECONDS_PER_DAY)
        else:
            seconds = numbers / _PER_SECOND[self.detail.removeprefix("Unix ")]
        return to_seconds(seconds, len(cells))
