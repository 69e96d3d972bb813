"""How much denser a sample is at one point than at another, and which labels are usual there."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bitspike.display.results import Report
from bitspike.errors import InvalidInput, TooLarge
from bitspike.model.batch import Batch, as_list
from bitspike.model.fields.base import Field
from bitspike.model.fields.category import CategoryField
from bitspike.model.fields.point import PointField
from bitspike.model.fields.point_forms import read_points, stacked
from bitspike.model.fields.text import label_of
from bitspike_core.arrays import Floats
from bitspike_core.proximity.choice import ratio_estimator
from bitspike_core.proximity.estimate import KernelEstimate, fit_neighbourhood
from bitspike_core.proximity.kernels import KERNELS
from bitspike_core.proximity.metrics import METRICS, Points, as_objects, metric_of
from bitspike_core.proximity.ratios import Estimator, log2_ratios

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

MAX_CONDITIONAL_ROWS = 65_536
_LABELS_LISTED = 100
_ERRORS_IN_95 = 1.96
_OF_VECTORS = ("euclidean", "manhattan")


class Ratios(Report):
    def _columns(self) -> dict[str, list[Any]]:
        names, is_many = ("ratio", "log2_ratio", "interval"), isinstance(self["ratio"], list)
        return {name: self[name] if is_many else [self[name]] for name in names}

    def plot(self) -> "Picture":
        from bitspike.display.charts import dots_figure

        ratios, _, intervals = self._columns().values()
        names = [f"point {number}" for number in range(len(ratios))]
        return dots_figure(names, ratios, "density at x over density at y", intervals, "symlog")


class LabelChances(Report):
    def _columns(self) -> dict[str, list[Any]]:
        chances = self["probabilities"]
        return {"label": list(chances), "probability": list(chances.values())}

    def plot(self) -> "Picture":
        from bitspike.display.charts import dots_figure

        labels, chances = self._columns().values()
        return dots_figure(labels, chances, "probability")


def _check_kernel(kernel: str, bandwidth: float | None) -> None:
    if kernel not in KERNELS:
        raise InvalidInput(f"kernel must be one of {', '.join(KERNELS)}, not {kernel!r:.60}")
    if bandwidth is not None and not 0 < bandwidth < math.inf:
        raise InvalidInput(f"bandwidth must be positive and finite, not {bandwidth}")


def _log2_ratios(estimator: Estimator, size: int, x: Points, y: Points) -> Floats:
    """Three lines: the ratios, and the two ends of their intervals."""
    if len(x) != len(y) and 1 not in (len(x), len(y)):
        raise InvalidInput(f"x has {len(x)} points and y has {len(y)}; give as many, or one")
    ratios, errors = log2_ratios(estimator, size, x, y)
    return np.array([ratios, ratios - _ERRORS_IN_95 * errors, ratios + _ERRORS_IN_95 * errors])


def _ratios(log2_ratios: Floats) -> Floats:
    """Only a ratio that is truly infinite comes out so."""
    with np.errstate(over="ignore"):
        ratios = np.exp2(log2_ratios)
    return np.where(np.isfinite(log2_ratios), np.minimum(ratios, sys.float_info.max), ratios)


class RelativeDensity:
    """R(x, y) over a fixed sample, under a metric's name or any function of two points.

    The sample is a sequence of points, or a data frame with a point in each row. It raises
    `InvalidInput` if there are none, or one is missing or does not suit the metric.

    >>> density = RelativeDensity([{1, 2}, {1, 2, 3}, {2}, {7}], lambda a, b: len(a ^ b))
    >>> bool(density.ratio([{1, 2}], [{8, 9}])[0] > 1)
    True
    """

    def __init__(
        self,
        sample: Sequence[Any],
        metric: str | Callable[[Any, Any], float] = "euclidean",
        kernel: str = "gaussian",
        bandwidth: float | None = None,
    ) -> None:
        _check_kernel(kernel, bandwidth)
        if not callable(metric) and metric not in METRICS:
            raise InvalidInput(f"metric must be a function or one of {', '.join(METRICS)}")
        self._metric_name = None if callable(metric) else metric
        self._dimensions: int | None = None
        points = self._read(sample)
        self._dimensions = points.shape[1] if points.ndim == 2 else None
        measure = metric_of(metric) if callable(metric) else METRICS[metric]
        self._is_fitted = bandwidth is None
        self.bandwidth = bandwidth or fit_neighbourhood(points, measure).bandwidth(kernel)
        self._estimate = KernelEstimate(points, measure, kernel, self.bandwidth)

    @cached_property
    def _estimator(self) -> Estimator:
        return ratio_estimator(self._estimate, self._is_fitted)

    def _read(self, points: Any) -> Points:
        if hasattr(points, "to_numpy"):
            points = points.to_numpy()
        if self._metric_name in _OF_VECTORS and isinstance(points, np.ndarray) and points.ndim == 1:
            points = points[:, None] if points.dtype.kind in "fiu" else points
        if isinstance(points, str) or not len(points) or any(point is None for point in points):
            raise InvalidInput("give a sequence of one or more points, none of them missing")
        if self._metric_name is None:
            return as_objects(points)
        return stacked(read_points(list(points), self._metric_name, self._dimensions))

    def log2_ratio(self, x: Sequence[Any], y: Sequence[Any]) -> Floats:
        """For two sequences of points, of equal length or one of them of length 1."""
        return np.asarray(self._log2_figures(x, y)[0])

    def _log2_figures(self, x: Sequence[Any], y: Sequence[Any]) -> Floats:
        size = len(self._estimate.sample)
        return _log2_ratios(self._estimator, size, self._read(x), self._read(y))

    def interval(self, x: Sequence[Any], y: Sequence[Any]) -> Floats:
        """For each ratio, the two ends of a 95% interval; NaN where too few points are near."""
        return _ratios(self._log2_figures(x, y)[1:].T)

    def compare(self, x: Any, y: Any) -> Ratios:
        """For one point and another, what `Stream.relative_density` gives."""
        size = len(self._estimate.sample)
        return _ratio_report(self._estimator, size, self._read([x]), self._read([y]), False)

    def ratio(self, x: Sequence[Any], y: Sequence[Any]) -> Floats:
        """A compact kernel can give 0, infinity or, with no weight at either point, NaN."""
        return _ratios(self.log2_ratio(x, y))

    def probabilities(self, x: Sequence[Any], labels: Sequence[Any]) -> dict[Any, Floats]:
        """For each label, its chance at each point, where `labels` are those of the sample."""
        if len(labels) != len(self._estimate.sample):
            raise InvalidInput(f"{len(labels)} labels for {len(self._estimate.sample)} points")
        return _label_chances(self._estimate, self._is_fitted, self._read(x), labels)[0]


def _label_chances(
    estimate: KernelEstimate, is_fitted: bool, x: Points, labels: Sequence[Any]
) -> tuple[dict[Any, Floats], float]:
    """And the bandwidth: one fitted to the points alone is tightened to suit the labels."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    numbered = np.array([numbers[label] for label in labels])
    estimate = estimate.sharpened_for(numbered) if is_fitted else estimate
    chances = estimate.label_chances(x, numbered)
    return dict(zip(numbers, chances.T, strict=True)), estimate.bandwidth


