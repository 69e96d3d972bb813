"""A round of samples for many series: one kernel call for each width, and one write."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bitspike.errors import DamagedState
from bitspike.model.watch import Watch
from bitspike.service.arrivals import Arrivals
from bitspike.service.pieces import PIECE_STREAMS
from bitspike.service.replay import rows_after, state_in, wanted_for
from bitspike.service.scheduler import Round
from bitspike.service.sort_derived import sort_derived
from bitspike.service.sort_plain import sort_plain
from bitspike.service.sorting import Group, Sorting
from bitspike.service.table import ROUND_STREAMS, owners_for, unscored_rows, values_in
from bitspike.shards.catalogue import View
from bitspike.shards.changes import Alarm, Change, ChangeWrite, Scored
from bitspike.shards.head import Head
from bitspike.shards.incidents import report
from bitspike.store.contract import Kept, Wanted
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.facts import TABLE_FIELDS
from bitspike_core.table.figures import ROWS, SAVED, WATCH, due_for_snapshot
from bitspike_core.table.places import UNSURE, release_places
from bitspike_core.table.rows import CHANGE_UNIT, MARKS, MUTED, ROW_BITS, TIME
from bitspike_core.table.tails import HELD

_INLINE_ROWS = 200


@dataclass(slots=True)
class _Loaded:
    """A group, with where its models are and what they lack."""

    group: Group
    keys: Ints
    places: Ints
    behind: Ints
    """How many committed rows each model lacks, which `missed` holds."""
    missed: Floats
    absent: list[tuple[int, View, int]] = field(default_factory=list)
    """The members whose models lack more, each with how many rows it has learned."""


class SeriesRound(Round[Arrivals]):
    at_once = 4
    most_claims = ROUND_STREAMS
    conflicts_before_lease = 1

    _sorting: Sorting | None = None
    _is_committed = False
    _reserved = 0

    async def load(self) -> None:
        self._loaded: list[_Loaded] = []
        resources, journal = self.resources, self.journal
        requests = [job.work for job in self.jobs]
        streams = sum(
            min(len(each.ids), PIECE_STREAMS) + TABLE_FIELDS * len(each.derived)
            for each in requests
        )
        await resources.table.reserve(places := min(streams, TABLE_FIELDS * ROUND_STREAMS))
        self._reserved = places
        self._catalogue, self._generation = journal.catalogue, journal.generation
        self._sorting = sorting = Sorting(resources, self._catalogue, len(requests), self.now)
        has_plain = any(len(request.ids) for request in requests)
        plain = sort_plain(sorting, requests) if has_plain else np.empty(0, np.int64)
        if any(request.derived for request in requests):
            sort_derived(sorting, requests, set(plain.tolist()))
        self._loaded += map(self._take, sorting.groups)
        for loaded in self._loaded:
            self._place(loaded)
        absent = [(each, *member) for each in self._loaded for member in each.absent]
        wanted = [wanted_for(view, learned) for _, _, view, learned in absent]
        found: Iterator[Kept] = iter(())
        if any(wanted):
            found = iter(await journal.store.read(journal.shard, [*filter(None, wanted)]))
            await journal.sync()
        kept = [next(found) if each else Kept(None, []) for each in wanted]
        self._is_whole = not any(each and each.stream in self.hold.spoiled for each in wanted)
        if absent and self._is_whole:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(resources.threads, self._restore, absent, wanted, kept)

    def _head(self, group: Group, member: int) -> Head:
        """If another worker has changed it meanwhile, this round will not be committed."""
        assert self._sorting is not None
        id, slot = group.ids.item(member), group.slots.item(member)
        return self._sorting.heads[id] if slot < 0 else self._catalogue.heads[slot]

    def _take(self, group: Group) -> _Loaded:
        catalogue, slots, figures = self._catalogue, group.slots, group.figures
        width = len(self.resources.shapes.by_number[group.shapes[0]].names)
        keys = catalogue.facts["epoch"].take(slots)
        for member in np.flatnonzero(slots < 0).tolist():
            keys[member] = self._head(group, member).epoch
        keys ^= self._generation
        places, learned = self.resources.table.hold(catalogue.facts, slots, keys, width)
        behind = figures[:, ROWS].astype(np.int64) - learned
        loaded = _Loaded(group, keys, places, behind, figures[:0])
        if behind.any():
            is_absent = (learned == UNSURE) | (behind > catalogue.cursors[slots, HELD])
            behind[is_absent] = 0
            if len(lagging := np.flatnonzero(behind)):
                loaded.missed = catalogue.last_rows(slots[lagging], behind[lagging])
            for member in np.flatnonzero(is_absent).tolist():
                slot, head = slots.item(member), self._head(group, member)
                view = View(head, figures[member], []) if slot < 0 else catalogue.view(slot)
                loaded.absent.append((member, view, max(learned.item(member), 0)))
        heads, times = partial(self._head, group), group.rows[:, TIME]
        muted = self.resources.mutes.rows_of_many(catalogue, slots, heads, group.counts, times)
        if muted is not None:
            group.rows[muted, MARKS] = MUTED
        return loaded

    def _place(self, loaded: _Loaded) -> None:
        """Once every group holds the places that it has, so that none of those is evicted."""
        if loaded.absent:
            lacking, owners = loaded.places < 0, owners_for(loaded.keys, loaded.places.shape[1])
            loaded.places[lacking] = self.resources.table.take(owners[lacking])

    def _restore(
        self,
        absent: list[tuple[_Loaded, int, View, int]],
        wanted: list[Wanted | None],
        kept: list[Kept],
    ) -> None:
        table, shapes = self.resources.table, self.resources.shapes.by_number
        for (loaded, member, view, learned), asked, found in zip(absent, wanted, kept, strict=True):
            shape, places = shapes[loaded.group.shapes[member]], loaded.places[member : member + 1]
            try:
                state = state_in(found, asked)
                if state is not None or not learned:
                    table.restore(places[0].tolist(), shape, state)
                for part in rows_after(view, found, state["n"] if state else learned):
                    rows = unscored_rows(part.matrix[:, TIME], part.values(shape.names))
                    rows[:, MARKS] = part.matrix[:, MARKS]
                    table.replay(places, part.first_row, rows)
            except DamagedState:
                table.unreadable.add(view.head.epoch)
                self._catalogue.facts["stamp"][loaded.group.slots[member]] = 0
                self._is_whole = False

    async def score(self) -> list[ChangeWrite]:
        assert self._sorting is not None
        if not self._is_whole:
            return []
        sorting = self._sorting
        change = Change(
            heads=[*sorting.heads.values()], skips=sorting.skips, unfinished=sorting.unfinished
        )
        write = ChangeWrite(self.hold.claims.tobytes(), change=change)
        if sum(len(each.group.rows) + len(each.missed) for each in self._loaded) <= _INLINE_ROWS:
            self._score(write)
        else:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self.resources.threads, self._score, write)
        # Even resends alone are committed: what they repeat may not have reached a replica yet.
        return [write]

    def _score(self, write: ChangeWrite) -> None:
        table, shapes = self.resources.table, self.resources.shapes.by_number
        for loaded in self._loaded:
            group, figures, places = loaded.group, loaded.group.figures, loaded.places
            lacked = loaded.behind, loaded.missed
            traces = table.score(places, figures, *lacked, group.counts, group.rows)
            self._report(loaded, traces, write)
            for member in due_for_snapshot(group.ids, figures).tolist():
                n = figures[member, SAVED] = int(figures[member, ROWS])
                content = table.snapshot(places[member].tolist(), shapes[group.shapes[member]], n)
                write.snapshots.append((group.ids.item(member), content))
            write.change.scored.append(Scored.of(group.ids, group.counts, figures, group.rows))
        write.close()

    def _report(self, loaded: _Loaded, traces: Floats, write: ChangeWrite) -> None:
        group = loaded.group
        marks = group.rows[:, MARKS].astype(np.uint8) & (MUTED - 1)
        if marks.max(initial=0) < CHANGE_UNIT:
            return
        (changes, severities), stops = np.divmod(marks, CHANGE_UNIT), group.counts.cumsum()
        for member in np.unique(np.searchsorted(stops, np.flatnonzero(changes), "right")).tolist():
            head, own = (
                self._head(group, member),
                slice(stops[member] - group.counts[member], stops[member]),
            )
            rows, figures = group.rows[own], loaded.group.figures[member]
            incident = head.incident.incident if head.incident else None
            watch = Watch.resumed(figures[WATCH:], incident, head.opened, head.silent)
            shape = self.resources.shapes.by_number[group.shapes[member]]
            events = watch.follow(
                np.array([severities[own], changes[own]]),
                rows[:, ROW_BITS:].T,
                rows[:, TIME],
                int(figures[ROWS]) - len(rows),
                shape.witnesses(values_in(rows, len(shape.names)), traces[own]),
            )
            notices, record = report(head.name, head.labels, head.incident, events, self.now)
            write.tell(notices)
            write.change.alarms.append(Alarm(head.id, record, watch.opened))

    def reply(self, applied: list[bool], outdated: set[int]) -> None:
        assert self._sorting is not None
        self._is_committed = applied == [True]
        if self._is_committed:
            for job, outcome in zip(self.jobs, self._sorting.outcomes, strict=True):
                job.answer(outcome)

    def close(self) -> None:
        self.resources.table.release(self._reserved)
        if self._sorting is not None:
            self.resources.promised -= self._sorting.created
        table, catalogue = self.resources.table, self.journal.catalogue
        for loaded in self._loaded:
            group, places = loaded.group, loaded.places
            release_places(table.tenants, places, group.figures, self._is_committed)
            if loaded.absent and self._is_committed:
                slots = catalogue.slots(group.ids)
                catalogue.facts["places"][slots[slots >= 0], : places.shape[1]] = places[slots >= 0]
