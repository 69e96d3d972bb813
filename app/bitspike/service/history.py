"""A stream's retained rows, with the results that they were given on arrival."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np

from bitspike.model.batch import Batch, concatenate
from bitspike.model.incidents import SEVERITIES
from bitspike.service.entries import KEPT_LINES, Mask, join_alike, numbers, unseal_entry
from bitspike.service.names import no_such_stream
from bitspike.service.summary import unseal_summary
from bitspike.store.contract import Store
from bitspike_core.arrays import Bytes, Floats

_FIRST_READ_ENTRIES = 16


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
    muted: Mask
    fields: dict[str, dict[str, Floats]]
    """For each field, the lines named in KEPT_LINES."""

    def to_dict(self) -> dict[str, Any]:
        words = np.array(SEVERITIES, object)
        severity, change = self.marks.T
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
            "muted": self.muted,
            "fields": self.fields,
        }


async def read_history(store: Store, name: str, limit: int | None, since_row: int) -> History:
    """The last `limit` rows at most, and none before `since_row`."""
    count = _FIRST_READ_ENTRIES
    while True:
        # Each try reads from the end again, so that all the rows are from one moment.
        if (found := await store.recent(name, count)) is None:
            raise no_such_stream(name)
        summary, sealed = unseal_summary(found[0]), found[1]
        start = max(since_row, summary.n - min(limit or summary.history, summary.history))
        oldest_row = unseal_entry(sealed[0]).first_row if sealed else 0
        if oldest_row <= start or len(sealed) < count:
            break
        rows_per_entry = max(summary.n - oldest_row, 1) / count
        count = int(min(max(2 * count, (summary.n - start) / rows_per_entry + 1), 256 * count))
    return await asyncio.to_thread(_assemble, summary.n, sealed, start)


def _assemble(n: int, sealed: list[bytes], first_row: int) -> History:
    entries = [one for one in map(unseal_entry, sealed) if one.first_row + one.size > first_row]
    skip = max(0, first_row - entries[0].first_row) if entries else 0
    parts = list(join_alike(entries))
    batch = concatenate([part.batch() for part in parts])
    size = batch.size
    totals, muted = np.empty((2, size)), np.zeros(size, np.bool_)
    traces = {name: np.full((len(KEPT_LINES), size), np.nan) for name in batch.columns}
    for trace in traces.values():
        trace[:2] = 0
    start = 0
    for part in parts:
        rows = slice(start, start := start + part.size)
        for name, content in part.traces.items():
            traces[name][:, rows] = numbers(content).reshape(part.size, -1).T
        whole_rows = part.totals or next(iter(part.traces.values()))
        totals[:, rows] = numbers(whole_rows).reshape(part.size, -1).T[:2]
        if part.muted:
            muted[rows] = part.muted_rows()
    bits, score = totals
    running = np.concatenate(([parts[0].bits_before if parts else 0], bits)).cumsum()[1:]
    arrivals = np.array([entry.arrived_at for entry in entries])
    return History(
        n,
        batch.rows(skip, size),
        arrivals.repeat([entry.size for entry in entries])[skip:],
        bits[skip:],
        running[skip:],
        score[skip:],
        np.frombuffer(b"".join([part.marks for part in parts]), np.uint8).reshape(-1, 2)[skip:],
        muted[skip:],
        {name: dict(zip(KEPT_LINES, line[:, skip:], strict=True)) for name, line in traces.items()},
    )
