"""Which of many series' samples simply go on from the last, so that the table can take them."""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import layout
from bitspike_core.table.facts import Facts
from bitspike_core.table.figures import FIGURES, INTERVAL, LAST_VALUE, ROWS, TIMESTAMP
from bitspike_core.table.moves import is_counter, note_move
from bitspike_core.table.rows import ARRIVED, FIRST_FIELD, MARKS, TIME

# What a sample is. APART is for all the samples of a series that has an odd one.
NEW, RESENT, NOT_FINITE, END, APART = range(5)

SERIES_SAMPLES = layout(
    start="i8",  # its first sample
    count="i8",  # of the new ones
    shape="i8",
    is_odd="?",
    is_usual="?",  # false if it needs a closer look: for its source, its kind or what it skipped
)

CLOCK_SLACK = 600.0
"""A time this near to its arrival is the present, and so is believed."""
_LEAP_INTERVALS = 20.0


@inlined
def is_leap(time: float, before: float, interval: float, now: float) -> bool:
    """Whether a time is far past the one before it, and yet is not the present."""
    step = time - before
    is_far = step > CLOCK_SLACK and not step <= _LEAP_INTERVALS * interval
    return is_far and abs(time - now) > CLOCK_SLACK


@inlined
def _follow(figures: Floats, times: Floats, values: Floats, now: float, codes: Bytes) -> int:
    """How many of one series' samples are new, or -1 if any is odd. Notes their moves."""
    latest, interval, count = figures[TIMESTAMP], figures[INTERVAL], 0
    for at in range(len(times)):
        time, value = times[at], values[at]
        if math.isinf(value):
            codes[at] = NOT_FINITE
        elif math.isnan(value) and at == len(times) - 1:
            codes[at] = END
        elif time == latest and value == figures[LAST_VALUE]:
            codes[at] = RESENT
        elif time <= latest or math.isnan(value) or is_leap(time, latest, interval, now):
            return -1
        else:
            note_move(figures, value)
            codes[at], latest, interval, count = NEW, time, time - latest, count + 1
    return count


@kernel
def are_in_turn(figures: Floats, times: Floats, values: Floats, now: float) -> bool:
    """Whether all of one series' finite samples are new, and none leaps."""
    codes = np.empty(len(times), np.uint8)
    return _follow(figures.copy(), times, values, now, codes) == len(times)


@kernel
def check_samples(
    facts: Facts,
    stored: Floats,
    kinds: NDArray[np.int8],
    slots: Ints,
    samples: tuple[Ints, Floats, Floats],
    now: float,
    found: tuple[NDArray[np.void], Floats, Bytes],
) -> None:
    """The samples' stamps, times and values are in order of series, and then of time.

    `kinds` tells for each shape whether it is a counter, or is -1 for one that needs more checks.
    This fills in each series but for its start, a copy of its figures, and each sample's code.
    """
    (stamps, times, values), (series, figures, codes) = samples, found
    _check_all(facts, stored, kinds, slots, stamps, times, values, now, series, figures, codes)


@inlined
def _check_all(
    facts: Facts,
    stored: Floats,
    kinds: NDArray[np.int8],
    slots: Ints,
    stamps: Ints,
    times: Floats,
    values: Floats,
    now: float,
    series: NDArray[np.void],
    figures: Floats,
    codes: Bytes,
) -> None:
    for member in range(len(slots)):
        slot, one, own = slots[member], series[member], figures[member]
        start, stop = one.start, series[member + 1].start if member + 1 < len(slots) else len(times)
        for figure in range(FIGURES):
            own[figure] = stored[slot, figure]
        if slot < 0:
            own[LAST_VALUE] = own[TIMESTAMP] = own[INTERVAL] = math.nan
        one.count = _follow(own, times[start:stop], values[start:stop], now, codes[start:stop])
        one.shape, one.is_odd, is_plain = facts[slot].shape, one.count < 0, True
        for at in range(start, stop):
            one.is_odd |= stamps[at] != stamps[start]
            is_plain &= codes[at] != NOT_FINITE
        asked, basis = facts[slot].is_asked_counter, facts[slot].basis
        is_of_its_kind = kinds[one.shape] == is_counter(own, own[ROWS] + one.count, asked, basis)
        one.is_usual = facts[slot].stamp == stamps[start] and is_of_its_kind and is_plain
        one.is_usual &= not one.is_odd


@kernel
def fill_rows(codes: Bytes, times: Floats, values: Floats, now: float, rows: Floats) -> None:
    """With the new samples, unmuted and yet to be scored."""
    row = 0
    for at in range(len(codes)):
        if codes[at] == NEW:
            rows[row, TIME], rows[row, ARRIVED], rows[row, MARKS] = times[at], now, 0.0
            rows[row, FIRST_FIELD], row = values[at], row + 1
