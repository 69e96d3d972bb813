"""What every metric protocol decodes to: an array of samples, and a tally of those left out."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from bitspike.errors import InvalidInput, TooLarge
from bitspike.protocols.histograms import Histogram
from bitspike_core.arrays import Ints
from bitspike_core.wire.points import ENDED, FULL, MALFORMED, POINT, READ, TEXT, Points

MAX_BODY_BYTES = 16 * 2**20
"""Decompressed."""
MAX_SAMPLES = 500_000
MAX_SERIES = 100_000
MAX_LABELS = 128
MAX_SERIES_LENGTH = 8192
"""Characters, in the name and labels together."""
MAX_BUCKETS = 4096
MAX_REQUEST_BUCKETS = 2_000_000
STALE = math.nan
"""The value that ends a series. Any other that is no finite number is passed on as infinite."""
YEAR = 365 * 86_400

_USUAL_SAMPLE_BYTES = 24

Kind: TypeAlias = Literal[
    "gauge", "counter", "delta", "histogram", "delta_histogram", "gauge_histogram"
]
DELTAS = ("delta", "delta_histogram")
Reason: TypeAlias = Literal[
    "duplicate",
    "excluded",
    "incomplete",
    "invalid",
    "late",
    "not_finite",
    "refused",
    "resent",
    "set_aside",
    "unsupported",
]
Point: TypeAlias = tuple[float, Any]
"""Unix seconds, and a number, a Histogram or a Delta."""


class Delta(NamedTuple):
    """What was added between `start` and the point's time."""

    start: float
    amount: float | Histogram


class SeriesName(NamedTuple):
    metric: str
    labels: tuple[tuple[str, str], ...]
    kind: Kind | None
    """None where only Prometheus's conventions can tell."""
    part_of: Kind | None = None
    """The kind of histogram that its metadata says it belongs to."""
    is_hint: bool = False
    """Whether `kind` is only a guess from the name."""


class BadSample(InvalidInput):
    """A fault in one sample or series, which spoils no other."""


def is_stale(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def series_of(
    metric: str, labels: Mapping[str, str], kind: Kind | None, part_of: Kind | None = None
) -> SeriesName:
    """As in Prometheus, an empty label is an absent one."""
    pairs = [pair for pair in sorted(labels.items()) if pair[1]]
    return SeriesName(metric, tuple(pairs), kind, part_of)


def scanned(body: bytes, expected: str, scan: Callable[[Points], int]) -> Points:
    """Runs a scanner, again with more room if it fills its array."""
    room = min(len(body) // _USUAL_SAMPLE_BYTES + 8, MAX_SAMPLES)
    while (count := scan(points := np.empty(room, POINT))) == FULL and room < MAX_SAMPLES:
        room = min(4 * room, MAX_SAMPLES)
    if count == MALFORMED:
        raise InvalidInput(f"the body is not {expected}")
    if count == FULL or (count > MAX_SERIES and _count_series(points[:count]) > MAX_SERIES):
        raise TooLarge(f"a request holds at most {MAX_SAMPLES:,} samples of {MAX_SERIES:,} series")
    return points[:count]


def _count_series(points: Points) -> int:
    words = np.sort(points["key"][points["state"] <= ENDED, 0])
    return int(np.count_nonzero(words[1:] != words[:-1])) + 1


class Samples(ABC):
    """One request's samples, each a row of `points`.

    The same series come in request after request, so a sample has only a key for its series, and
    `describe` reads the labels when the key is new.
    """

    follows_metadata = False
    """Whether the types that other requests declared apply to these series."""

    def __init__(self, points: Points, now: float) -> None:
        self.points = points
        self.kept = np.ones(len(points), bool)
        self.rejected = np.zeros(len(points), bool)
        """Those not kept that the sender is told of."""
        self.skipped: Counter[Reason] = Counter()
        self.problem: str | None = None
        """Why the first invalid sample was refused."""
        self.histograms: dict[int, Histogram] = {}
        """By row, after `read_rest`."""
        self.types: list[tuple[str, str]] = []
        """Prometheus's metadata, after `read_rest`: each metric family's type."""
        self.exemplars = 0
        self._sift(now)
        self.has_rest = bool(points["is_histogram"].any())
        """Whether `read_rest` has anything to do."""

    @abstractmethod
    def describe(self, row: int) -> SeriesName:
        """Raises BadSample."""

    @abstractmethod
    def _explain(self, row: int) -> str:
        """The fault that the scanner found."""

    def _read_histogram(self, row: int) -> Histogram:
        """Raises BadSample."""
        raise NotImplementedError

    def read_rest(self) -> None:
        """What the scanner leaves to the protobuf library, which is far slower."""
        points, buckets = self.points, 0
        unread = self.kept & points["is_histogram"] & (points["state"] == READ)
        for row in np.flatnonzero(unread).tolist():
            try:
                histogram = self.histograms[row] = self._read_histogram(row)
            except BadSample as error:
                self.refuse(np.array([row]), str(error))
                continue
            buckets += len(histogram.bounds)
            if buckets > MAX_REQUEST_BUCKETS:
                raise TooLarge(f"a request holds at most {MAX_REQUEST_BUCKETS:,} buckets")

    @abstractmethod
    def release(self) -> None:
        """Once routed, lets go of what was parsed, which can be many times the body's size."""

    def place(self, row: int) -> list[int]:
        place: list[int] = self.points["place"][row].tolist()
        return place

    def skip(self, rows: Ints, reason: Reason) -> None:
        if len(rows):
            self.kept[rows] = False
            self.skipped[reason] += len(rows)

    def refuse(self, rows: Ints, problem: str) -> None:
        self.skip(rows, "invalid")
        self.rejected[rows] = True
        self.problem = self.problem or problem

    def _sift(self, now: float) -> None:
        states, times, values = self.points["state"], self.points["time"], self.points["value"]
        is_timely = (times >= 0) & (times <= now + YEAR)
        is_finite = np.isfinite(values)
        if not states.any() and is_timely.all() and is_finite.all():
            return
        if len(faulty := np.flatnonzero(states > TEXT)):
            self.refuse(faulty, self._explain(faulty[0]))
        self.skip(np.flatnonzero(states == TEXT), "unsupported")
        values[~is_finite] = np.inf
        if len(untimely := np.flatnonzero(self.kept & ~is_timely)):
            self.refuse(untimely, self._explain_time(times[untimely[0]]))
        values[states == ENDED] = STALE

    def _explain_time(self, time: float) -> str:
        return f"the time {time:g} s is before 1970 or over a year ahead: check its unit"
