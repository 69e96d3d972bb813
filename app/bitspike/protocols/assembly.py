"""Turns samples into the rows of a derived stream: a histogram, a delta sum or an aggregate.

A row can need samples from several requests, which may reach different workers. So whatever is
unfinished is the stream's *carry*, which the store commits together with the rows.
"""

import math
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from statistics import median_low
from typing import Any, TypeAlias

from bitspike.protocols.carry import Carry, read_carry, write_carry
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.parts import Parts, Piece
from bitspike.protocols.rounds import Rounds
from bitspike.protocols.routing import Route
from bitspike.protocols.rules import Aggregate
from bitspike.protocols.samples import Delta, Point, Reason
from bitspike.protocols.windows import Windows
from bitspike.service.arrivals import Assembled

_MISSED_INTERVALS = 3
"""A series that is sampled less often than `wait` may miss this many samples instead."""
_SHARD_LEAD = 6
"""While Prometheus catches up, a shard can be this many requests ahead: its queue, and one more."""
_REMEMBER_ENDED = 3600
"""Seconds, so that a resend of a series' last samples is recognised."""
_REMEMBER_INSTANCE = 600
"""The same for an application's instances, which come and go more often."""

Arrival: TypeAlias = tuple[Route, list[Any], Sequence[float]]
"""A member's Points, or Pieces if it comes in parts; and the times at which its counting began."""
_Step: TypeAlias = tuple[Member, float, Amount | None]


class Assembly:
    """What one request brings to one derived stream: the service's `Derived`."""

    __slots__ = ("_wait", "arrivals", "ended", "id", "size", "skipped", "source", "stamp")

    def __init__(self, route: Route, wait: float) -> None:
        self.source, self.id, self.stamp = route.source, route.id, route.stamp
        self.ended = False
        self.arrivals: list[Arrival] = []
        self.size = 0
        """How many samples those hold."""
        self.skipped: list[Reason] = []
        """One for each sample that the latest call left out."""
        self._wait = wait

    def assemble(self, stored: bytes | None) -> Assembled:
        carry, route = read_carry(stored), self.arrivals[0][0]
        self.skipped = []
        if route.aggregate is None:
            rows = self._follow(carry)
        elif route.every is None:
            rows = self._in_rounds(carry, route.aggregate)
        else:
            rows = self._in_windows(carry, route.aggregate, route.every)
        if not rows:
            return Assembled([], {}, write_carry(carry))
        return Assembled([time for time, _ in rows], _columns(rows, carry), write_carry(carry))

    def _follow(self, carry: Carry) -> list[Point]:
        """A row for each reading."""
        rows = []
        for member, time, reading in self._steps(carry, self._points(carry)):
            if reading is None:
                member.time, member.reading = time, None
            elif (level := member.advance(time, reading)) is not None:
                rows.append((time, level))
        return rows

    def _in_rounds(self, carry: Carry, aggregate: Aggregate) -> list[Point]:
        rounds = carry.rounds = carry.rounds or Rounds()
        singly = [
            (route, [point], starts)
            for route, points, starts in self._points(carry)
            for point in points
        ]
        rows = []
        for arrival in sorted(singly, key=lambda each: each[1][0][0]):
            route, [(time, _)], _ = arrival
            earlier = carry.members.get(route.member)
            if earlier is None or earlier.time <= rounds.last_row - earlier.interval:
                rounds.awaited.append(route.member)
            if earlier is not None and earlier.time < time <= rounds.last_row:
                self.skipped.append("late")
            member = None
            for member, step_time, reading in self._steps(carry, [arrival]):
                if reading is None:
                    member.time, member.reading, member.level = step_time, None, None
                else:
                    member.level = member.advance(step_time, reading)
            if member and (row := rounds.report(route.member, carry.members, aggregate)):
                rows.append(row)
        if carry.members:
            newest = max(member.time for member in carry.members.values())
            interval = max(member.interval for member in carry.members.values())
            _forget(carry, newest - self._patience(interval) - _REMEMBER_INSTANCE)
            rounds.awaited = [key for key in dict.fromkeys(rounds.awaited) if key in carry.members]
        return rows

    def _in_windows(self, carry: Carry, aggregate: Aggregate, every: float) -> list[Point]:
        if carry.windows is None or carry.windows.every != every:
            carry.windows = Windows(every)
        windows, lead = carry.windows, self._lead(carry.members)
        for member, time, reading in self._steps(carry, self._points(carry)):
            if reading is None:
                windows.retire(member)
                member.time = time
                continue
            patience = self._patience(member.interval)
            windows.cover(member, member.advance(time, reading), patience)
        if not carry.members:
            return []

        members = carry.members.values()
        newest = max(member.time for member in members)
        interval = median_low([member.interval for member in members if member.interval] or [0.0])
        overdue = newest - self._patience(interval)
        present = {route.member for route, _, _ in self.arrivals}
        for key, member in carry.members.items():
            heard = carry.parts[key].newest() if key in carry.parts else member.time
            if heard < (overdue if key in present else overdue - lead):
                windows.retire(member)
        rows = windows.close(members, interval, aggregate)
        _forget(carry, overdue - lead - _REMEMBER_ENDED)
        return rows

    def _lead(self, known: Container[int]) -> float:
        """How far these samples may be ahead of others that are still on their way."""
        span = 0.0
        for route, each, _ in self.arrivals:
            if len(each) > 1 and route.member in known:
                span = max(span, _span(each) if route.in_parts else each[-1][0] - each[0][0])
        return _SHARD_LEAD * span

    def _patience(self, interval: float) -> float:
        return max(self._wait, _MISSED_INTERVALS * interval)

    def _points(self, carry: Carry) -> list[Arrival]:
        """The arrivals, with those that come in parts joined."""
        arrivals, wait = [], self._wait + self._lead(carry.parts)
        for route, points, starts in self.arrivals:
            parts = carry.parts.get(route.member)
            if route.in_parts:
                if parts is None:
                    parts = carry.parts[route.member] = Parts()
                points = parts.join(points, wait, self.skipped)
            elif parts is not None and points[0][0] <= parts.newest() + wait:
                # It is sent as a classic histogram too, and the two layouts must not take turns.
                self.skipped += ["resent"] * len(points)
                continue
            if points:
                arrivals.append((route, points, starts))
        return arrivals

    def _steps(self, carry: Carry, arrivals: Iterable[Arrival]) -> Iterator[_Step]:
        """Each new reading after a member's first, or None where its series ends."""
        for route, points, starts in arrivals:
            member = carry.members.get(route.member)
            for point in points:
                if member is not None and point[0] <= member.time:
                    self.skipped.append("resent")
                    continue
                if carry.windows and carry.windows.is_closed(point[0]):
                    self.skipped.append("late")
                for time, reading in _readings(*point):
                    if member is None:
                        member = carry.members[route.member] = Member(route.kind, time, reading)
                    elif time > member.time:
                        if reading is not None:
                            member.kind = route.kind  # A stale marker does not say which it is.
                        if starts and bisect_right(starts, member.time) < bisect_right(
                            starts, time
                        ):
                            member.restart()
                        yield member, time, reading


