"""Putting a history under a stream that may be live, in one commit that reports nothing."""

import math
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from bitspike.archive.handover import Effect, Result
from bitspike.archive.relearning import learn, new_model, was_sent
from bitspike.archive.splice import Splice, picked, splice, times_of
from bitspike.errors import BitspikeError, Conflict
from bitspike.model.batch import Batch, concatenate
from bitspike.model.config import StreamConfig
from bitspike.model.inputs import LONE_FIELD
from bitspike.protocols.unfinished import read_unfinished
from bitspike.service.arrivals import Source
from bitspike.service.commands import BASE_WEIGHT, Command
from bitspike.service.draft import Draft
from bitspike.service.following import config_after, follow
from bitspike.service.history import RetainedRows
from bitspike.shards.catalogue import View
from bitspike.shards.entries import Rows, running_bits
from bitspike.shards.head import Head, config_of
from bitspike.shards.incidents import IncidentRecord
from bitspike_core.alerts.incidents import TOTAL_BITS
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import (
    ARRIVED_AT,
    INTERVAL,
    LAST_VALUE,
    ROWS,
    TIMESTAMP,
    WATCH,
    first_figures,
)
from bitspike_core.table.moves import note_moves
from bitspike_core.table.rows import ARRIVED, ROW_BITS, TIME
from bitspike_core.table.samples import CLOCK_SLACK

_MOVES = slice(LAST_VALUE, TIMESTAMP)


def incidents_mark(head: Head | None) -> tuple[int, int] | None:
    """It changes whenever one of the stream's incidents resolves, or they are renumbered."""
    resolved = head and head.opened - (head.incident is not None)
    return (head.epoch, resolved) if head and resolved else None


