"""The times that a series has had, in little room, to tell a resend from a late sample."""

from itertools import accumulate
from operator import sub

import msgspec

_KEPT_STEPS, _FOLDED_AT = 8, 24
_MAX_SPANS = 8
_GAP = 1.5
"""Steps that differ by this factor are not of one span."""


class _Span(msgspec.Struct, array_like=True, gc=False):
    first: int
    last: int
    step: int = 0
    is_even: bool = True
    """If not, every time within it is taken to have come."""

    def holds(self, time: int) -> bool:
        is_off_grid = self.is_even and self.step and (time - self.first) % self.step
        return self.first <= time <= self.last and not is_off_grid

    def extend(self, time: int) -> bool:
        """Whether the time continues it."""
        step = time - self.last
        if not self.step:
            self.step = step
        elif step != self.step:
            is_long_and_even = self.is_even and self.last - self.first > _KEPT_STEPS * self.step
            if is_long_and_even or not self.step / _GAP < step < self.step * _GAP:
                return False
            self.is_even = False
        self.last = time
        return True


class Seen(msgspec.Struct, array_like=True, gc=False):
    """Times are kept in milliseconds."""

    latest: int
    steps: list[int] = []
    """Between the most recent times."""
    spans: list[_Span] = []
    """Of the times before those."""

    @classmethod
    def only(cls, time: float) -> "Seen":
        return cls(round(time * 1000))

    @classmethod
    def everything(cls, through: float) -> "Seen":
        last = round(through * 1000)
        return cls(last, [], [_Span(0, last, 1, is_even=False)])

    def __contains__(self, seconds: float) -> bool:
        time = round(seconds * 1000)
        return any(span.holds(time) for span in self.spans) or time in self._recent()

    def has_several(self) -> bool:
        return bool(self.steps or self.spans)

    def add(self, seconds: float) -> None:
        """A time that is later than all before it."""
        time = round(seconds * 1000)
        self.steps.append(time - self.latest)
        self.latest = time
        if len(self.steps) >= _FOLDED_AT:
            self._fold()

    def _recent(self) -> list[int]:
        """The latest first."""
        return list(accumulate(reversed(self.steps), sub, initial=self.latest))

    def _fold(self) -> None:
        spans = self.spans
        for time in self._recent()[:_KEPT_STEPS:-1]:
            if not (spans and spans[-1].extend(time)):
                spans.append(_Span(time, time))
        del self.steps[:-_KEPT_STEPS]
        while len(spans) > _MAX_SPANS:
            # The widest gaps are kept, since those are what a backfill would fill.
            at = min(range(1, len(spans) - 1), key=lambda at: spans[at].first - spans[at - 1].last)
            spans[at - 1].is_even = False
            spans[at - 1].last = spans.pop(at).last
