"""Turns samples into the rows of a derived stream: a histogram, a delta sum or an aggregate.

A row can need samples from several requests, which may reach different workers. So whatever is
unfinished is the stream's `Unfinished`, which the store commits together with the rows.
"""

import math
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator
from statistics import median_low
from typing import NamedTuple, TypeAlias

from bitspike.protocols.columns import columns_of
from bitspike.protocols.holding import acquit, casts_doubt, hold
from bitspike.protocols.idle import Idle
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.parts import Parts, Piece
from bitspike.protocols.rounds import Rounds
from bitspike.protocols.routing import Arrival, Route
from bitspike.protocols.rules import Aggregate
from bitspike.protocols.samples import DELTAS, Delta, Point, Reason
from bitspike.protocols.seen import Seen
from bitspike.protocols.strays import believed
from bitspike.protocols.trials import Trial
from bitspike.protocols.unfinished import Unfinished, read_unfinished, write_unfinished
from bitspike.protocols.windows import Windows
from bitspike.service.arrivals import Assembled

_MISSED_INTERVALS = 3
"""A series that is sampled less often than `wait` may miss this many samples instead."""
_SHARD_LEAD = 6
"""While Prometheus catches up, a shard can be this many requests ahead: its queue, and one more."""
_ROUNDING = 1e-3
"""Seconds between two deltas that are no gap."""
_REMEMBER_ENDED = 3600
"""Seconds, so that a resend of a series' last samples is recognised."""
_REMEMBER_INSTANCE = 600
"""The same for an application's instances, which come and go more often."""

_Step: TypeAlias = tuple[Member, float, Amount | None]


class Terms(NamedTuple):
    """What all of a request's assemblies share."""

    wait: float
    now: float
    up_since: float
    """Exports from before this may have been lost for want of the server or its store."""


