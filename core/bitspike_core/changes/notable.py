"""Splits that shorten the code, but that nobody who saw the whole series would call changes."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints

RECURRENCES = 5
"""So many at even intervals make a cycle."""
_VISIBLE = 0.04
"""As a share of the series' range."""


class NumberChange(NamedTuple):
    place: int
    """The index of the first value after it."""
    kind: str
    bits: float
    before: float
    """The level, spread, or slope for each position, as `kind` says."""
    after: float
    is_cyclic: bool
    """Whether those are what is left of the series without its cycles."""


def are_teeth(changes: list[NumberChange], positions: Ints) -> NDArray[np.bool_]:
    """A long sawtooth is shorter as lines than as a cycle: the same step comes like clockwork."""
    if len(changes) < RECURRENCES:
        return np.zeros(len(changes), np.bool_)
    steps = np.array([(positions[one.place], one.before, one.after) for one in changes])
    times, before, after = sliding_window_view(steps, RECURRENCES, 0).transpose(1, 2, 0)
    is_even = np.ptp(np.diff(times, axis=0), 0) < 2.5
    is_alike = np.maximum(np.ptp(before, 0), np.ptp(after, 0)) < np.abs(after - before).min(0) / 4
    return np.convolve(is_even & is_alike, np.ones(RECURRENCES)) > 0.0


def are_slight(changes: list[NumberChange], curve: Floats, positions: Ints) -> NDArray[np.bool_]:
    """On a smooth curve every wobble saves bits. Corners count as Douglas and Peucker pick them."""
    least = _VISIBLE * np.ptp(curve)
    bounds = np.array([0, *(one.place for one in changes), len(curve)])
    is_plain = [one.kind != "slope" and abs(one.after - one.before) > least / 4 for one in changes]
    is_kept = np.array([True, *is_plain, True])
    spans = sliding_window_view(np.flatnonzero(is_kept), 2).tolist()
    while spans:
        first, last = spans.pop()
        if len(inner := bounds[first + 1 : last]):
            ends = [bounds[first], bounds[last] - 1]
            away = np.abs(curve[inner] - np.interp(positions[inner], positions[ends], curve[ends]))
            if away.max() > least:
                corner = first + 1 + int(away.argmax())
                is_kept[corner] = True
                spans += [(first, corner), (corner, last)]
    return ~is_kept[1:-1]
