"""Prometheus's native histograms, whose buckets are given sparsely."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from bitspike.protocols.histograms import Histogram, are_increasing, exponential_edge
from bitspike.protocols.samples import MAX_BUCKETS, BadSample

_CUSTOM_SCHEMA = -53
_EXPONENTIAL_SCHEMAS = range(-4, 9)

_Buckets = list[tuple[int, float]]
"""Each one's index and count."""


def read_native(message: Any) -> Histogram:
    count, zeros = (_either(message, name) for name in ("count", "zero_count"))
    negative = _buckets(message.negative_spans, message.negative_deltas, message.negative_counts)
    positive = _buckets(message.positive_spans, message.positive_deltas, message.positive_counts)
    counts = [count, zeros, *(each for _, each in negative + positive)]
    if not all(0 <= each < math.inf for each in counts):
        raise BadSample("has a count that is negative or not finite")
    if message.schema == _CUSTOM_SCHEMA:
        below = _custom(message.custom_values, positive)
    elif message.schema in _EXPONENTIAL_SCHEMAS:
        below = _exponential(message.schema, message.zero_threshold, negative, zeros, positive)
    else:
        raise BadSample(f"has the schema {message.schema}, which is not -4 to 8, or -53")
    return Histogram(count, message.sum, list(below), list(below.values()))


def _either(message: Any, name: str) -> float:
    return float(getattr(message, message.WhichOneof(name) or f"{name}_int"))


def _buckets(spans: Sequence[Any], deltas: Sequence[int], counts: Sequence[float]) -> _Buckets:
    """An integer histogram gives each count as its difference from the one before."""
    size = len(deltas or counts)
    if max(size, len(spans)) > MAX_BUCKETS:
        raise BadSample(f"has over {MAX_BUCKETS:,} buckets")
    if sum(span.length for span in spans) != size or any(span.offset < 0 for span in spans[1:]):
        raise BadSample("has spans that overlap, or do not match its buckets")
    indices: list[int] = []
    index = 0
    for span in spans:
        first = index + span.offset
        index = first + span.length
        indices += range(first, index)
    return list(zip(indices, map(float, accumulate(deltas)) if deltas else counts, strict=True))


def _custom(bounds: Sequence[float], buckets: _Buckets) -> dict[float, float]:
    """Bucket i ends at bound i, and there is one more above them all."""
    if len(bounds) > MAX_BUCKETS or not are_increasing(bounds):
        raise BadSample(f"has custom_values that do not increase, or over {MAX_BUCKETS:,}")
    if buckets and not 0 <= buckets[0][0] <= buckets[-1][0] <= len(bounds):
        raise BadSample("has a bucket outside its custom_values")
    counts = dict(buckets)
    running = accumulate(counts.get(index, 0.0) for index in range(len(bounds)))
    return dict(zip(bounds, running, strict=True))


def _exponential(
    schema: int, threshold: float, negative: _Buckets, zeros: float, positive: _Buckets
) -> dict[float, float]:
    """Bucket i holds the magnitudes above edge i - 1, up to edge i, that are over the threshold."""
    if not 0 <= threshold < math.inf:
        raise BadSample("has a zero_threshold that is negative or not finite")

    def edge(index: int) -> float:
        return max(exponential_edge(index, schema), threshold)

    ranges = [
        *((-edge(index), -edge(index - 1), count) for index, count in reversed(negative)),
        (0.0 - threshold, threshold, zeros),
        *((edge(index - 1), edge(index), count) for index, count in positive),
    ]
    below, running = {}, 0.0
    for low, high, count in ranges:
        below[low] = running
        below[high] = running = running + count
    return below
