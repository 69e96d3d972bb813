"""The model objects that a worker keeps in memory, within a budget of bytes."""

import random
from collections import OrderedDict
from dataclasses import dataclass

from bitspike.model.stream import Stream

FIRST_PACE = 1.5e-6
_OVERHEAD_BYTES = 10_000
"""The Python objects around a model's arrays."""
_ADMITTED_SHARE = 1 / 8


@dataclass(slots=True)
class Cached:
    stream: Stream
    epoch: int
    """The head's, mixed with the catalogue's generation."""
    nbytes: int = 0
    pace: float = FIRST_PACE
    """Seconds that one unit of a job's weight last took."""
    was_cached: bool = False
    _measured: object = None

    def weigh(self, saved: float) -> None:
        """Weighing is slow, so it waits for a new field or snapshot, or for the rows to double."""
        shape = (self.stream.n.bit_length(), len(self.stream.fields), saved)
        if shape != self._measured:
            self._measured, self.nbytes = shape, self.stream.nbytes + _OVERHEAD_BYTES


class StreamCache:
    """The least recently used go first. A model is out of the cache while it is being changed.

    Metrics come round in turn, and if they do not all fit, that rule alone would evict each one
    just before it is needed. So most newcomers are the next to go, unless they are used again.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self.evictions = 0
        self._models: OrderedDict[int, Cached] = OrderedDict()

    def __len__(self) -> int:
        return len(self._models)

    def pace(self, stream: int) -> float:
        return cached.pace if (cached := self._models.get(stream)) else FIRST_PACE

    def take(self, stream: int) -> Cached | None:
        if (cached := self._models.pop(stream, None)) is not None:
            self.nbytes -= cached.nbytes
            cached.was_cached = True
        return cached

    def put(self, stream: int, cached: Cached, budget: int) -> None:
        self.nbytes += cached.nbytes
        while self.nbytes > budget and self._models:
            self.nbytes -= self._models.popitem(last=False)[1].nbytes
            self.evictions += 1
        self._models[stream] = cached
        if not cached.was_cached and random.random() > _ADMITTED_SHARE:
            self._models.move_to_end(stream, last=False)
