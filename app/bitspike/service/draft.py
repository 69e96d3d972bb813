"""Changes to one stream, made to a private copy and gathered into one write."""

import struct
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from bitspike.errors import Conflict, DamagedState, InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.incidents import Event
from bitspike.model.scores import Scores
from bitspike.model.snapshot import save_state
from bitspike.model.stream import Stream
from bitspike.model.watch import Watch
from bitspike.packing import pack
from bitspike.service.history import History
from bitspike.service.limits import check_size
from bitspike.service.names import check_name, no_such_stream
from bitspike.service.patterns import METRIC_LABEL
from bitspike.service.resources import Resources
from bitspike.service.retention import is_snapshot_due, spans_to_keep, with_entry
from bitspike.shards.catalogue import View
from bitspike.shards.changes import Change, ChangeWrite, Scored
from bitspike.shards.entries import Mask, Rows
from bitspike.shards.head import Head, Span, config_text
from bitspike.shards.incidents import report
from bitspike.shards.journal import STORAGE, new_token
from bitspike.shards.records import seal
from bitspike.store.contract import RECEIPT_SECONDS, Kept, Recalled, Receipt
from bitspike_core.alerts.incidents import TOTAL_BITS
from bitspike_core.arrays import Floats
from bitspike_core.situations.signs import NOTABLE_SCORE, signs_of
from bitspike_core.table.figures import (
    PACKED,
    PACKED_BITS,
    ROWS,
    SAVED,
    WARM_UP,
    WATCH,
    first_figures,
    note_rows,
)
from bitspike_core.table.rows import ARRIVED, ROW_SCORE

_ROWS_WORTH_A_SNAPSHOT = 4096
_CLAIM = struct.Struct("q")
_NO_TIMES = np.empty(0)


