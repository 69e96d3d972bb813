"""The samples in a Prometheus query's result of the type `matrix`."""

import math
import re
from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec import Raw, Struct

from bitspike.errors import InvalidInput
from bitspike.protocols.histograms import Histogram, exponential_edge
from bitspike.replay.pages import Page, SeriesNumbers
from bitspike.service.patterns import METRIC_LABEL
from bitspike_core.arrays import Floats

_NOT_FINITE = re.compile(rb"NaN|[+-]?Inf")
_FINEST_SCHEMA = 8
_decode_numbers = msgspec.json.Decoder(list[float | None]).decode


class _Native(Struct):
    count: str
    sum: str
    buckets: list[tuple[int, str, str, str]] = []
    """Each one's rule for its edges, its edges, and its count. Empty ones are left out."""


class Result(Struct):
    metric: dict[str, str]
    values: Raw = Raw(b"[]")
    histograms: list[tuple[float, _Native]] = []


def read_matrix(
    results: list[Result], roster: SeriesNumbers, external: Mapping[str, str | None], after: float
) -> Page:
    """The samples that are later than `after`. A series that is listed again is left out.

    An `external` label is added where a series lacks it, or is removed if its value is None.
    """
    numbers: dict[int, None] = {}
    pairs: list[Floats] = []
    histograms: list[Histogram] = []
    for result in results:
        if not result.metric.get(METRIC_LABEL):
            raise InvalidInput("a series has no metric name: --match takes a selector, not a query")
        merged = {**external, **result.metric}
        labels = {name: text for name, text in merged.items() if text and external.get(name, text)}
        if len(own := _pairs(result.values)) and (number := roster.number(labels)) not in numbers:
            numbers[number] = None
            pairs.append(own)
        if result.histograms and (number := roster.number(labels, True)) not in numbers:
            numbers[number] = None
            places = enumerate(result.histograms, len(histograms))
            pairs.append(np.array([(time, place) for place, (time, _) in places], float))
            histograms += (_histogram(native) for _, native in result.histograms)
    times, values = np.concatenate([np.empty((0, 2)), *pairs]).T
    of_sample = np.array(list(numbers), np.int64).repeat([len(each) for each in pairs])
    order = times.argsort(kind="stable")
    return Page(of_sample, times, values, histograms).part(order[times[order] > after])


def _pairs(values: Raw) -> Floats:
    """As one flat list, which is read several times faster than a list and a string for each."""
    text = bytes(values).translate(None, b'[]"')
    if text.strip() == b"null":
        text = b""
    if b"N" in text or b"I" in text:
        text = _NOT_FINITE.sub(b"null", text)
    numbers = np.array(_decode_numbers(b"[%b]" % text), float).reshape(-1, 2)
    numbers[np.isnan(numbers)] = np.inf
    return numbers


def _histogram(native: _Native) -> Histogram:
    below, running = {}, 0.0
    for low, high, count in sorted(tuple(map(float, each[1:])) for each in native.buckets):
        below[_edge(low)] = running
        below[_edge(high)] = running = running + count
    bounds = list(filter(math.isfinite, below))
    return Histogram(float(native.count), float(native.sum), bounds, [below[x] for x in bounds])


def _edge(bound: float) -> float:
    """To the last bit as remote-write's is worked out, or two readings could not be subtracted."""
    if not bound or not math.isfinite(bound):
        return bound
    index = round(math.ldexp(math.log2(abs(bound)), _FINEST_SCHEMA))
    edge = math.copysign(exponential_edge(index, _FINEST_SCHEMA), bound)
    return edge if math.isclose(edge, bound, rel_tol=1e-12) else bound
