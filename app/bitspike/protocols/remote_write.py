"""Prometheus remote-write 1.0 and 2.0."""

from functools import cached_property
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from bitspike.errors import InvalidInput
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.native_histograms import read_native
from bitspike.protocols.samples import (
    MAX_LABELS,
    MAX_SERIES_LENGTH,
    BadSample,
    Kind,
    Samples,
    SeriesName,
    scanned,
    series_of,
)
from bitspike.protocols.schemas import Label, Request, WriteRequest, check_parts
from bitspike_core.wire import remote_write as wire
from bitspike_core.wire.keys import random_seed
from bitspike_core.wire.points import Points

VERSIONS = {"prometheus.WriteRequest": 1, "io.prometheus.write.v2.Request": 2}
"""By the name of the message."""

_KINDS: dict[int, Kind] = {
    wire.COUNTER: "counter",
    **dict.fromkeys([wire.GAUGE, wire.INFO, wire.STATE_SET], "gauge"),
}
_HISTOGRAM_KINDS: dict[int, Kind] = {
    wire.HISTOGRAM: "histogram",
    wire.SUMMARY: "histogram",
    wire.GAUGE_HISTOGRAM: "gauge_histogram",
}
_MAX_CHARACTER_BYTES = 4
_SEEDS = {version: random_seed() for version in VERSIONS.values()}


def decode(body: bytes, now: float, version: int = 1) -> Samples:
    """`body` is already decompressed."""
    check_parts(body)
    return _Request(body, now, version)


class _Request(Samples):
    follows_metadata = True

    def __init__(self, body: bytes, now: float, version: int) -> None:
        self._body, self._version = body, version
        self._expected = f"a remote-write {version}.0 request"
        content, seed = np.frombuffer(body, np.uint8), _SEEDS[version]
        symbols = np.empty((len(body) // 2 if version == 2 else 0, 2), np.uint64)
        self._families = exemplars = 0

        def scan(points: Points) -> int:
            nonlocal exemplars
            counts = wire.scan_remote_write(content, version, seed, symbols, points)
            count, self._families, exemplars = counts
            return count

        super().__init__(scanned(body, self._expected, scan), now)
        self.exemplars = exemplars
        self.has_rest |= self._families > 0

    @cached_property
    def _message(self) -> Any:
        try:
            return (WriteRequest if self._version == 1 else Request).FromString(self._body)
        except DecodeError as error:
            raise InvalidInput(f"the body is not {self._expected}") from error

    def release(self) -> None:
        for parsed in ("_message", "_symbols"):
            vars(self).pop(parsed, None)

    def read_rest(self) -> None:
        super().read_rest()
        for family in self._message.metadata if self._families else ():
            if family.type in (wire.COUNTER, wire.GAUGE, wire.HISTOGRAM, wire.SUMMARY):
                self.types.append((family.metric_family_name, _KINDS.get(family.type, "histogram")))

    def describe(self, row: int) -> SeriesName:
        *_, place, _, declared, is_histogram = self.points.item(row)
        try:
            pairs = self._label_pairs(self._message.timeseries[place.item(0)])
        except (DecodeError, UnicodeDecodeError) as error:
            raise BadSample("a label is not a pair of UTF-8 strings") from error
        labels = dict(pairs)
        if len(labels) < len(pairs):
            raise BadSample("a series repeats a label")
        metric, histogram_kind = labels.pop("__name__", ""), _HISTOGRAM_KINDS.get(declared)
        if is_histogram:
            return series_of(metric, labels, histogram_kind or "histogram")
        if declared == wire.COUNTER and metric.endswith("_created"):
            # In OpenMetrics, a counter's family also holds the time at which it began.
            return series_of(metric, labels, "gauge")
        return series_of(metric, labels, _KINDS.get(declared), histogram_kind)

    def _label_pairs(self, series: Any) -> list[tuple[str, str]]:
        if self._version == 1:
            return [(label.name, label.value) for label in map(Label.FromString, series.labels)]
        references = series.labels_refs
        if len(references) % 2 or len(references) > 2 * (MAX_LABELS + 1):
            raise BadSample(f"a series' labels_refs are not pairs, or are over {MAX_LABELS} labels")
        symbols = list(map(self._symbols.__getitem__, references))
        # A reference takes one byte, so long symbols must not be decoded again and again.
        if sum(map(len, symbols)) > _MAX_CHARACTER_BYTES * MAX_SERIES_LENGTH:
            raise BadSample(f"a series has over {MAX_SERIES_LENGTH:,} characters")
        texts = list(map(bytes.decode, symbols))
        return list(zip(texts[::2], texts[1::2], strict=True))

    @cached_property
    def _symbols(self) -> list[bytes]:
        return list(self._message.symbols)

    def _read_histogram(self, row: int) -> Histogram:
        series, index, *_ = self.place(row)
        try:
            return read_native(self._message.timeseries[series].histograms[index])
        except BadSample as error:
            if self.problem:
                raise  # Only the first is reported, and a name takes time to read.
            raise BadSample(f"a histogram of {self.describe(row).metric[:100]!r} {error}") from None

    def _explain(self, row: int) -> str:
        return "a series' labels_refs point past the request's symbols"
