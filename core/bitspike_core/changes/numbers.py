"""The shortest code for a series of numbers: its cycles, its noise's memory, and its segments."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.cycles import Cycle, fitted_cycle, likely_period
from bitspike_core.changes.lines import KINDS, Lines, fit_lines
from bitspike_core.changes.notable import RECURRENCES, NumberChange, are_slight, are_teeth
from bitspike_core.changes.segments import (
    ESCAPES,
    SHORTEST,
    Code,
    Segments,
    running_sums,
    segments_at,
    shortest_segments,
)
from bitspike_core.changes.spikes import (
    least_variance,
    local_spreads,
    running_medians,
    without_spikes,
)
from bitspike_core.resolution import LARGEST_VALUE

PRIOR_ROWS = 3.0
"""A segment's spread is learned as if it began with this many rows of the series' usual noise."""
_PLAIN_PRIOR_ROWS = 300.0
"""So many that segments share one spread, and do not each pay to learn it."""
_SHARED_SPREAD_PRICE = 1.5
_PRICE = 2.5
"""What a split costs, beyond naming its row."""
_RELIEF, _RELIEF_ROWS = 3.5, 200
"""After one change others are likelier, so later splits cost less. This fades with more rows."""
_SLOPE_PRICE = 3.0
_CYCLE_PRICE = 4.0
"""Beyond stating it: chance often puts a few even swings into a short series that wanders."""
_CLIP = 2.5
"""In spreads. An innovation beyond it pays as a power tail does, and not by its square."""
_TAIL_POWER, _LASTING_POWER = 3.0, 1.5
"""The second is added as the carry nears 1, where a wild innovation is a jump that lasts."""
_TAIL_PRICE = 40.0
"""A split costs this many rows' mean escape more, since heavy tails make chance clusters."""
_LONG = 50_000
_MOST_CYCLES = 3
_LEAST_SMOOTHNESS = 0.15
_FEW_STEPS = 10
_STEP_CREDIT = 0.9
"""In a split's prices: what each of a few steps is forgiven, when a cycle is its rival."""
_DOUBT_ROWS = 50
"""In so few rows, noise most often passes for a change. The next two prices fade with more."""
_DOUBT_PRICE, _FIRST_PRICE = 3.0, 2.0
"""What each split pays if the series may be wandering, and the first pays in any case."""
_MOST_TAIL_DOUBT = 5.0
"""In a series that wanders, a heavy tail looks like a jump, and the first split pays for that."""
_SMOOTH_CARRY = 0.7


class Fit(NamedTuple):
    values: Floats
    """Without their cycles and spikes."""
    code: Code
    segments: Segments
    lines: Lines
    price: float
    bits: float
    is_cyclic: bool = False
    """Whether a cycle was taken out."""


