"""OpenTelemetry's OTLP/HTTP metrics, as protobuf or JSON."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar, cast

import numpy as np
import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.metrics.v1 import metrics_pb2

from bitspike.errors import InvalidInput
from bitspike.protocols.histograms import Histogram, are_increasing, exponential_edge
from bitspike.protocols.samples import (
    MAX_BUCKETS,
    MAX_LABELS,
    MAX_SERIES_LENGTH,
    BadSample,
    Kind,
    Samples,
    SeriesName,
    scanned,
    series_of,
)
from bitspike.protocols.schemas import check_parts
from bitspike_core.wire import otlp as wire
from bitspike_core.wire.keys import random_seed
from bitspike_core.wire.points import NO_TEMPORALITY, NO_TIME, NO_VALUE

# These describe a resource without telling it from another, and a command line can hold secrets.
_DESCRIPTIVE = ("telemetry.", "os.", "process.command", "process.executable.", "process.runtime.")
_KINDS: dict[int, Kind] = {
    wire.GAUGE: "gauge",
    wire.COUNTER: "counter",
    wire.DELTA: "delta",
    wire.HISTOGRAM: "histogram",
    wire.DELTA_HISTOGRAM: "delta_histogram",
}
_FAULTS = {
    NO_TEMPORALITY: "{!r} has no aggregation temporality",
    NO_TIME: "a point of {!r} has no time",
    NO_VALUE: "a point of {!r} has no value, or unusable buckets",
}
_EXPECTED = "an ExportMetricsServiceRequest"
_SEED = random_seed()

_Attributes = tuple[tuple[str, str], ...]
Result = TypeVar("Result")


def decode(body: bytes, now: float, is_json: bool = False) -> Samples:
    check_parts(body, is_json)
    if is_json:
        try:
            request = json_format.Parse(body, ExportMetricsServiceRequest(), True)
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise InvalidInput(f"the body is not {_EXPECTED}: {str(error)[:200]}") from error
        body = request.SerializeToString()
    return _Export(body, now)


class _Export(Samples):
    """Rows are read in order, so what was read of the latest resource and metric is kept."""

    def __init__(self, body: bytes, now: float) -> None:
        self._body = body
        self._latest: dict[str, tuple[object, Any]] = {}
        content = np.frombuffer(body, np.uint8)
        points = scanned(body, _EXPECTED, lambda room: wire.scan_otlp(content, _SEED, room))
        super().__init__(points, now)

    @cached_property
    def _message(self) -> ExportMetricsServiceRequest:
        try:
            return ExportMetricsServiceRequest.FromString(self._body)
        except DecodeError as error:
            raise InvalidInput(f"the body is not {_EXPECTED}: {str(error)[:200]}") from error

    def release(self) -> None:
        vars(self).pop("_message", None)
        self._latest.clear()

    def describe(self, row: int) -> SeriesName:
        resource, scope, metric, index, quantile = self.place(row)
        origin = self._once(self._origin, resource, scope)
        name, _, points = self._once(self._metric, resource, scope, metric)
        labels = dict(origin + self._once(self._point_labels, resource, scope, metric, index))
        if quantile >= 0:
            labels["quantile"] = f"{points[index].quantile_values[quantile].quantile:g}"
        return series_of(name, labels, _KINDS[self.points["type"].item(row)])

    def _read_histogram(self, row: int) -> Histogram:
        resource, scope, metric, index, _ = self.place(row)
        name, shape, points = self._once(self._metric, resource, scope, metric)
        histogram: Histogram | None = _READERS[shape](points[index])
        if histogram is None:
            raise BadSample(_FAULTS[NO_VALUE].format(name[:100]))
        return histogram

    def _explain(self, row: int) -> str:
        name = self._metric(*self.place(row)[:3])[0]
        return _FAULTS[self.points["state"].item(row)].format(name[:100])

    def _once(self, read: Callable[..., Result], *place: int) -> Result:
        latest = self._latest.get(read.__name__)
        if latest is None or latest[0] != place:
            latest = self._latest[read.__name__] = place, read(*place)
        return cast(Result, latest[1])

    def _identity(self, resource: int) -> _Attributes:
        attributes = _attributes(self._message.resource_metrics[resource].resource.attributes)
        return tuple(pair for pair in attributes if not pair[0].startswith(_DESCRIPTIVE))

    def _origin(self, resource: int, scope: int) -> _Attributes:
        name = self._message.resource_metrics[resource].scope_metrics[scope].scope.name
        origin = (*self._once(self._identity, resource), ("otel.scope.name", name))
        if len(orjson.dumps(origin)) > MAX_SERIES_LENGTH:
            raise InvalidInput(f"a resource's attributes pass {MAX_SERIES_LENGTH:,} bytes")
        return origin

    def _metric(self, resource: int, scope: int, index: int) -> tuple[str, str, Any]:
        """Its name, shape and points."""
        metric = self._message.resource_metrics[resource].scope_metrics[scope].metrics[index]
        shape = str(metric.WhichOneof("data"))
        return metric.name, shape, getattr(metric, shape).data_points

    def _point_labels(self, resource: int, scope: int, metric: int, index: int) -> _Attributes:
        points = self._once(self._metric, resource, scope, metric)[2]
        if len(points[index].attributes) > MAX_LABELS:
            raise BadSample(f"a point has over {MAX_LABELS} attributes")
        return _attributes(points[index].attributes)


def _attributes(attributes: Iterable[KeyValue]) -> _Attributes:
    return tuple([(attribute.key, _text(attribute.value)) for attribute in attributes])


def _text(value: AnyValue) -> str:
    match value.WhichOneof("value"):
        case "string_value":
            return value.string_value
        case "bool_value":
            return "true" if value.bool_value else "false"
        case "int_value":
            return str(value.int_value)
        case "double_value":
            return str(value.double_value)
        case "bytes_value":
            return value.bytes_value.hex()
        case "array_value":
            return f"[{','.join(map(_text, value.array_value.values))}]"
        case "kvlist_value":
            return f"{{{','.join(map('='.join, _attributes(value.kvlist_value.values)))}}}"
    return ""


def _summary(point: metrics_pb2.SummaryDataPoint) -> Histogram:
    return Histogram(float(point.count), point.sum, [], [])


def _histogram(point: Any, bounds: list[float], counts: list[int]) -> Histogram | None:
    """`counts` has a last bucket, above every bound, unless there are no buckets at all."""
    if not are_increasing(bounds) or ((bounds or counts) and len(counts) != len(bounds) + 1):
        return None
    total = point.sum or (0.0 if point.HasField("sum") else math.nan)
    below = list(accumulate(counts, initial=0.0))[1:-1]
    return Histogram(float(point.count), total, bounds, below)


def _explicit(point: metrics_pb2.HistogramDataPoint) -> Histogram | None:
    bounds, counts = point.explicit_bounds, point.bucket_counts
    if max(len(counts), len(bounds)) > MAX_BUCKETS:
        return None
    return _histogram(point, bounds[:], counts[:])


def _exponential(point: metrics_pb2.ExponentialHistogramDataPoint) -> Histogram | None:
    """Bucket i holds the magnitudes in (base^i, base^(i+1)], where base = 2^(2^-scale)."""
    sides = (point.negative, point.positive)
    if not -10 <= point.scale <= 20 or sum(len(side.bucket_counts) for side in sides) > MAX_BUCKETS:
        return None

    def edges(side: metrics_pb2.ExponentialHistogramDataPoint.Buckets) -> list[float]:
        indices = range(side.offset, side.offset + len(side.bucket_counts) + 1)
        return [exponential_edge(index, point.scale) for index in indices]

    bounds, counts = [0.0], [point.zero_count]
    if point.negative.bucket_counts:
        bounds = [-edge for edge in reversed(edges(point.negative))] + bounds
        counts = [0, *reversed(point.negative.bucket_counts), *counts]
    if point.positive.bucket_counts:
        bounds += edges(point.positive)
        counts += [0, *point.positive.bucket_counts]
    return _histogram(point, bounds, [*counts, 0])


_READERS: dict[str, Any] = {
    "summary": _summary,
    "histogram": _explicit,
    "exponential_histogram": _exponential,
}
