"""A history as a run of pages: samples of many series, in order of time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bitspike.archive.handover import MetricType
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.listed import keys_of
from bitspike.protocols.samples import SeriesName, series_of
from bitspike.service.patterns import METRIC_LABEL
from bitspike_core.arrays import Floats, Ints
from bitspike_core.wire.keys import Keys

METRIC_TYPES: dict[str, MetricType] = {
    "counter": "counter",
    "gauge": "gauge",
    "histogram": "histogram",
    "summary": "histogram",
}
"""By Prometheus's names. The others say nothing that remote-write's metadata would."""

_USUAL_SCRAPES, _MOST_SCRAPES = 4, 32
_WORTH_A_COMMIT, _MOST_SAMPLES = 2000, 200_000
"""For a slice. Where there are few series, its cost is mostly that of its commit."""


class SeriesNumbers:
    """Numbers a history's series. One thread may add to it while another reads."""

    def __init__(self) -> None:
        self.series: list[SeriesName] = []
        self.types: dict[tuple[str, MetricType], None] = {}
        """Metric families' types, in the order of hearing."""
        self._numbers: dict[SeriesName, int] = {}
        self._keys: Keys = np.empty((0, 2), np.uint64)

    def number(self, labels: Mapping[str, str], is_histogram: bool = False) -> int:
        """`labels` hold the metric's name."""
        others = dict(labels)
        series = series_of(others.pop(METRIC_LABEL), others, "histogram" if is_histogram else None)
        number = self._numbers.setdefault(series, len(self.series))
        if number == len(self.series):
            self.series.append(series)
        return number

    def keys(self) -> Keys:
        if new := self.series[len(self._keys) :]:
            self._keys = np.concatenate([self._keys, keys_of(new)])
        return self._keys


@dataclass(slots=True)
class Page:
    numbers: Ints
    times: Floats
    values: Floats
    """Infinite for one that is no finite number. For a native histogram, its place in the list."""
    histograms: list[Histogram] = field(default_factory=list)
    done: float = 0.0
    """The share of the history that ends with this page."""

    def part(self, rows: Ints | slice) -> "Page":
        columns = self.numbers[rows], self.times[rows], self.values[rows]
        return Page(*columns, self.histograms, self.done)

    def slices(self) -> Iterator["Page"]:
        """Of a few scrapes each, as a sender would batch them. No moment is in two."""
        size = len(self.times)
        if not size:
            return
        series = len(np.unique(self.numbers))
        least = min(_WORTH_A_COMMIT, _MOST_SCRAPES * series)
        step = min(max(_USUAL_SCRAPES * series, least), _MOST_SAMPLES)
        starts = np.unique(self.times.searchsorted(self.times[::step])).tolist()
        for start, stop in pairwise([*starts, size]):
            yield self.part(slice(start, stop))
