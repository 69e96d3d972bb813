"""Rows as columns: the one form in which data reaches a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bitspike_core.arrays import Floats

Column: TypeAlias = Floats | list[Any]
"""Numbers, contiguous and writable, with NaN for missing; or anything else, with None."""


@dataclass(slots=True)
class Batch:
    size: int
    columns: dict[str, Column]
    timestamps: Floats | None = None
    """Unix seconds; NaN for a row that has none."""

    def rows(self, start: int, stop: int) -> "Batch":
        """A view of rows `start` to `stop`, where 0 <= start <= stop <= size."""
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        times = None if self.timestamps is None else self.timestamps[start:stop]
        return Batch(stop - start, columns, times)


def as_list(column: Column) -> list[Any]:
    if isinstance(column, list):
        return column
    return [None if number != number else number for number in column.tolist()]


def concatenate(batches: Sequence[Batch]) -> Batch:
    """A copy of the batches' rows in order. A field that a batch lacks is missing there."""

    def join(parts: list[Column | None]) -> Column:
        filled = [
            np.full(batch.size, np.nan) if part is None else part
            for part, batch in zip(parts, batches, strict=True)
        ]
        if any(isinstance(part, list) for part in filled):
            return [value for part in filled for value in as_list(part)]
        return np.concatenate(filled)

    names = dict.fromkeys(name for batch in batches for name in batch.columns)
    columns = {name: join([batch.columns.get(name) for batch in batches]) for name in names}
    timed = any(batch.timestamps is not None for batch in batches)
    times = np.asarray(join([batch.timestamps for batch in batches])) if timed else None
    return Batch(sum(batch.size for batch in batches), columns, times)