def _shortest(fits: list[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.bits)


def _tail_price(fit: Fit) -> float:
    escapes = np.delete(np.diff(fit.code.sums[:, ESCAPES]), fit.segments.bounds[:-1])
    return _TAIL_PRICE * float(escapes.mean())


def _correlation(first: Floats, second: Floats) -> float:
    return float(first @ second / (math.sqrt(first @ first) * math.sqrt(second @ second) + 1e-300))


def _by_length(size: int, prior_rows: float) -> tuple[Floats, Floats]:
    """For each length of segment: the bits of learning its spread, and a slope's factor."""
    lengths = np.arange(size + 1.0)
    rows = lengths + prior_rows
    fixed = (lengths * math.log2(math.e) - (rows - 1.0) * np.log2(rows) - math.log2(prior_rows)) / 2
    return fixed, np.exp2((np.log2(lengths + 1.0) + 2.0 * _SLOPE_PRICE) / rows)


class Search:
    """For one series, which may be tried with several cycles taken out."""

    def __init__(self, positions: Ints, floor: float) -> None:
        self._positions, self._floor = positions, floor
        self._moments = running_sums(positions, positions * positions)
        self._price = math.log2(len(positions)) + _PRICE
        self._relief = _RELIEF * min(_RELIEF_ROWS / len(positions), 1.0)
        self._free = _by_length(len(positions), PRIOR_ROWS)

    def code(self, values: Floats, carry: float, is_plain: bool = False) -> Code:
        """A plain code has only levels, with one spread between them."""
        positions = self._positions
        innovations = values - carry * np.append(values[0], values[:-1])
        if positions[-1] >= len(positions):
            # A trend goes on through missing rows.
            gaps = np.diff(positions)
            innovations[1:] -= carry * np.median(np.diff(values) / gaps) * (gaps - 1)
        # Rounding in the running sums must not pass for a signal.
        floor = self._floor + 1e-14 * (float(values @ values) + len(values)) / 5
        medians, spreads = (
            running_medians(innovations),
            local_spreads(innovations, math.sqrt(floor)),
        )
        away = innovations - medians
        excess = np.maximum(np.abs(away) / (_CLIP * spreads), 1.0)
        innovations = medians + away / excess
        steps = np.minimum(np.abs(np.diff(innovations)), 2.0 * _CLIP * spreads[1:])
        variance = steps @ steps / (2 * len(steps)) + floor
        escapes = (_TAIL_POWER + _LASTING_POWER * carry**2) * np.log2(excess)
        sums = running_sums(innovations, innovations**2, innovations * positions, escapes)
        # A level is stated as finely as its rows tell it, which is less finely the more they carry.
        first_weight = 1.0 - carry**2
        prior_rows = _PLAIN_PRIOR_ROWS if is_plain else PRIOR_ROWS
        fixed, factors = _by_length(len(values), prior_rows) if is_plain else self._free
        fixed = fixed + np.log2(first_weight + (1.0 - carry) ** 2 * np.arange(len(fixed))) / 2
        fixed -= math.log2(first_weight) + prior_rows / 2 * math.log2(variance)
        by_length = np.column_stack((fixed, factors + (math.inf if is_plain else 0.0)))
        prior = prior_rows * variance
        return Code(sums, self._moments, values, by_length, carry, prior, floor, prior_rows)

    def _fit_of(self, code: Code, segments: Segments, price: float) -> Fit:
        lines = fit_lines(code.values, self._positions, segments)
        bits = segments.bits + (math.log2(len(code.values)) / 2 if code.carry else 0.0)
        return Fit(code.values, code, segments, lines, price, bits)

    def _split(self, code: Code, price: float) -> Fit:
        return self._fit_of(code, shortest_segments(code, price), price)

    def _carry_of(self, errors: Floats, parameters: int) -> float:
        """With Kendall's correction for what the fitted levels and slopes hide."""
        carry = _correlation(errors[1:], errors[:-1])
        carry += (parameters * (1.0 + carry) + 2.0 * carry) / len(errors)
        return min(max(carry, 0.0), 1.0 - 1.0 / (len(errors) + 200))

    def _fits(self, values: Floats, most: float, price: float) -> list[Fit]:
        """A change and a noise that wanders look alike, so the search starts from both readings."""
        tried = [0.0, most] if most > 1.0 / math.sqrt(len(values)) else [0.0]
        fits = [self._split(self.code(values, carry), price) for carry in tried]
        for _ in range(3):
            for fit in (_shortest(fits), fits[0]):
                parameters = int((fit.segments.is_line + 1).sum())
                carry = self._carry_of(fit.lines.errors / fit.lines.spread_of_rows, parameters)
                if min(abs(carry - other) for other in tried) > (1.0 - carry) / 5:
                    tried.append(carry)
                    fits.append(self._split(self.code(values, carry), price))
                    break
        return fits

    def fit(self, values: Floats) -> Fit:
        """The shortest of the free codes, the plain code, and those with no split."""
        values = without_spikes(values, math.sqrt(self._floor))
        size = len(values)
        whole = Segments(np.array([0, size]), np.ones(1, np.int64), np.empty(0), 0.0)
        most = self._carry_of(fit_lines(values, self._positions, whole).errors, 2)
        shortness = min(size / _DOUBT_ROWS, _DOUBT_ROWS / size)
        doubt = _DOUBT_PRICE * shortness * most**2
        fits = self._fits(values, most, self._price + doubt)
        if size > _LONG:
            return _shortest(fits)
        plain = self._split(
            self.code(values, 0.0, is_plain=True), self._price + doubt - self._relief
        )
        plain = plain._replace(bits=plain.bits + self._relief + _SHARED_SPREAD_PRICE)
        best = _shortest([*fits, plain] if len(plain.segments.savings) else fits)
        if not len(best.segments.savings):
            return best
        # Few rows understate the carry, so the reading with no split also tries a greater one.
        codes = [*(fit.code for fit in fits), self.code(values, (1.0 + most) / 2)]
        first_price = (
            doubt + _FIRST_PRICE * shortness + most**2 * min(_tail_price(best), _MOST_TAIL_DOUBT)
        )
        best = best._replace(bits=best.bits + first_price)
        wholes = (self._fit_of(one, segments_at(one, whole.bounds, 0.0), 0.0) for one in codes)
        return _shortest([best, *wholes])

    def tempered(self, fit: Fit) -> Fit:
        """Once a series is known to change, its splits are priced again, by its noise."""
        if not len(fit.segments.savings):
            return fit
        code, is_relieved = fit.code, fit.code.prior_rows == _PLAIN_PRIOR_ROWS
        fit = self._split(code, fit.price + _tail_price(fit))
        if len(fit.segments.savings) and len(fit.values) <= _LONG and not is_relieved:
            fit = self._split(code, fit.price - self._relief)
        least = fit.price
        # Along a smooth curve the innovations are alike, and tell less than their number says.
        for _ in range(3):
            errors = fit.lines.errors / fit.lines.spread_of_rows
            fresh = np.delete(errors[1:] - code.carry * errors[:-1], fit.segments.bounds[1:-1] - 1)
            likeness = min(_correlation(fresh[1:], fresh[:-1]), 0.9)
            factor = math.sqrt((1.0 + likeness) / (1.0 - likeness))
            if (
                likeness < _LEAST_SMOOTHNESS + 1.0 / math.sqrt(len(errors))
                or least * factor < 1.1 * fit.price
            ):
                break
            # A jump is a single row, and tells as much as ever.
            sums = code.sums.copy()
            sums[:, ESCAPES] *= factor
            fit = self._split(code._replace(sums=sums), least * factor)
        return fit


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


def _without_transitions(fit: Fit, positions: Ints) -> Fit:
    """A step that takes a row or two would have a brief segment to itself. It is one change."""
    bounds, lines = fit.segments.bounds.copy(), fit.lines
    before, after = lines.ends(positions[bounds[1:-1]])
    kept = np.ones(len(bounds), np.bool_)
    for segment in np.flatnonzero(lines.rows[1:-1] <= SHORTEST + 1) + 1:
        start, stop = bounds[segment : segment + 2]
        old, new = before[segment - 1], after[segment]
        shares = (fit.values[start:stop] - old) / (new - old or math.nan)
        if kept[segment] and shares.min() > -0.25 and shares.max() < 1.25:
            bounds[segment], kept[segment + 1] = start + np.count_nonzero(shares < 0.5), False
    if kept.all():
        return fit
    segments = segments_at(fit.code, bounds[kept], fit.price)
    # The rows between fit neither side, which must not make the change seem worthless.
    savings = np.maximum(segments.savings, fit.segments.savings[kept[1:-1]])
    segments = segments._replace(savings=savings)
    return fit._replace(segments=segments, lines=fit_lines(fit.values, positions, segments))


class _Reading(NamedTuple):
    """A fit of (value - centre) / unit, or of the same of the values' logarithms."""

    bits: float
    search: Search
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
    if len(values) <= _LONG:
        # A scale must not win by leaving out more values as spikes.
        spikes = np.count_nonzero(without_spikes(values, math.sqrt(floor)) != values)
        bits += spikes * math.log2(len(values))
    return _Reading(bits, search, fit, centre, unit, is_logarithmic)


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
    if len(scales) == 2 and len(values) > _LONG:
        # So many steps tell the scales apart by themselves, under a Laplace code.
        logs = np.log(values)
        plain, logged = (np.abs(np.diff(one)).mean() for one in (values, logs))
        scales = [bool(math.log(logged) + logs.mean() < math.log(plain))]
    best = min((_read(values, positions, scale) for scale in scales), key=lambda one: one.bits)
    fit, curve = _with_curve(best.search, best.fit, positions)
    fit = _without_transitions(best.search.tempered(fit), positions)
    changes = _describe(best, fit, curve, positions)
    is_dropped = are_teeth(changes, positions)
    if fit.code.carry > _SMOOTH_CARRY:
        is_dropped |= are_slight(changes, best.back(fit.values + curve), positions)
    return list(compress(changes, ~is_dropped))
