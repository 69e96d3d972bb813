"""The shortest code for a series of numbers: its scale, its cycles, and its segments."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.choice import LONG, chosen
from bitspike_core.changes.cycles import Cycle, fitted_cycle, likely_period
from bitspike_core.changes.lines import KINDS, fit_lines
from bitspike_core.changes.notable import RECURRENCES, NumberChange, are_slight, are_teeth
from bitspike_core.changes.search import Fit, Search
from bitspike_core.changes.spikes import least_variance, running_medians, without_spikes
from bitspike_core.resolution import LARGEST_VALUE

_CYCLE_PRICE = 4.0
"""Beyond stating it: chance often puts a few even swings into a short series that wanders."""
_MOST_CYCLES = 3
_FEW_STEPS = 10
_STEP_CREDIT = 0.9
"""In a split's prices: what each of a few steps is forgiven, when a cycle is its rival."""
_SMOOTH_CARRY = 0.7


def _is_recurring(fit: Fit, rival: Fit, positions: Ints, period: float) -> bool:
    """Whether splits that the rival does without come like clockwork, as a sawtooth's do."""
    splits = positions[fit.segments.bounds[1:-1]]
    if len(splits) - len(rival.segments.savings) < RECURRENCES - 1:
        return False
    later = splits[:, None] + period * np.arange(1, RECURRENCES)
    nearest = splits[np.searchsorted(splits, later - 2.5).clip(max=len(splits) - 1)]
    return bool((np.abs(nearest - later) < 2.5).all(1).any())


def _is_stepped(fit: Fit, rival: Fit) -> bool:
    """Whether a few plain steps fit as well as the rival's cycle does, however evenly they come."""
    splits = len(fit.segments.savings)
    if not 0 < splits <= _FEW_STEPS or fit.segments.is_line.mean() > 0.25:
        return False
    spared = splits - len(rival.segments.savings)
    return (
        spared > 0 and fit.segments.bits - _STEP_CREDIT * spared * fit.price < rival.segments.bits
    )


def _with_cycles(search: Search, values: Floats, positions: Ints, least_spread: float) -> Fit:
    """A cycle is taken out if that shortens the code. It is fitted again once changes are known."""
    best, heights, cost = search.fit(values), np.zeros(len(values)), 0.0
    tried: list[float] = []

    def attempt(swings: Floats, period: float, may_grow: bool) -> tuple[Cycle, Fit]:
        cycle = fitted_cycle(swings, positions, period, may_grow)
        tame = without_spikes(swings - cycle.heights, least_spread) + cycle.heights
        if (tame != swings).any():
            cycle = fitted_cycle(tame, positions, cycle.period, False)
        fit = search.fit(values - heights - cycle.heights)
        cycle = cycle._replace(bits=cycle.bits + _CYCLE_PRICE)
        return cycle, fit._replace(bits=fit.bits + cost + cycle.bits, is_cyclic=True)

    for _ in range(_MOST_CYCLES):
        periods = (likely_period(one, positions) for one in (best.values, best.lines.errors))
        fresh = (one for one in periods if one and all(abs(one / old - 1) > 0.02 for old in tried))
        if (period := next(fresh, None)) is None:
            break
        tried.append(period)
        rest = values - heights
        # A spike that comes in every cycle is part of it, but a vast one would swamp the rest.
        reach = 3.0 * np.quantile(np.abs(rest - best.values), 0.99) + 3.0 * best.lines.errors.std()
        rest = best.values + (rest - best.values).clip(-reach, reach)
        cycle, fit = attempt(rest, period, True)
        if len(fit.segments.savings):
            again = attempt(rest - (fit.values - fit.lines.errors), cycle.period, False)
            cycle, fit = min((cycle, fit), again, key=lambda pair: pair[1].bits)
        if _is_stepped(best, fit):
            break
        if fit.bits < best.bits or _is_recurring(best, fit, positions, cycle.period):
            best, heights, cost = fit, heights + cycle.heights, cost + cycle.bits
    return best


