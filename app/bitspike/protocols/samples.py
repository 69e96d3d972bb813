"""What every metric protocol decodes to: timed values by series, and a tally of what was not."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from bitspike.errors import TooLarge
from bitspike.protocols.histograms import Histogram

MAX_BODY_BYTES = 16 * 2**20
"""Decompressed."""
MAX_SAMPLES = 500_000
MAX_SERIES = 100_000
MAX_LABELS = 128
MAX_SERIES_LENGTH = 8192
"""Characters, in the name and labels together."""
STALE = math.nan
"""The value that ends a series. Every other value that reaches a stream is finite."""

_YEAR = 365 * 86_400

Kind: TypeAlias = Literal["gauge", "counter", "delta", "histogram", "delta_histogram"]
DELTAS = ("delta", "delta_histogram")
Reason: TypeAlias = Literal[
    "excluded", "incomplete", "invalid", "late", "not_finite", "refused", "resent", "unsupported"
]
Point: TypeAlias = tuple[float, Any]
"""Unix seconds, and a number, a Histogram or a Delta."""


class Delta(NamedTuple):
    """What was added between `start` and the point's time."""

    start: float
    amount: float | Histogram


class Series(NamedTuple):
    metric: str
    labels: tuple[tuple[str, str], ...]
    kind: Kind | None
    """None where only Prometheus's conventions can tell."""


def is_stale(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def series_of(metric: str, labels: Mapping[str, str], kind: Kind | None) -> Series:
    """As in Prometheus, an empty label is an absent one."""
    return Series(metric, tuple(sorted(pair for pair in labels.items() if pair[1])), kind)


class Samples:
    """One request's samples.

    The same series come in request after request, so they are held under a key that is cheap to
    make, and `describe` turns a key into a Series only when it is new. It raises InvalidInput.
    """

    def __init__(self, describe: Callable[[Any], Series], now: float) -> None:
        self.describe = describe
        self.points: dict[Hashable, list[Point]] = {}
        self.skipped: Counter[Reason] = Counter()
        self.problem: str | None = None
        """Why the first invalid sample was refused."""
        self.types: dict[str, str] = {}
        """Prometheus's metadata: each metric family's type."""
        self._horizon = now + _YEAR
        self._room = MAX_SAMPLES

    def add(
        self, key: Hashable, time: float, value: float | Histogram, start: float | None = None
    ) -> None:
        """With `start`, the value is a delta."""
        if isinstance(value, Histogram) or math.isfinite(value):
            self._append(key, time, value if start is None else Delta(start, value))
        else:
            self.skip("not_finite")

    def end(self, key: Hashable, time: float) -> None:
        self._append(key, time, STALE)

    def skip(self, reason: Reason, count: int = 1) -> None:
        self.skipped[reason] += count
        self._spend()

    def refuse(self, problem: str, count: int = 1) -> None:
        self.skip("invalid", count)
        self.problem = self.problem or problem

    def _append(self, key: Hashable, time: float, value: object) -> None:
        if 0 <= time <= self._horizon:
            self.points.setdefault(key, []).append((time, value))
            self._spend()
        else:
            # One sample from the far future would make all that follow it look like resends.
            self.refuse(f"the time {time:g} s is before 1970 or over a year ahead: check its unit")

    def _spend(self) -> None:
        self._room -= 1
        if self._room < 0 or len(self.points) > MAX_SERIES:
            raise TooLarge(
                f"a request holds at most {MAX_SAMPLES:,} samples of {MAX_SERIES:,} series"
            )
