"""The code length of a segment, from running sums, and the splits that make the total least.

A segment of numbers is a level or a line, with noise of its own spread, of which each row carries a
share over from the last. A segment of labels has Krichevsky-Trofimov counts of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel

SHORTEST = 5
"""In rows. Anything shorter is a spike."""
SUM, SQUARES, PRODUCTS, ESCAPES = range(4)
FIXED_BITS, LINE_FACTOR = range(2)
_RIVALS = 24
_VAGUEST = 5
_MOST_PLACES = 2**15


class Code(NamedTuple):
    """`sums` and `moments` have a row for the start, and one after each value."""

    sums: Floats
    """Of the innovations, their squares, their products with the positions, and the bits of those
    that were clipped. Or else of each label's count."""
    moments: Ints
    """Of the positions and their squares; empty for labels."""
    values: Floats
    by_length: Floats
    """What a segment pays whatever its values, and the factor on its squared errors that a slope
    costs. Or else the two parts of a KT code: for its length, and for a label's count."""
    carry: float = 0.0
    prior: float = 0.0
    """The squared errors that a segment begins with."""
    floor: float = 0.0
    """And those that each row adds, however well it is forecast."""
    prior_rows: float = 0.0
    """How many rows of the series' usual noise `prior` stands for."""


@inlined
def _label_bits(code: Code, start: int, stop: int) -> float:
    bits = code.by_length[stop - start, 0]
    for label in range(code.sums.shape[1]):
        bits -= code.by_length[int(code.sums[stop, label] - code.sums[start, label]), 1]
    return float(bits)


@inlined
def _squared_errors(code: Code, start: int, stop: int) -> tuple[float, float]:
    """About a level and about a line, by Prais and Winsten's least squares."""
    sums, moments, carry, rest = code.sums, code.moments, code.carry, stop - start - 1
    # Whole numbers keep the positions' sums exact, however long the series.
    origin = moments[start + 1, 0] - moments[start, 0]
    positions = moments[stop, 0] - moments[start + 1, 0]
    squares = moments[stop, 1] - moments[start + 1, 1] - origin * (2 * positions - rest * origin)
    positions -= rest * origin
    total = sums[stop, SUM] - sums[start + 1, SUM]
    products = sums[stop, PRODUCTS] - sums[start + 1, PRODUCTS] - origin * total
    first, first_weight, fresh = code.values[start], 1.0 - carry * carry, 1.0 - carry

    weight, level = first_weight + fresh * fresh * rest, first_weight * first + fresh * total
    errors = first_weight * first * first + (sums[stop, SQUARES] - sums[start + 1, SQUARES])
    errors -= level * level / weight
    shared = fresh * (fresh * positions + carry * rest)
    run = fresh * fresh * squares + carry * (2.0 * fresh * positions + carry * rest)
    rise = fresh * products + carry * total - shared * level / weight
    return max(errors, 0.0), max(errors - rise * rise / (run - shared * shared / weight), 0.0)


@inlined
def _costs(code: Code, start: int, stop: int) -> tuple[float, float]:
    level, line = _squared_errors(code, start, stop)
    base = code.prior + code.floor * (stop - start)
    return level + base, (line + base) * code.by_length[stop - start, LINE_FACTOR]


@inlined
def _bits(code: Code, start: int, stop: int) -> float:
    if not len(code.moments):
        return _label_bits(code, start, stop)
    level, line = _costs(code, start, stop)
    bits = 0.5 * (stop - start + code.prior_rows) * math.log2(min(level, line))
    escapes = code.sums[stop, ESCAPES] - code.sums[start + 1, ESCAPES]
    return float(bits + escapes + code.by_length[stop - start, FIXED_BITS])


@inlined
def _weakest(places: Ints, rivals: Ints, totals: Floats, stop: int) -> int:
    """Of the two rival starts that are nearest in age, the one that has been doing worse."""
    nearest, least = 1, math.inf
    for rival in range(1, _RIVALS):
        ratio = (stop - places[rivals[rival - 1]]) / (stop - places[rivals[rival]])
        if ratio < least:
            nearest, least = rival, ratio
    return nearest if totals[nearest] >= totals[nearest - 1] else nearest - 1


@kernel
def _partition(
    code: Code, places: Ints, price: float, best: Floats, starts: Ints, rivals: Ints, totals: Floats
) -> None:
    """Optimal partitioning, which keeps a few rival starts for the last segment, of every age.

    `best[p]` gets the least length up to `places[p]`, and `starts[p]` that last segment's start.
    """
    count = waiting = 0
    for place in range(1, len(places)):
        stop = places[place]
        while places[waiting] <= stop - SHORTEST:
            if best[waiting] < math.inf:
                if count == _RIVALS:
                    count -= 1
                    for rival in range(_weakest(places, rivals, totals, stop), count):
                        rivals[rival], totals[rival] = rivals[rival + 1], totals[rival + 1]
                rivals[count], totals[count], count = waiting, -math.inf, count + 1
            waiting += 1
        for rival in range(count):
            totals[rival] = best[rivals[rival]] + _bits(code, places[rivals[rival]], stop)
            if totals[rival] + price < best[place]:
                best[place], starts[place] = totals[rival] + price, rivals[rival]


