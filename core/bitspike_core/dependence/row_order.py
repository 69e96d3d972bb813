"""What the order of a table's rows is: nothing, an arrangement, or a series.

Sorting and blocks give a column a memory, as drift does. But an arranged column is noise around a
smooth curve or a few steps, and a series is best foretold by its last values. The shorter code
tells them apart.
"""

import math
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from bitspike_core.arrays import Floats
from bitspike_core.dependence.shapes import orthonormal
from bitspike_core.dependence.variable import Variable

_LEAST_ROWS, _SHORT_ROWS = 8, 64
_FALSE_MEMORY = 0.01
CLEAR_AUTOCORRELATION = 0.1
_SORTED_SHARE = 0.85
_STEPWISE_SHARE = 0.3
_MOST_ROWS = 50_000
_MOST_BLOCKS = 200
_CLEAR_MAJORITY = 3
_HIGHEST_DEGREE = 12
_SMOOTHINGS = (1, 2, 8, 32, 128)
_MARGIN_NATS = 0.03
"""For each row. Real blocks drift a little within themselves."""
_SERIES_NATS = 3.0
"""In favour of a series: a short one often fits a few steps by chance."""
_SPLIT_PARAMETERS = 2.5


class Pattern(Enum):
    NONE = auto()
    ROW_NUMBER = auto()
    SORTED = auto()
    GROUPED = auto()
    """Equal values stand together."""
    STEPWISE = auto()
    """Values come in long runs, and come back."""
    BLOCKS = auto()
    """Noise around a few steps, or around a trend."""
    DRIFTING = auto()


class Reading(NamedTuple):
    is_series: bool
    pattern: Pattern
    column: str | None
    """One that shows that pattern."""
    is_clear: bool


