"""Samples that are held until they show whether their names tell the truth.

`x_count` and `x_sum` may be a histogram's parts or series of their own, and in an aggregate
`x_total` may be a counter or a gauge. Either way the samples must then go to one stream or another.
"""

import math
from enum import Enum, auto
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from bitspike.protocols.parts import COUNT, INFINITY, SUM, Piece, has_buckets
from bitspike.protocols.samples import Point, Reason, SeriesName

QUIET_SECONDS = 6
"""A Prometheus shard sends what it holds within five."""

_FALLS_TO_PROVE, _MOVES_PER_FALL = 3, 5
_RISES_TO_PROVE = 6
_SCRAPES_TO_BELIEVE = 16
_MOST_REQUESTS, _MOST_SCRAPES = 64, 4096
"""One part may be this far ahead of the others."""
_DIP_SHARE = 0.5
"""A total that starts again is seldom back above this share of itself by the next scrape."""


class Verdict(Enum):
    AS_NAMED = auto()
    PLAIN = auto()


class _Moves(NamedTuple):
    moves: int
    falls: int
    """Or other moves that only a restart would explain."""
    rises: int
    """Since the last of those."""
    has_doubled: bool

    @property
    def are_a_gauges(self) -> bool:
        return self.falls >= _FALLS_TO_PROVE and _MOVES_PER_FALL * self.falls >= self.moves

    @property
    def are_a_counters(self) -> bool:
        is_young = self.has_doubled and self.rises > 1 and not self.falls
        return is_young or self.rises >= _RISES_TO_PROVE


class Suspect(msgspec.Struct, array_like=True):
    """One member of a stream. A counter's samples are held as a lone count."""

    metric: str
    labels: tuple[tuple[str, str], ...]
    scrapes: dict[float, dict[float, float]] = {}
    requests: dict[float, int] = {}
    """How many have brought each part."""
    is_whole: bool = False
    """Whether one request brought all that is held."""

    def add(self, pieces: list[Piece], skipped: list[Reason]) -> None:
        is_first, brought = not self.scrapes, set()
        for time, parts, values in pieces:
            scrape = self.scrapes.setdefault(time, {})
            for part, value in zip(parts, values, strict=True):
                if part in scrape:
                    skipped.append("resent")
                else:
                    scrape[part] = value
                    brought.add(part)
        for part in brought:
            self.requests[part] = self.requests.get(part, 0) + 1
        self.is_whole = is_first or (self.is_whole and not brought)

    def points(self, part: float) -> list[Point]:
        return [(time, each[part]) for time, each in sorted(self.scrapes.items()) if part in each]

    def moves(self, part: float) -> _Moves:
        scrapes = [self.scrapes[time] for time, value in self.points(part) if math.isfinite(value)]
        moves = falls = rises = 0
        for before, after in pairwise(scrapes):
            if after[part] > before[part]:
                moves, rises = moves + 1, rises + 1
            # A histogram's sum cannot move without its count.
            elif after[part] < before[part] or (part == COUNT and _sum_moves(before, after)):
                moves, falls, rises = moves + 1, falls + 1, 0
        has_doubled = bool(scrapes) and scrapes[-1][part] >= 2 * scrapes[0][part]
        return _Moves(moves, falls, rises, has_doubled)

    def has_all_parts(self, wait: float, quiet: float) -> bool:
        """As far as can be told: a bucket that has never come is not missed."""
        parts = self.requests.keys()
        if not parts >= {COUNT, SUM} or (has_buckets(parts) and INFINITY not in parts):
            return False
        if self.is_whole or quiet >= QUIET_SECONDS:
            return True
        since = max(self.scrapes) - wait
        lagging = set(parts).difference(*(each for at, each in self.scrapes.items() if at >= since))
        return max(self.requests.values()) > 1 and not lagging

    def is_overdue(self, wait: float, quiet: float) -> bool:
        """Whether the parts that it lacks will not come."""
        is_far_ahead = max(self.requests.values()) > _MOST_REQUESTS or quiet >= QUIET_SECONDS
        return len(self.scrapes) > _MOST_SCRAPES or (is_far_ahead and self._span() > wait)

    def has_ended(self, wait: float, quiet: float) -> bool:
        return quiet > max(wait, 3 * self._span() / max(len(self.scrapes) - 1, 1))

    def _span(self) -> float:
        return max(self.scrapes) - min(self.scrapes)


