"""A series' splits under a quick code, whose noise remembers one row."""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.lines import Lines, fit_lines
from bitspike_core.changes.segments import Code, Segments, running_sums, shortest_segments
from bitspike_core.changes.spikes import local_spreads, running_medians, without_spikes

PRIOR_ROWS = 3.0
"""A segment's spread is learned as if it began with this many rows of the series' usual noise."""
_PLAIN_PRIOR_ROWS = 300.0
"""So many that segments share one spread, and do not each pay to learn it."""
_PRICE = 2.5
"""What a split costs, beyond naming its row."""
_SLOPE_PRICE = 3.0
_CLIP = 2.5
"""In spreads. An innovation beyond it pays as a power tail does, and not by its square."""
_TAIL_POWER, _LASTING_POWER = 3.0, 1.5
"""The second is added as the carry nears 1, where a wild innovation is a jump that lasts."""


class Fit(NamedTuple):
    values: Floats
    """Without their cycles and spikes."""
    code: Code
    segments: Segments
    lines: Lines
    price: float
    bits: float
    extremes: tuple[Code, ...] = ()
    """The codes with the least carry that was tried, and with the most."""
    is_cyclic: bool = False
    """Whether a cycle was taken out."""


def _shortest(fits: list[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.bits)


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
        self.positions, self.floor = positions, floor
        self._moments = running_sums(positions, positions * positions)
        self.price = math.log2(len(positions)) + _PRICE
        self._free = _by_length(len(positions), PRIOR_ROWS)

    def code(self, values: Floats, carry: float, is_plain: bool = False) -> Code:
        """A plain code has only levels, with one spread between them."""
        positions = self.positions
        innovations = values - carry * np.append(values[0], values[:-1])
        if positions[-1] >= len(positions):
            # A trend goes on through missing rows.
            gaps = np.diff(positions)
            innovations[1:] -= carry * np.median(np.diff(values) / gaps) * (gaps - 1)
        # Rounding in the running sums must not pass for a signal.
        floor = self.floor + 1e-14 * (float(values @ values) + len(values)) / 5
        medians, spreads = (
            running_medians(innovations),
            local_spreads(innovations, math.sqrt(floor)),
        )
        away = innovations - medians
        excess = np.maximum(np.abs(away) / (_CLIP * spreads), 1.0)
        innovations = medians + away / excess
        steps = np.minimum(np.abs(innovations[1:] - innovations[:-1]), 2.0 * _CLIP * spreads[1:])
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

    def _split(self, code: Code) -> Fit:
        segments = shortest_segments(code, self.price)
        lines = fit_lines(code.values, self.positions, segments)
        bits = segments.bits + (math.log2(len(code.values)) / 2 if code.carry else 0.0)
        return Fit(code.values, code, segments, lines, self.price, bits)

    def _carry_of(self, errors: Floats, parameters: int) -> float:
        """With Kendall's correction for what the fitted levels and slopes hide."""
        carry = _correlation(errors[1:], errors[:-1])
        carry += (parameters * (1.0 + carry) + 2.0 * carry) / len(errors)
        return min(max(carry, 0.0), 1.0 - 1.0 / (len(errors) + 200))

    def _fits(self, values: Floats, most: float) -> list[Fit]:
        """A change and a noise that wanders look alike, so the search starts from both readings."""
        tried = [0.0, most] if most > 1.0 / math.sqrt(len(values)) else [0.0]
        fits = [self._split(self.code(values, carry)) for carry in tried]
        for _ in range(3):
            for fit in (_shortest(fits), fits[0]):
                parameters = int((fit.segments.is_line + 1).sum())
                carry = self._carry_of(fit.lines.errors / fit.lines.spread_of_rows, parameters)
                if min(abs(carry - other) for other in tried) > (1.0 - carry) / 5:
                    tried.append(carry)
                    fits.append(self._split(self.code(values, carry)))
                    break
            else:
                break
        return fits

    def fit(self, values: Floats) -> Fit:
        values = without_spikes(values, math.sqrt(self.floor))
        whole = Segments(np.array([0, len(values)]), np.ones(1, np.int64), np.empty(0), 0.0)
        fits = self._fits(
            values, self._carry_of(fit_lines(values, self.positions, whole).errors, 2)
        )
        return _shortest(fits)._replace(extremes=tuple(fit.code for fit in fits[:2]))
