"""The streams that a worker keeps in memory, within a budget of bytes."""

import random
from collections import OrderedDict

from bitspike.service.live_stream import LiveStream

_ADMITTED_SHARE = 1 / 8


class StreamCache:
    """The least recently used go first. A stream is out of the cache while it is being changed.

    Metrics come round in turn, and if they do not all fit, that rule alone would evict each one
    just before it is needed. So most newcomers are the next to go, unless they are used again.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self.evictions = 0
        self._streams: OrderedDict[str, LiveStream] = OrderedDict()

    def __len__(self) -> int:
        return len(self._streams)

    def take(self, name: str) -> LiveStream | None:
        if (live := self._streams.pop(name, None)) is not None:
            self.nbytes -= live.nbytes
            live.was_cached = True
        return live

    def put(self, live: LiveStream) -> None:
        self.nbytes += live.nbytes
        while self.nbytes > self.budget and self._streams:
            self.nbytes -= self._streams.popitem(last=False)[1].nbytes
            self.evictions += 1
        self._streams[live.name] = live
        if not live.was_cached and random.random() > _ADMITTED_SHARE:
            self._streams.move_to_end(live.name, last=False)
