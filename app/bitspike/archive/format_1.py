"""Streams as records of format 1 held them: a summary, a checkpoint, and a log of entries."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from bitspike.archive.streams import Archived
from bitspike.errors import DamagedState, InvalidInput
from bitspike.model.incidents import SEVERITIES
from bitspike.model.snapshot import load_state, save_state
from bitspike.model.stream import Stream
from bitspike.model.watch import Watch
from bitspike.service.kinds import BY_HAND, declares_counter
from bitspike.service.names import id_of
from bitspike.shards.entries import Rows, rows_between
from bitspike.shards.head import Head, Span, config_text
from bitspike.shards.incidents import IncidentRecord
from bitspike.shards.journal import new_token
from bitspike.shards.records import Unsealer, seal
from bitspike.store.contract import FormerStream, Receipt, Status, StoredIncident
from bitspike_core.alerts.incidents import OPEN_SEVERITY, TOTAL_BITS
from bitspike_core.arrays import Floats
from bitspike_core.table import figures as figure
from bitspike_core.table.rows import CHANGE_UNIT, FIELD_PARTS, MUTED

_TRACE_PARTS = ("bits", "score", "observed", "expected", "low", "high")
_TRACE_ORDER = [_TRACE_PARTS.index(part) for part in FIELD_PARTS[1:]]
_JOINED_ROWS = 64


class _Summary(Struct, array_like=True):
    name: str
    model: str
    labels: dict[str, str]
    created_at: float
    history: int
    silence_after: float | None
    n: int
    total_bits: float
    warm_up: float
    arrived_at: float | None
    timestamp: float | None
    bits: float | None
    score: float | None
    fields: Any
    incident: IncidentRecord | None
    peak: float
    earlier_peak: float


class _Checkpoint(Struct, array_like=True):
    config: str
    model: bytes
    spans: Any
    source_config: str | None


class _Entry(Struct, array_like=True, gc=False):
    """Its numbers are doubles, row after row. A column of text is the inside of a JSON array."""

    follows: int
    model_version: int
    first_row: int
    size: int
    arrived_at: float
    bits_before: float
    timestamps: bytes
    columns: dict[str, Any]
    traces: dict[str, bytes]
    totals: bytes
    marks: bytes
    muted: bytes
    reply: bytes


class _Write(Struct):
    name: str
    version: tuple[int, int]
    summary: bytes
    entries: list[bytes]
    snapshot: tuple[int, bytes]
    carry: bytes | None
    receipts: list[tuple[str, bytes, int, int]]
    incidents: list[tuple[str, Status, bytes]]


class Exported(Struct, tag="stream"):
    write: _Write

    def to_archived(self) -> Archived:
        old = self.write
        saved_at, snapshot = old.snapshot
        parts = (old.summary, snapshot, saved_at, old.entries, old.carry, old.receipts)
        stream = convert(FormerStream(old.name, old.version[0], *parts))
        stream.incidents = [StoredIncident(old.name, *incident) for incident in old.incidents]
        return stream


_unseal_summary = Unsealer(_Summary, "the summary")
_unseal_checkpoint = Unsealer(_Checkpoint, "the snapshot")
_unseal_entry = Unsealer(_Entry, "a log entry")


def convert(former: FormerStream) -> Archived:
    """One that cannot be read stays so, under its name and with all its bytes."""
    try:
        return _convert(former)
    except (DamagedState, InvalidInput) as error:
        head = Head(id_of(former.name), former.name, damage=str(error))
        head.figures = np.zeros(figure.FIGURES).tobytes()
        return Archived(head, seal(former))


def _convert(former: FormerStream) -> Archived:
    id, summary = id_of(former.name), _unseal_summary(former.summary)
    checkpoint, log = _unseal_checkpoint(former.snapshot), list(map(_unseal_entry, former.entries))
    runs = [(_rows_of(run), run[0].reply) for run in _runs(log)]
    stream, watch = _saved_model(checkpoint)
    for rows in rows_between([], [rows for rows, _ in runs], stream.n, summary.n):
        stream.observe_batch(rows.batch(), rows.muted(), pairs=False)
    if stream.n != summary.n:
        raise DamagedState(f"its snapshot and log hold {stream.n} of its {summary.n} rows")

    entries = [(rows.end, seal(rows.to_entry(reply))) for rows, reply in runs]
    size, first_row = sum(len(sealed) for _, sealed in entries), runs[0][0].first_row if runs else 0
    incident = summary.incident and summary.incident.incident
    head = Head(
        id,
        former.name,
        summary.labels,
        summary.created_at,
        new_token(),
        config_text(stream.config),
        checkpoint.source_config,
        tuple((name, field.config.type) for name, field in stream.fields.items()),
        _figures(summary, watch).tobytes(),
        runs[-1][0].whole_last_row(list(stream.fields)) if runs else b"",
        summary.incident,
        max(watch.opened, incident.id if incident else 0),
        watch.silent,
        former.unfinished,
        (Span(first_row, len(entries), size, bool(former.receipts)), Span(summary.n)),
    )
    if head.source is None or declares_counter(head.source) != declares_counter(head.config):
        head.basis = BY_HAND
    receipts = []
    for key, digest, position, expires_at in former.receipts:
        index = len(log) - 1 - (former.position - position)
        entry = log[index] if index >= 0 else None
        end = entry.first_row + entry.size if entry and entry.size else -1
        reply = entry.reply if entry and not entry.size else b""
        receipts.append(Receipt(id, key, digest, end, expires_at, reply))
    return Archived(head, save_state(stream.learned()) if stream.n else None, entries, receipts)


def _saved_model(checkpoint: _Checkpoint) -> tuple[Stream, Watch]:
    state = load_state(checkpoint.model) if checkpoint.model else None
    stream = Stream(
        state["config"] if state else msgspec.json.decode(checkpoint.config), retain=False
    )
    stream.share_watch(watch := Watch(stream.config))
    if state is not None:
        stream.resume(state)
        watch.restore(state["watch"])
    return stream, watch


def _figures(summary: _Summary, watch: Watch) -> Floats:
    """What was acknowledged stands, whatever a later model has made of the same rows."""
    is_alarmed = summary.incident is not None and not watch.silent
    severity = summary.incident.incident.severity if summary.incident and is_alarmed else None
    watch.levels[[TOTAL_BITS, OPEN_SEVERITY]] = summary.total_bits, SEVERITIES.index(severity)
    figures = figure.first_figures(watch.levels)
    known = {"packed": summary.n, "rows": summary.n, "saved": summary.n}
    for name, value in (msgspec.structs.asdict(summary) | known).items():
        if name in figure.FIGURE_NAMES and value is not None:
            figures[figure.FIGURE_NAMES.index(name)] = value
    figures[figure.PACKED_BITS] = summary.total_bits
    return figures


def _runs(log: list[_Entry]) -> Iterator[list[_Entry]]:
    """Neighbours that can be one entry. One with a reply stays alone."""
    run: list[_Entry] = []
    for entry in (entry for entry in log if entry.size):
        if run and (
            _shape(run[-1]) != _shape(entry)
            or run[-1].first_row + run[-1].size != entry.first_row
            or entry.first_row - run[0].first_row >= _JOINED_ROWS
            or entry.reply
            or run[-1].reply
        ):
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _shape(entry: _Entry) -> object:
    optional = (not entry.timestamps, not entry.totals, not entry.muted)
    return optional, *entry.columns, *map(type, entry.columns.values())


def _rows_of(run: list[_Entry]) -> Rows:
    first, count = run[0], sum([entry.size for entry in run])

    def joined(parts: list[bytes], kind: type = float) -> Any:
        return np.frombuffer(b"".join(parts), kind).reshape(count, -1)

    missing, texts = np.full((count, 1), np.nan), {}
    marks = joined([entry.marks for entry in run], np.uint8) @ [1, CHANGE_UNIT]
    if first.muted:
        marks += MUTED * joined([entry.muted for entry in run], np.bool_)[:, 0]
    arrivals = np.repeat([entry.arrived_at for entry in run], [entry.size for entry in run])
    lines = [joined([e.timestamps for e in run]) if first.timestamps else missing, arrivals, marks]
    for name, column in first.columns.items():
        parts = [entry.columns[name] for entry in run]
        if isinstance(column, str):
            texts[name] = msgspec.json.decode(f"[{','.join(parts)}]")
        lines.append(missing if name in texts else joined(parts))
        lines.append(joined([entry.traces[name] for entry in run])[:, _TRACE_ORDER])
    if first.totals:
        lines.append(joined([entry.totals for entry in run]))
    matrix = np.ascontiguousarray(np.column_stack(lines))
    return Rows(first.first_row, first.bits_before, list(first.columns), matrix, texts)
