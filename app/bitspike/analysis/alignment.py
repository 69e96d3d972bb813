"""Two series of any cadence, brought to the same times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitspike.analysis.sample import Sample, as_numbers, take
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch, Column
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike_core.arrays import Floats


@dataclass(frozen=True)
class TimedField:
    """One field of a stream, in order of time, with nothing missing."""

    stream: str
    field: str
    config: FieldConfig
    times: Floats
    values: Column

    @classmethod
    def of(cls, stream: str, field: str, rows: Batch, config: StreamConfig) -> "TimedField":
        sample = Sample.of_rows(rows, config, [field])
        if rows.timestamps is None:
            raise InvalidInput(f"{stream!r} has no timestamps to align on")
        values = sample.values(field)
        known = np.flatnonzero(~np.isnan(as_numbers(values)) & ~np.isnan(rows.timestamps))
        known = known[np.argsort(rows.timestamps[known], kind="stable")]
        declared = sample.config.fields[field]
        # Means of whole numbers are not whole, and a counter has become its rate.
        kept = declared if declared.type in ("real", "category") else FieldConfig()
        return cls(stream, field, kept, rows.timestamps[known], take(values, known))

    @cached_property
    def step(self) -> float:
        """The usual seconds between two times; 0 if there is only one."""
        gaps = np.diff(np.unique(self.times))
        return float(np.median(gaps)) if len(gaps) else 0.0

    def at(self, grid: Floats, reach: float) -> Column:
        """The mean of the values nearest to each time, or the last label. Nothing is filled in."""
        slots = np.searchsorted(grid[:-1] / 2 + grid[1:] / 2, self.times)
        rows = np.flatnonzero(np.abs(self.times - grid[slots]) <= reach)
        slots, values = slots[rows], take(self.values, rows)
        if isinstance(values, list):
            last = dict(zip(slots.tolist(), values, strict=True))
            return [last.get(slot) for slot in range(len(grid))]
        counts = np.bincount(slots, minlength=len(grid))
        means = np.bincount(slots, values / counts[slots], len(grid))
        return np.where(counts > 0, means.clip(self.config.least, self.config.greatest), np.nan)


def align(x: TimedField, y: TimedField) -> tuple[Batch, float]:
    """Columns `x` and `y` at the slower series' times, and the usual seconds between those."""
    slower = max(x, y, key=lambda series: series.step)
    if not len(slower.times):
        return Batch(0, {"x": x.values[:0], "y": y.values[:0]}), 0.0
    grid, step = np.unique(slower.times), slower.step
    return Batch(len(grid), {"x": x.at(grid, step / 2), "y": y.at(grid, step / 2)}, grid), step