@kernel
def _polish(code: Code, bounds: Ints, price: float, reach: int) -> int:
    """Move each split to the best row nearby, or drop it. Returns how many bounds are left."""
    kept = 1
    for split in range(1, len(bounds) - 1):
        start, place, stop = bounds[kept - 1], bounds[split], bounds[split + 1]
        least, found = math.inf, 0
        first, last = max(place - reach, start + SHORTEST), min(place + reach, stop - SHORTEST)
        for row in range(first, last + 1):
            bits = _bits(code, start, row) + _bits(code, row, stop)
            if bits < least:
                least, found = bits, row
        if least + price < _bits(code, start, stop):
            bounds[kept], kept = found, kept + 1
    bounds[kept] = bounds[-1]
    return kept + 1


@kernel
def _measure(code: Code, starts: Ints, stops: Ints, bits: Floats, is_line: Ints) -> None:
    for segment, start in enumerate(starts):
        bits[segment] = _bits(code, start, stops[segment])
        if len(code.moments):
            level, line = _costs(code, start, stops[segment])
            is_line[segment] = line < level


@kernel
def vague_bits(code: Code, bounds: Ints) -> float:
    """What is saved by naming each split's row only as exactly as the values tell it."""
    bits = 0.0
    for split in range(1, len(bounds) - 1):
        start, place, stop = bounds[split - 1], bounds[split], bounds[split + 1]
        own, rows = _bits(code, start, place) + _bits(code, place, stop), 0.0
        first = max(place - _VAGUEST, start + SHORTEST)
        for row in range(first, min(place + _VAGUEST, stop - SHORTEST) + 1):
            rows += 2.0 ** min(own - _bits(code, start, row) - _bits(code, row, stop), 0.0)
        bits += math.log2(rows)
    return bits


class Segments(NamedTuple):
    bounds: Ints
    """0, the splits, and the number of values."""
    is_line: Ints
    savings: Floats
    """Each split's, after its price."""
    bits: float


def measured(code: Code, starts: Ints, stops: Ints) -> tuple[Floats, Ints]:
    bits, is_line = np.empty(len(starts)), np.zeros(len(starts), np.int64)
    _measure(code, starts, stops, bits, is_line)
    return bits, is_line


def segments_at(code: Code, bounds: Ints, price: float) -> Segments:
    bits, is_line = measured(code, bounds[:-1], bounds[1:])
    savings = measured(code, bounds[:-2], bounds[2:])[0] - bits[:-1] - bits[1:] - price
    return Segments(bounds, is_line, savings, float(bits.sum() + price * len(savings)))


def _places(code: Code) -> tuple[Ints, int]:
    """Where a split is first tried: in each short stretch, at its greatest step."""
    size = len(code.sums) - 1
    stride = min(-(-size // _MOST_PLACES) + min(size // 500, 3), 16)
    steps = np.abs(np.diff(code.values[: size // stride * stride], prepend=0.0))
    places = steps.reshape(-1, stride).argmax(1) + np.arange(0, len(steps), stride)
    return np.concatenate(([0], places[places > 0], [size])), stride


def polished(code: Code, bounds: Ints, price: float, stride: int = 1) -> Segments:
    """With each split moved to its best row, or dropped. This overwrites `bounds`."""
    for reach in (64 * stride, 2 * stride, 2 * stride):
        bounds = bounds[: _polish(code, bounds, price, reach)]
    return segments_at(code, bounds, price)


def shortest_segments(code: Code, price: float) -> Segments:
    """Each split costs `price` bits."""
    places, stride = _places(code)
    best, starts = np.full(len(places), np.inf), np.zeros(len(places), np.int64)
    best[0] = 0.0
    _partition(code, places, price, best, starts, np.zeros(_RIVALS, np.int64), np.zeros(_RIVALS))
    path = [len(places) - 1]
    while path[-1]:
        path.append(int(starts[path[-1]]))
    return polished(code, places[path[::-1]], price, stride)


def running_sums(*columns: Floats | Ints) -> np.ndarray:
    sums = np.zeros((len(columns[0]) + 1, len(columns)), columns[0].dtype)
    for index, column in enumerate(columns):
        np.cumsum(column, out=sums[1:, index])
    return sums
