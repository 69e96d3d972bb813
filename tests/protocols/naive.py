"""Slow and obvious readers of each protocol, to hold the scanners to."""

import math
import re
from collections import Counter

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)

from bitspike.protocols.samples import series_of

_NAME = r"(?:[^\\ ,=\n]|\\.)+"
_NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_TRUE, _FALSE = "t|T|true|True|TRUE", "f|F|false|False|FALSE"
_VALUE = rf'-?[0-9]+i|[0-9]+u|{_NUMBER}|"(?:[^"\\]|\\.)*"|{_TRUE}|{_FALSE}'
_FIELD = rf"({_NAME})=({_VALUE})(?=,|\s|$)"
_LINE = rf"\s*(\w+) +({_FIELD}(?:,{_FIELD})*)(?: +(?P<time>-?[0-9]{{1,19}}))?\s*"


def influx_lines(lines, now, nanoseconds):
    """Each number's time and value, for lines with no tags; and how many lines are unreadable."""
    samples, untimed, unreadable = [], Counter(), 0
    for line in lines:
        if (parts := re.fullmatch(_LINE, line)) is None:
            unreadable += 1
            continue
        if parts["time"]:
            time = int(parts["time"]) * nanoseconds / 10**9
        else:
            time = now + untimed[parts[1]] * 1e-6
            untimed[parts[1]] += 1
        for _, text in re.findall(_FIELD, parts[2]):
            if re.fullmatch(f"{_TRUE}|{_FALSE}", text):
                samples.append((time, float(text[0] in "tT")))
            elif text[0] != '"':
                samples.append((time, float(text.rstrip("iu"))))
    return samples, unreadable


# The fields of prompb/types.proto and prompb/io/prometheus/write/v2/types.proto that hold samples.
_PROMETHEUS = {
    "Label": ["string name 1", "string value 2"],
    "Sample": ["double value 1", "int64 timestamp 2", "int64 start_timestamp 3"],
    "TimeSeries": ["repeated Label labels 1", "repeated Sample samples 2"],
    "WriteRequest": ["repeated TimeSeries timeseries 1"],
    "Metadata": ["int32 type 1"],
    "TimeSeries2": [
        "repeated uint32 labels_refs 1",
        "repeated Sample samples 2",
        "Metadata metadata 5",
    ],
    "Request": ["repeated string symbols 4", "repeated TimeSeries2 timeseries 5"],
}


def _prometheus_message(name):
    file = descriptor_pb2.FileDescriptorProto(name="prometheus.proto", syntax="proto3")
    for message, fields in _PROMETHEUS.items():
        described = file.message_type.add(name=message)
        for *repeated, kind, field, number in map(str.split, fields):
            typed = {"type_name": kind} if kind in _PROMETHEUS else {"type": f"TYPE_{kind.upper()}"}
            label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
            described.field.add(name=field, number=int(number), label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


_REQUESTS = {1: _prometheus_message("WriteRequest"), 2: _prometheus_message("Request")}


def remote_write(body, version):
    request = _REQUESTS[version].FromString(body)
    for series in request.timeseries:
        if version == 1:
            labels, kind = {label.name: label.value for label in series.labels}, None
        else:
            texts = [request.symbols[reference] for reference in series.labels_refs]
            labels = dict(zip(texts[::2], texts[1::2], strict=True))
            kind = {1: "counter", 2: "gauge"}.get(series.metadata.type)
        described = series_of(labels.pop("__name__", ""), labels, kind)
        for sample in series.samples:
            yield described, sample.timestamp / 1000, sample.value


def otlp(body):
    """Sound points only, with a histogram's count as its value. Attributes must be strings."""

    def labels_of(owner):
        return {each.key: each.value.string_value for each in owner.attributes}

    for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
        for scope in resource.scope_metrics:
            origin = labels_of(resource.resource) | {"otel.scope.name": scope.scope.name}
            for metric in scope.metrics:
                shape = metric.WhichOneof("data")
                kind = shape and _otlp_kind(shape, getattr(metric, shape))
                for point in getattr(metric, shape).data_points if kind else ():
                    labels, time = origin | labels_of(point), point.time_unix_nano / 10**9
                    field = point.WhichOneof("value") if shape in ("gauge", "sum") else "count"
                    if time and point.flags & 1:
                        yield series_of(metric.name, labels, kind), time, math.nan
                    elif time and field:
                        value = float(getattr(point, field))
                        yield series_of(metric.name, labels, kind), time, value
                        for each in getattr(point, "quantile_values", ()):
                            labels["quantile"] = f"{each.quantile:g}"
                            yield series_of(metric.name, labels, "gauge"), time, each.value


def _otlp_kind(shape, data):
    if shape in ("gauge", "summary"):
        return "gauge" if shape == "gauge" else "histogram"
    if shape == "sum":
        cumulative = "counter" if data.is_monotonic else "gauge"
        return {1: "delta", 2: cumulative}.get(data.aggregation_temporality)
    return {1: "delta_histogram", 2: "histogram"}.get(data.aggregation_temporality)
