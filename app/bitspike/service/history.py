"""A stream's retained rows, with the results that they were given on arrival."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypedDict

import numpy as np
from msgspec import Meta

from bitspike.model.batch import Batch, concatenate
from bitspike.model.incidents import SEVERITIES, Severity
from bitspike.shards.entries import Mask, Rows, rows_between, running_bits
from bitspike_core.arrays import Bytes, Floats
from bitspike_core.table.rows import (
    ARRIVED,
    CHANGE_UNIT,
    FIELD_PARTS,
    MARKS,
    MUTED,
    ROW_BITS,
    ROW_SCORE,
    TIME,
)

_SHOWN_PARTS = ("bits", "score", "observed", "expected", "low", "high")


class HistoryReply(TypedDict):
    n: int
    first_row: Annotated[int, Meta(description="Counts from 0 at the stream's start.")]
    timestamps: Floats | None
    arrived_at: Floats
    columns: dict[str, Any]
    bits: Floats
    total_bits: Floats
    score: Floats
    severity: list[Severity | None]
    alert: list[Severity | None]
    muted: list[bool]
    fields: Annotated[dict[str, dict[str, Floats]], Meta(description=", ".join(_SHOWN_PARTS))]


@dataclass(slots=True)
class History:
    n: int
    """The stream's count of rows, of which these are the last."""
    batch: Batch
    arrived: Floats
    bits: Floats
    total_bits: Floats
    score: Floats
    marks: Bytes
    fields: dict[str, dict[str, Floats]]

    @property
    def muted(self) -> Mask:
        return self.marks >= MUTED

    def to_dict(self) -> HistoryReply:
        words = np.array(SEVERITIES, object)
        change, severity = np.divmod(self.marks % MUTED, CHANGE_UNIT)
        return {
            "n": self.n,
            "first_row": self.n - self.batch.size,
            "timestamps": self.batch.timestamps,
            "arrived_at": self.arrived,
            "columns": self.batch.columns,
            "bits": self.bits,
            "total_bits": self.total_bits,
            "score": self.score,
            "severity": words[severity].tolist(),
            "alert": words[severity * (change > 0)].tolist(),
            "muted": self.muted.tolist(),
            "fields": self.fields,
        }


class RetainedRows(NamedTuple):
    """As a round read them. Unpacking them is left to a thread."""

    entries: list[bytes]
    recent: list[Rows]
    first_row: int
    n: int

    def parts(self) -> list[Rows]:
        """A batch that was longer than the history leaves a gap, which nothing reaches across."""
        parts = rows_between(*self)
        gaps = [at for at in range(1, len(parts)) if parts[at].first_row != parts[at - 1].end]
        return parts[max(gaps, default=0) :]

    def history(self) -> History:
        parts = self.parts()
        whole = [TIME, ARRIVED, MARKS, ROW_BITS, ROW_SCORE]
        lines = np.concatenate([np.empty((0, 5)), *(part.matrix[:, whole] for part in parts)])
        times, arrived, marks, bits, score = lines.T.copy()
        batch = concatenate([part.batch() for part in parts])
        batch.timestamps = None if np.isnan(times).all() else times
        fields = {name: np.full((len(FIELD_PARTS), len(times)), np.nan) for name in batch.columns}
        for parts_of_field in fields.values():
            parts_of_field[ROW_BITS:] = 0
        start = 0
        for part in parts:
            rows = slice(start, start := start + len(part.matrix))
            for name, numbers in zip(part.fields, part.by_field(), strict=True):
                fields[name][:, rows] = numbers.T
        shown = {
            name: {part: lines[FIELD_PARTS.index(part)] for part in _SHOWN_PARTS}
            for name, lines in fields.items()
        }
        running = running_bits(parts[0].bits_before if parts else 0, bits)[1:]
        return History(self.n, batch, arrived, bits, running, score, marks.astype(np.uint8), shown)
