"""Finding a cycle in a whole series, so that its swings are not taken for changes."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import median_filter, uniform_filter1d

from bitspike_core.arrays import Floats, Ints

_FEWEST_CYCLES = 2.7
_PADDING = 4
_NEIGHBOURS = 31
_STANDS_OUT = 2.0
"""A peak's power over its neighbours', in logarithms of how many there are to choose from."""
_PHASES = 512
_MULTIPLES = (2, 3, 4, 7)
_LONG = 50_000


class Cycle(NamedTuple):
    period: float
    """In positions."""
    heights: Floats
    """At each value."""
    bits: float
    """What it costs to state."""
    saving: float
    """Roughly, and after that."""


def _on_grid(values: Floats, positions: Ints) -> Floats:
    grid: Floats = np.interp(np.arange(positions[-1] + 1), positions, values)
    return grid


def likely_period(values: Floats, positions: Ints) -> float | None:
    """That of the strongest line in the spectrum that stands out from its neighbours."""
    grid = _on_grid(values, positions)
    size = len(grid)
    grid -= np.linspace(grid[: size // 8 + 1].mean(), grid[-1 - size // 8 :].mean(), size)
    padding = _PADDING if size < _LONG else 2
    length = fft.next_fast_len(padding * size, real=True)
    power = np.abs(fft.rfft(grid - grid.mean(), length)) ** 2
    # Steps and wandering make the spectrum fall, and a median of neighbours follows a fall.
    coarse = median_filter(power[::padding], min(_NEIGHBOURS, size // 4 | 1), mode="nearest")
    background = np.repeat(coarse, padding)[: len(power)] / math.log(2)
    is_line = power > _STANDS_OUT * math.log(size) * background
    is_line[1:-1] &= (power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:])
    is_line[: math.ceil(_FEWEST_CYCLES * length / size)] = False
    return length / float(np.argmax(power * is_line)) if is_line.any() else None


class _Folder:
    """Folds values by a period, and keeps the harmonics that pay for themselves."""

    def __init__(self, values: Floats, positions: Ints, period: float) -> None:
        grid = _on_grid(values, positions)
        width = round(period * math.ceil(8 / period))
        level = uniform_filter1d(grid, width)
        # Near the ends there is no whole cycle to average, so the level goes on straight.
        for end in (level, level[::-1]):
            first, second = width // 2 + 1, min(width // 2 + 1 + width, len(end) - width // 2 - 2)
            slope = (end[second] - end[first]) / max(second - first, 1)
            end[:first] = end[first] + slope * np.arange(-first, 0)
        self.swings, self._positions = values - level[positions], positions

    def _phases(self, period: float) -> tuple[Ints, int]:
        if period % 1.0 == 0.0 and period <= _PHASES:
            return self._positions % int(period), int(period)
        # In fixed point, where overflow does no harm, this is several times faster.
        phases = self._positions * round(_PHASES / period * 2**40) + 2**39
        phases >>= 40
        phases &= _PHASES - 1
        return phases, _PHASES

    def _harmonics(self, period: float) -> tuple[np.ndarray, Ints, int]:
        phases, count = self._phases(period)
        sums = fft.rfft(np.bincount(phases, self.swings, count))[: int(period / 2) + 1]
        sums[0] = 0.0
        return sums / len(phases), phases, count

    def strength(self, period: float, kept: Ints) -> float:
        harmonics, _, _ = self._harmonics(period)
        return float((np.abs(harmonics[kept[kept < len(harmonics)]]) ** 2).sum())

    def fold(self, period: float) -> tuple[Cycle, Ints]:
        harmonics, phases, count = self._harmonics(period)
        size, power = len(phases), np.abs(harmonics) ** 2
        kept, price = np.array([power.argmax()]), math.log2(size) + 1.0
        for _ in range(3):
            chosen = np.zeros_like(harmonics)
            chosen[kept] = harmonics[kept]
            heights = (fft.irfft(chosen, count) * count)[phases]
            rest = self.swings - heights
            variance = rest @ rest / size + 1e-300
            carry = min(max(rest[1:] @ rest[:-1] / size / variance, 0.0), 0.95)
            turns = np.cos(2 * np.pi * np.arange(len(power)) / period)
            noise = variance * (1 - carry**2) / (1 + carry**2 - 2 * carry * turns)
            savings = size * power / noise / math.log(2) - price
            before, kept = kept, np.flatnonzero(savings > 0.0)
            if len(kept) <= len(before):
                break
        bits = price * (len(before) + 1)
        whole = self.swings @ self.swings / size + 1e-300
        return Cycle(period, heights, bits, size / 2 * math.log2(whole / variance) - bits), before

    def sharpened(self, period: float, kept: Ints) -> float:
        """The period nearby at which these harmonics are strongest, by parabolas through three."""
        frequency, step = 1.0 / period, 0.15 / self._positions[-1]
        for _ in range(3):
            low, middle, high = (
                self.strength(1.0 / (frequency + side * step), kept) for side in (-1, 0, 1)
            )
            bend = 2.0 * middle - low - high
            move = (high - low) / (2.0 * bend) if bend > 0.0 else math.copysign(2.0, high - low)
            frequency, step = frequency + step * min(max(move, -2.0), 2.0), step / 2
        return max(1.0 / frequency, 2.0)


def fitted_cycle(values: Floats, positions: Ints, period: float, may_grow: bool) -> Cycle:
    """Near this period; or, with `may_grow`, a multiple of it that saves more."""
    folder = _Folder(values, positions, period)
    period = folder.sharpened(period, folder.fold(period)[1])
    cycle = max((folder.fold(one)[0] for one in (round(period), period)), key=_worth)
    longest = positions[-1] / _FEWEST_CYCLES
    for multiple in _MULTIPLES if may_grow else ():
        if multiple * cycle.period <= longest:
            longer = _Folder(values, positions, multiple * cycle.period)
            own, rival = (longer.fold(times * cycle.period)[0] for times in (1, multiple))
            if rival.saving > own.saving + own.bits:
                return rival
    return cycle


def _worth(cycle: Cycle) -> float:
    """A whole period is shorter to state."""
    return cycle.saving + 3.0 * (cycle.period % 1.0 == 0.0)