def has_memory(variable: Variable, columns: int = 1, least: float = 0.0) -> bool:
    """Whether rows are like their neighbours: the next one, the next 8 or the next sixteenth."""
    shapes = variable.shapes.values
    shapes = shapes[:, :2] if variable.has_order else shapes[:, -4:]
    rows, count = shapes.shape
    if rows < _LEAST_ROWS or not count:
        return False
    sums = np.cumsum(np.vstack([np.zeros(count), shapes]), axis=0)
    spans = {1, min(8, rows // 8), max(rows // 16, 1)}
    needed = -ndtri(_FALSE_MEMORY / (columns * len(spans) * count))
    for span in spans:
        before = sums[:-1] - sums[np.maximum(np.arange(rows) - span, 0)]
        correlations = (shapes * before).sum(axis=0) / span + 1 / rows
        sizes = np.abs(correlations) if span == 1 else correlations
        # Over a long span the law is skewed, as a chi-squared with few degrees is.
        skew = 1 + needed * math.sqrt(span / rows) / 2
        if sizes.max() > max(needed * skew / math.sqrt(rows * span), least):
            return True
    return False


def pattern_of(variable: Variable, columns: int = 1) -> Pattern:
    values = variable.values[variable.present]
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    changes, distinct = int(rises + falls), len(variable.counts)
    if len(values) < _LEAST_ROWS or not changes:
        return Pattern.NONE
    if changes < 1.2 * distinct <= 0.6 * len(values) and variable.counts.max() < 0.9 * len(values):
        return Pattern.GROUPED
    if not has_memory(variable, columns, CLEAR_AUTOCORRELATION):
        return Pattern.NONE
    if variable.has_order and max(rises, falls) >= _SORTED_SHARE * changes:
        steps = np.abs(np.diff(variable.standard))
        is_even = np.median(np.abs(steps - np.median(steps))) < 1e-6 * np.median(steps)
        return Pattern.ROW_NUMBER if is_even else Pattern.SORTED
    if changes < _STEPWISE_SHARE * (len(values) - (variable.counts**2).sum() / len(values)):
        return Pattern.STEPWISE
    line = variable.ranks[variable.present] if variable.has_order else variable.shapes.values[:, -1]
    line = line[:: math.ceil(len(line) / _MOST_ROWS)]
    line = (line - line.mean()) / (line.std() or 1.0)
    arranged = min(_block_nats(line), _trend_nats(line))
    if arranged < -_MARGIN_NATS * len(line) and _alternates(line):
        return Pattern.BLOCKS
    gain = arranged - _series_nats(line)
    return Pattern.DRIFTING if gain > _MARGIN_NATS * len(line) - _SERIES_NATS else Pattern.BLOCKS


def read_order(variables: Mapping[str, Variable]) -> Reading:
    found: dict[Pattern, list[str]] = {pattern: [] for pattern in Pattern}
    for name, variable in variables.items():
        found[pattern_of(variable, len(variables))].append(name)
    drifting, blocks, stepwise, sorted_by = (
        found[own] for own in (Pattern.DRIFTING, Pattern.BLOCKS, Pattern.STEPWISE, Pattern.SORTED)
    )
    keys = [own for own in (Pattern.SORTED, Pattern.GROUPED) if found[own]]
    # A column that a sorted one fixes closely can pass for a series, so one is not enough.
    if len(drifting) >= max(len(blocks), 1) + bool(keys):
        return Reading(True, Pattern.DRIFTING, drifting[0], not blocks and not keys)
    if not blocks and not drifting:
        # Running totals and lasting states. Read as a series, copies are still found.
        if len(sorted_by) > 1 and not found[Pattern.GROUPED]:
            return Reading(True, Pattern.SORTED, sorted_by[0], False)
        if len(stepwise) > len(found[Pattern.GROUPED]) and len(stepwise) > 1 and not sorted_by:
            return Reading(True, Pattern.STEPWISE, stepwise[0], False)
    for pattern in (*keys, Pattern.BLOCKS, Pattern.ROW_NUMBER, Pattern.STEPWISE):
        if found[pattern]:
            is_clear = (
                _CLEAR_MAJORITY * len(drifting) <= len(blocks) and pattern is not Pattern.BLOCKS
            )
            is_clear &= bool(blocks or sorted_by) or len(stepwise + found[Pattern.GROUPED]) < 2
            return Reading(False, pattern, found[pattern][0], is_clear)
    # A short series cannot show its memory beyond the doubt that many columns raise.
    short = (name for name, own in variables.items() if own.count < _SHORT_ROWS and has_memory(own))
    if len(suspects := list(short)) > 1:
        return Reading(True, Pattern.DRIFTING, suspects[0], False)
    return Reading(False, Pattern.NONE, None, True)


def _alternates(line: Floats) -> bool:
    """Whether a row is more like the last but one than the last, as where couples are listed."""
    excess = (line[2:] - line[1:-1]) ** 2 - (line[2:] - line[:-2]) ** 2
    return bool(excess.mean() > 3 * excess.std() / math.sqrt(len(excess)))


def _nats(squares: Floats, parameters: Floats, rows: int) -> float:
    """The shortest of some Gaussian codes."""
    spreads = np.maximum(squares / rows, 1e-12)
    return float(np.min(rows * np.log(spreads) + parameters * math.log(rows)) / 2)


def _nested_nats(line: Floats, terms: Floats) -> float:
    squares = len(line) - np.cumsum([0, *(line @ orthonormal(terms)) ** 2])
    return _nats(squares, np.arange(len(squares), dtype=float), len(line))


def _trend_nats(line: Floats) -> float:
    degree = min(_HIGHEST_DEGREE, len(line) // 8)
    return _nested_nats(line, legvander(np.linspace(-1, 1, len(line)), degree)[:, 1:].astype(float))


def _series_nats(line: Floats) -> float:
    """Regression on the means of the last few values."""
    sums, rows = np.append(0, np.cumsum(line)), np.arange(len(line))
    spans = np.minimum(rows[:, None], _SMOOTHINGS)
    means = (sums[:-1, None] - sums[rows[:, None] - spans]) / np.maximum(spans, 1)
    means[0] = line[0]
    return _nested_nats(line, means)


def _block_nats(line: Floats) -> float:
    """Split, time after time, where that explains most. A split states a place and a level."""
    sums = np.append(0, np.cumsum(line))

    def best_split(start: int, stop: int) -> tuple[float, int, int, int]:
        size, left = stop - start, np.arange(1, stop - start)
        if size < 2:
            return 0.0, start, start, stop
        excess = sums[start + 1 : stop] - sums[start] - left * (sums[stop] - sums[start]) / size
        gains = excess**2 * size / (left * (size - left))
        return float(gains.max()), start, start + 1 + int(gains.argmax()), stop

    splits, squares = [best_split(0, len(line))], [float(len(line))]
    for _ in range(min(_MOST_BLOCKS, len(line) // 10)):
        splits.remove(best := max(splits))
        gain, start, middle, stop = best
        squares.append(squares[-1] - gain)
        splits += [best_split(start, middle), best_split(middle, stop)]
    return _nats(
        np.array(squares), np.arange(len(squares), dtype=float) * _SPLIT_PARAMETERS, len(line)
    )