class Trial(msgspec.Struct, array_like=True):
    """A stream's members share one, so that an aggregate's rows lack none of them."""

    in_parts: bool
    is_as_named: bool | None = None
    """By the latest metadata."""
    suspects: dict[int, Suspect] = {}

    def has_buckets(self) -> bool:
        return any(has_buckets(each.requests) for each in self.suspects.values())

    def has_values(self) -> bool:
        scrapes = (scrape for each in self.suspects.values() for scrape in each.scrapes.values())
        return any(value == value for scrape in scrapes for value in scrape.values())

    def series(self, suspect: Suspect) -> dict[float, SeriesName]:
        """By part, the series that the suspect would be if it were plain."""
        suffixes = {COUNT: "_count", SUM: "_sum"} if self.in_parts else {COUNT: ""}
        return {
            part: SeriesName(suspect.metric + suffix, suspect.labels, None)
            for part, suffix in suffixes.items()
        }

    def kind(self, part: float) -> Literal["counter", "gauge"]:
        """What the part seems to be, as a series of its own."""
        moves = [each.moves(part) for each in self.suspects.values()]
        has_risen = any(each.moves > 2 * each.falls for each in moves)
        is_gauge = any(each.are_a_gauges for each in moves) or not (self.in_parts and has_risen)
        return "gauge" if is_gauge else "counter"

    def verdict(self, wait: float, quiet: float = 0.0) -> Verdict | None:
        """`quiet` is how many seconds have passed with the server up and no sample added."""
        suspects = self.suspects.values()
        whole = [each for each in suspects if not self.in_parts or each.has_all_parts(wait, quiet)]
        has_ended = all(each.has_ended(wait, quiet) for each in suspects)
        is_overdue = has_ended or any(each.is_overdue(wait, quiet) for each in suspects)
        if self.has_buckets():
            return Verdict.AS_NAMED if whole or is_overdue else None
        if self.is_as_named is False:
            return Verdict.PLAIN
        if self.is_as_named and whole:
            return Verdict.AS_NAMED
        moves = [each.moves(min(each.requests)) for each in suspects]
        if any(each.are_a_gauges for each in moves):
            return Verdict.PLAIN
        if not whole:
            has_pair = any(len(each.requests) > 1 for each in suspects)
            return (Verdict.AS_NAMED if has_pair else Verdict.PLAIN) if is_overdue else None
        is_believed = has_ended or any(len(each.scrapes) >= _SCRAPES_TO_BELIEVE for each in whole)
        is_shown = any(each.are_a_counters for each in moves) and all(
            each.falls < 2 for each in moves
        )
        return Verdict.AS_NAMED if is_believed or is_shown else None

    def remove(self, other: "Trial") -> None:
        """Takes out the samples that `other` holds."""
        for key in self.suspects.keys() & other.suspects.keys():
            suspect = self.suspects[key]
            for time, gone in other.suspects[key].scrapes.items():
                scrape = suspect.scrapes.pop(time, {})
                if left := {part: value for part, value in scrape.items() if part not in gone}:
                    suspect.scrapes[time] = left
            if not suspect.scrapes:
                del self.suspects[key]


def pieces_of(scrapes: dict[float, dict[float, float]]) -> list[Piece]:
    ordered = ((time, sorted(scrape)) for time, scrape in sorted(scrapes.items()))
    return [(time, parts, [scrapes[time][part] for part in parts]) for time, parts in ordered]


def is_dip(before: float, after: float) -> bool:
    return _DIP_SHARE * before < after < before


def _sum_moves(before: dict[float, float], after: dict[float, float]) -> bool:
    return 0 < abs(after.get(SUM, math.nan) - before.get(SUM, math.nan)) < math.inf
