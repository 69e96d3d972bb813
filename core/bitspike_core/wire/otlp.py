"""The data points of an OTLP ExportMetricsServiceRequest.

A point's place is the indices of its resource, scope, metric and data point, and then that of its
quantile, or -1. Each quantile of a summary is a point of its own.
"""

import numpy as np

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import kernel
from bitspike_core.wire.decimals import scaled
from bitspike_core.wire.keys import Key, Keys, with_bytes, with_word
from bitspike_core.wire.points import (
    ENDED,
    FULL,
    MALFORMED,
    NO_TEMPORALITY,
    NO_TIME,
    NO_VALUE,
    READ,
    Points,
)
from bitspike_core.wire.protobuf import FIXED64, NESTED, VARINT, read_field, tag_of
from bitspike_core.wire.words import SIGNED_ZERO, as_double

GAUGE, COUNTER, DELTA, HISTOGRAM, DELTA_HISTOGRAM, _UNTYPED = range(6)
MAX_QUANTILES = 64

_DELTA, _CUMULATIVE = 1, 2
_NO_RECORDED_VALUE = 1

_RESOURCE_METRICS = _NAME = _DATA_POINT = tag_of(1, NESTED)
_ORIGIN, _CONTENT = tag_of(1, NESTED), tag_of(2, NESTED)
"""A resource and its scopes' metrics; or a scope and its metrics."""
_SHAPES = _GAUGE, _SUM, _EXPLICIT, _EXPONENTIAL, _SUMMARY = tuple(
    tag_of(number, NESTED) for number in (5, 7, 9, 10, 11)
)
_TEMPORALITY, _IS_MONOTONIC = tag_of(2, VARINT), tag_of(3, VARINT)
_START, _TIME, _AS_DOUBLE, _AS_INT = (tag_of(number, FIXED64) for number in (2, 3, 4, 6))
_QUANTILE, _RANK, _VALUE = tag_of(6, NESTED), tag_of(1, FIXED64), tag_of(2, FIXED64)
# A data point's attributes and flags.
_NUMBER_TAGS = tag_of(7, NESTED), tag_of(8, VARINT)
_EXPLICIT_TAGS = tag_of(9, NESTED), tag_of(10, VARINT)
_EXPONENTIAL_TAGS = tag_of(1, NESTED), tag_of(10, VARINT)
_NANO = SIGNED_ZERO - 9


@kernel
def _with_origin(key: Key, body: Bytes, at: int, end: int) -> Key:
    while at < end:
        tag, start, at = read_field(body, at, end)
        if tag == _ORIGIN:
            key = with_bytes(key, body, start, at)
    return with_word(key, np.uint64(-1))


@kernel
def _outline(key: Key, body: Bytes, at: int, end: int) -> tuple[Key, int, int, int]:
    """A metric's key, shape and type, and where its data begin. A later shape replaces another."""
    shape = temporality = is_monotonic = SIGNED_ZERO
    begin = end
    while at < end:
        field_start = at
        tag, inner, at = read_field(body, at, end)
        if tag == _NAME:
            key = with_bytes(key, body, inner, at)
        elif _GAUGE <= tag <= _SUMMARY and tag in _SHAPES:
            if tag != shape:
                shape, begin, temporality, is_monotonic = tag, field_start, 0, 0
            while inner < at:
                tag, value, inner = read_field(body, inner, at)
                if tag == _TEMPORALITY:
                    temporality = value & 0xFFFFFFFF
                elif tag == _IS_MONOTONIC:
                    is_monotonic = value
            at = max(at, inner)
    if shape == _GAUGE:
        metric_type = GAUGE
    elif shape == _SUMMARY:
        metric_type = HISTOGRAM
    elif temporality == _DELTA:
        metric_type = DELTA if shape == _SUM else DELTA_HISTOGRAM
    elif temporality != _CUMULATIVE:
        metric_type = _UNTYPED
    elif shape == _SUM:
        metric_type = COUNTER if is_monotonic else GAUGE
    else:
        metric_type = HISTOGRAM
    key = with_word(key, np.uint64(-2 - metric_type))
    return key, shape, metric_type, begin if at == end else MALFORMED


