"""Quantiles from the experts' own record: how each has done, as far ahead, on the rows so far."""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.forecasts.experts import LINE_BITS, WINDOWS, Experts
from bitspike_core.forecasts.quantiles import kindred_quantiles, opinion_quantiles

_CASES = 384
_HORIZON_RATIO = 4
_MEMORY_ROWS = 24.0
_WEIGHT_DECAY, _ERROR_DECAY = 1.5, 0.7
"""A case counts as its age to minus this power: for the experts' weights, and for their errors."""
_ESCAPE = 6.0
"""In mean errors. The code charges no more for a larger one."""
_EVIDENCE, _OPINION_EVIDENCE = 16.0, 10.0
"""An expert's weight is that of its code for this many values: in the mix, and as an opinion."""
_KINDRED = 1.7
"""An error counts half if its forecast's height was a mean error over this from the new one's."""
_CARRIED = 0.4
"""The share of an expert's code length that comes from the horizon before."""
_BIAS = 0.03
"""The square of the errors' median, over that of their spread, at which half of it is believed."""
_WIDENING, _FEW_ROWS, _OVERLAP = 0.87, 6.0, 2.4
"""The band's factor: always, and then over the number of rows, alone and times the overlap."""
_UNDERSTATED = 1.25
"""A short past shows less growth in the errors than there is, by about this factor."""
_ANCHORS = np.array([0.1, 0.5, 0.9])
_TINY = 1e-12


class _Record(NamedTuple):
    """Of the experts, at one horizon."""

    horizon: int
    bits: Floats
    weights: Floats
    errors: Floats
    """Of their weighted forecast, in rising order."""
    shares: Floats
    """How much each error counts."""
    heights: Floats
    """Of the forecast that made it."""
    size: float
    """The mean error."""
    spread: float
    """Between the errors' outer deciles."""
    noise: float
    """The same, one step ahead."""

    @property
    def overlap(self) -> float:
        """For about how many rows an error lasts."""
        return self.horizon * max(1.0 - (self.noise / self.spread) ** 2, 0.0)


def _likeness(experts: Experts) -> Floats:
    """For each row, from 0 to 1: whether it was as far from its usual level as the last row is."""
    sizes = np.abs(experts.departures())
    sizes = np.arcsinh(sizes / (sizes.mean() + _TINY))
    likeness: Floats = 1.0 / (1.0 + (sizes - sizes[-1]) ** 2)
    return likeness


def _weights(bits: Floats, evidence: float) -> Floats:
    weights: Floats = np.exp2(evidence * (bits.min() - bits))
    weights /= weights.sum()
    return weights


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


def _mix(weights: Floats, points: Floats, seasonal: Floats) -> tuple[Floats, Floats]:
    """The weighted forecast, and its height.

    A trend reaches no height twice, so the more the lines weigh, the more it is the season's alone.
    """
    by_season = weights.reshape(len(seasonal), -1)
    mixed, heights = weights @ points.reshape(len(weights), -1), by_season.sum(1) @ seasonal
    heights += by_season[:, :WINDOWS].sum() * (mixed - heights)
    return mixed, heights


def _backtest(experts: Experts, likeness: Floats, horizon: int, before: _Record | None) -> _Record:
    cells = experts.cells
    origins, targets, ages, rows = _cases(cells, horizon)
    points, seasonal = experts.predict(origins, cells[targets] - cells[origins])
    values, shares = experts.values[targets], rows * ages**-_WEIGHT_DECAY * likeness[origins]
    shares /= shares.sum()
    misses = points.reshape(-1, len(values)) - values
    np.abs(misses, out=misses)
    np.minimum(misses, _ESCAPE * (misses @ shares).min() + 1e3 * _TINY, out=misses)
    # But for a constant, this is each value's length under a Laplace code fitted to the misses.
    bits = (np.log2(misses @ shares + _TINY).reshape(len(points), -1) + LINE_BITS).ravel()
    if before is not None:
        bits += _CARRIED * (before.bits - bits)
    weights = _weights(bits, _EVIDENCE)

    mixed, heights = _mix(weights, points, seasonal)
    shares = rows * ages**-_ERROR_DECAY
    shares /= shares.sum()
    errors = values - mixed
    size, order = float(np.abs(errors) @ shares) + _TINY, errors.argsort()
    errors, shares = errors[order], shares[order]
    low, high = np.interp(_ANCHORS[::2], shares.cumsum() - shares / 2, errors)
    spread = high - low + _TINY
    noise = spread if before is None else before.noise
    return _Record(horizon, bits, weights, errors, shares, heights[order], size, spread, noise)


def _quantiles_by(record: _Record, experts: Experts, aheads: Ints, levels: Floats) -> Floats:
    """The band's middle, and then each level's distance from it. `levels` has the anchors."""
    last = np.full(len(aheads), len(experts.values) - 1)
    points, seasonal = experts.predict(last, aheads)
    mixed, heights = _mix(record.weights, points, seasonal)
    errors, unit = np.empty((len(aheads), len(levels))), _KINDRED / record.size
    known = record.errors, record.shares, record.heights * unit
    kindred_quantiles(*known, heights * unit, levels, np.empty(len(record.errors)), errors)
    anchors = levels.searchsorted(_ANCHORS)
    low, middle, high = errors[:, anchors].T
    # A bias that is small beside the errors' spread is mostly chance.
    mixed += middle**3 / (middle**2 + _BIAS * (high - low) ** 2 + _TINY**2)
    # Cases overlap, and the weights were chosen on them, so they understate the errors.
    widening = _WIDENING + (_FEW_ROWS + _OVERLAP * record.overlap) / len(experts.values)
    # Where the experts now disagree, past errors do not tell all that may go wrong.
    weights, opinions = _weights(record.bits, _OPINION_EVIDENCE), np.empty_like(errors)
    points = points.reshape(len(weights), -1)
    opinion_quantiles(points, weights, levels, points[:, 0].argsort(), opinions)
    median = opinions[:, anchors[1], None]
    distances = np.hypot(widening * (errors - middle[:, None]), opinions - median)
    return np.hstack(((mixed[:, None] + median) / 2, np.sign(levels - 0.5) * distances))


def _growth(records: list[_Record]) -> float:
    """The power of the horizon by which errors grow: 0 for noise, 0.5 for a random walk."""
    if len(records) < 2:
        return 0.5
    last = records[-1]
    power = math.log(last.spread / last.noise) / math.log(last.horizon)
    return min(max(_UNDERSTATED * power, 0.0), 1.0)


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
    likeness = _likeness(experts)
    records = [_backtest(experts, likeness, 1, None)]
    while records[-1].horizon < min(furthest, longest):
        horizon = min(_HORIZON_RATIO * records[-1].horizon, longest)
        records.append(_backtest(experts, likeness, horizon, records[-1]))
    anchored = np.array(sorted({*levels.tolist(), *_ANCHORS.tolist()}))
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
