"""What a table's columns are for: the options, the stream's fields, then the cells themselves."""

import re
import unicodedata
from collections.abc import Container, Iterable
from typing import Any

from bitspike.files.cells import sample_of
from bitspike.files.dates import has_clock, is_clock, is_date
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.numbers import holds_numbers, take_apart

_TIME_NAMES = ("timestamp", "timestamps", "@timestamp", "datetime", "time", "date", "ts", "epoch")
# Under one of the other names, small numbers may well be durations.
_ALWAYS_TIME_NAMES = _TIME_NAMES[:4]
_CLOCK_NAME = re.compile(
    "(local)?(time|timeofday|clock|hour|uhrzeit|zeit|heure|hora|ora|tijd|tid|czas|godzina"
    "|čas|saat|время|時刻|时间)(utc|gmt|local)?"
)
_DAY_NUMBER = re.compile(r"\s*([2-6]\d{4}|(19|20)\d{6})\s*")
_SMALLEST_EPOCH = 1e8
_SMALLEST_DAY_NUMBER = 1e4


def holds_dates(sample: list[Any]) -> bool:
    return 2 * sum(isinstance(cell, str) and is_date(cell) for cell in sample) >= len(sample) > 0


def choose_time(
    option: str | None, cells: dict[str, list[Any]], taken: Container[str | None]
) -> tuple[str | None, str | None]:
    """The column of times or dates, and the one that gives their time of day."""
    samples = {name: sample_of(column) for name, column in cells.items() if name not in taken}
    if option is None:
        time, clock = _find_time(samples), None
    else:
        names = Names(cells)
        day, *rest = names.split([option]) or [""]
        time, clock = names.require(day), names.require(",".join(rest)) if rest else None
    if time is not None and clock is None:
        clock = _find_clock(time, cells[time], samples)
    return time, clock


def _find_time(samples: dict[str, list[Any]]) -> str | None:
    """A lone column of dates; or else, of the columns that could be times, one named so."""
    dated = [name for name, sample in samples.items() if holds_dates(sample)]
    if len(dated) == 1:
        return dated[0]
    named = {name_key(name): name for name in dated or samples}
    for key in _TIME_NAMES:
        if key in named and (dated or _could_be_time(key, samples[named[key]])):
            return named[key]
    if dated:
        fixes = (*(("time", name) for name in dated[:8]), ("ignore", ",".join(dated)))
        raise InvalidFile(f"{len(dated)} columns hold dates: which is the time?", fixes=fixes)
    return None


def _could_be_time(key: str, sample: list[Any]) -> bool:
    texts = list(map(str, sample))
    if not holds_numbers(texts):
        # Dates in an unknown spelling: to refuse them is better than to score them as labels.
        return bool(texts) and all(
            sum(map(str.isdigit, text)) > 4 and not is_clock(text) for text in texts
        )
    if key in _ALWAYS_TIME_NAMES:
        return True
    least = _SMALLEST_DAY_NUMBER if key == "date" else _SMALLEST_EPOCH
    written = filter(None, map(take_apart, texts))
    whole_parts = (number.digits.replace(",", ".").partition(".")[0] for number in written)
    return all(whole.isdigit() and int(whole) >= least for whole in whole_parts)


def _find_clock(time: str, days: list[Any], samples: dict[str, list[Any]]) -> str | None:
    """Beside dates with no time of day, the column that gives one. Others may be durations."""
    sample = list(map(str, sample_of(days)))
    are_numbered = bool(sample) and all(map(_DAY_NUMBER.fullmatch, sample))
    if not (are_numbered or holds_dates(sample)) or any(map(has_clock, sample)):
        return None
    clocks = [
        name
        for name, cells in samples.items()
        if 2 * sum(is_clock(str(cell)) for cell in cells) >= len(cells) > 0
    ]
    named = [name for name in clocks if _CLOCK_NAME.fullmatch(name_key(name))]
    if len(named) == 1:
        return named[0]
    if clocks and len(set(map(str, days))) < max(len(days), 2):
        fixes = (*(("time", f"{time},{name}") for name in clocks), ("category", ",".join(clocks)))
        raise InvalidFile(f"{quote(clocks[0])} may be the time of day", fixes=fixes)
    return None


def name_key(name: str) -> str:
    """The same for `Body Mass (g)` and `body_mass_g`."""
    return re.sub(r"[\s_.()-]+", "", unicodedata.normalize("NFKC", name).casefold())


class Names:
    """A file's columns, to be found by a name that may differ in letter case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._alike: dict[str, list[str]] = {}
        for name in self._names:
            self._alike.setdefault(name_key(name), []).append(name)

    def find(self, wanted: str) -> str | None:
        if wanted in self._names:
            return wanted
        alike = self._alike.get(name_key(wanted), ())
        return alike[0] if len(alike) == 1 else None

    def require(self, wanted: str) -> str:
        if (name := self.find(wanted)) is not None:
            return name
        known = ", ".join(map(quote, list(self._names)[:12])) + ", ..." * (len(self._names) > 12)
        raise InvalidFile(f"there is no column {quote(wanted)}; the file has {known}")

    def split(self, lists: Iterable[str]) -> list[str]:
        """The names in an option's values. A comma separates them unless it is part of one."""
        parts = ([text] if text in self._names else text.split(",") for text in lists)
        return [name.strip() for part in parts for name in part if name.strip()]
