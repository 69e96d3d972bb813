"""Rows' places on a grid of equal steps, and the times of the steps to come."""

from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.calendar.wall import DAY_SECONDS, OFFSET, STARTS

MONTH_SECONDS = 365.2425 * DAY_SECONDS / 12
_PACING_ROWS = 128


class Timeline(NamedTuple):
    """The last row is in cell 0."""

    cells: Floats
    """Each row's; NaN for one with no time, or a later one than the last row's."""
    aheads: Ints
    """Each step's."""
    times: Floats | None = None
    """Of the steps."""
    interval: float | None = None


def _offsets(zone: Floats, times: Floats) -> Floats:
    offsets: Floats = zone[zone[:, STARTS].searchsorted(times, "right") - 1, OFFSET]
    return offsets


def usual_interval(times: Floats) -> float | None:
    """Between the latest rows, if time passes between any."""
    gaps = np.diff(times)
    gaps = np.sort(gaps[gaps > 0.0][-_PACING_ROWS:])
    if not len(gaps):
        return None
    median = float(gaps[(len(gaps) - 1) // 2])
    months = round(median / MONTH_SECONDS)
    like_months = gaps[np.abs(gaps - months * MONTH_SECONDS) < 3 * DAY_SECONDS] if months else ()
    if len(like_months) > len(gaps) / 2 and np.ptp(like_months) > 0.9 * DAY_SECONDS:
        return months * MONTH_SECONDS
    if gaps[len(gaps) // 4] == gaps[3 * len(gaps) // 4]:
        return median
    # The jitter of single rows cancels in a sum.
    return float(gaps.sum() / np.rint(gaps / median).sum())


def _months_after(local: float, months: Ints) -> Floats:
    """On the same day of the month, or its last if that is where `local` is or the day is not."""
    day, clock = divmod(local, DAY_SECONDS)
    month = np.datetime64(int(day), "D").astype("M8[M]") + np.append(0, months)
    firsts, lasts = ((month + later).astype("M8[D]").astype(float) - later for later in (0, 1))
    days = lasts if day == lasts[0] else np.minimum(firsts + (day - firsts[0]), lasts)
    times: Floats = days[1:] * DAY_SECONDS + clock
    return times


def in_row_order(rows: int, steps: int) -> Timeline:
    return Timeline(np.arange(1.0 - rows, 1.0), np.arange(1, steps + 1))


def timeline_of(times: Floats, zone: Floats, steps: int) -> Timeline | None:
    """None if the times say nothing of the rows' spacing."""
    if not len(times) or np.isnan(times[-1]) or not (interval := usual_interval(times)):
        return None
    last, aheads = times[-1], np.arange(1, steps + 1)
    ahead, offset = last + interval * aheads, float(_offsets(zone, times[-1:])[0])
    if interval == (months := round(interval / MONTH_SECONDS)) * MONTH_SECONDS:
        ahead = _months_after(last + offset, months * aheads)
        ahead -= _offsets(zone, ahead - offset)
    elif interval >= DAY_SECONDS and _keeps_local_hour(times, zone):
        ahead += offset - _offsets(zone, ahead)
    cells = np.where(times <= last, times - last, np.nan)
    if len(zone) > 1 and interval < DAY_SECONDS < last - np.nanmin(times):
        # Habits follow the local clock.
        cells = np.minimum(cells + (_offsets(zone, times) - offset), 0.0)
        shifts = np.rint((_offsets(zone, ahead) - offset) / interval).astype(np.int64)
        aheads = np.maximum(aheads + shifts, 1)
    return Timeline(np.rint(cells / interval), aheads, ahead, interval)


def _keeps_local_hour(times: Floats, zone: Floats) -> bool:
    """Unless rows have gone through a change of the clocks with no regard to it."""
    moved = np.diff(_offsets(zone, times)) != 0.0
    return not (np.diff(times)[moved] % DAY_SECONDS == 0.0).any()
