"""Turns samples into the rows of a derived stream: a histogram, a delta sum or an aggregate.

A row can need samples from several requests, which may reach different workers. So whatever is
unfinished is the stream's *carry*, which the store commits together with the rows.
"""

import math
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from statistics import median_low

import msgspec
import numpy as np

from bitspike.errors import DamagedState
from bitspike.model.batch import Batch, Column
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.parts import Parts
from bitspike.protocols.routing import Route
from bitspike.protocols.rules import Aggregate
from bitspike.protocols.samples import Delta, Point, Reason, is_stale
from bitspike.protocols.windows import Windows

_MISSED_INTERVALS = 3
"""A series that is sampled less often than `wait` may miss this many samples instead."""
_SHARD_LEAD = 6
"""While Prometheus catches up, a shard can be this many requests ahead: its queue, and one more."""
_REMEMBER_ENDED = 3600
"""Seconds, so that a resend of a series' last samples is recognised."""


class _Carry(msgspec.Struct, array_like=True, tag=1):
    """The tag is the format's version. Members and their parts are keyed by `Route.member`."""

    members: dict[int, Member] = {}
    parts: dict[int, Parts] = {}
    windows: Windows | None = None


_decoder = msgspec.msgpack.Decoder(_Carry)


@dataclass
class Assembly:
    """What one request brings to one derived stream. After a conflict it is called again."""

    route: Route
    wait: float
    arrivals: list[tuple[Route, list[Point]]] = field(default_factory=list)
    skipped: Counter[Reason] = field(default_factory=Counter)
    """By the latest call."""

    def __call__(self, stored: bytes | None) -> tuple[Batch, bytes]:
        try:
            carry = _decoder.decode(stored) if stored else _Carry()
        except msgspec.DecodeError as error:
            raise DamagedState(f"the stream's unfinished rows cannot be read: {error}") from error
        self.skipped.clear()
        aggregate = self.route.aggregate
        rows = self._aggregate(carry, aggregate) if aggregate else self._follow(carry)
        return _batch(rows), msgspec.msgpack.encode(carry)

    def _follow(self, carry: _Carry) -> list[Point]:
        """A row for each reading."""
        rows = []
        for member, time, reading in self._steps(carry):
            if reading is None:
                member.time, member.reading = time, None
            elif (level := member.advance(time, reading)) is not None:
                rows.append((time, level))
        return rows

    def _aggregate(self, carry: _Carry, aggregate: Aggregate) -> list[Point]:
        if carry.windows is None or carry.windows.every != self.route.every:
            carry.windows = Windows(self.route.every)
        windows, lead = carry.windows, self._lead(carry.members)
        for member, time, reading in self._steps(carry):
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
        present = {route.member for route, _ in self.arrivals}
        for key, member in carry.members.items():
            heard = carry.parts[key].newest() if key in carry.parts else member.time
            if heard < (overdue if key in present else overdue - lead):
                windows.retire(member)
        rows = windows.close(members, interval, aggregate)
        forgotten = overdue - lead - _REMEMBER_ENDED
        carry.members = {key: each for key, each in carry.members.items() if each.time > forgotten}
        carry.parts = {key: each for key, each in carry.parts.items() if each.newest() > forgotten}
        return rows

    def _lead(self, known: Container[int]) -> float:
        """How far these samples may be ahead of others that are still on their way."""
        spans = [each[-1][0] - each[0][0] for route, each in self.arrivals if route.member in known]
        return _SHARD_LEAD * max(spans, default=0.0)

    def _patience(self, interval: float) -> float:
        return max(self.wait, _MISSED_INTERVALS * interval)

    def _steps(self, carry: _Carry) -> Iterator[tuple[Member, float, Amount | None]]:
        """Each new reading after a member's first, or None where its series ends."""
        for route, points in self._whole_arrivals(carry):
            member = carry.members.get(route.member)
            for point in points:
                if member and point[0] <= member.time:
                    self.skipped["resent"] += 1
                    continue
                if carry.windows and carry.windows.is_closed(point[0]):
                    self.skipped["late"] += 1
                for time, reading in _readings(*point):
                    if member is None:
                        member = carry.members[route.member] = Member(route.kind, time, reading)
                    elif time > member.time:
                        yield member, time, reading

    def _whole_arrivals(self, carry: _Carry) -> Iterator[tuple[Route, list[Point]]]:
        in_parts, wait = {}, self.wait + self._lead(carry.parts)
        for route, points in self.arrivals:
            if route.part is None:
                yield route, points
            else:
                carry.parts.setdefault(route.member, Parts()).add(route.part, points, self.skipped)
                in_parts[route.member] = route
        for member, route in in_parts.items():
            yield route, carry.parts[member].join(wait, self.skipped)


def _readings(time: float, value: Amount | Delta) -> list[tuple[float, Amount | None]]:
    if isinstance(value, Delta):
        # Nothing was added between the last delta and this one's start.
        return [(value.start, value.amount * 0.0), (time, value.amount)]
    return [(time, None if is_stale(value) else value)]


def _rounded(value: float) -> float:
    """The arithmetic's last digits would look like movement in a steady series."""
    return float(f"{value:.6g}") if math.isfinite(value) else math.nan


def _fields(level: Amount) -> dict[str, float]:
    if not isinstance(level, Histogram):
        return {"value": level}
    fields = {"rate": level.count, "mean": level.mean()}
    return {**fields, "p99": level.quantile(0.99)} if level.bounds else fields


def _batch(rows: list[Point]) -> Batch:
    records = [_fields(level) for _, level in rows]
    columns: dict[str, Column] = {
        name: np.array([_rounded(record.get(name, math.nan)) for record in records])
        for name in max(records, key=len, default={})
    }
    return Batch(len(rows), columns, np.array([time for time, _ in rows], dtype=float))
