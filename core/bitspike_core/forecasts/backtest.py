"""Quantiles from the experts' own record: how each has done, as far ahead, on the rows so far."""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.forecasts.experts import LINE_BITS, Experts

_CASES = 384
_HORIZON_RATIO = 4
_MEMORY_ROWS = 24.0
_WEIGHT_DECAY, _ERROR_DECAY = 1.5, 0.7
"""A case counts as its age to minus this power: for the experts' weights, and for their errors."""
_ESCAPE = 5.0
"""In mean errors. The code charges no more for a larger one."""
_EVIDENCE = 14.0
"""An expert's weight is that of its code for this many values."""
_CARRIED = 0.4
"""The share of an expert's code length that comes from the horizon before."""
_DISCORD_POWER = 0.3
_KINSHIP = 1.0
_BIAS = 0.03
_WIDENING, _OVERLAP = 1.05, 0.5
_ANCHORS = np.array([0.1, 0.5, 0.9])
_TINY = 1e-12


class _Record(NamedTuple):
    """Of the experts, at one horizon."""

    horizon: int
    bits: Floats
    weights: Floats
    errors: Floats
    """Of their weighted forecast, in rising order, and as if they had agreed as much as usual."""
    shares: Floats
    """How much each error counts."""
    heights: Floats
    """The season's part in the forecast that made it."""
    size: float
    """The mean error."""
    discord: float
    """The mean distance of the experts from their weighted forecast."""


