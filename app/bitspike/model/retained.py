"""A library stream's most recent rows."""

from collections import deque

from bitspike.model.batch import Batch, concatenate


class RetainedRows:
    def __init__(self) -> None:
        self._batches: deque[Batch] = deque()
        self._size = 0

    def add(self, batch: Batch, limit: int) -> None:
        if batch.size > limit:
            batch = concatenate([batch.rows(batch.size - limit, batch.size)])
        batches = self._batches
        batches.append(batch)
        self._size += batch.size
        while self._size - batches[0].size >= limit:
            self._size -= batches.popleft().size

    def last(self, limit: int) -> Batch:
        rows = concatenate(self._batches)
        return rows.rows(max(rows.size - limit, 0), rows.size)

    def copy(self) -> "RetainedRows":
        twin = RetainedRows()
        twin._batches, twin._size = self._batches.copy(), self._size
        return twin
