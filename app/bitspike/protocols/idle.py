"""When a stream of deltas was last heard from, since their senders say nothing of a zero."""

import math
from statistics import median_high

import msgspec

from bitspike.protocols.members import count_of
from bitspike.protocols.samples import Point

_LEAST_INTERVAL = 1.0
_LEAST_GRACE = 3.0
_RETURN_SECONDS = 30
"""For senders to deliver what they queued while the server was down."""
_MOMENT = 1e-3


class Idle(msgspec.Struct, array_like=True, gc=False):
    time: float = 0.0
    """Of the latest point, by its sender's clock."""
    heard_at: float = 0.0
    """When it came, by the server's. 0 if no zeros are to follow it."""
    intervals: list[float] = []
    """Of the latest points. A process's first and last are short."""
    rows_through: float = 0.0
    """The time of the last row, if that is no point's own."""

    def hear(self, time: float, interval: float, heard_at: float) -> None:
        self.time, self.heard_at = time, heard_at
        self.intervals = [*self.intervals[-2:], interval]

    @property
    def interval(self) -> float:
        return max(median_high(self.intervals), _LEAST_INTERVAL)

    def after_zeros(self, rows: list[Point]) -> list[Point]:
        """A point whose place a zero has taken follows that zero at once."""
        kept = []
        for time, level in rows:
            if time > self.rows_through:
                kept.append((time, level))
            elif count_of(level):
                self.rows_through += _MOMENT
                kept.append((self.rows_through, level))
        return kept

    def missed(self, now: float, up_since: float, zeros_for: float, grace: float) -> list[float]:
        """The times of the exports that are overdue by `grace` or more, and have no row."""
        if not self.heard_at or len(self.intervals) < 2:
            return []
        interval, lag = self.interval, self.heard_at - self.time
        grace = max(grace, interval / 2, _LEAST_GRACE)
        after = max(self.time, self.rows_through) + interval / 2
        if self.heard_at < up_since:
            after = max(after, up_since + _RETURN_SECONDS - lag)
        through = min(now - grace - lag, self.time + zeros_for)
        first, last = (math.floor((each - self.time) / interval) for each in (after, through))
        return [self.time + number * interval for number in range(first + 1, last + 1)]

    def next_due(self, now: float, longest: float) -> float:
        """No zero is missed before this time, by the server's clock."""
        if len(self.intervals) < 2 or now > self.heard_at + longest + 2 * self.interval:
            return math.inf
        return self.heard_at + max(self.rows_through - self.time, 0.0) + self.interval
