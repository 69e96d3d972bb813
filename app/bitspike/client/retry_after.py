"""The Retry-After header, in both of the forms that RFC 9110 gives it."""

import calendar
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime


def seconds_to_wait(headers: Mapping[str, str]) -> float:
    """0 if a reply asks for no wait. A date counts from the reply's own, since clocks differ."""
    asked = headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    now = _unix_time(headers.get("date", "")) or time.time()
    return max(_unix_time(asked) - now, 0)


def _unix_time(date: str) -> float:
    try:
        return calendar.timegm(parsedate_to_datetime(date).utctimetuple())
    except (ValueError, OverflowError):
        return 0
