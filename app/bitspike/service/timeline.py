"""Which of a series' samples continue it, and what the others are."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitspike.service.history import History
from bitspike_core.arrays import Floats

_CLOCK_SLACK = 600.0
"""A time this near to its arrival is the present, and so is believed."""
_LEAP_INTERVALS = 20
_LONG_LEAP_SECONDS = 7 * 86_400
_SAMPLES_TO_CONFIRM = 3


def are_leaps(times: Floats, before: Floats, intervals: Floats, now: float) -> NDArray[np.bool_]:
    """Whether each time is far past the one before it, and yet is not the present."""
    is_far = times - before > np.fmax(_CLOCK_SLACK, _LEAP_INTERVALS * intervals)
    return is_far & (np.abs(times - now) > _CLOCK_SLACK)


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
    goes_on_here = bool(aside and fresh) and min(fresh) < aside[0][0] - _CLOCK_SLACK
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
        and are_leaps(times[ahead], np.array(late[-1]), np.array(usual), now).all()
        and (np.abs(times - history.arrived)[ahead] > _CLOCK_SLACK).all()
        and (ahead.sum() <= _SAMPLES_TO_CONFIRM or times[ahead].min() > now)
    )
    return float(np.fmax.reduce(behind, initial=np.nan)) if are_strays else latest


def _count_believed(times: Floats, latest: float, interval: float, now: float) -> int:
    """All but the last one or two, if those leap into the future or over a week."""
    before = np.concatenate(([latest], times))[:-1]
    steps = times - before
    leaps = are_leaps(times, before, np.concatenate(([interval], steps))[:-1], now)
    is_known = np.concatenate(([interval], steps))[:-1] > 0
    leaps &= (times > now) | ((steps > _LONG_LEAP_SECONDS) & is_known)
    doubted = np.flatnonzero(leaps & (np.arange(len(times)) > len(times) - _SAMPLES_TO_CONFIRM))
    return int(doubted[0]) if len(doubted) else len(times)
