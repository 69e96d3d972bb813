"""Three ways to choose a coding region, and so the length of a two-part message."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from bitspike_core.arrays import Floats
from bitspike_core.description.family import Family, Message

_LATTICE_CONSTANTS = {1: 1 / 12, 2: 5 / (36 * math.sqrt(3))}
_QUADRATURE = np.polynomial.legendre.leggauss(8)
_MMLD_STEPS = {1: 4001, 2: 81}
MOST_SEARCHED = 2
"""A family with more parameters comes fitted, and has only the closed form."""


def log_lattice_constant(parameters: int) -> float:
    """ln k_p, the mean squared error of the best p-dimensional lattice; approximate from p = 3."""
    if parameters in _LATTICE_CONSTANTS:
        return math.log(_LATTICE_CONSTANTS[parameters])
    excess = math.log(parameters * math.pi) - 2 * np.euler_gamma
    return excess / parameters - math.log(2 * math.pi) - 1


def _grid(axes: Floats) -> Floats:
    """Every combination of the axes' values, as an array of shape (parameters, points)."""
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


def _minimise(
    length: Callable[[Floats], float], start: Floats, steps: Floats, lower: Floats, upper: Floats
) -> Floats:
    """The search moves in units of `steps`, so that its tolerance means the same at any scale."""
    inward = np.where(upper - start < start - lower, -0.5, 0.5)
    found = minimize(
        lambda moves: length(np.clip(start + steps * moves, lower, upper)),
        np.zeros(len(start)),
        method="Nelder-Mead",
        options={
            "initial_simplex": np.vstack([np.zeros(len(start)), np.diag(inward)]),
            "xatol": 1e-3,
            "fatol": 1e-3,
        },
    )
    return np.asarray(np.clip(start + steps * found.x, lower, upper))


def _best_point(family: Family, length: Callable[[Floats], float]) -> Floats:
    start = np.clip(family.start, family.lower, family.upper)
    if len(start) > MOST_SEARCHED:
        return start
    return _minimise(length, start, family.fisher(start) ** -0.5, family.lower, family.upper)


def _around(family: Family, point: Floats, reach: Floats) -> tuple[Floats, Floats]:
    return np.maximum(point - reach, family.lower), np.minimum(point + reach, family.upper)


def wallace_freeman(family: Family) -> Message:
    """The closed form: -ln h + (1/2) ln det Fisher + L + (p/2)(1 + ln k_p)."""
    size = len(family.start)

    def model_length(point: Floats) -> float:
        log_volume = -(np.log(family.fisher(point)).sum() + size * log_lattice_constant(size)) / 2
        # With very little data the region would hold more than the whole prior.
        return max(-float(family.log_prior(point) + log_volume), 0.0)

    estimate = _best_point(family, lambda x: model_length(x) + float(family.data_length(x)))
    low, high = _around(family, estimate, np.sqrt(3 / family.fisher(estimate)))
    data_length = float(family.data_length(estimate)) + size / 2
    return Message(model_length(estimate), data_length, estimate, low, high)


def region_integral(family: Family) -> Message:
    """The best box R, at -ln(h's mass on R) plus the plain mean of L over R."""
    size = len(family.start)
    nodes = _grid(np.tile((_QUADRATURE[0] + 1) / 2, (size, 1)))
    weights = _grid(np.tile(_QUADRATURE[1] / 2, (size, 1))).prod(axis=0)

    def message(corners: Floats) -> Message:
        low, high = np.sort(corners.reshape(2, size), axis=0)
        points = low[:, None] + (high - low)[:, None] * nodes
        mass = (high - low).prod() * (weights @ np.exp(family.log_prior(points)))
        data_length = float(weights @ family.data_length(points))
        model_length = -math.log(min(mass, 1.0)) if mass > 0 else math.inf
        return Message(model_length, data_length, (low + high) / 2, low, high)

    first = wallace_freeman(family)
    steps, lower, upper = np.tile([(first.high - first.low) / 4, family.lower, family.upper], 2)
    start = np.concatenate([first.low, first.high])
    return message(_minimise(lambda corners: message(corners).length, start, steps, lower, upper))


def mmld(family: Family) -> Message:
    """The region where L is within one nat of its prior-weighted mean there.

    That region has the shortest message of all, so the cells of a grid are taken in order of L for
    as long as the message shrinks. Nothing in it depends on how the model is parametrised.
    """
    estimate = _best_point(family, lambda point: float(family.data_length(point)))
    steps = _MMLD_STEPS[len(estimate)]
    reach = 3 * family.fisher(estimate) ** -0.5
    while True:
        first, last = _around(family, estimate, reach)
        cell = (last - first) / steps
        points = _grid(first[:, None] + cell[:, None] * (np.arange(steps) + 0.5))
        lengths = family.data_length(points)
        order = np.argsort(lengths)
        points, lengths = points[:, order], lengths[order]
        masses = np.exp(family.log_prior(points)) * cell.prod()
        model_lengths = -np.log(np.minimum(np.cumsum(masses), 1.0))
        data_lengths = lengths[0] + np.cumsum(masses * (lengths - lengths[0])) / np.cumsum(masses)
        best = int(np.argmin(model_lengths + data_lengths))
        low, high = points[:, : best + 1].min(axis=1), points[:, : best + 1].max(axis=1)
        is_cut = (low - cell < first) & (first > family.lower)
        is_cut |= (high + cell > last) & (last < family.upper)
        if not is_cut.any():
            low, high = np.minimum(low - cell / 2, estimate), np.maximum(high + cell / 2, estimate)
            return Message(
                float(model_lengths[best]), float(data_lengths[best]), estimate, low, high
            )
        reach[is_cut] *= 2


METHODS = {"wallace-freeman": wallace_freeman, "region": region_integral, "mmld": mmld}
