"""A config's timezone and holidays, as the table of offsets that kernels read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from bitspike_core.arrays import Floats

_YEARS = range(1970, 2100)
"""Outside these, a zone keeps its nearest offset."""
_DAY = 86_400
_STRIDE = 6 * _DAY
"""No zone changes its clocks and changes them back within this."""
_HOLIDAY = re.compile(r"([0-9]{4}-)?[0-9]{2}-[0-9]{2}")


def check_timezone(name: str) -> str:
    if name != "UTC":
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!a:.60} is no IANA time zone, such as Europe/Berlin") from None
    return name


def check_holiday(text: str) -> str:
    if not _HOLIDAY.fullmatch(text) or not any(_days(text)):
        raise ValueError(f"{text!a:.60} is no date, such as 2027-03-29, or 12-25 for every year")
    return text


def _days(holiday: str) -> Iterator[date]:
    for text in [holiday] if len(holiday) > 5 else (f"{year}-{holiday}" for year in _YEARS):
        with suppress(ValueError):
            yield date.fromisoformat(text)


@lru_cache(maxsize=1024)
def _offsets(timezone: str) -> list[tuple[float, float]]:
    """When each offset begins."""
    if timezone == "UTC":
        return [(float("-inf"), 0.0)]
    zone = ZoneInfo(timezone)

    def offset(time: int) -> float:
        shift = datetime.fromtimestamp(time, zone).utcoffset()
        return shift.total_seconds() if shift else 0.0

    changes = [(float("-inf"), offset(0))]
    for after in range(_STRIDE, len(_YEARS) * 366 * _DAY, _STRIDE):
        if offset(after) != changes[-1][1]:
            before = after - _STRIDE
            while after - before > 1:
                middle = (before + after) // 2
                is_earlier = offset(middle) == changes[-1][1]
                before, after = (middle, after) if is_earlier else (before, middle)
            changes.append((after, offset(after)))
    return changes


@lru_cache(maxsize=256)
def zone_of(timezone: str, holidays: tuple[str, ...]) -> "Floats":
    """As `wall_time` reads it. The array is shared."""
    import numpy as np  # The client reads configs too, and starts without numpy.

    changes, offsets = np.array(_offsets(timezone)).T

    def offset_at(times: "Floats") -> "Floats":
        return offsets[np.searchsorted(changes, times, "right") - 1]  # type: ignore[no-any-return]

    days = np.array([day for text in holidays for day in _days(text)], "M8[D]").astype(float)
    midnights = np.union1d(days, days + 1) * _DAY
    starts = np.union1d(changes, midnights - offset_at(midnights - offset_at(midnights)))
    local_days = np.floor((starts + offset_at(starts)) / _DAY)
    return np.column_stack([starts, offset_at(starts), np.isin(local_days, days)])
