"""A log entry: one batch and its results. Replayed, it rebuilds a model; read, it is history."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pydantic_core
from msgspec import Struct
from numpy.typing import NDArray

from bitspike.errors import DamagedState
from bitspike.model.batch import Batch, Column
from bitspike.model.scores import Scores
from bitspike.model.snapshot import MODEL_VERSION
from bitspike.service.records import Unsealer
from bitspike_core.arrays import Floats
from bitspike_core.trace import BITS, EXPECTED, HIGH, LOW, OBSERVED, SCORE

Mask: TypeAlias = NDArray[np.bool_]

KEPT_LINES = ("bits", "score", "observed", "expected", "low", "high")
_KEPT_LINES = np.array([BITS, SCORE, OBSERVED, EXPECTED, LOW, HIGH])


class Entry(Struct, array_like=True, gc=False):
    """Numbers are doubles, row after row, so that two entries join by joining their bytes."""

    follows: int
    """The token of the version that this entry was added to."""
    model_version: int
    first_row: int
    size: int = 0
    arrived_at: float = 0.0
    bits_before: float = 0.0
    timestamps: bytes = b""
    columns: dict[str, Any] = {}
    """Bytes for numbers; for any other column, a string: the inside of a JSON array."""
    traces: dict[str, bytes] = {}
    totals: bytes = b""
    """Each row's bits and score; empty where those of the only trace are the same."""
    marks: bytes = b""
    muted: bytes = b""
    reply: bytes = b""
    """Kept for a request that had an idempotency key."""

    def batch(self) -> Batch:
        columns: dict[str, Column] = {
            name: pydantic_core.from_json(f"[{column}]")
            if isinstance(column, str)
            else numbers(column)
            for name, column in self.columns.items()
        }
        return Batch(self.size, columns, numbers(self.timestamps) if self.timestamps else None)

    def muted_rows(self) -> Mask | None:
        return np.frombuffer(self.muted, np.bool_) if self.muted else None


unseal_entry = Unsealer(Entry, "a log entry")


def numbers(content: bytes) -> Floats:
    return np.frombuffer(content).copy()


def make_entry(follows: int, batch: Batch, muted: Mask | None, scores: Scores, now: float) -> Entry:
    """Ignored fields have no trace, and are not stored."""
    columns: dict[str, bytes | str] = {}
    traces = {}
    totals = None
    for name, column in batch.columns.items():
        if (trace := scores.traces.get(name)) is None:
            continue
        if isinstance(column, list):
            columns[name] = pydantic_core.to_json(column)[1:-1].decode()
        else:
            columns[name] = column.tobytes()
        traces[name] = trace.take(_KEPT_LINES, 0).tobytes("F")
        if trace is scores.totals:
            totals = b""
    return Entry(
        follows,
        MODEL_VERSION,
        scores.n - batch.size,
        batch.size,
        now,
        scores.bits_before,
        b"" if batch.timestamps is None else batch.timestamps.tobytes(),
        columns,
        traces,
        scores.totals[[BITS, SCORE]].tobytes("F") if totals is None else totals,
        scores.marks.tobytes("F"),
        b"" if muted is None else muted.tobytes(),
    )


def last_rows(
    count: int, batch: Batch, muted: Mask | None, scores: Scores
) -> tuple[Batch, Mask | None, Scores]:
    """The end of a batch that has more than `count` rows, and of its results."""
    start = batch.size - count
    traces = {name: trace[:, start:] for name, trace in scores.traces.items()}
    kept = Scores(
        scores.model,
        scores.n,
        scores.total_bits,
        scores.warm_up,
        scores.running_bits.item(start - 1),
        scores.totals[:, start:],
        scores.marks[:, start:],
        traces,
        [],
        [],
    )
    return batch.rows(start, batch.size), None if muted is None else muted[start:], kept


def join_alike(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same rows in fewer entries: neighbours that have the same columns become one."""
    for _, run in groupby((entry for entry in entries if entry.size), _shape):
        alike = list(run)
        first = alike[0]
        if first.model_version > MODEL_VERSION:
            detail = f"its log is from model version {first.model_version}, not {MODEL_VERSION}"
            raise DamagedState(f"{detail}: upgrade bitspike")
        yield first if len(alike) == 1 else _join(alike)


def _shape(entry: Entry) -> object:
    optional = (not entry.timestamps, not entry.totals, not entry.muted)
    return entry.model_version, optional, *entry.columns, *map(type, entry.columns.values())


def _join(alike: list[Entry]) -> Entry:
    def column(name: str) -> bytes | str:
        parts = [entry.columns[name] for entry in alike]
        separator = "," if isinstance(parts[0], str) else b""
        return separator.join(parts)

    first = alike[0]
    return Entry(
        first.follows,
        first.model_version,
        first.first_row,
        sum([entry.size for entry in alike]),
        first.arrived_at,
        first.bits_before,
        b"".join([entry.timestamps for entry in alike]),
        {name: column(name) for name in first.columns},
        {name: b"".join([entry.traces[name] for entry in alike]) for name in first.traces},
        b"".join([entry.totals for entry in alike]),
        b"".join([entry.marks for entry in alike]),
        b"".join([entry.muted for entry in alike]),
    )
