"""Timestamps, as Unix seconds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike_core.arrays import Floats

EARLIEST, LATEST = -62_135_596_800.0, 253_402_300_799.0
"""The years 1 to 9999."""

_FIELD = "timestamps"
_DASHED_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _seconds(stamp: Any, row: int) -> float:
    if stamp is None or stamp != stamp:
        return np.nan
    try:
        if isinstance(stamp, Real) and not isinstance(stamp, bool):
            return float(stamp)
        if isinstance(stamp, np.datetime64):
            return float(datetime_seconds(np.array([stamp]))[0])
        if isinstance(stamp, str) and _DASHED_DATE.match(stamp):
            stamp = datetime.fromisoformat(stamp.upper())
        if isinstance(stamp, datetime):
            return (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()
        if isinstance(stamp, date):
            return datetime(stamp.year, stamp.month, stamp.day, tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    detail = f"{stamp!r:.60} is neither Unix seconds nor an RFC 3339 time"
    raise InvalidInput(detail, row=row, field=_FIELD)


def datetime_seconds(stamps: np.ndarray[Any, Any]) -> Floats:
    seconds: Floats = (stamps.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return seconds


def _listed_seconds(stamps: list[Any]) -> Floats:
    if set(map(type, stamps)) <= {float, int}:
        with suppress(OverflowError):
            return np.fromiter(stamps, float, len(stamps))
    return np.array([_seconds(stamp, row) for row, stamp in enumerate(stamps)])


def to_seconds(stamps: Any, size: int) -> Floats:
    """One time for each of `size` rows. A time with no zone is UTC, and None is NaN."""
    if hasattr(stamps, "to_numpy") and not isinstance(stamps, datetime):
        stamps = stamps.to_numpy()
    if isinstance(stamps, str) or not isinstance(stamps, Iterable):
        stamps = [stamps]
    if isinstance(stamps, np.ndarray) and stamps.ndim == 1 and stamps.dtype.kind in "Mfiu":
        seconds = datetime_seconds(stamps) if stamps.dtype.kind == "M" else stamps.astype(float)
    else:
        seconds = _listed_seconds(list(stamps))
    if len(seconds) != size:
        raise InvalidInput(f"there are {len(seconds)} timestamps for {size} rows", field=_FIELD)
    if size == 1 and EARLIEST <= seconds[0] <= LATEST:
        return seconds
    outside = (seconds < EARLIEST) | (seconds > LATEST)
    if outside.any():
        row = int(outside.argmax())
        detail = f"{seconds[row]:.0f} is outside the years 1 to 9999; times are in seconds, not ms"
        raise InvalidInput(detail, row=row, field=_FIELD)
    return seconds
