"""Which of a series' samples continue it, and what the others are."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bitspike.service.history import History
from bitspike_core.arrays import Floats
from bitspike_core.table.samples import CLOCK_SLACK, is_leap

_LONG_LEAP_SECONDS = 7 * 86_400
_SAMPLES_TO_CONFIRM = 3


@dataclass(slots=True)
class Placed:
    times: Floats
    values: Floats
    """The new rows."""
    latest: float
    """The time that they follow. It is earlier than it was if the last rows proved to be strays."""
    aside: list[tuple[float, float]]
    resent: int
    skipped: Counter[str]
    confirmed: int
    """How many of the rows had been set aside before."""


def place(
    times: Floats,
    values: Floats,
    aside: list[tuple[float, float]],
    history: History,
    latest: float,
    interval: float,
    now: float,
) -> Placed:
    """`times` are in order. `latest` and `interval` are the series', or NaN if it has none yet."""
    known, skipped = _samples_of(history), Counter[str]()
    known_times, known_aside = {time for time, _ in known}, set(aside)
    fresh: dict[float, float] = {}
    resent = matched = 0
    for sample in zip(times.tolist(), values.tolist(), strict=True):
        time, value = sample
        if sample in known or sample in known_aside or fresh.get(time) == value:
            resent, matched = resent + 1, matched + (sample in known)
        elif time in known_times or time in fresh:
            skipped["duplicate"] += 1
        else:
            fresh[time] = value

    if late := [time for time in fresh if time <= latest]:
        latest = _latest_believed(history, late, latest, now)
        late = [time for time in late if time <= latest]
        # A resend can reach back past the history, as far as rows have left it.
        oldest, forgotten = min(known_times, default=np.inf), history.n - history.batch.size
        unknowable = sum(time < oldest for time in late) if matched else 0
        unknowable *= unknowable <= forgotten
        resent, skipped["late"] = resent + unknowable, len(late) - unknowable
        fresh = {time: value for time, value in fresh.items() if not time <= latest}

    # Samples that were set aside stay in question until the series goes on, here or there.
    goes_on_here = bool(aside and fresh) and min(fresh) < aside[0][0] - CLOCK_SLACK
    earlier = {} if goes_on_here else dict(aside)
    rows = np.array(sorted((fresh | earlier).items())).reshape(-1, 2)
    kept = _count_believed(rows[:, 0], latest, interval, now)
    aside = [(time, value) for time, value in rows[kept:].tolist()]
    waiting = sum(time in earlier for time, _ in aside)
    skipped["set_aside"], confirmed = len(aside) - waiting, len(earlier) - waiting
    new_times, new_values = rows[:kept].T.copy()
    return Placed(new_times, new_values, latest, aside, resent, +skipped, confirmed)


def _samples_of(history: History) -> set[tuple[float, float]]:
    times, values = history.batch.timestamps, history.batch.columns.get("value")
    if times is None or values is None:
        return set()
    return set(zip(times.tolist(), list(values), strict=True))


def _latest_believed(history: History, late: list[float], latest: float, now: float) -> float:
    """Rows far ahead of samples that still come were strays, if few or yet to come."""
    if (times := history.batch.timestamps) is None:
        return latest
    ahead, behind = times > late[-1], times[times < late[-1]]
    usual = np.median(np.abs(np.diff(behind))) if len(behind) > 1 else np.nan
    are_strays = (
        ahead.any()
        and (len(behind) or len(times) == history.n)
        and is_leap(float(times[ahead].min()), late[-1], float(usual), now)
        and (np.abs(times - history.arrived)[ahead] > CLOCK_SLACK).all()
        and (ahead.sum() <= _SAMPLES_TO_CONFIRM or times[ahead].min() > now)
    )
    return float(np.fmax.reduce(behind, initial=np.nan)) if are_strays else latest


def _count_believed(times: Floats, latest: float, interval: float, now: float) -> int:
    """All but the last one or two, if those leap into the future or over a week."""
    for count in range(max(len(times) - _SAMPLES_TO_CONFIRM + 1, 0), len(times)):
        earlier, before, time = [latest - interval, latest, *times[: count + 1][-3:].tolist()][-3:]
        is_long = time - before > _LONG_LEAP_SECONDS and before > earlier
        if is_leap(time, before, before - earlier, now) and (time > now or is_long):
            return count
    return len(times)
