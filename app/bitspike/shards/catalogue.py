"""A worker's copy of one shard: every stream's head and figures, and its rows in the journal.

Each stream has a *slot*, its index in the arrays, so that many can be searched or changed at once.
"""

import logging
import sys
from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from bitspike.model.incidents import SEVERITIES
from bitspike.shards.changes import Change, Packed, Scored
from bitspike.shards.entries import Rows
from bitspike.shards.head import Head, config_of
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.facts import FACTS, Facts, note_scored
from bitspike_core.table.figures import FIGURES, PACKED, PACKED_BITS, ROWS
from bitspike_core.table.index import Index
from bitspike_core.table.tails import CURSOR_SIZE, HELD, SIZE, Tails

_ROW_BYTES = 256
"""Of a head, this many count as one more row of backlog."""
_UNFINISHED_BYTES = 1024

_logger = logging.getLogger(__name__)


@dataclass(slots=True)
class View:
    """A stream at one moment. It shares nothing that changes."""

    head: Head
    figures: Floats
    unpacked: list[Rows]
    """Its rows in the journal, if there are any."""


class Catalogue:
    def __init__(self) -> None:
        self.heads: list[Head] = []
        self.facts: Facts = np.zeros(0, FACTS)
        self.figures = np.zeros((0, FIGURES))
        self.cursors = np.zeros((0, CURSOR_SIZE), np.int64)
        self.tails = Tails()
        self._index = Index()
        self.slot_of: Mapping[int, int] = self._index.slot_of
        self._free: list[int] = []
        self._by_name = np.zeros(0, np.int64)
        self._renamed: set[int] = set()
        self._grow()

    def slots(self, ids: Ints) -> Ints:
        """-1 for a stream that is absent, which is a slot that stays free."""
        return self._index.slots(ids)

    def view(self, slot: int) -> View:
        head, figures = self.heads[slot], self.figures[slot].copy()
        if not self.cursors[slot, HELD]:
            return View(head, figures, [])
        packed, count = int(figures[PACKED]), int(figures[ROWS] - figures[PACKED])
        rows = self.last_rows(np.array([slot]), np.array([max(count, 1)]))
        names = [name for name, _ in head.fields]
        unpacked = [Rows(packed, figures.item(PACKED_BITS), names, rows)] if count else []
        return View(replace(head, last_row=rows[-1].tobytes()), figures, unpacked)

    def last_rows(self, slots: Ints, counts: Ints) -> Floats:
        """Of streams that hold as many in their tails, all of one size."""
        return self.tails.last(self.cursors, slots, counts, self.cursors.item(slots[0], SIZE))

    def by_name(self) -> Ints:
        """The listed streams' slots, in the order of their names."""
        if self._renamed:

            def name(slot: int) -> str:
                return self.heads[slot].name

            kept = self._by_name[~np.isin(self._by_name, list(self._renamed))]
            added = sorted(filter(name, self._renamed), key=name)
            places = [bisect(kept, name(slot), key=name) for slot in added]
            self._by_name, self._renamed = np.insert(kept, places, added), set()
        return self._by_name

    def apply(self, change: Change, position: int) -> None:
        for stream in change.deleted:
            self._remove(stream)
        for head in change.heads:
            size = len(head.last_row) + len(head.unfinished or b"")
            self._note_change(self.put(head), position, size)
        for scored in change.scored:
            self._append(scored, position)
        for alarm in change.alarms:
            if (slot := self.slot_of.get(alarm.id)) is not None:
                head = replace(self.heads[slot], incident=alarm.incident, opened=alarm.opened)
                self.heads[slot], self.facts["severity"][slot] = head, _severity(head)
                self._note_change(slot, position, 0)
        if change.skips or change.unfinished:
            self._amend_heads(change, position)
        if change.packed is not None:
            self._note_packed(change.packed)

    def put(self, head: Head) -> int:
        """Take over a head that nothing else refers to. Returns its slot."""
        if (slot := self.slot_of.get(head.id)) is None:
            if not self._free:
                self._grow()
            self._index.put(head.id, slot := self._free.pop())
        before, facts = self.heads[slot], self.facts[slot]
        if head.name != before.name:
            self._renamed.add(slot)
        self.figures[slot] = np.frombuffer(head.figures) if head.figures else 0
        head.figures, self.cursors[slot, HELD] = b"", 0
        if (head.epoch, head.labels, head.id) == (before.epoch, before.labels, before.id):
            head.labels, head.config = before.labels, before.config
        else:
            _share_texts(head)
            config = config_of(head.config)
            facts["history"], facts["silence_after"] = (
                config.history,
                config.silence_after or np.nan,
            )
            facts["epoch"], facts["created_at"] = head.epoch, head.created_at
            facts["listed"], facts["is_series"] = bool(head.name), head.source is not None
            facts["mute_group"] = 0
            facts["id"] = head.id
        facts["stamp"] = 0
        if head.incident is not before.incident or head.silent != before.silent:
            facts["silent"], facts["severity"] = head.silent, _severity(head)
        self.heads[slot] = head
        return slot

    def condemn(self, stream: int, reason: str, position: int) -> None:
        """A record that changed the stream cannot be read, so neither can the stream."""
        slot = self.slot_of.get(stream)
        head = Head(stream, "") if slot is None else self.heads[slot]
        _logger.error("Stream %r cannot be opened: %s", head.name or stream, reason)
        self._note_change(self.put(replace(head, damage=reason)), position, 0)

    def _note_change(self, slot: int, position: int, size: int) -> None:
        facts = self.facts[slot]
        facts["changed_at"] = position
        facts["backlog"] += 1 + size // _ROW_BYTES

    def _remove(self, stream: int) -> None:
        if (slot := self._index.pop(stream)) is not None:
            self.heads[slot], self.facts[slot] = _NO_HEAD, np.zeros((), FACTS)
            self.figures[slot], self.cursors[slot] = 0, 0
            self._free.append(slot)
            self._renamed.add(slot)

    def _append(self, scored: Scored, position: int) -> None:
        ids, counted, rows = scored.unpacked
        slots, counts = self.slots(ids), counted[:, 0].astype(np.int64)
        # While a catalogue is being loaded, a stored head may be ahead of the record.
        note_scored(self.facts, self.figures, self.cursors, slots, counted, scored.size, position)
        self.tails.append(self.cursors, slots, counts, rows)

    def _amend_heads(self, change: Change, position: int) -> None:
        heads, slots, sizes = self.heads, [], []
        for skips in change.skips:
            if (slot := self.slot_of.get(skips.id)) is not None:
                heads[slot] = replace(heads[slot], skipped=skips.skipped, skipped_at=skips.at)
                slots.append(slot)
                sizes.append(1)
        for stream, unfinished in change.unfinished.items():
            if (slot := self.slot_of.get(stream)) is not None:
                heads[slot] = replace(heads[slot], unfinished=unfinished)
                slots.append(slot)
                sizes.append(len(unfinished) // _UNFINISHED_BYTES)
        self.facts["changed_at"][slots] = position
        self.facts["backlog"][slots] += np.array(sizes, np.int64)

    def _note_packed(self, packed: Packed) -> None:
        slots = self.slots(np.frombuffer(packed.ids, np.int64))
        figures = np.frombuffer(packed.figures).reshape(-1, 2)[slots >= 0]
        slots = slots[slots >= 0]
        rows = figures[:, PACKED]
        moved = (rows > self.figures[slots, PACKED]) & (rows <= self.figures[slots, ROWS])
        self.figures[slots[moved], :ROWS] = figures[moved]
        left = self.figures[slots, ROWS] - self.figures[slots, PACKED]
        self.facts["backlog"][slots] = left
        self.facts["changed_at"][slots[self.facts["changed_at"][slots] <= packed.position]] = 0

    def _grow(self) -> None:
        """The last slot is never given out, so that -1 reads as no stream."""
        size = len(self.heads)
        more = max(size // 4, 16)
        self.heads += [_NO_HEAD] * more
        self.facts = np.concatenate([self.facts, np.zeros(more, FACTS)])
        self.figures = np.concatenate([self.figures, np.zeros((more, FIGURES))])
        self.cursors = np.concatenate([self.cursors, np.zeros((more, CURSOR_SIZE), np.int64)])
        self._free = list(range(size + more - 2, max(size - 2, -1), -1))


_NO_HEAD = Head(-1, "")


def _severity(head: Head) -> int:
    return 0 if head.incident is None else SEVERITIES.index(head.incident.incident.severity)


def _share_texts(head: Head) -> None:
    """A fleet's series repeat a few configs and label values."""
    # In place, since a new series' route has the same dict.
    head.labels.update([(label, sys.intern(text)) for label, text in head.labels.items()])
    head.config, head.source = sys.intern(head.config), head.source and sys.intern(head.source)