def _with_curve(search: Search, fit: Fit, positions: Ints) -> tuple[Fit, Floats]:
    """A trend that bends steadily is shorter as a parabola than as many lines. Returns that too."""
    curve = np.zeros(len(positions))
    if fit.segments.is_line.sum() < 3:
        return fit, curve
    x = positions / positions[-1] - 0.5
    parabola = np.polyval(np.polyfit(x, fit.values, 2), x)
    rival = search.fit(fit.values - parabola)
    is_plainer = 2 * len(rival.segments.savings) < len(fit.segments.savings)
    if is_plainer and rival.segments.bits + 1.5 * math.log2(len(x)) < fit.segments.bits:
        return rival, parabola
    return fit, curve


class _Reading(NamedTuple):
    """A fit of (value - centre) / unit, or of the same of the values' logarithms."""

    bits: float
    search: Search
    values: Floats
    fit: Fit
    centre: float
    unit: float
    is_logarithmic: bool

    def back(self, scaled: Floats) -> Floats:
        values = self.centre + self.unit * scaled
        return np.exp(values) if self.is_logarithmic else values


def _read(values: Floats, positions: Ints, is_logarithmic: bool) -> _Reading:
    bits = 0.0
    if is_logarithmic:
        values = np.log(values)
        bits = float(values.sum()) / math.log(2) + math.log2(len(values))
    medians = running_medians(values)
    centre = float(np.median(medians))
    unit = float(np.abs(medians - centre).mean() or np.abs(values - centre).mean())
    values = (values - centre).clip(-1e60 * unit, 1e60 * unit) / unit
    floor = least_variance(values)
    search = Search(positions, floor)
    fit = _with_cycles(search, values, positions, math.sqrt(floor))
    bits += fit.bits + len(values) * math.log2(unit)
    if len(values) <= LONG:
        # A scale must not win by leaving out more values as spikes.
        spikes = np.count_nonzero(without_spikes(values, math.sqrt(floor)) != values)
        bits += spikes * math.log2(len(values))
    return _Reading(bits, search, values, fit, centre, unit, is_logarithmic)


def _describe(reading: _Reading, fit: Fit, curve: Floats, positions: Ints) -> list[NumberChange]:
    bounds = fit.segments.bounds
    kinds = fit.lines.kinds(positions[bounds[1:-1]], fit.code.carry)
    bounds = fit.lines.corners(positions, bounds, fit.code.carry)
    lines = fit_lines(fit.values, positions, fit.segments._replace(bounds=bounds))
    splits = bounds[1:-1]
    levels = reading.back(lines.ends(positions[splits]) + curve[splits])
    units = reading.unit * (levels if reading.is_logarithmic else 1.0)
    bend = (curve[splits] - curve[splits - 1]) / (positions[splits] - positions[splits - 1])
    slopes = units * (np.array([lines.slopes[:-1], lines.slopes[1:]]) + bend)
    spreads = units * np.array([lines.spreads[:-1], lines.spreads[1:]])
    figures = np.choose(kinds, [levels, slopes, spreads]).T.tolist()
    found = zip(splits.tolist(), kinds, fit.segments.savings.tolist(), figures, strict=True)
    return [
        NumberChange(place, KINDS[kind], bits, old, new, reading.fit.is_cyclic)
        for place, kind, bits, (old, new) in found
    ]


def number_changes(values: Floats, positions: Ints) -> list[NumberChange]:
    """`values` has no NaN, and `positions` rise from 0."""
    values = values.clip(-LARGEST_VALUE, LARGEST_VALUE)
    if values.min() == values.max():
        return []
    # Noise and cycles that grow with the level are no change on a logarithmic scale.
    low, high = np.quantile(values, [0.02, 0.98])
    scales = [False, True] if values.min() > 0.0 and high > 2.0 * low else [False]
    if len(scales) == 2 and len(values) > LONG:
        # So many steps tell the scales apart by themselves, under a Laplace code.
        logs = np.log(values)
        plain, logged = (np.abs(np.diff(one)).mean() for one in (values, logs))
        scales = [bool(math.log(logged) + logs.mean() < math.log(plain))]
    best = min((_read(values, positions, scale) for scale in scales), key=lambda one: one.bits)
    rough, curve = _with_curve(best.search, best.fit, positions)
    if (fit := chosen(best.search, rough, best.values - curve)) is None:
        return []
    changes = _describe(best, fit, curve, positions)
    is_dropped = are_teeth(changes, positions)
    if rough.code.carry > _SMOOTH_CARRY:
        is_dropped |= are_slight(changes, best.back(fit.values + curve), positions)
    return list(compress(changes, ~is_dropped))