class Assembly:
    """What one request brings to one derived stream: the service's `Derived`."""

    __slots__ = (
        *("acquits", "arrivals", "ended", "id", "made", "rejected", "route", "size", "skipped"),
        *("source", "stamp", "terms", "trial"),
    )

    def __init__(self, route: Route, terms: Terms, acquits: bool = False) -> None:
        self.source, self.id, self.stamp = route.source, route.id, route.stamp
        self.route, self.terms = route, terms
        self.acquits = acquits
        """Whether the stream's trial has shown its samples to be as they are named."""
        self.ended = False
        self.arrivals: list[Arrival] = []
        self.size = 0
        """How many samples those hold."""
        # The rest are of the latest call.
        self.skipped: list[Reason] = []
        """One for each sample that was left out."""
        self.rejected = 0
        """How many of those are from before what the stream has learned."""
        self.trial: Trial | None = None
        self.made: Assembled | None = None

    def assemble(self, stored: bytes | None) -> Assembled:
        unfinished, route, arrivals = read_unfinished(stored), self.route, self.arrivals
        self.skipped, self.rejected = [], 0
        if route.in_parts or route.may_be_plain or unfinished.trial:
            arrivals = self._tried(unfinished)
        self.trial = unfinished.trial
        if self.ended and unfinished.trial and unfinished.trial.has_values():
            self.ended = False  # The service would make no stream to hold them.
        arrivals = believed(unfinished, arrivals, self.terms.now, self.skipped)
        if not arrivals:
            rows = []
        elif route.aggregate is None:
            rows = self._follow(unfinished, arrivals)
        elif route.every is None:
            rows = self._in_rounds(unfinished, arrivals, route.aggregate)
        else:
            rows = self._in_windows(unfinished, arrivals, route.aggregate, route.every)
        if unfinished.idle and unfinished.idle.rows_through and not unfinished.windows:
            rows = unfinished.idle.after_zeros(rows)
        shown = self.skipped and [reason for reason in self.skipped if reason != "resent"]
        times = [time for time, _ in rows]
        self.made = Assembled(
            times, columns_of(rows, unfinished), write_unfinished(unfinished), shown
        )
        return self.made

    def _tried(self, unfinished: Unfinished) -> list[Arrival]:
        """The arrivals that need no trial, and those whose trial is over."""
        arrivals = self.arrivals
        if unfinished.trial is None:
            for arrival in arrivals:
                if casts_doubt(unfinished, arrival):
                    break
            else:
                return arrivals
        arrivals, trial = hold(unfinished, arrivals, self.skipped), unfinished.trial
        # With no buckets, the verdict is the caller's, who can see if plain streams exist already.
        if trial and (self.acquits or (trial.has_buckets() and trial.verdict(self.terms.wait))):
            return acquit(unfinished, self.route) + arrivals
        return arrivals

    def _follow(self, unfinished: Unfinished, arrivals: list[Arrival]) -> list[Point]:
        """A row for each reading."""
        rows = []
        for member, time, reading in self._steps(unfinished, self._points(unfinished, arrivals)):
            if reading is None:
                member.time, member.reading = time, None
            elif (level := member.advance(time, reading)) is not None:
                rows.append((time, level))
        return rows

    def _in_rounds(
        self, unfinished: Unfinished, arrivals: list[Arrival], aggregate: Aggregate
    ) -> list[Point]:
        rounds = unfinished.rounds = unfinished.rounds or Rounds()
        key = arrivals[0][0].member
        if (
            len(arrivals) == len(unfinished.members) == 1
            and key in unfinished.members
            and not rounds.reported
        ):
            # The usual application has one instance at a time, whose readings are the rows.
            if rows := self._follow(unfinished, arrivals):
                rounds.awaited, rounds.last_row = [key], rows[-1][0]
            unfinished.members[key].level = None
            return rows
        singly = [
            (route, [point], starts)
            for route, points, starts in self._points(unfinished, arrivals)
            for point in points
        ]
        rows = []
        for arrival in sorted(singly, key=lambda each: each[1][0][0]):
            route, [(time, _)], _ = arrival
            earlier = unfinished.members.get(route.member)
            if earlier is None or earlier.time <= rounds.last_row - earlier.interval:
                rounds.awaited.append(route.member)
            member = None
            for member, step_time, reading in self._steps(unfinished, [arrival]):
                if reading is None:
                    member.time, member.reading, member.level = step_time, None, None
                else:
                    member.level = member.advance(step_time, reading)
            if member and earlier and time <= rounds.last_row:
                self.skipped.append("late")
            if member and (row := rounds.report(route.member, unfinished.members, aggregate)):
                rows.append(row)
        if unfinished.members:
            newest = max(member.time for member in unfinished.members.values())
            interval = max(member.interval for member in unfinished.members.values())
            _forget(unfinished, newest - self._patience(interval) - _REMEMBER_INSTANCE)
            rounds.awaited = [
                key for key in dict.fromkeys(rounds.awaited) if key in unfinished.members
            ]
            rounds.reported &= unfinished.members.keys()
        return rows

    def _in_windows(
        self, unfinished: Unfinished, arrivals: list[Arrival], aggregate: Aggregate, every: float
    ) -> list[Point]:
        if unfinished.windows is None or unfinished.windows.every != every:
            unfinished.windows = Windows(every)
        windows, lead = unfinished.windows, _lead(arrivals, unfinished.members)
        for member, time, reading in self._steps(unfinished, self._points(unfinished, arrivals)):
            if reading is None:
                windows.retire(member)
                member.time = time
                continue
            patience = self._patience(member.interval)
            windows.cover(member, member.advance(time, reading), patience)
        if not unfinished.members:
            return []

        members = unfinished.members.values()
        newest = max(member.time for member in members)
        interval = median_low([member.interval for member in members if member.interval] or [0.0])
        overdue = newest - self._patience(interval)
        present = {route.member for route, _, _ in arrivals}
        for key, member in unfinished.members.items():
            heard = unfinished.parts[key].newest() if key in unfinished.parts else member.time
            if heard < (overdue if key in present else overdue - lead):
                windows.retire(member)
        rows = windows.close(members, interval, aggregate)
        _forget(unfinished, overdue - lead - _REMEMBER_ENDED)
        return rows

    def _patience(self, interval: float) -> float:
        return max(self.terms.wait, _MISSED_INTERVALS * interval)

    def _reject(self, count: int) -> None:
        self.skipped += ["late"] * count
        self.rejected += count

    def _points(self, unfinished: Unfinished, arrivals: list[Arrival]) -> list[Arrival]:
        """The arrivals, with those that come in parts joined."""
        if not unfinished.parts and not arrivals[0][0].in_parts and len(arrivals) == 1:
            return arrivals
        joined, wait = [], self.terms.wait + _lead(arrivals, unfinished.parts)
        for route, points, starts in arrivals:
            parts = unfinished.parts.get(route.member)
            if route.in_parts:
                if parts is None:
                    parts = unfinished.parts[route.member] = Parts()
                if points[0][0] <= parts.joined_through:
                    points = self._without_history(
                        points, parts, unfinished.members.get(route.member)
                    )
                points = points and parts.join(points, wait, self.skipped)
            elif parts is not None and points[0][0] <= parts.newest() + wait:
                # It is sent as a classic histogram too, and the two layouts must not take turns.
                self.skipped += ["resent"] * len(points)
                continue
            if points:
                joined.append((route, points, starts))
        return joined

    def _without_history(
        self, pieces: list[Piece], parts: Parts, member: Member | None
    ) -> list[Piece]:
        kept = []
        for piece in pieces:
            if piece[0] >= parts.joined_through or (member and member.has_seen(piece[0])):
                kept.append(piece)
            else:
                self._reject(len(piece[1]))
        return kept

    def _steps(self, unfinished: Unfinished, arrivals: Iterable[Arrival]) -> Iterator[_Step]:
        """Each new reading after a member's first, or None where its series ends."""
        for route, points, starts in arrivals:
            member = unfinished.members.get(route.member)
            for time, value in points:
                start, reading = value if type(value) is Delta else (None, value)
                if not self._is_new(unfinished, member, time, reading):
                    continue
                zero = 0.0 if start is None else reading * 0.0
                if reading != reading:
                    reading = None
                if member is None:
                    began, first = (time, reading) if start is None else (start, zero)
                    member = Member(route.kind, began, first, seen=Seen.only(time))
                    unfinished.members[route.member] = member
                else:
                    member.note(time)
                    if start is not None and start - member.time > _ROUNDING:
                        yield from self._gap(member, start, zero)
                if time > member.time:
                    if reading is not None:
                        member.kind = route.kind  # A stale marker does not say which it is.
                    if starts and bisect_right(starts, member.time) < bisect_right(starts, time):
                        member.restart()
                    yield member, time, reading
                if route.kind in DELTAS:
                    self._hear(unfinished, member)

    def _is_new(
        self, unfinished: Unfinished, member: Member | None, time: float, reading: Amount
    ) -> bool:
        """If not, it is counted."""
        if type(reading) is float and reading == math.inf:
            self.skipped.append("not_finite")
            if member is not None and member.kind in DELTAS:
                member.time = max(member.time, time)  # Its span is unknown, which is not idle.
            return False
        if member is not None and time <= member.time:
            if not member.has_seen(time):
                self._reject(1)
            elif time == member.time and _differ(reading, member.reading):
                self.skipped.append("duplicate")
            else:
                self.skipped.append("resent")
            return False
        if unfinished.windows:
            closed = unfinished.windows.closed_through
        elif not unfinished.rounds or time >= (closed := unfinished.rounds.last_row):
            return True
        if time < closed - self._patience(member.interval if member else 0.0):
            self._reject(1)
            return False
        if unfinished.windows and time <= closed:
            self.skipped.append("late")
        return True

    def _gap(self, member: Member, start: float, zero: Amount) -> Iterator[_Step]:
        """Nothing was added between two deltas, unless their sender could not be heard."""
        wait, now, up_since = self.terms
        if member.time + member.interval < up_since < start + wait and start < now + wait:
            yield member, start, None
            member.reading = zero
        else:
            yield member, start, zero

    def _hear(self, unfinished: Unfinished, member: Member) -> None:
        idle = unfinished.idle = unfinished.idle or Idle()
        if member.time >= idle.time:
            wait, now, _ = self.terms
            is_live = member.reading is not None and abs(now - member.time) < wait
            idle.hear(member.time, member.interval, now if is_live else 0.0)


def _differ(reading: Amount, stored: Amount | None) -> bool:
    return type(reading) is float and type(stored) is float and abs(reading - stored) > 0


def _lead(arrivals: list[Arrival], known: Container[int]) -> float:
    """How far these samples may be ahead of others that are still on their way."""
    span = 0.0
    for route, each, _ in arrivals:
        if len(each) > 1 and route.member in known:
            span = max(span, _span(each) if route.in_parts else each[-1][0] - each[0][0])
    return _SHARD_LEAD * span


def _forget(unfinished: Unfinished, through: float) -> None:
    unfinished.members = {
        key: each for key, each in unfinished.members.items() if each.time > through
    }
    unfinished.parts = {
        key: each for key, each in unfinished.parts.items() if each.newest() > through
    }


def _span(pieces: list[Piece]) -> float:
    """The longest time that the samples of any one part cover."""
    first = {part: time for time, parts, _ in reversed(pieces) for part in parts}
    last = {part: time for time, parts, _ in pieces for part in parts}
    return max(last[part] - first[part] for part in first)
