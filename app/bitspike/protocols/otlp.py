"""OpenTelemetry's OTLP/HTTP metrics, as protobuf or JSON."""

import math
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.metrics.v1 import metrics_pb2

from bitspike.errors import InvalidInput
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import DELTAS, MAX_SERIES_LENGTH, Kind, Samples, Series, series_of
from bitspike.protocols.schemas import check_parts

MAX_BUCKETS = 4096
MAX_QUANTILES = 64

# These describe a resource without telling it from another, and a command line can hold secrets.
_DESCRIPTIVE = ("telemetry.", "os.", "process.command", "process.executable.", "process.runtime.")

_Attributes = tuple[tuple[str, str], ...]


def decode(body: bytes, now: float, is_json: bool = False) -> Samples:
    samples = Samples(_describe, now)
    for resource in _parse(body, is_json).resource_metrics:
        identity = tuple(
            pair
            for pair in _attributes(resource.resource.attributes)
            if not pair[0].startswith(_DESCRIPTIVE)
        )
        for scope in resource.scope_metrics:
            origin = orjson.dumps([*identity, ("otel.scope.name", scope.scope.name)])
            if len(origin) > MAX_SERIES_LENGTH:
                raise InvalidInput(f"a resource's attributes pass {MAX_SERIES_LENGTH:,} bytes")
            for metric in scope.metrics:
                _add_metric(samples, metric, origin)
    return samples


def _parse(body: bytes, is_json: bool) -> ExportMetricsServiceRequest:
    check_parts(body, is_json)
    request = ExportMetricsServiceRequest()
    try:
        if is_json:
            json_format.Parse(body, request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (DecodeError, json_format.ParseError, UnicodeDecodeError) as error:
        raise InvalidInput(f"not an ExportMetricsServiceRequest: {str(error)[:200]}") from error
    return request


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


def _describe(key: tuple[str, Kind, bytes, _Attributes]) -> Series:
    metric, kind, origin, attributes = key
    return series_of(metric, dict([*orjson.loads(origin), *attributes]), kind)


def _add_metric(samples: Samples, metric: metrics_pb2.Metric, origin: bytes) -> None:
    shape = metric.WhichOneof("data")
    if shape is None:
        return
    # Long enough to be refused later, and short enough to compare for every point.
    data, name = getattr(metric, shape), metric.name[: MAX_SERIES_LENGTH + 1]
    kind = _kind(shape, data)
    if kind is None:
        samples.refuse(f"{name[:100]!r} has no aggregation temporality", len(data.data_points))
        return
    for point in data.data_points:
        attributes = _attributes(point.attributes)
        key, time = (name, kind, origin, attributes), point.time_unix_nano / 10**9
        if not time:
            samples.refuse(f"a point of {name[:100]!r} has no time")
        elif point.flags & metrics_pb2.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK:
            samples.end(key, time)
        elif (value := _VALUE_OF_SHAPE[shape](point)) is None:
            samples.refuse(f"a point of {name[:100]!r} has no value, or unusable buckets")
        else:
            start = point.start_time_unix_nano / 10**9
            samples.add(key, time, value, start if kind in DELTAS and 0 < start < time else None)
            for each in point.quantile_values if shape == "summary" else ():
                labels = (*attributes, ("quantile", f"{each.quantile:g}"))
                samples.add((name, "gauge", origin, labels), time, each.value)


def _kind(shape: str, data: Any) -> Kind | None:
    if shape == "gauge":
        return "gauge"
    if shape == "summary":
        return "histogram"
    if data.aggregation_temporality == metrics_pb2.AGGREGATION_TEMPORALITY_DELTA:
        return "delta" if shape == "sum" else "delta_histogram"
    if data.aggregation_temporality != metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE:
        return None
    if shape == "sum":
        return "counter" if data.is_monotonic else "gauge"
    return "histogram"


def _number(point: metrics_pb2.NumberDataPoint) -> float | None:
    field = point.WhichOneof("value")
    return None if field is None else float(getattr(point, field))


def _summary(point: metrics_pb2.SummaryDataPoint) -> Histogram | None:
    if len(point.quantile_values) > MAX_QUANTILES:
        return None
    return Histogram(float(point.count), point.sum, [], [])


def _histogram(point: Any, bounds: list[float], counts: list[int]) -> Histogram | None:
    """`counts` has a last bucket, above every bound, unless there are no buckets at all."""
    increasing = all(low < high for low, high in pairwise([-math.inf, *bounds, math.inf]))
    if not increasing or ((bounds or counts) and len(counts) != len(bounds) + 1):
        return None
    total = point.sum if point.HasField("sum") else math.nan
    return Histogram(float(point.count), total, bounds, [*map(float, accumulate(counts[:-1]))])


def _explicit(point: metrics_pb2.HistogramDataPoint) -> Histogram | None:
    if max(len(point.bucket_counts), len(point.explicit_bounds)) > MAX_BUCKETS:
        return None
    return _histogram(point, list(point.explicit_bounds), list(point.bucket_counts))


def _exponential(point: metrics_pb2.ExponentialHistogramDataPoint) -> Histogram | None:
    """Bucket i holds the magnitudes in (base^i, base^(i+1)], where base = 2^(2^-scale)."""
    sides = (point.negative, point.positive)
    if not -10 <= point.scale <= 20 or sum(len(side.bucket_counts) for side in sides) > MAX_BUCKETS:
        return None

    def edges(side: metrics_pb2.ExponentialHistogramDataPoint.Buckets) -> list[float]:
        indices = range(side.offset, side.offset + len(side.bucket_counts) + 1)
        exponents = [math.ldexp(index, -point.scale) for index in indices]
        return [2.0 ** min(max(exponent, -1074), 1023.999) for exponent in exponents]

    bounds, counts = [0.0], [point.zero_count]
    if point.negative.bucket_counts:
        bounds = [-edge for edge in reversed(edges(point.negative))] + bounds
        counts = [0, *reversed(point.negative.bucket_counts), *counts]
    if point.positive.bucket_counts:
        bounds += edges(point.positive)
        counts += [0, *point.positive.bucket_counts]
    return _histogram(point, bounds, [*counts, 0])


_VALUE_OF_SHAPE: dict[str, Any] = {
    "gauge": _number,
    "sum": _number,
    "summary": _summary,
    "histogram": _explicit,
    "exponential_histogram": _exponential,
}