@kernel
def _read_point(
    key: Key, body: Bytes, begin: int, end: int, shape: int, points: Points, count: int
) -> int:
    """Completes `points[count]`, which has its place and type, and returns the new count."""
    point = points[count]
    point.is_histogram = shape != _GAUGE and shape != _SUM
    point.value, point.state = 0.0, READ if point.is_histogram else NO_VALUE
    attribute_tag, flags_tag = _NUMBER_TAGS
    if shape in (_EXPLICIT, _EXPONENTIAL):
        attribute_tag, flags_tag = _EXPLICIT_TAGS if shape == _EXPLICIT else _EXPONENTIAL_TAGS
    time = start = flags = quantiles = SIGNED_ZERO
    at = begin
    while at < end:
        tag, value, at = read_field(body, at, end)
        if tag == attribute_tag:
            key = with_bytes(key, body, value, at)
        elif tag == _TIME:
            time = value
        elif tag == _START:
            start = value
        elif tag == flags_tag:
            flags = value
        elif tag in (_AS_DOUBLE, _AS_INT) and not point.is_histogram:
            point.value, point.state = as_double(value) if tag == _AS_DOUBLE else value, READ
        elif tag == _QUANTILE and shape == _SUMMARY:
            quantiles += 1
    if at != end:
        return MALFORMED

    point.key[0], point.key[1] = key
    point.time, point.start = scaled(np.uint64(time), _NANO), 0.0
    if point.type in (DELTA, DELTA_HISTOGRAM):
        point.start = scaled(np.uint64(start), _NANO)
    if point.type == _UNTYPED:
        point.state = NO_TEMPORALITY
    elif time == 0:
        point.state = NO_TIME
    elif flags & _NO_RECORDED_VALUE:
        point.state = ENDED
    elif quantiles > MAX_QUANTILES:
        point.state = NO_VALUE

    first, at = count, begin
    while quantiles and point.state == READ and at < end:
        tag, inner, at = read_field(body, at, end)
        if tag != _QUANTILE:
            continue
        rank = bits = SIGNED_ZERO
        while inner < at:
            tag, value, inner = read_field(body, inner, at)
            rank, bits = value if tag == _RANK else rank, value if tag == _VALUE else bits
        count += 1
        if inner != at or count == len(points):
            return MALFORMED if inner != at else FULL
        points[count] = point
        quantile = points[count]
        quantile.key[0], quantile.key[1] = with_word(with_word(key, np.uint64(-1)), np.uint64(rank))
        quantile.type, quantile.is_histogram, quantile.value = GAUGE, False, as_double(bits)
        quantile.place[4] = count - first - 1
    return count + 1


@kernel
def _read_metric(
    key: Key, body: Bytes, at: int, end: int, path: tuple[int, int, int], points: Points, count: int
) -> int:
    key, shape, metric_type, at = _outline(key, body, at, end)
    index = 0
    while 0 <= at < end:
        tag, inner, at = read_field(body, at, end)
        while tag == shape and inner < at:
            inner_tag, start, inner = read_field(body, inner, at)
            if inner_tag == _DATA_POINT:
                if count == len(points):
                    return FULL
                point = points[count]
                point.place[0], point.place[1], point.place[2] = path
                point.place[3], point.place[4], point.type = index, -1, metric_type
                count = _read_point(key, body, start, inner, shape, points, count)
                if count < 0:
                    return count
                index += 1
    return count if at == end else MALFORMED


@kernel
def scan_otlp(body: Bytes, seed: Keys, points: Points) -> int:
    count = resource = at = SIGNED_ZERO
    while at < len(body):
        tag, in_resource, at = read_field(body, at, len(body))
        if tag != _RESOURCE_METRICS:
            continue
        resource_key, scope = _with_origin((seed[0], seed[1]), body, in_resource, at), SIGNED_ZERO
        while in_resource < at:
            tag, in_scope, in_resource = read_field(body, in_resource, at)
            if tag != _CONTENT:
                continue
            key, metric = _with_origin(resource_key, body, in_scope, in_resource), SIGNED_ZERO
            while in_scope < in_resource:
                tag, start, in_scope = read_field(body, in_scope, in_resource)
                if tag == _CONTENT:
                    path = (resource, scope, metric)
                    count = _read_metric(key, body, start, in_scope, path, points, count)
                    if count < 0:
                        return count
                    metric += 1
            in_resource, scope = max(in_resource, in_scope), scope + 1
        at, resource = max(at, in_resource), resource + 1
    return count if at == len(body) else MALFORMED