def _forget(carry: Carry, through: float) -> None:
    carry.members = {key: each for key, each in carry.members.items() if each.time > through}
    carry.parts = {key: each for key, each in carry.parts.items() if each.newest() > through}


def _span(pieces: list[Piece]) -> float:
    """The longest time that the samples of any one part cover."""
    first = {part: time for time, parts, _ in reversed(pieces) for part in parts}
    last = {part: time for time, parts, _ in pieces for part in parts}
    return max(last[part] - first[part] for part in first)


def _readings(time: float, value: Amount | Delta) -> list[tuple[float, Amount | None]]:
    if type(value) is Histogram:
        return [(time, value)]
    if isinstance(value, Delta):
        # Nothing was added between the last delta and this one's start.
        return [(value.start, value.amount * 0.0), (time, value.amount)]
    return [(time, value if value == value else None)]


def _rounded(value: float) -> float:
    """The arithmetic's last digits would look like movement in a steady series."""
    return float(f"{value:.6g}") if math.isfinite(value) else math.nan


def _columns(rows: list[Point], carry: Carry) -> dict[str, list[float]]:
    if not isinstance(rows[0][1], Histogram):
        return {"value": [_rounded(level) for _, level in rows]}
    counts, means, tails, has_buckets = [], [], [], False
    for _, level in rows:
        counts.append(_rounded(level.count))
        means.append(_rounded(level.mean()))
        tails.append(_rounded(level.quantile(0.99)))
        has_buckets |= bool(level.bounds)
    columns = {"rate": counts, "mean": means}
    for member in carry.members.values():
        if member.kind == "gauge_histogram":
            columns = {"count": counts, "mean": means}
    if has_buckets:
        columns["p99"] = tails
    return columns
