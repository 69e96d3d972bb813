"""Rejoins a histogram or summary that Prometheus sent as `_count`, `_sum` and `_bucket` series."""

import math
from collections import Counter

import msgspec

from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import STALE, Point, Reason

COUNT, SUM = "count", "sum"
"""The other parts are named by their bucket's bound, as `str(float)` spells it."""


class Parts(msgspec.Struct, array_like=True):
    """Prometheus spreads one scrape's parts over its shards, so they come in any order."""

    latest: dict[str, float] = msgspec.field(default_factory=lambda: {COUNT: -1.0, SUM: -1.0})
    """When each part that is expected last reported."""
    pending: dict[float, dict[str, float]] = {}
    joined_through: float = -1.0

    def add(self, part: str, points: list[Point], skipped: Counter[Reason]) -> None:
        for time, value in points:
            if time <= self.latest.get(part, -1.0):
                skipped["resent"] += 1
                continue
            self.latest[part] = time
            if time <= self.joined_through:
                skipped["late"] += 1
            else:
                self.pending.setdefault(time, {})[part] = value

    def join(self, wait: float, skipped: Counter[Reason]) -> list[Point]:
        """The scrapes that every part has reached, or that have waited long enough, in order."""
        if self.joined_through < 0 and len(self.pending) < 2:
            return []  # Until a second scrape begins, there may be parts that have never been seen.
        through = max(min(self.latest.values()), self.newest() - wait)
        points = []
        for time in sorted(time for time in self.pending if time <= through):
            scrape = self.pending.pop(time)
            self.joined_through = time
            count = scrape.get(COUNT, scrape.get("inf"))
            if count is None:
                skipped["incomplete"] += len(scrape)
            else:
                points.append((time, STALE if math.isnan(count) else _whole(count, scrape)))
        self.latest = {
            part: time for part, time in self.latest.items() if time >= self.joined_through
        }
        return points

    def newest(self) -> float:
        return max(self.latest.values())


def _whole(count: float, scrape: dict[str, float]) -> Histogram:
    buckets = sorted(
        (float(part), below)
        for part, below in scrape.items()
        if part not in (COUNT, SUM, "inf") and not math.isnan(below)
    )
    bounds = [bound for bound, _ in buckets]
    return Histogram(count, scrape.get(SUM, math.nan), bounds, [below for _, below in buckets])
