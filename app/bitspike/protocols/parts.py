"""Rejoins a histogram or summary that Prometheus sent as `_count`, `_sum` and `_bucket` series."""

import math
import sys
from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import STALE, Point, Reason

COUNT, SUM, INFINITY = -math.inf, -sys.float_info.max, math.inf
"""A part is known by a number: a bucket by its bound, and the other two by numbers below any."""

Piece: TypeAlias = tuple[float, list[float], list[float]]
"""What a request holds of one scrape: the time, the parts in order, and their values."""


class Parts(msgspec.Struct, array_like=True, gc=False):
    """Prometheus spreads one scrape's parts over its shards, so they come in any order."""

    expected: list[float] = msgspec.field(default_factory=lambda: [COUNT, SUM])
    """The parts of the scrape that was joined last, in order."""
    pending: dict[float, dict[float, float]] = {}
    joined_through: float = -1.0

    def join(self, pieces: list[Piece], wait: float, skipped: list[Reason]) -> list[Point]:
        """The scrapes that every part has reached, or that have waited long enough, in order."""
        points: list[Point] = []
        if len(pieces) == 1 and self._take_next(pieces[0], points, skipped):
            return points
        behind = self._add(pieces, skipped)
        if self.joined_through < 0 and len(self.pending) < 2:
            return []  # Until a second scrape begins, there may be parts that have never been seen.
        times = sorted(self.pending)
        through = max(self._reached(times, behind), self.newest() - wait)
        for time in times:
            if time > through:
                break
            scrape = self.pending.pop(time)
            parts = sorted(scrape)
            self._finish(time, parts, [scrape[part] for part in parts], points, skipped)
        return points

    def newest(self) -> float:
        return max(self.pending) if self.pending else self.joined_through

    def _take_next(self, piece: Piece, points: list[Point], skipped: list[Reason]) -> bool:
        """A shortcut for the usual piece, which is of the next scrape and holds no surprise."""
        time, parts, values = piece
        if not time > self.joined_through >= 0 or len(self.pending) > (time in self.pending):
            return False
        if self.pending or len(parts) < len(self.expected):
            scrape = dict(zip(parts, values, strict=True))
            if earlier := self.pending.get(time):
                scrape.update(earlier)
                if len(scrape) < len(earlier) + len(parts):
                    return False
            if len(scrape) < len(self.expected):
                self.pending[time] = scrape
                return True
            parts = sorted(scrape)
            values = list(map(scrape.__getitem__, parts))
        if parts != self.expected:
            return False
        self.pending.clear()
        self._finish(time, parts, values, points, skipped)
        return True

    def _add(self, pieces: list[Piece], skipped: list[Reason]) -> list[float]:
        """Returns the parts that came too late for their scrape."""
        behind: list[float] = []
        for time, parts, values in pieces:
            new = dict(zip(parts, values, strict=True))
            had = self.expected if time <= self.joined_through else self.pending.get(time, ())
            for part in new.keys() & had:
                skipped.append("resent")
                del new[part]
            if time <= self.joined_through:
                skipped += ["late"] * len(new)
                behind += new
                if time == self.joined_through:
                    self.expected = sorted([*self.expected, *new])
            elif time in self.pending:
                self.pending[time].update(new)
            elif new:
                self.pending[time] = new
        return behind

    def _reached(self, times: list[float], behind: list[float]) -> float:
        """The latest scrape at or after which every part has reported."""
        missing = set(self.expected).union(behind, *self.pending.values())
        for time in reversed(times):
            missing.difference_update(self.pending[time])
            if not missing:
                return time
        return -1.0

    def _finish(
        self,
        time: float,
        parts: list[float],
        values: list[float],
        points: list[Point],
        skipped: list[Reason],
    ) -> None:
        self.joined_through, self.expected = time, parts
        if INFINITY in values:
            finite = [pair for pair in zip(parts, values, strict=True) if pair[1] != INFINITY]
            skipped += ["not_finite"] * (len(parts) - len(finite))
            parts, values = [part for part, _ in finite], [value for _, value in finite]
        if parts and (parts[0] == COUNT or parts[-1] == INFINITY):
            points.append((time, _whole(parts, values)))
        else:
            skipped += ["incomplete"] * len(parts)


def has_buckets(parts: Iterable[float]) -> bool:
    return max(parts, default=SUM) > SUM


def _whole(parts: list[float], values: list[float]) -> Histogram | float:
    first = int(parts[0] == COUNT)
    count, total = values[0 if first else -1], math.nan
    if math.isnan(count):
        return STALE
    if first < len(parts) and parts[first] == SUM:
        total, first = values[first], first + 1
    stop = len(parts) - (parts[-1] == INFINITY)
    bounds, below = parts[first:stop], values[first:stop]
    if math.isnan(sum(below)):
        bounds = [bound for bound, each in zip(bounds, below, strict=True) if not math.isnan(each)]
        below = [each for each in below if not math.isnan(each)]
    return Histogram(count, total, bounds, below)
