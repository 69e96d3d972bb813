"""Simple forecasters that can be asked from any past row: a season, plus a level or a line.

Rows lie on a grid of equal steps, which may have holes. Each row's place on it is its *cell*.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel

_WINDOWS = 6
"""A level is that of the last 1, 4, 16, 64, 256 or 1,024 rows."""
_ALL = 2**40
_LINES = np.array([(0, _ALL), (2, _ALL), (3, _ALL), (1, 16), (2, 64)])
"""For each line, the window of its levels, and the rows over which their slope is taken."""
_DAMPING = 4.0
"""A slope is followed for about this many times the rows that it was seen over."""
LINE_BITS = np.array([0.0] * _WINDOWS + [0.1, 0.1, 0.1, 0.3, 0.3])
"""What each of a season's experts pays on every value, for having a slope to state."""


class Season(NamedTuple):
    period: int
    """In cells."""
    cycles: int
    """How many of the latest make its profile."""
    smoothing: int = 0
    """How many cells on each side share in a cell's value."""


@kernel
def _fill_profile(grid: Floats, period: int, cycles: int, profile: Floats) -> None:
    """Each cell gets the mean of its phase in earlier cycles, without the least and greatest."""
    for cell in range(len(profile)):
        total, least, greatest, count = 0.0, math.inf, -math.inf, 0
        earlier = cell - period
        while earlier >= 0 and count < cycles:
            value, earlier = grid[earlier], earlier - period
            if value == value:
                total, count = total + value, count + 1
                least, greatest = min(least, value), max(greatest, value)
        if count > 2:
            profile[cell] = (total - least - greatest) / (count - 2)
        elif count:
            profile[cell] = total / count
        elif cell < len(grid) and grid[cell] == grid[cell]:
            profile[cell] = grid[cell]
        else:
            profile[cell] = profile[cell - 1] if cell else 0.0


@kernel
def _fill_levels(levels: Floats) -> None:
    """Each window's level is the mean of the middle two of four of the window before."""
    for series in levels:
        width = 1
        for window in range(1, _WINDOWS):
            finer, coarser = series[window - 1], series[window]
            for row in range(min(3 * width, len(finer))):
                coarser[row] = _first_level(finer, row, width)
            for row in range(len(finer) - 3 * width):
                a, b = finer[row], finer[row + width]
                c, d = finer[row + 2 * width], finer[row + 3 * width]
                middle = max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))
                coarser[row + 3 * width] = 0.5 * middle
            width *= 4


@inlined
def _first_level(finer: Floats, row: int, width: int) -> float:
    """Before four whole windows have passed, the median of the one to three that have."""
    whole = (row + 1) // width
    if whole < 2:
        return float(finer[row])
    a, b = finer[row], finer[row - width]
    if whole == 2:
        return float(0.5 * (a + b))
    return float(max(min(a, b), min(max(a, b), finer[row - 2 * width])))


@kernel
def _predict(
    levels: Floats,
    profiles: Floats,
    periods: Ints,
    cells: Ints,
    origins: Ints,
    aheads: Ints,
    seasonal: Floats,
    points: Floats,
) -> None:
    centres = levels[-1]
    for line in range(len(_LINES)):
        window, span = _LINES[line, 0], _LINES[line, 1]
        for case, origin in enumerate(origins):
            start = max(origin - span, min(origin // 2, 4**window - 1))
            run = max(centres[window, origin] - centres[window, start], 1.0)
            ahead = aheads[case] / (1.0 + aheads[case] / (_DAMPING * span))
            reach = (cells[origin] - centres[window, origin] + ahead) / run
            for season in range(len(periods)):
                level = levels[season, window, origin]
                rise = level - levels[season, window, start]
                points[season, _WINDOWS + line, case] = level + rise * reach
    for season, period in enumerate(periods):
        for case, origin in enumerate(origins):
            cell = cells[origin] + (aheads[case] - 1) % period + 1
            if cell < period:
                # No cycle came before, so the season before this one stands in.
                seasonal[season, case] = seasonal[season - 1, case]
                for expert in range(points.shape[1]):
                    points[season, expert, case] = points[season - 1, expert, case]
                continue
            seasonal[season, case] = height = profiles[season, cell]
            for window in range(_WINDOWS):
                points[season, window, case] = levels[season, window, origin] + height
            for expert in range(_WINDOWS, points.shape[1]):
                points[season, expert, case] += height


def _moving_means(values: Floats, width: int) -> Floats:
    sums = np.concatenate(([0.0], values.cumsum()))
    means: Floats = (sums[width:] - sums[:-width]) / width
    return means


def _swings(values: Floats, period: int) -> Floats:
    """The values less the mean of their last two cycles, which a line carries back to the start."""
    width = 2 * period if len(values) >= 4 * period else min(period, len(values))
    means = _moving_means(values, width)
    later = min(width, len(means) - 1)
    slope = (means[later] - means[0]) / max(later, 1)
    swings: Floats = values - np.concatenate((means[0] + slope * np.arange(1 - width, 0), means))
    return swings


def _smoothed(profile: Floats, period: int, reach: int) -> Floats:
    padded = np.concatenate((profile[period - reach : period], profile, profile[-period:][:reach]))
    return _moving_means(_moving_means(padded, reach + 1), reach + 1)


class Experts:
    """`cells` rise from 0. `seasons` are in order of period, and the first expert has none."""

    def __init__(self, values: Floats, cells: Ints, seasons: Sequence[Season]) -> None:
        self.values, self.cells = values, cells
        self._periods = np.array([1, *(season.period for season in seasons)])
        size = int(cells[-1]) + 1
        self._profiles = np.zeros((len(self._periods), size + self._periods[-1]))
        grid = np.full(size, np.nan)
        for whole, (period, cycles, smoothing) in zip(self._profiles[1:], seasons, strict=True):
            grid[cells], profile = _swings(values, period), whole[: size + period]
            _fill_profile(grid, period, cycles, profile)
            if smoothing:
                profile[:] = _smoothed(profile, period, smoothing)
        # The last series is of the cells themselves, and says where in time each level lies.
        self._levels = np.empty((len(self._periods) + 1, _WINDOWS, len(values)))
        self._levels[:-1, 0], self._levels[-1, 0] = values - self._profiles[:, cells], cells
        _fill_levels(self._levels)

    def predict(self, origins: Ints, aheads: Ints) -> tuple[Floats, Floats]:
        """From these rows, so many cells ahead: by season and expert, and each season's part."""
        seasonal = np.empty((len(self._periods), len(origins)))
        points = np.empty((len(self._periods), len(LINE_BITS), len(origins)))
        parts = self._levels, self._profiles, self._periods, self.cells
        _predict(*parts, origins, aheads, seasonal, points)
        return points, seasonal