def _cases(cells: Ints, horizon: int) -> tuple[Ints, Ints, Floats, Floats]:
    """Origins and targets, sparser in the past; their ages, and the rows that each stands for."""
    first = int(np.searchsorted(cells, cells[min(len(cells) // 4, 96)] + horizon))
    count = len(cells) - min(first, len(cells) - 1)
    places = np.arange(min(count, _CASES))
    stretch = max(count - _CASES, 0) / _CASES**3
    ages = places + stretch * places**3
    targets = len(cells) - 1 - ages.astype(np.int64)
    origins = np.searchsorted(cells, cells[targets] - horizon, "right").clip(1) - 1
    return origins, targets, ages + (_MEMORY_ROWS + horizon), 1.0 + 3.0 * stretch * places**2


def _mix(weights: Floats, points: Floats, seasonal: Floats) -> tuple[Floats, Floats, Floats]:
    """The weighted forecast, the season's part in it, and the experts' mean distance from it."""
    heights = weights.reshape(len(seasonal), -1).sum(1) @ seasonal
    leading = np.flatnonzero(weights)
    weights, points = weights[leading], points.reshape(-1, points.shape[2])[leading]
    mixed = weights @ points
    return mixed, heights, weights @ np.abs(points - mixed)


def _doubt(discord: Floats, usual: float) -> Floats:
    """Errors are larger where the experts disagree."""
    doubt: Floats = ((np.minimum(discord / usual, 1e3) + 0.5) / 1.5) ** _DISCORD_POWER
    return doubt


def _backtest(experts: Experts, horizon: int, before: _Record | None) -> _Record:
    cells = experts.cells
    origins, targets, ages, rows = _cases(cells, horizon)
    points, seasonal = experts.predict(origins, cells[targets] - cells[origins])
    values, shares = experts.values[targets], rows * ages**-_WEIGHT_DECAY
    shares /= shares.sum()
    misses = np.abs(points.reshape(-1, len(values)) - values)
    np.minimum(misses, _ESCAPE * (misses @ shares).min() + 1e3 * _TINY, out=misses)
    # But for a constant, this is each value's length under a Laplace code fitted to the misses.
    bits = (np.log2(misses @ shares + _TINY).reshape(len(points), -1) + LINE_BITS).ravel()
    if before is not None:
        bits += _CARRIED * (before.bits - bits)
    weights = np.exp2(_EVIDENCE * (bits.min() - bits))
    weights[weights < 1e-3] = 0.0
    weights /= weights.sum()

    mixed, heights, discord = _mix(weights, points, seasonal)
    shares = rows * ages**-_ERROR_DECAY
    shares /= shares.sum()
    errors = values - mixed
    size, usual = np.abs(errors) @ shares + _TINY, discord @ shares + _TINY
    errors /= _doubt(discord, usual)
    order = errors.argsort()
    return _Record(
        horizon, bits, weights, errors[order], shares[order], heights[order], size, usual
    )


@kernel
def _kindred_quantiles(
    errors: Floats,
    shares: Floats,
    heights: Floats,
    wanted: Floats,
    levels: Floats,
    counted: Floats,
    quantiles: Floats,
) -> None:
    """For each `wanted` height, quantiles of the errors, of which those made near it count most."""
    for step, height in enumerate(wanted):
        for case in range(len(errors)):
            counted[case] = shares[case] / (1.0 + (heights[case] - height) ** 2)
        total = 0.0
        for case in range(len(errors)):
            counted[case], total = total + 0.5 * counted[case], total + counted[case]
        above = 0
        for column, level in enumerate(levels):
            while above < len(errors) - 1 and counted[above] < level * total:
                above += 1
            below = max(above - 1, 0)
            part = (level * total - counted[below]) / (counted[above] - counted[below] + 1e-300)
            part = min(max(part, 0.0), 1.0)
            quantiles[step, column] = errors[below] + part * (errors[above] - errors[below])


def _quantiles_by(record: _Record, experts: Experts, aheads: Ints, levels: Floats) -> Floats:
    """The band's middle, and then each level's distance from it. `levels` has the anchors."""
    last = np.full(len(aheads), len(experts.values) - 1)
    mixed, heights, discord = _mix(record.weights, *experts.predict(last, aheads))
    errors, unit = np.empty((len(aheads), len(levels))), _KINSHIP / record.size
    known = record.errors, record.shares, record.heights * unit
    _kindred_quantiles(*known, heights * unit, levels, np.empty(len(record.errors)), errors)
    errors *= _doubt(discord, record.discord)[:, None]
    low, middle, high = errors[:, np.searchsorted(levels, _ANCHORS)].T
    # A bias that is small beside the errors' spread is mostly chance.
    mixed += middle**3 / (middle**2 + _BIAS * (high - low) ** 2 + _TINY**2)
    # Cases overlap, and the weights were chosen on them, so they understate the errors.
    widening = _WIDENING + _OVERLAP * (record.horizon + 4) / len(experts.values)
    return np.column_stack((mixed, widening * (errors - middle[:, None])))


def _spread(record: _Record) -> float:
    low, high = np.interp(_ANCHORS[::2], record.shares.cumsum() - record.shares / 2, record.errors)
    return float(high - low) + _TINY


def _growth(records: list[_Record]) -> float:
    """The power of the horizon by which errors grow: 0 for noise, 0.5 for a random walk."""
    if len(records) < 2:
        return 0.5
    first, last = records[max(len(records) - 3, 0)], records[-1]
    power = math.log(_spread(last) / _spread(first)) / math.log(last.horizon / first.horizon)
    return min(max(1.2 * power - 0.05, 0.0), 1.0)


def _with_tails(distances: Floats, levels: Floats) -> Floats:
    """Few errors lie past the outer deciles, so a logistic tail is the least that is allowed."""
    low, _, high = np.searchsorted(levels, _ANCHORS)
    reach = np.abs(np.log(levels / (1.0 - levels))) / math.log(9.0)
    below, above = distances[:, :low], distances[:, high + 1 :]
    np.minimum(below, distances[:, low, None] * reach[:low], out=below)
    np.maximum(above, distances[:, high, None] * reach[high + 1 :], out=above)
    return distances


def forecast_quantiles(experts: Experts, aheads: Ints, levels: Floats) -> Floats:
    """A row for each number of cells ahead, and a column for each level.

    The experts are tested at horizons 1, 4, 16 and so on, and a step between two takes from both.
    """
    longest, furthest = max(len(experts.values) // 4, 1), int(aheads.max())
    records = [_backtest(experts, 1, None)]
    while records[-1].horizon < min(furthest, longest):
        horizon = min(_HORIZON_RATIO * records[-1].horizon, longest)
        records.append(_backtest(experts, horizon, records[-1]))
    anchored = np.union1d(levels, _ANCHORS)
    horizons = [record.horizon for record in records]
    places = np.interp(np.log(aheads), np.log(horizons), np.arange(len(records)))
    found = np.zeros((len(aheads), 1 + len(anchored)))
    for place, record in enumerate(records):
        shares = 1.0 - np.abs(places - place)
        if len(steps := np.flatnonzero(shares > 0.0)):
            own = _quantiles_by(record, experts, aheads[steps], anchored)
            found[steps] += shares[steps, None] * own
    if furthest > longest:
        found[:, 1:] *= np.maximum(aheads / longest, 1.0)[:, None] ** _growth(records)
    distances = _with_tails(found[:, 1:], anchored)
    quantiles: Floats = found[:, :1] + distances[:, np.searchsorted(anchored, levels)]
    return quantiles
