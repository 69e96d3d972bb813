"""Departures that share something, kept so that those of any moment are quickly found."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from itertools import chain

from bitspike.situations.evidence import Departure


def _end_of(departure: Departure) -> float:
    return math.inf if departure.ended is None else departure.ended


class DepartureIndex:
    def __init__(self) -> None:
        # A dict keeps its order, so that every worker goes through it alike.
        self._unended: dict[Departure, None] = {}
        self._ended: list[Departure] = []
        self._beginnings: list[float] = []
        self.until = -math.inf
        """None lasts at this time or later."""

    def __len__(self) -> int:
        return len(self._beginnings)

    def add(self, departure: Departure) -> None:
        insort(self._beginnings, departure.began)
        if departure.ended is None:
            self._unended[departure] = None
        else:
            insort(self._ended, departure, key=_end_of)
        self.until = max(self.until, _end_of(departure))

    def remove(self, departure: Departure) -> None:
        del self._beginnings[bisect_left(self._beginnings, departure.began)]
        if departure.ended is None:
            del self._unended[departure]
        else:
            start = bisect_left(self._ended, departure.ended, key=_end_of)
            del self._ended[self._ended.index(departure, start)]
        if not self._unended:
            self.until = _end_of(self._ended[-1]) if self._ended else -math.inf

    def count_at(self, time: float) -> int:
        return bisect_right(self._beginnings, time) - bisect_right(self._ended, time, key=_end_of)

    def lasting_at(self, time: float) -> Iterator[Departure]:
        later = self._ended[bisect_right(self._ended, time, key=_end_of) :]
        return (each for each in chain(self._unended, later) if each.began <= time)
