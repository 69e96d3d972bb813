"""Remembers where each series goes, in arrays, so that a known one needs no work in Python."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from bitspike.errors import TooLarge
from bitspike.protocols.parts import SUM
from bitspike.protocols.routing import Decider, Route
from bitspike.protocols.samples import MAX_LABELS, MAX_SERIES_LENGTH, BadSample, Samples, SeriesName
from bitspike_core.arrays import Ints
from bitspike_core.wire.numbering import Numbering

UNDECIDED, EXCLUDED, PLAIN, WHOLE, PART = range(5)
"""A series' role. The last two go to derived streams."""

_MAX_BYTES = 256 * 2**20
"""A router is full past this, and one request may add no more."""
_SERIES_TO_A_TURN = 1000
_KEY_BYTES, _SOURCE_BYTES, _LABEL_BYTES, _TEXT_BYTES = 150, 250, 30, 100

_ENTRY = np.dtype(
    [
        ("id", np.int64),
        ("stamp", np.int64),
        ("part", np.float64),
        ("metric", np.int64),  # The hash of its name.
        ("route", np.int32),  # An index into `Router.routes`.
        ("role", np.uint8),
    ],
    align=True,
)


class Router:
    """For one thread at a time."""

    def __init__(self, decider: Decider) -> None:
        self.entries = np.zeros(0, _ENTRY)
        """By a series' number, as `sources` is."""
        self.sources = np.empty(0, object)
        self.routes: list[Route] = []
        self._decider = decider
        self._numbering = Numbering()
        self._route_indices: dict[tuple[object, ...], int] = {}
        self._texts: dict[str, str] = {}
        self._bytes = 0

    def renewed(self) -> "Router":
        """Itself, or an empty one if it is full. Requests under way go on with the old one."""
        is_full = self._bytes + _KEY_BYTES * self._numbering.count > _MAX_BYTES
        if not is_full:
            return self
        self._decider.plain.clear()
        return Router(self._decider)

    def number(self, samples: Samples) -> Ints:
        """Each sample's series."""
        numbers = self._numbering.numbers(samples.points["key"])
        if (missing := self._numbering.count - len(self.entries)) > 0:
            more = missing + len(self.entries) // 4
            self.entries = np.concatenate([self.entries, np.zeros(more, _ENTRY)])
            self.sources = np.concatenate([self.sources, np.empty(more, object)])
        return numbers

    def undecided(self, samples: Samples, numbers: Ints) -> Ints:
        """The rows whose series have no role yet."""
        return np.flatnonzero((self.entries["role"][numbers] == UNDECIDED) & samples.kept)

    def decide(self, samples: Samples, numbers: Ints) -> Iterator[bool]:
        """Gives each series a role, or refuses its samples. Others may have a turn at a yield."""
        rows = self.undecided(samples, numbers)
        if not len(rows):
            return
        firsts = rows[np.sort(np.unique(numbers[rows], return_index=True)[1])]
        problem, added, bad = None, 0, []
        for count, row in enumerate(firsts.tolist(), 1):
            before, number = self._bytes, numbers.item(row)
            try:
                self._decide(number, samples.describe(row))
            except BadSample as error:
                problem = problem or str(error)
                bad.append(number)
            if (added := added + self._bytes - before) > _MAX_BYTES:
                raise TooLarge("the request's new series have too many labels: send fewer at once")
            if count % _SERIES_TO_A_TURN == 0:
                yield True
        if problem:
            samples.refuse(rows[np.isin(numbers[rows], bad)], problem)

    def learn_types(self, shared: Mapping[str, bytes], heard: Iterable[tuple[str, str]]) -> None:
        """`shared` is what the store holds, and `heard` what a request declares."""
        if changed := self._decider.types.update(shared, heard):
            self._reconsider("metric", list(map(hash, changed)))

    def leave(self, streams: list[int]) -> None:
        """The series of these derived streams may belong elsewhere."""
        self._reconsider("id", streams)

    def _reconsider(self, column: str, values: list[int]) -> None:
        self.entries["role"][np.isin(self.entries[column], values)] = UNDECIDED

    def _rejoin(self, histogram: SeriesName) -> None:
        """A bucket shows that a count and a sum which seemed to be plain are its fellows."""
        for metric in (f"{histogram.metric}_count", f"{histogram.metric}_sum"):
            if self._decider.plain.pop((metric, histogram.labels), None):
                self._reconsider("metric", [hash(metric)])

    def _decide(self, number: int, series: SeriesName) -> None:
        check_series(series)
        shared = self._shared
        labels = tuple([(shared(name), shared(value)) for name, value in series.labels])
        decision = self._decider.decide(SeriesName(shared(series.metric), labels, *series[2:]))
        metric = hash(series.metric)
        if decision is None:
            self.entries[number] = 0, 0, 0.0, metric, 0, EXCLUDED
            return
        source, route, part = decision
        size = _SOURCE_BYTES + len(source.name) + _LABEL_BYTES * len(labels)
        if route is None:
            self.entries[number] = source.id, source.stamp, 0.0, metric, 0, PLAIN
            self.sources[number] = source
            self._bytes += size
            return
        if part is not None and part > SUM and self._decider.plain:
            self._rejoin(route.series)
        identity = (route.stamp, route.member, route.kind, route.in_parts, route.is_as_named)
        index = self._route_indices.setdefault(identity, len(self.routes))
        if index == len(self.routes):
            self.routes.append(route)
            self._bytes += size + 2 * _SOURCE_BYTES
        role = WHOLE if part is None else PART
        self.entries[number] = route.id, route.stamp, part or 0.0, metric, index, role

    def _shared(self, text: str) -> str:
        """One copy of each text. From Python 3.12, `sys.intern` might never let go of it."""
        known = self._texts.get(text)
        if known is None:
            known = self._texts[text] = text
            self._bytes += _TEXT_BYTES + len(text)
        return known


def check_series(series: SeriesName) -> None:
    if not series.metric:
        raise BadSample("a series has no metric name")
    length = len(series.metric) + sum([len(name) + len(value) for name, value in series.labels])
    if len(series.labels) > MAX_LABELS or length > MAX_SERIES_LENGTH:
        raise BadSample(
            f"{series.metric[:100]!r} has over {MAX_LABELS} labels"
            f" or {MAX_SERIES_LENGTH:,} characters"
        )
