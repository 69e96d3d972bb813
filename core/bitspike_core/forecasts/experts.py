"""Simple forecasters that can be asked from any past row: a season, plus a level or a line.

Rows lie on a grid of equal steps, which may have holes. Each row's place on it is its *cell*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel

WINDOWS = 6
"""A level is the median of the last 1, 4, 16, 64, 256 or 1,024 rows."""
_PARTS = 16
_ALL = 2**40
_LINES = np.array([(0, _ALL), (2, _ALL), (3, _ALL), (1, 16), (2, 64)])
"""For each line, the window of its levels, and the rows over which their slope is taken."""
_DAMPING = 4.0
"""A slope is followed for about this many times the rows that it was seen over."""
LINE_BITS = np.array([0.0] * WINDOWS + [0.1, 0.1, 0.1, 0.3, 0.3])
"""What each of a season's experts pays on every value, for having a slope to state."""


class Season(NamedTuple):
    period: int
    """In cells."""
    cycles: int
    """How many of the latest make its profile."""
    smoothing: int = 0
    """How many cells on each side share in a cell's value."""


@inlined
def _insert(ranked: Floats, count: int, place: int, value: float) -> float:
    """Into the first `count` of `ranked`, of which `place` is free. Returns their median."""
    while place < count - 1 and ranked[place + 1] < value:
        ranked[place], place = ranked[place + 1], place + 1
    while place > 0 and ranked[place - 1] > value:
        ranked[place], place = ranked[place - 1], place - 1
    ranked[place] = value
    return float(0.5 * (ranked[(count - 1) // 2] + ranked[count // 2]))


@kernel
def _fill_profile(grid: Floats, period: int, cycles: int, ranked: Floats, profile: Floats) -> None:
    """Each cell gets the median of its phase in earlier cycles. `ranked` is scratch."""
    for cell in range(len(profile)):
        median, count, earlier = profile[cell - 1] if cell else 0.0, 0, cell - period
        if cell < len(grid) and grid[cell] == grid[cell]:
            median = grid[cell]
        while earlier >= 0 and count < cycles:
            if grid[earlier] == grid[earlier]:
                median, count = _insert(ranked, count + 1, count, grid[earlier]), count + 1
            earlier -= period
        profile[cell] = median


@kernel
def _fill_levels(levels: Floats, ranked: Floats) -> None:
    """Running medians. A long one is of 16 shorter ones, and moves only once for each of those."""
    rows = levels.shape[2]
    for series in range(len(levels)):
        for window in range(1, WINDOWS):
            finer, coarser = levels[series, max(window - 2, 0)], levels[series, window]
            stride, width, count = 4 ** max(window - 2, 0), min(4**window, _PARTS), 0
            first = (rows - 1) % stride
            for row in range(first):
                coarser[row] = finer[row]
            for row in range(first, rows, stride):
                place = count
                if count < width:
                    count += 1
                else:
                    place, oldest = 0, finer[row - width * stride]
                    for rank in range(width):
                        place += ranked[rank] < oldest
                median = _insert(ranked, count, place, finer[row])
                for held in range(row, min(row + stride, rows)):
                    coarser[held] = median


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
                points[season, WINDOWS + line, case] = level + rise * reach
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
            for window in range(WINDOWS):
                points[season, window, case] = levels[season, window, origin] + height
            for expert in range(WINDOWS, points.shape[1]):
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
            _fill_profile(grid, period, cycles, np.empty(cycles), profile)
            if smoothing:
                profile[:] = _smoothed(profile, period, smoothing)
        # The last series is of the cells themselves, and says where in time each level lies.
        self._levels = np.empty((len(self._periods) + 1, WINDOWS, len(values)))
        self._levels[:-1, 0], self._levels[-1, 0] = values - self._profiles[:, cells], cells
        _fill_levels(self._levels, np.empty(_PARTS))

    def departures(self) -> Floats:
        """Each value, less the median of the last 64."""
        departures: Floats = self.values - self._levels[0, 3]
        return departures

    def predict(self, origins: Ints, aheads: Ints) -> tuple[Floats, Floats]:
        """From these rows, so many cells ahead: by season and expert, and each season's part."""
        seasonal = np.empty((len(self._periods), len(origins)))
        points = np.empty((len(self._periods), len(LINE_BITS), len(origins)))
        parts = self._levels, self._profiles, self._periods, self.cells
        _predict(*parts, origins, aheads, seasonal, points)
        return points, seasonal