def _point_field(field: Field) -> PointField:
    if not isinstance(field, PointField):
        detail = f"is a {field.config.type} field; this needs one declared as vector, geo or text"
        raise InvalidInput(detail, field=field.name)
    if not field.reservoir.count:
        raise InvalidInput("has no points yet", field=field.name)
    return field


def _read_query(field: PointField, name: str, query: Any) -> tuple[Points, bool]:
    """One point or a list of them, and which of the two it was."""
    query = query.tolist() if isinstance(query, np.ndarray) else query
    first = query[0] if isinstance(query, list | tuple) and query else None
    is_many = isinstance(first, str | list | tuple | dict | np.ndarray)
    try:
        points = field.check(list(query) if is_many else [query])
    except InvalidInput as error:
        row = error.row if is_many else None
        raise InvalidInput(f"{name}: {error.detail}", row=row, field=field.name) from None
    if None in points:
        raise InvalidInput(f"{name}: a point is missing", field=field.name)
    return stacked(points), is_many


def _ratio_report(estimator: Estimator, size: int, x: Points, y: Points, is_many: bool) -> Ratios:
    """As JSON values, with None for a figure that is not finite."""
    log2_figures = _log2_ratios(estimator, size, x, y)
    ratios, lows, highs, logs = (
        [number if math.isfinite(number) else None for number in line]
        for line in np.vstack([_ratios(log2_figures), log2_figures[0]]).tolist()
    )
    intervals = [None if None in ends else list(ends) for ends in zip(lows, highs, strict=True)]
    figures: dict[str, Any] = {"ratio": ratios, "log2_ratio": logs, "interval": intervals}
    found = Ratios({name: own if is_many else own[0] for name, own in figures.items()})
    found.update(method=estimator.method, bandwidth=estimator.bandwidth)
    return found