class Draft:
    """A method that raises a BitspikeError has changed nothing."""

    def __init__(
        self, resources: Resources, name: str, id: int, view: View | None, now: float
    ) -> None:
        self.resources, self.name, self.id, self.now = resources, name, id, now
        self.head: Head | None = None
        self.stream: Stream | None = None
        """Loaded only if a command needs it."""
        self.kept = Kept(None, [])
        """What was read from the store, for the model and the commands."""
        self.recent: list[Rows] = []
        """The rows after those: from the journal, and then from this draft."""
        self.recalled: dict[str, Recalled] = {}
        self.receipts: list[Receipt] = []
        self.damage: str | None = None
        self.is_new = False
        self.write = ChangeWrite()
        self._is_changed = self._needs_snapshot = self._is_rewritten = False
        self._unpacked: list[Rows] = []
        if view is not None:
            self.adopt(replace(view.head), view.figures)
            self.recent, self._unpacked = [*view.unpacked], view.unpacked

    def adopt(self, head: Head, figures: Floats) -> None:
        self.head, self.figures, self.damage = head, figures, head.damage
        incident = head.incident.incident if head.incident else None
        self.watch = Watch.resumed(figures[WATCH:], incident, head.opened, head.silent)

    def open_head(self) -> Head:
        if self.head is None:
            raise no_such_stream(self.name)
        if self.damage is not None:
            raise DamagedState(f"stream {self.name!r} cannot be opened: {self.damage}")
        if self.head.name != self.name:
            raise Conflict(f"the name {self.name!r} has the same hash as another; choose a new one")
        return self.head

    def open(self) -> Stream:
        self.open_head()
        assert self.stream is not None
        self.stream.share_watch(self.watch)
        return self.stream

    def view(self) -> View:
        return View(self.open_head(), self.figures, [])

    def create(
        self, config: StreamConfig, labels: dict[str, str], source: str | None, basis: int
    ) -> None:
        check_name(self.name)
        stream = Stream(config, retain=False)
        if not self.write.erased:
            self.resources.check_room()
        head = Head(self.id, self.name, labels, self.now, new_token(), config_text(config), source)
        head.basis = basis
        self.adopt(head, first_figures(Watch(config).levels))
        self.stream, self.is_new, self._is_changed = stream, True, True
        self.resources.promised += 1

    def cancel_creation(self) -> None:
        self.head = self.stream = None
        self.is_new = False
        self.resources.promised -= 1

    def delete(self, reason: str) -> None:
        """This needs no model, so a damaged stream can be deleted too."""
        self.record_events(self.watch.close(int(self.figures[ROWS]), self.now, reason))
        self._erase()

    def put_in(self, head: Head) -> None:
        """A stream from elsewhere, in place of any that is here. The caller adds what it keeps."""
        if self.head is not None:
            self._erase()
        self.adopt(replace(head, epoch=new_token()), np.frombuffer(head.figures).copy())
        self._is_changed = True

    def _erase(self) -> None:
        told = Change(notices=self.write.change.notices)
        erased = [(self.id, self.name)]
        self.write = ChangeWrite(erased=erased, events=self.write.events, change=told)
        self.resources.promised -= self.is_new
        self.head = self.stream = self.damage = None
        self.kept, self.recent, self.recalled, self._unpacked = Kept(None, []), [], {}, []
        self.is_new = self._needs_snapshot = False

    def reconfigure(self, config: StreamConfig) -> None:
        if config != (stream := self.open()).config:
            head, before = self.open_head(), list(stream.fields)
            stream.reconfigure(config)
            self.figures[WARM_UP] = stream.warm_up
            if head.last_row:
                last = Rows(0, 0, before, np.frombuffer(head.last_row)[None])
                head.last_row = last.whole_last_row(list(stream.fields))
            self._begin_epoch(config)

    def remodel(self, config: StreamConfig, history: History) -> None:
        """Go on with a model that has learned only the history. Rows and incidents stay."""
        stream, n = Stream(config, retain=False), history.n
        stream.n = n - history.batch.size
        with suppress(InvalidInput):  # The new fields refuse those rows, and so start afresh.
            stream.observe_batch(history.batch, history.muted, pairs=False)
        self.record_events(self.watch.close(n, self.now, "reset"))
        self.watch.configure(config)
        self.stream, stream.n, self.figures[WARM_UP] = stream, n, stream.warm_up
        self.open_head().last_row = b""
        self._begin_epoch(config)

    def rescore(self, config: StreamConfig, history: History) -> None:
        """As if the stream had had this config from the start. The history must be all its rows."""
        before, is_new = self.open_head(), self.is_new
        if is_new:
            self.cancel_creation()
        else:
            self._erase()
        self.create(config, before.labels, before.source, before.basis)
        head = self.open_head()
        head.created_at, head.aside = before.created_at, before.aside
        head.skipped, head.skipped_at = before.skipped, before.skipped_at
        self.learn(history.batch, pairs=False, arrived=history.arrived)

    def rewrite(self, stream: Stream, rows: Rows) -> None:
        """Go on with this model, and retain only these rows. Nothing is reported or weighed.

        They must end later than the stream did, so that their entry outlasts the earlier ones.
        """
        head, entry = self.open_head(), seal(rows.to_entry())
        self.write.entries.append((self.id, rows.end, entry))
        self.write.trims.append((self.id, int(self.figures[ROWS])))
        self.kept, self.recent, self._unpacked = Kept(None, []), [rows], []
        self.stream, self.figures[ROWS], self.figures[WARM_UP] = stream, rows.end, stream.warm_up
        head.spans = with_entry((Span(rows.first_row),), len(entry), False)
        head.last_row, self._is_rewritten = rows.whole_last_row(list(stream.fields)), True
        self.watch.configure(stream.config)
        self._begin_epoch(stream.config)

    def _begin_epoch(self, config: StreamConfig) -> None:
        head = self.open_head()
        head.config, head.epoch = config_text(config), new_token()
        self._is_changed, self._needs_snapshot = True, self.figures[ROWS] > 0

    def touch(self) -> None:
        """The head was changed in place."""
        self._is_changed = True

    def record_events(self, events: list[Event]) -> None:
        if events and (head := self.head) is not None:
            notices, head.incident = report(self.name, head.labels, head.incident, events, self.now)
            self.write.tell(notices)
            self._is_changed = True

    def score(self, stream: Stream, batch: Batch, pairs: bool) -> tuple[Mask | None, Scores]:
        if batch.size > 1:
            # A field that the batch lacks still takes room in the results.
            check_size(batch.size, len(stream.fields.keys() | batch.columns.keys()))
        muted = self.resources.mutes.rows(self.name, self.open_head().labels, batch, self.now)
        return muted, stream.observe_batch(batch, muted, pairs)

    def learn(
        self,
        batch: Batch,
        pairs: bool,
        key: str | None = None,
        digest: bytes = b"",
        arrived: Floats | None = None,
    ) -> Scores:
        """With a `key`, the reply is kept for a request that comes again."""
        muted, scores = self.score(self.open(), batch, pairs)
        if scores.events:
            self.record_events(scores.events)
        reply, entry = b"" if key is None else pack(scores.to_dict()), None
        if batch.size:
            entry = self._append(batch, muted, scores, reply, arrived)
        if key is not None:
            expires_at, alone = int(self.now) + RECEIPT_SECONDS + 1, b"" if entry else reply
            self.write.receipts.append(Receipt(self.id, key, digest, scores.n, expires_at, alone))
            self.recalled[key], self._is_changed = Recalled(digest, alone, entry), True
        return scores

    def _append(
        self, batch: Batch, muted: Mask | None, scores: Scores, reply: bytes, arrived: Floats | None
    ) -> bytes:
        """Returns the entry."""
        head, stream = self.head, self.stream
        assert head is not None and stream is not None
        times = _NO_TIMES if batch.timestamps is None else batch.timestamps.copy()
        note_rows(self.figures, times, scores.score, self.now)
        self.figures[WARM_UP], skipped = scores.warm_up, 0
        # A row that no history will show need not be stored, if a snapshot makes up for it.
        if batch.size > max(stream.config.history, _ROWS_WORTH_A_SNAPSHOT):
            skipped, self._needs_snapshot = batch.size - stream.config.history, True
        rows = Rows.scored(batch, times, muted, scores, self.now, skipped)
        if arrived is not None:
            rows.matrix[:, ARRIVED] = arrived[skipped:]
        entry = seal(rows.to_entry(reply))
        self.recent.append(rows)
        self._add_evidence(rows, list(stream.fields))
        self.write.entries.append((self.id, scores.n, entry))
        head.spans = with_entry(head.spans, len(entry), bool(reply))
        head.last_row, self._is_changed = rows.whole_last_row(list(stream.fields)), True
        return entry

    def _add_evidence(self, rows: Rows, fields: list[str]) -> None:
        change, matrix = self.write.change, rows.matrix
        if METRIC_LABEL in self.open_head().labels and rows.fields == fields:
            ids, counts = np.array([self.id]), np.array([len(matrix)])
            change.drafted.append(Scored.of(ids, counts, self.figures[None], matrix))
        elif (matrix.item(ROW_SCORE) if len(matrix) == 1 else np.inf) >= NOTABLE_SCORE:
            change.signs += signs_of(self.id, [*map(fields.index, rows.fields)], matrix).tobytes()

    def finish(self) -> ChangeWrite | None:
        """The write, yet to be closed, unless nothing has changed."""
        head, write = self.head, self.write
        if head is not None and self._is_changed:
            figures, n = self.figures, int(self.figures.item(ROWS))
            for rows in self._unpacked:
                write.entries.insert(0, (self.id, rows.end, seal(rows.to_entry())))
            figures[PACKED], figures[PACKED_BITS] = n, figures.item(WATCH + TOTAL_BITS)
            if (stream := self.stream) is not None:
                fields = [(name, each.config.type) for name, each in stream.fields.items()]
                head.fields = tuple(fields)
                if self._needs_snapshot or is_snapshot_due(head, n - int(figures.item(SAVED))):
                    self._save(head, stream)
            head.opened, head.silent = self.watch.opened, self.watch.silent
            head.figures = figures.tobytes()
            write.change.heads.append(head)
        elif not write.erased:
            return None
        write.claims = _CLAIM.pack(self.id)
        if write.erased:
            write.change.deleted.append(self.id)
        if write.erased or self._is_rewritten:
            write.claims += _CLAIM.pack(self.id + STORAGE)
        return write

    def _save(self, head: Head, stream: Stream) -> None:
        kept = spans_to_keep(head.spans, stream.n, stream.config.history)
        self.write.snapshots = [(self.id, save_state(stream.learned()))]
        self.write.trims.append((self.id, kept[0].first_row))
        head.spans, self.figures[SAVED] = (*kept, Span(stream.n)), stream.n
