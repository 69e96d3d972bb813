"""Taking out of some columns all that a few given variables foretell of them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import BSpline
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.distance import cdist

from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.variable import Variable

_SPLINES = ((2, 1.0), (8, 0.3), (32, 0.05))
"""Pieces, and the prior size of their coefficients against a line's."""
_ROWS_FOR_A_BUMP, _ROWS_FOR_A_SUM = 8, 30
_MOST_BUMPS = 100
_BUMPS = ((1.0, 1.0), (0.4, 0.1))
"""Widths, and the prior size of their coefficients."""
_MOST_LABELS_WITH_CURVES = 8
_JUMP_ROUNDS, _JUMPS_AT_ONCE, _JUMP_REACH, _JUMP_ERRORS = 3, 12, 5, 3.5
_PENALTIES = np.geomspace(1e-9, 1, 28)
_FREEDOM_PRICE = 1.4
"""Plain generalised cross-validation now and then fits the noise (Kim and Gu, 2004)."""


class Smoother:
    """Ridge regression on curves in each variable and on bumps in all, with none missing.

    It also looks in `targets` for what those follow badly: jumps, and a curve in one sum of many.
    """

    def __init__(self, given: Sequence[Variable], targets: Floats) -> None:
        terms = list(_terms(given))
        numbers = [variable.standard for variable in given if not variable.is_label]
        if len(numbers) > 1 and len(targets) >= _ROWS_FOR_A_SUM * len(numbers):
            terms += [own for target in targets.T for own in _of_sum(numbers, target)]
        self._terms: list[Floats] = []
        self._products = np.zeros((0, 0))
        self._add(np.vstack([own.T for own in terms], dtype=float))
        orders = [np.argsort(values) for values in numbers]
        for _ in range(_JUMP_ROUNDS if len(targets) >= 4 * _JUMP_REACH else 0):
            residuals = self.residuals(targets)[0]
            jumps = [
                values > values[order[place]]
                for values, order in zip(numbers, orders, strict=True)
                for place in _jumps(residuals[order], targets)
            ]
            if not jumps:
                break
            self._add(10.0 * np.array(jumps))

    def _add(self, terms: Floats) -> None:
        """A line for each term. They are kept as they come, since joining them is slow."""
        terms -= terms.mean(axis=1, keepdims=True)
        across = np.vstack([np.zeros((0, len(terms))), *(own @ terms.T for own in self._terms)])
        self._products = np.block([[self._products, across], [across.T, terms @ terms.T]])
        self._terms.append(terms)
        squares, self._axes = np.linalg.eigh(self._products)
        self._squares = squares.clip(0)
        self._inverses = 1 / (self._squares + terms.shape[1] * _PENALTIES[:, None])

    def residuals(self, columns: Floats) -> tuple[Floats, Floats]:
        """Each column's, under the penalty that suits it; and the share of freedom left to it."""
        rows, centred = len(columns), columns - columns.mean(axis=0)
        along = self._axes.T @ np.vstack([own @ centred for own in self._terms])
        kept = self._inverses * self._squares
        unexplained = (centred**2).sum(axis=0) - (self._inverses * (2 - kept)) @ along**2
        spent = (kept.sum(axis=1) + 1) / rows
        room = np.maximum(1 - _FREEDOM_PRICE * spent, 1e-9)[:, None]
        best = np.argmin(np.maximum(unexplained, 1e-12) / room**2, axis=0)
        ends = np.cumsum([len(own) for own in self._terms])
        slopes = np.split(self._axes @ (self._inverses[best].T * along), ends[:-1])
        for own, terms in zip(slopes, self._terms, strict=True):
            centred -= (own.T @ terms).T
        return centred, 1 - spent[best]