@dataclass(slots=True)
class Graft(Command):
    source: Source
    history: Batch
    unfinished: bytes | None
    resolved: list[IncidentRecord] = field(default_factory=list)
    """The stream's resolved incidents, whose rows get new numbers, as of `mark`."""
    mark: tuple[int, int] | None = None

    may_erase = True

    @property
    def weight(self) -> int:
        return BASE_WEIGHT + self.history.size * len(self.history.columns)

    def first_row_needed(self, view: View) -> int:
        return 0

    def apply(self, draft: Draft) -> Result | None:
        """None if `resolved` is out of date."""
        source = self.source
        if incidents_mark(draft.head) != self.mark:
            return None
        if is_new := draft.head is None:
            draft.create(config_of(source.config), source.labels, source.config, source.basis)
        before = int(draft.figures[ROWS])
        try:
            effect = self._graft(draft)
        except BitspikeError:
            if is_new:
                draft.cancel_creation()
            raise
        gained = int(draft.figures[ROWS]) - before
        if is_new and not gained:
            draft.cancel_creation()
        return Result(self.name, "created" if is_new and gained else effect, gained)

    def _graft(self, draft: Draft) -> Effect:
        """Nothing changes until the rows are learned, and nothing can fail after that."""
        head, n = draft.open_head(), int(draft.figures[ROWS])
        stored = RetainedRows(draft.kept.entries, draft.recent, 0, n).parts()
        own = concatenate([part.batch() for part in stored])
        if any(part.texts for part in stored) or np.isnan(times_of(own)).any():
            raise Conflict("the stream has rows that are not a series' numbers with their times")
        last = self._last_time_to_take(draft, stored)
        history = self.history.rows(0, int(times_of(self.history).searchsorted(last, "right")))
        settled = self._settled(head, history, own)
        found = splice(_accepted(history, config_of(settled.config)), own, n - own.size)
        if found is None:
            return "unchanged"
        present = draft.open()
        if found.is_afresh:
            stream = new_model(config_of(settled.config), list(present.fields))
        else:
            stream, settled = present.copy(), head
        muted = draft.resources.mutes.rows(self.name, settled.labels, found.rows, draft.now)
        rows = learn(stream, found, stored, muted)

        head.source, head.labels, head.basis = settled.source, settled.labels, settled.basis
        if found.is_afresh and own.size:
            self._renumber_incidents(draft, found, n - own.size)
        if found.has_later_rows:
            head.unfinished = self.unfinished
            # Nothing may ever follow a history, and that is no silence to page about.
            draft.watch.silent |= bool(stream.config.silence_after) and head.incident is None
        self._note_figures(draft, found, rows)
        draft.rewrite(stream, rows)
        return "relearned" if found.is_afresh else "extended"

    def _last_time_to_take(self, draft: Draft, stored: list[Rows]) -> float:
        """What follows a live stream's last row is left to its sender, so that it can alert."""
        head = draft.open_head()
        held = list(read_unfinished(head.unfinished).times())
        is_live = max(held, default=0) > max(read_unfinished(self.unfinished).times(), default=0)
        if not stored:
            return min(held) if is_live else math.inf
        last = stored[-1].matrix[-1]
        is_live |= was_sent(last) and draft.now - last[[TIME, ARRIVED]].min() < CLOCK_SLACK
        return draft.figures.item(TIMESTAMP) if is_live or head.aside else math.inf

    def _settled(self, head: Head, history: Batch, own: Batch) -> Head:
        """With the config that the stream would have if it had been sent all these rows."""
        settled = replace(head)
        settled.config = follow(settled, self.source) or head.config
        if self.unfinished is None:
            is_later = times_of(own) > times_of(history).max(initial=-math.inf)
            values = np.concatenate([_values(history), _values(own)[is_later]])
            settled.config = config_after(settled, _first_figures(), self.source, values)
        return settled

    def _note_figures(self, draft: Draft, found: Splice, rows: Rows) -> None:
        figures, times = draft.figures, times_of(found.rows)
        figures[WATCH + TOTAL_BITS] = running_bits(rows.bits_before, rows.matrix[:, ROW_BITS])[-1]
        if found.has_later_rows:
            figures[TIMESTAMP], figures[ARRIVED_AT] = times[-1], draft.now
        if len(times) > 1 and (found.has_later_rows or math.isnan(figures[INTERVAL])):
            figures[INTERVAL] = times[-1] - times[-2]
        if self.unfinished is None:
            if found.is_afresh:
                figures[_MOVES] = _first_figures()[_MOVES]
            note_moves(figures, _values(found.rows)[0 if found.is_afresh else len(found.own) :])

    def _renumber_incidents(self, draft: Draft, found: Splice, first_stored: int) -> None:
        places = [*found.own.tolist(), found.own.item(-1) + 1]

        def renumbered(record: IncidentRecord) -> IncidentRecord:
            rows = {}
            for member in ("opened_row", "row", "resolved_row"):
                if (row := getattr(record.incident, member)) is not None:
                    offset = row - first_stored
                    rows[member] = places[offset] if offset >= 0 else places[0] + offset
            return replace(record, incident=replace(record.incident, **rows))

        head, records = draft.open_head(), list(map(renumbered, self.resolved))
        if head.incident is not None:
            head.incident = renumbered(head.incident)
            draft.watch.incident = head.incident.incident
            records.append(head.incident)
        draft.write.incidents += [record.to_stored() for record in records]


def _first_figures() -> Floats:
    return first_figures(np.zeros(1))


def _values(rows: Batch) -> Floats:
    return np.asarray(rows.columns.get(LONE_FIELD, np.full(rows.size, np.nan)), float)


def _accepted(rows: Batch, config: StreamConfig) -> Batch:
    """Without the rows that the stream's fields would have refused."""
    is_refused = np.zeros(rows.size, np.bool_)
    for name in config.fields.keys() & rows.columns.keys():
        declared, values = config.fields[name], np.asarray(rows.columns[name])
        is_refused |= (values < declared.least) | (values > declared.greatest)
        if declared.type == "integer":
            is_refused |= values % 1 > 0
    return picked(rows, np.flatnonzero(~is_refused)) if is_refused.any() else rows