def likeliest_labels(chances: dict[str, Floats]) -> dict[str, float]:
    """At the first point, leaving out labels that have no chance there."""
    possible = [(label, float(chance[0])) for label, chance in chances.items() if chance[0] > 0]
    return dict(sorted(possible, key=lambda pair: -pair[1])[:_LABELS_LISTED])


def relative_density(
    field: Field,
    x: Any,
    y: Any,
    kernel: str | None = None,
    bandwidth: float | None = None,
    max_distances: float = math.inf,
) -> Ratios:
    """R(x, y) over a field's sample, where each of x and y is a point or a list of them."""
    field = _point_field(field)
    kernel = kernel or field.config.kernel
    _check_kernel(kernel, bandwidth)
    (x, many_x), (y, many_y) = _read_query(field, "x", x), _read_query(field, "y", y)
    reservoir = field.reservoir
    if len(x) + len(y) > (most := max_distances / len(reservoir.sample)):
        raise TooLarge(f"at most {int(most):,} points can be compared at once", field=field.name)
    is_fitted = bandwidth is None and field.config.bandwidth is None
    sample, bandwidth = reservoir.sample, bandwidth or reservoir.bandwidth(kernel)
    estimator = ratio_estimator(
        KernelEstimate(sample, reservoir.metric, kernel, bandwidth), is_fitted
    )
    found = _ratio_report(estimator, len(sample), x, y, many_x or many_y)
    return Ratios(field=field.name, **found, kernel=kernel, sample_size=len(sample))


def conditional(field: Field, category: Field, rows: Batch, x: Any) -> LabelChances:
    """The chance of each of a category's labels at one point, from rows that have both."""
    field = _point_field(field)
    if not isinstance(category, CategoryField):
        raise InvalidInput(
            f"is a {category.config.type} field, not a category", field=category.name
        )
    point, is_many = _read_query(field, "x", x)
    if is_many:
        raise InvalidInput("x: give one point", field=field.name)
    columns = (as_list(rows.columns.get(own.name, [])) for own in (field, category))
    complete = [pair for pair in zip(*columns, strict=False) if None not in pair]
    if not complete:
        raise InvalidInput(f"no retained row has both {field.name!r} and {category.name!r}")
    points, labels = zip(*complete[-MAX_CONDITIONAL_ROWS:], strict=True)
    sample = stacked(field.check(list(points)))
    metric, kernel = field.reservoir.metric, field.config.kernel
    bandwidth = field.config.bandwidth or fit_neighbourhood(sample, metric).bandwidth(kernel)
    estimate = KernelEstimate(sample, metric, kernel, bandwidth)
    is_fitted = field.config.bandwidth is None
    chances, bandwidth = _label_chances(estimate, is_fitted, point, list(map(label_of, labels)))
    found = LabelChances(field=field.name, category=category.name, n=len(sample))
    found.update(bandwidth=bandwidth, probabilities=likeliest_labels(chances))
    return found