def _jumps(residuals: Floats, targets: Floats) -> Ints:
    """The last rows before those places where the next few residuals stand far from the last."""
    noise = np.median(np.abs(np.diff(residuals, axis=0)), axis=0)
    noise += 1e-3 * np.median(np.abs(targets - np.median(targets, axis=0)), axis=0) + 1e-9
    slope = np.append(np.arange(1, _JUMP_REACH + 1), np.arange(-_JUMP_REACH, 0))
    sizes = np.abs(sliding_window_view(residuals, len(slope), axis=0) @ slope) / noise
    sizes = sizes.max(axis=1) / np.linalg.norm(slope)
    # Where the noise is wide or wild, a jump must be greater too.
    usual = uniform_filter1d(np.minimum(sizes, 4 * _JUMP_ERRORS), 8 * len(slope)).clip(1)
    is_peak = (sizes > _JUMP_ERRORS * usual) & (sizes == maximum_filter1d(sizes, len(slope) + 1))
    peaks = np.flatnonzero(is_peak)
    return peaks[np.argsort(-sizes[peaks])[:_JUMPS_AT_ONCE]] + _JUMP_REACH - 1


def _terms(given: Sequence[Variable]) -> Iterator[Floats]:
    rows = len(given[0].values)
    numbers = [variable for variable in given if not variable.is_label]
    labels = [
        np.equal.outer(cells, np.arange(size))
        for cells, size in (variable.levels[0] for variable in given if variable.is_label)
    ]
    yield from (own.astype(float) for own in labels)
    coordinates = [_tamed(variable.standard) for variable in numbers]
    for variable, tamed in zip(numbers, coordinates, strict=True):
        yield 10 * np.column_stack([variable.standard, tamed])
        for pieces, size in _SPLINES[: 3 if len(numbers) < 4 else 2]:
            yield size * _splines(tamed, min(pieces, rows // 4))
        for indicators in labels:
            coarse = _splines(tamed, _SPLINES[0][0])
            yield from (own[:, None] * coarse for own in indicators.T[:_MOST_LABELS_WITH_CURVES])
    for first, second in combinations(numbers, 2):
        yield (first.standard * second.standard)[:, None]
    if len(numbers) > 1:
        points = np.column_stack(coordinates)
        squares = cdist(points, _far_apart(points), "sqeuclidean") / len(numbers)
        yield from (size * np.exp(-squares / (2 * width**2)) for width, size in _BUMPS)


def _of_sum(numbers: list[Floats], target: Floats) -> Iterator[Floats]:
    """A curve in the sum that best foretells the target's ranks, and terms that can turn it."""
    points, ranks = np.column_stack(numbers), Variable(target, False, 0).ranks - 0.5
    total = _tamed(points @ np.linalg.lstsq(points, ranks)[0] + 1e-9 * numbers[0])
    yield 10 * _splines(total, _SPLINES[1][0])
    yield from (own[:, None] * _splines(total, _SPLINES[0][0]) for own in numbers)


def _tamed(values: Floats) -> Floats:
    """With wild values drawn in. Ranks would do that too, but not smoothly."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    tamed = np.arcsinh((values - middle) / max(high - low, 1e-100))
    return np.asarray(tamed / tamed.std())


def _splines(values: Floats, pieces: int) -> Floats:
    """Cubic, with knots at quantiles that crowd towards the ends, where curves are steepest."""
    knots = np.unique(np.quantile(values, np.sin(np.linspace(0, np.pi / 2, pieces + 1)) ** 2))
    knots = np.pad(knots, 3, "edge")
    return np.asarray(BSpline.construct_fast(knots, np.eye(len(knots) - 4), 3)(values))


def _far_apart(points: Floats) -> Floats:
    """Some of the points: half as they come, and then each the farthest from those before."""
    count = min(_MOST_BUMPS, len(points) // _ROWS_FOR_A_BUMP + 2)
    chosen = np.linspace(0, len(points) - 1, count // 2).astype(int).tolist()
    nearest = cdist(points, points[chosen]).min(axis=1)
    while len(chosen) < count:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, cdist(points, points[chosen[-1:]])[:, 0])
    return np.asarray(points[chosen])
