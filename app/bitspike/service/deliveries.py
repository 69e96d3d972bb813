"""Requests whose samples are being committed, which may take several of a journal's records."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bitspike.shards.journal import Journal

_LONGEST_WAIT = 5.0


class Deliveries:
    """Half of a request looks like a fleet in which half of the series have stopped."""

    def __init__(self, journals: list[Journal]) -> None:
        self._journals = journals
        self._begun: dict[object, tuple[float, list[int]]] = {}

    @contextmanager
    def under_way(self) -> Iterator[None]:
        positions = [journal.version[0] for journal in self._journals]
        self._begun[key := object()] = time.monotonic(), positions
        try:
            yield
        finally:
            del self._begun[key]

    def whole_through(self, shard: int) -> float:
        """The journal's position before the oldest that is worth waiting for."""
        since = time.monotonic() - _LONGEST_WAIT
        return next((own[shard] for at, own in self._begun.values() if at > since), math.inf)
