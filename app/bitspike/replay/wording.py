"""Times, spans and counts, for a person."""

from datetime import datetime
from zoneinfo import ZoneInfo

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def moment(seconds: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(seconds, ZoneInfo(timezone)):%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    """In its two largest units, as in 2h5m."""
    rest, parts = round(seconds), list[str]()
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def span(first: float, last: float, timezone: str) -> str:
    start, end = moment(first, timezone), moment(last, timezone)
    return f"from {start} to {end} {timezone} ({duration(last - first)})"
