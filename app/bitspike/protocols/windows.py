"""Combines series that are sampled at different moments into one row for each window of time.

Each member is a step function: its level holds from one reading to the next. As in Prometheus's
`rate`, it also holds for half an interval before the first reading and after the last, so that
one pod taking over from another leaves neither a dip nor a bump.
"""

import math
from collections.abc import Collection
from typing import Any

import msgspec

from bitspike.protocols.members import Amount, Member, count_of
from bitspike.protocols.rules import Aggregate
from bitspike.protocols.samples import Point

_MAX_SPREAD = 64
"""The most windows that one reading can fill."""


class _Window(msgspec.Struct, array_like=True):
    integral: Amount
    seconds: float
    """Summed over members."""
    least: float
    most: float
    start: float
    end: float
    """`start` to `end` is the part of the window that any member reached."""

    def combined(self, aggregate: Aggregate) -> Amount:
        if aggregate in ("min", "max"):
            return self.least if aggregate == "min" else self.most
        seconds = self.seconds if aggregate == "mean" else self.end - self.start
        return self.integral * (1 / seconds)


class Windows(msgspec.Struct, array_like=True):
    every: float
    open: dict[int, _Window] = {}
    """Window i runs from i * every to (i + 1) * every."""
    first_open: int = 0

    @property
    def closed_through(self) -> float:
        return self.first_open * self.every

    def cover(self, member: Member, level: Amount | None, patience: float) -> None:
        """Take in the step that `member` just made, from its previous reading."""
        start = member.time - member.interval
        if level is None:
            level = member.level
        elif member.level is None:
            start -= member.overhang
        member.level = level if member.interval <= patience else None
        if member.level is not None:
            self._spread(member.level, start, member.time)

    def retire(self, member: Member) -> None:
        if member.level is not None:
            self._spread(member.level, member.time, member.time + member.overhang)
        member.reading = member.level = None

    def close(
        self, members: Collection[Member], interval: float, aggregate: Aggregate
    ) -> list[Point]:
        """Rows for the windows that every live member has passed; `interval` is their usual one."""
        through = newest = max(member.time for member in members)
        for member in members:
            if member.level is not None:
                through = min(through, member.time)
            elif member.reading is not None or member.time + interval >= newest:
                # It has just begun, or just ended and may have a successor: either reaches back.
                through = min(through, member.time - interval / 2)
        return self._close_through(through, aggregate)

    def close_idle(
        self, zero: Amount, start: float, end: float, aggregate: Aggregate
    ) -> list[Point]:
        """Rows through a span in which no member had anything to add."""
        self._spread(zero, start, end)
        return self._close_through(end, aggregate)

    def _close_through(self, through: float, aggregate: Aggregate) -> list[Point]:
        rows = []
        for index in sorted(index for index in self.open if self._edges(index)[1] <= through):
            window, self.first_open = self.open.pop(index), index + 1
            if (window.start, window.end) == self._edges(index):
                rows.append((window.end, window.combined(aggregate)))
        return rows

    def _edges(self, index: int) -> tuple[float, float]:
        return index * self.every, (index + 1) * self.every

    def _spread(self, level: Amount, start: float, end: float) -> None:
        stop = math.ceil(end / self.every)
        first = max(math.floor(start / self.every), self.first_open, stop - _MAX_SPREAD)
        size = count_of(level)
        for index in range(first, stop):
            low, high = self._edges(index)
            low, high = max(low, start), min(high, end)
            if high <= low:
                continue
            share: Any = level * (high - low)
            window = self.open.get(index)
            if window is None:
                self.open[index] = _Window(share, high - low, size, size, low, high)
                continue
            window.integral += share
            window.seconds += high - low
            window.least, window.most = min(window.least, size), max(window.most, size)
            window.start, window.end = min(window.start, low), max(window.end, high)
