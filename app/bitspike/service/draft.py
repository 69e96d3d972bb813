"""Changes to one stream, made to a worker's copy and gathered into one write."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from bitspike.errors import Gone, InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.incidents import Event
from bitspike.model.scores import Scores
from bitspike.model.snapshot import MODEL_VERSION
from bitspike.model.stream import Stream
from bitspike.packing import pack, unpack
from bitspike.service.checkpoints import Checkpoint, Span, spans_to_keep
from bitspike.service.entries import Entry, Mask, last_rows, make_entry, unseal_entry
from bitspike.service.incidents import IncidentRecord, Notice, new_incident_id
from bitspike.service.live_stream import LiveStream
from bitspike.service.names import no_such_stream
from bitspike.service.records import seal
from bitspike.service.summary import Summary
from bitspike.store.contract import ABSENT, RECEIPT_SECONDS, Recalled, Receipt, Snapshot, Write

_ROWS_WORTH_A_SNAPSHOT = 4096


class Draft:
    """A method that raises a BitspikeError has changed nothing."""

    __slots__ = ("_needs_snapshot", "_token", "_write", "live", "now", "recalled")

    def __init__(
        self, live: LiveStream, token: int, now: float, recalled: Mapping[str, Recalled]
    ) -> None:
        self.live = live
        self.now = now
        self.recalled = recalled
        self._token = token
        self._write = Write(live.name, live.version, live.version)
        self._needs_snapshot = False

    @property
    def exists(self) -> bool:
        return self.live.version != ABSENT

    def open(self) -> tuple[Stream, Summary]:
        live = self.live
        if live.stream is None or live.summary is None:
            raise live.damage or no_such_stream(live.name)
        return live.stream, live.summary

    def create(self, stream: Stream, labels: dict[str, str]) -> None:
        """Begin an absent stream. Any rows that `stream` has seen must be recorded next."""
        live, config = self.live, stream.config
        live.stream, live.spans, live.version = stream, [Span(1)], (0, self._token)
        live.summary = Summary(
            live.name, config.model, labels, self.now, config.history, config.silence_after
        )
        checkpoint = Checkpoint(config.model_dump_json(), b"", [], live.source_config)
        self._write.snapshot = Snapshot(0, seal(checkpoint))

    def delete(self, reason: str) -> None:
        """This needs no model, so a damaged stream can be deleted too."""
        live = self.live
        if live.summary is not None and (record := live.summary.incident):
            ended = replace(
                record.incident,
                state="resolved",
                resolved_row=live.summary.n,
                resolved_at=self.now,
                resolution=reason,
            )
            self._report(live.summary, [Event("resolved", ended)])
        write = self._write
        self._write = Write(live.name, write.expected, ABSENT, events=write.events, erase=True)
        self.recalled, self._needs_snapshot = {}, False
        live.stream = live.summary = live.damage = live.carry = None
        live.source = live.source_config = None
        live.version = ABSENT

    def reset(self, config: StreamConfig) -> None:
        live, stream = self.live, Stream(config, retain=False)
        labels, source_config = live.summary.labels if live.summary else {}, live.source_config
        self.delete("reset")
        live.source_config = source_config
        self.create(stream, labels)

    def reconfigure(self, config: StreamConfig) -> None:
        stream, summary = self.open()
        if config != stream.config:
            stream.reconfigure(config)
            summary.history, summary.silence_after = config.history, config.silence_after
            self.record_change([])

    def record_change(self, events: list[Event]) -> None:
        """No entry can replay a change that is not a row, so the model is saved."""
        self._report(self.open()[1], events)
        self._needs_snapshot = True

    def record_carry(self, carry: bytes) -> None:
        if carry != self.live.carry:
            self.live.carry = self._write.carry = carry

    def record_rows(self, batch: Batch, muted: Mask | None, scores: Scores) -> None:
        self._append(self._entry_for(batch, muted, scores))

    def record_rows_once(
        self, batch: Batch, muted: Mask | None, scores: Scores, key: str, digest: bytes
    ) -> None:
        entry = self._entry_for(batch, muted, scores)
        entry.reply = pack(scores.to_dict())
        self._append(entry)
        expires_at = int(self.now) + RECEIPT_SECONDS + 1
        self._write.receipts.append(Receipt(key, digest, self.live.version[0], expires_at))
        self.recalled = {**self.recalled, key: Recalled(digest, self._write.entries[-1])}

    def earlier_reply(self, key: str, digest: bytes) -> dict[str, Any] | None:
        if (recalled := self.recalled.get(key)) is None:
            return None
        if recalled.digest != digest:
            raise InvalidInput("this Idempotency-Key was used before, for a different request")
        if recalled.entry is None:
            raise Gone("these rows were counted before, but their results are no longer kept")
        reply: dict[str, Any] = unpack(unseal_entry(recalled.entry).reply)
        return reply

    def _entry_for(self, batch: Batch, muted: Mask | None, scores: Scores) -> Entry:
        summary = self.open()[1]
        if batch.size:
            summary.note_rows(batch, scores, self.now)
        if scores.events:
            self._report(summary, scores.events)
        # A row that no history will show need not be stored, if a snapshot makes up for it.
        if batch.size > max(summary.history, _ROWS_WORTH_A_SNAPSHOT):
            batch, muted, scores = last_rows(summary.history, batch, muted, scores)
            self._needs_snapshot = True
        return make_entry(self.live.version[1], batch, muted, scores, self.now)

    def _append(self, entry: Entry) -> None:
        live, sealed = self.live, seal(entry)
        self._write.entries.append(sealed)
        live.count_entry(entry, len(sealed))
        live.version = (live.version[0] + 1, self._token)

    def _report(self, summary: Summary, events: list[Event]) -> None:
        for event in events:
            if (before := summary.incident) is None:
                uid, detected_at = new_incident_id(self.now, event.incident), self.now
            else:
                uid, detected_at = before.id, before.detected_at
            record = IncidentRecord(
                uid, summary.name, summary.labels, detected_at, self.now, event.incident
            )
            summary.incident = None if event.kind == "resolved" else record
            self._write.incidents.append(record.to_stored())
            self._write.events.append(seal(Notice(event.kind, record)))

    def finish(self) -> Write | None:
        """The write, unless nothing has changed."""
        live, write = self.live, self._write
        if live.stream is None:
            return write if write.erase else None
        if not write.entries:
            if not (self._needs_snapshot or write.snapshot or write.carry is not None):
                return None
            self._append(Entry(live.version[1], MODEL_VERSION, live.stream.n))
        if self._needs_snapshot or live.spans[-1].is_due(hash(live.name)):
            self._save(live.stream)
        write.version, write.summary = live.version, seal(live.summary)
        return write

    def _save(self, stream: Stream) -> None:
        live, position = self.live, self.live.version[0]
        spans = spans_to_keep(live.spans, stream.config.history)
        checkpoint = Checkpoint("", stream.snapshot(), spans, live.source_config)
        self._write.snapshot = Snapshot(position, seal(checkpoint))
        self._write.keep_from = spans[0].first_position
        live.spans = [*spans, Span(position + 1)]
