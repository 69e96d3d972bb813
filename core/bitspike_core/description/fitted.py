"""Student's t and mixtures of two parts, which have too many parameters to search a region in.

Each is fitted to a summary of the values, and then codes all of them.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, expit, log_ndtr, stdtr, zeta

from bitspike_core.arrays import Floats
from bitspike_core.description.family import Candidate, Family, log_logistic
from bitspike_core.description.grid import Cells, Steps

_NARROW_CELL = 0.02
"""In units of scale. Such a cell's probability is its width times its middle's density."""
_SUMMARY_POINTS = 2000
_FREEDOMS = (0.3, 30.0)
_MOST_ROUNDS, _SETTLED_NATS = 100, 0.01


def _summary(cells: Cells, counts: Floats) -> tuple[Floats, Floats]:
    """Runs of neighbouring cells at their means, with their counts. The outer runs are short."""
    if len(counts) <= _SUMMARY_POINTS:
        return cells.middles, counts
    shares = np.sin(np.linspace(0, np.pi / 2, _SUMMARY_POINTS, endpoint=False)) ** 2
    starts = np.unique(np.searchsorted(np.cumsum(counts), shares * counts.sum(), "right"))
    weights = np.add.reduceat(counts, starts)
    return np.add.reduceat(counts * cells.middles, starts) / weights, weights


def _log_chances(
    cells: Cells,
    centre: float,
    scale: float,
    log_density: Callable[[Floats], Floats],
    log_tail: Callable[[Floats], Floats],
) -> Floats:
    """Under a symmetric law."""
    distances, widths = np.abs(cells.middles - centre) / scale, cells.widths / scale
    logs = log_density(distances) + np.log(widths)
    is_wide = widths > _NARROW_CELL
    upto, before = (log_tail(side * widths[is_wide] / 2 - distances[is_wide]) for side in (1, -1))
    within = -np.expm1(before - upto)
    logs[is_wide] = np.where(within > 1e-6, upto + np.log(within + 1e-300), logs[is_wide])
    return logs


def _log_student(distances: Floats, freedom: float) -> Floats:
    level = betaln(0.5, freedom / 2) + math.log(freedom) / 2
    return np.asarray(-(freedom + 1) / 2 * np.log1p(distances**2 / freedom) - level)


def _log_normal(distances: Floats) -> Floats:
    return -(distances**2 + math.log(2 * math.pi)) / 2


def _fit_student(points: Floats, weights: Floats) -> Floats:
    """The centre and scale by reweighting, within a search over the degrees of freedom."""
    low, centre, high = np.quantile(
        points, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf"
    )
    fit = np.array([centre, max(high - low, 1) / 2, 0.0])

    def length(log_freedom: float) -> float:
        fit[2] = freedom = math.exp(log_freedom)
        for _ in range(10):
            shares = weights / (freedom + ((points - fit[0]) / fit[1]) ** 2)
            fit[0] = shares @ points / shares.sum()
            fit[1] = max(math.sqrt(shares @ (points - fit[0]) ** 2 / shares.sum()), 0.3)
        return float(
            weights @ (math.log(fit[1]) - _log_student((points - fit[0]) / fit[1], freedom))
        )

    length(minimize_scalar(length, bounds=np.log(_FREEDOMS), options={"xatol": 1e-3}).x)
    return fit


def student(steps: Steps) -> Candidate:
    """Its second parameter is scale (freedom + 1) / freedom, which is orthogonal to the third."""
    cells = steps.cells

    def named(point: Floats) -> Floats:
        return np.array([point[0], point[1] * point[2] / (point[2] + 1), point[2]])

    def data_length(point: Floats) -> Floats:
        centre, scale, freedom = named(point)
        logs = _log_chances(
            cells,
            centre,
            scale,
            lambda distances: _log_student(distances, freedom),
            lambda ends: np.log(stdtr(freedom, ends) + 1e-300),
        )
        return np.asarray(-steps.counts @ logs)

    def fisher(point: Floats) -> Floats:
        _, scale, v = named(point)
        of_freedom = (zeta(2, v / 2) - zeta(2, (v + 1) / 2)) / 4
        of_freedom -= (v + 5 + 4 / (v + 1)) / (2 * v * (v + 1) * (v + 3))
        of_centre, of_scale = (v + 1) / (v + 3) / scale**2, 2 * v / (v + 3) / point[1] ** 2
        return np.asarray(steps.n * np.array([of_centre, of_scale, of_freedom]))

    def log_prior(point: Floats) -> Floats:
        return log_logistic(point[2], 3, 2) - 2 * math.log(cells.span)

    def to_units(point: Floats) -> Floats:
        centre, scale, freedom = named(point)
        return np.append(steps.to_units(np.array([centre + steps.values[0], scale])), freedom)

    start = _fit_student(*_summary(cells, steps.counts))
    start[1] *= (start[2] + 1) / start[2]
    lower, upper = np.array([[cells.first, 0.01, 0.1], [cells.last, 5 * cells.span, 1000]])
    family = Family(data_length, log_prior, fisher, start, lower, upper)
    return Candidate("student-t", ("center", "scale", "degrees of freedom"), family, to_units)


def _fit_parts(points: Floats, weights: Floats, least_sd: float) -> Floats:
    """The first part's share, and each part's mean and sd: the best of a few runs of EM."""
    rows, places = weights.sum(), (np.cumsum(weights) - weights / 2) / weights.sum()
    firsts = [places < 0.15, places < 0.5, places < 0.85, np.abs(places - 0.5) < 0.35]
    belongs = np.array([*firsts, points < weights @ points / rows], float)
    before = np.full(len(belongs), -np.inf)
    for _ in range(_MOST_ROUNDS):
        held = np.array([belongs, 1 - belongs]) * weights
        sizes = held.sum(axis=2, keepdims=True) + 1e-9
        means = held @ points[:, None] / sizes
        squares = (points - means) ** 2
        sds = np.maximum(np.sqrt((held * squares).sum(axis=2, keepdims=True) / sizes), least_sd)
        logs = np.log(sizes / sds) - squares / (2 * sds**2)
        belongs, fits = expit(logs[0] - logs[1]), np.logaddexp(*logs) @ weights
        # A narrow part costs more to state, which keeps one from closing in on a lone value.
        fits += np.log(sds**2 / np.maximum(sizes, 1)).sum(axis=0)[:, 0]
        if fits.max() - before[fits.argmax()] < _SETTLED_NATS and np.abs(fits - before).max() < 1:
            break
        before = fits
    best = int(fits.argmax())
    first, second = sorted(np.hstack([means[:, best], sds[:, best], sizes[:, best]]).tolist())
    return np.array([(first[2] + 0.5) / (rows + 1), *first[:2], *second[:2]])


def _mixture(steps: Steps, cells: Cells, log_sd_prior: Callable[[Floats], Floats]) -> Family:
    least_sd = float(np.median(cells.widths)) / math.sqrt(12)

    def data_length(point: Floats) -> Floats:
        first, second = (
            math.log(share) + _log_chances(cells, mean, sd, _log_normal, log_ndtr)
            for share, mean, sd in zip(
                (point[0], 1 - point[0]), point[1::2], point[2::2], strict=True
            )
        )
        return np.asarray(-steps.counts @ np.logaddexp(first, second))

    def fisher(point: Floats) -> Floats:
        """As if each value's part were known, which is the usual bound (Wallace and Dowe, 2000)."""
        shares = np.array([point[0], 1 - point[0]])
        of_parts = np.outer(shares / point[2::2] ** 2, [1, 2]).ravel()
        return np.asarray(steps.n * np.append(1 / shares.prod(), of_parts))

    def log_prior(point: Floats) -> Floats:
        return np.asarray(log_sd_prior(point[2::2]).sum() + math.log(2 / cells.span**2))

    start = _fit_parts(*_summary(cells, steps.counts), least_sd)
    lower = np.array([0.1 / steps.n, *[cells.first, least_sd / 10] * 2])
    upper = np.array([1 - 0.1 / steps.n, *[cells.last, cells.span] * 2])
    return Family(data_length, log_prior, fisher, start, lower, upper)


def _part_names(*names: str) -> tuple[str, ...]:
    return "first share", *(f"{part} {name}" for part in ("first", "second") for name in names)


def normal_mixture(steps: Steps) -> Candidate:
    cells, origin = steps.cells, np.tile([steps.values[0], 0], 2)
    return Candidate(
        "mixture of two normals",
        _part_names("mean", "sd"),
        _mixture(steps, cells, lambda sds: np.full(2, -math.log(cells.span))),
        lambda point: np.append(point[0], steps.to_units(point[1:] + origin)),
    )


def log_normal_mixture(steps: Steps) -> Candidate:
    def to_units(point: Floats) -> Floats:
        named = point.copy()
        named[1::2] = steps.to_units(steps.middle * np.exp(point[1::2]))
        return named

    family = _mixture(steps, steps.log_cells, lambda sds: log_logistic(sds, 1, 3))
    return Candidate("mixture of two log-normals", _part_names("median", "sigma"), family, to_units)
