"""A round of samples for many series: one kernel call for each width, and one write."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bitspike.errors import DamagedState
from bitspike.model.watch import Watch
from bitspike.service.arrivals import Arrivals
from bitspike.service.replay import rows_after, state_in, wanted_for
from bitspike.service.scheduler import Round
from bitspike.service.sorting import Group, Sorting
from bitspike.service.table import ROUND_STREAMS, UNSURE, owners_for, unscored_rows, values_in
from bitspike.shards.catalogue import View
from bitspike.shards.changes import Alarm, Change, Scored
from bitspike.shards.head import Head
from bitspike.shards.incidents import report
from bitspike.shards.records import seal
from bitspike.store.contract import Kept, Wanted, Write
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.figures import FIGURES, ROWS, SAVED, WATCH
from bitspike_core.table.rows import ARRIVED, CHANGE_UNIT, MARKS, MUTED, ROW_BITS, TIME
from bitspike_core.table.tails import HELD

_ROWS_BETWEEN_SNAPSHOTS = 512
_INLINE_ROWS = 200


@dataclass(slots=True)
class _Loaded:
    """A group with all that scoring it needs, so that a thread need not read the catalogue."""

    group: Group
    heads: list[Head]
    epochs: Ints
    figures: Floats
    places: Ints
    behind: Ints
    """How many committed rows each model lacks, which `missed` holds."""
    missed: Floats
    absent: list[tuple[int, View, int]] = field(default_factory=list)
    """The members whose models lack more, each with how many rows it has learned."""


class SeriesRound(Round[Arrivals]):
    most_claims = ROUND_STREAMS
    conflicts_before_lease = 1

    _sorting: Sorting | None = None
    _has_table = _is_committed = False

    async def load(self) -> None:
        self._loaded: list[_Loaded] = []
        resources, journal = self.resources, self.journal
        self._has_table = await resources.table.lock.acquire()
        self._catalogue, self._generation = journal.catalogue, journal.generation
        requests = [job.work for job in self.jobs]
        self._sorting = sorting = Sorting(resources, self._catalogue, requests, self.now)
        resources.promised += sorting.created
        started = time.monotonic()
        self._loaded = [self._take(group, sorting.heads) for group in sorting.groups]
        for loaded in self._loaded:
            self._place(loaded, started)
        absent = [(each, *member) for each in self._loaded for member in each.absent]
        wanted = [wanted_for(view, learned) for _, _, view, learned in absent]
        found: Iterator[Kept] = iter(())
        if any(wanted):
            found = iter(await journal.store.read(journal.shard, [*filter(None, wanted)]))
            await journal.sync()
        kept = [next(found) if each else Kept(None, []) for each in wanted]
        self._is_whole = not any(each and each.stream in journal.spoiled for each in wanted)
        if absent and self._is_whole:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(resources.threads, self._restore, absent, wanted, kept)

    def _take(self, group: Group, new_heads: dict[int, Head]) -> _Loaded:
        catalogue, table, slots = self._catalogue, self.resources.table, group.slots
        width = len(self.resources.shapes.by_number[group.shapes[0]].names)
        figures, epochs = catalogue.figures[slots], catalogue.facts["epoch"][slots]
        heads = list(map(catalogue.heads.__getitem__, slots.tolist()))
        for member in np.flatnonzero(slots < 0).tolist():
            heads[member] = head = new_heads[group.ids.item(member)]
            figures[member], epochs[member] = np.frombuffer(head.figures), head.epoch
        epochs ^= self._generation
        places = catalogue.facts["places"][slots, :width].astype(np.int64)
        is_resident = (table.owned(places, epochs) & (table.learned[places] != UNSURE)).all(axis=1)
        table.use(places[is_resident])
        learned = table.learned[places[:, 0]] * is_resident
        behind = figures[:, ROWS].astype(np.int64) - learned
        is_ready = is_resident & (behind <= catalogue.cursors[slots, HELD])
        behind *= is_ready
        lagging = np.flatnonzero(behind)
        missed = (
            catalogue.last_rows(slots[lagging], behind[lagging]) if len(lagging) else figures[:0]
        )
        loaded = _Loaded(group, heads, epochs, figures, places, behind, missed)
        for member in np.flatnonzero(~is_ready).tolist():
            slot = slots.item(member)
            view = View(heads[member], figures[member], []) if slot < 0 else catalogue.view(slot)
            loaded.absent.append((member, view, learned.item(member)))
        group.rows[:, ARRIVED] = self.now
        muted = self.resources.mutes.rows_of_many(
            catalogue, slots, heads, group.counts, group.rows[:, TIME]
        )
        if muted is not None:
            group.rows[muted, MARKS] = MUTED
        return loaded

    def _place(self, loaded: _Loaded, started: float) -> None:
        table, places = self.resources.table, loaded.places
        if loaded.absent:
            lacking = ~table.owned(places, loaded.epochs)
            # Those that it keeps must not be evicted for those that it lacks.
            table.use(places[~lacking])
            places[lacking] = table.take(
                owners_for(loaded.epochs, places.shape[1])[lacking], started
            )
        table.learned[places] = UNSURE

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
                    self._replay(places, np.array([part.first_row]), np.array([len(rows)]), rows)
            except DamagedState:
                table.unreadable.add(view.head.epoch)
                self._catalogue.facts["stamp"][loaded.group.slots[member]] = 0
                self._is_whole = False

    def _replay(self, places: Ints, learned: Ints, counts: Ints, rows: Floats) -> None:
        """Only the models are kept: the rows' results and incidents were settled before."""
        figures = np.zeros((len(places), FIGURES))
        figures[:, ROWS] = learned
        self.resources.table.score(places, figures, counts, rows)

    async def score(self) -> list[Write]:
        assert self._sorting is not None
        if not self._is_whole:
            return []
        claims = np.fromiter(set().union(*(job.claims for job in self.jobs)), np.int64)
        write = Write(claims.tobytes(), b"")
        change = Change(heads=list(self._sorting.heads.values()), carries=self._sorting.carries)
        if sum(len(each.group.rows) + len(each.missed) for each in self._loaded) <= _INLINE_ROWS:
            self._score(write, change)
        else:
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self.resources.threads, self._score, write, change)
        self._release_table()
        # Even resends alone are committed: what they repeat may not have reached a replica yet.
        return [write]

    def _score(self, write: Write, change: Change) -> None:
        table, shapes = self.resources.table, self.resources.shapes.by_number
        for loaded in self._loaded:
            group, figures, places = loaded.group, loaded.figures, loaded.places
            if len(loaded.missed):
                lagging = loaded.behind > 0
                learned = figures[lagging, ROWS].astype(np.int64) - loaded.behind[lagging]
                self._replay(places[lagging], learned, loaded.behind[lagging], loaded.missed)
            traces = table.score(places, figures, group.counts, group.rows)
            self._report(loaded, traces, write, change)
            # Streams that began together differ in their ids, so they are not all saved at once.
            phase = (group.ids >> 8) % _ROWS_BETWEEN_SNAPSHOTS
            laps = (
                figures[:, [SAVED, ROWS]].astype(np.int64) + phase[:, None]
            ) // _ROWS_BETWEEN_SNAPSHOTS
            for member in np.flatnonzero(laps[:, 1] > laps[:, 0]).tolist():
                n = figures[member, SAVED] = int(figures[member, ROWS])
                content = table.snapshot(places[member].tolist(), shapes[group.shapes[member]], n)
                write.snapshots.append((group.ids.item(member), content))
            change.scored.append(Scored.of(group.ids, group.counts, figures, group.rows))
        write.record = seal(change)

    def _report(self, loaded: _Loaded, traces: Floats, write: Write, change: Change) -> None:
        group, stops = loaded.group, loaded.group.counts.cumsum()
        changes, severities = np.divmod(group.rows[:, MARKS].astype(np.uint8) % MUTED, CHANGE_UNIT)
        for member in np.unique(np.searchsorted(stops, np.flatnonzero(changes), "right")).tolist():
            head, own = (
                loaded.heads[member],
                slice(stops[member] - group.counts[member], stops[member]),
            )
            rows, figures = group.rows[own], loaded.figures[member]
            incident = head.incident and head.incident.incident
            watch = Watch.resumed(figures[WATCH:], incident, head.opened, head.silent)
            shape = self.resources.shapes.by_number[group.shapes[member]]
            events = watch.follow(
                np.array([severities[own], changes[own]]),
                rows[:, ROW_BITS:].T,
                rows[:, TIME],
                int(figures[ROWS]) - len(rows),
                shape.witnesses(values_in(rows, len(shape.names)), traces[own]),
            )
            record = report(write, head.name, head.labels, head.incident, events, self.now)
            change.alarms.append(Alarm(head.id, record, watch.opened))

    def reply(self, applied: list[bool], outdated: set[int]) -> None:
        assert self._sorting is not None
        self._is_committed = applied == [True]
        if self._is_committed:
            for job, outcome in zip(self.jobs, self._sorting.outcomes, strict=True):
                job.answer(outcome)

    def close(self) -> None:
        self._release_table()
        if self._sorting is not None:
            self.resources.promised -= self._sorting.created
        table, catalogue = self.resources.table, self.journal.catalogue
        for loaded in self._loaded:
            places, slots = loaded.places, loaded.group.slots
            owned = table.owned(places, loaded.epochs)
            if not self._is_committed:
                table.owners[places[owned]] = 0
                continue
            table.learned[places[owned]] = np.broadcast_to(
                loaded.figures[:, ROWS, None], owned.shape
            )[owned]
            if loaded.absent:
                slots = catalogue.slots(loaded.group.ids)
                catalogue.facts["places"][slots[slots >= 0], : places.shape[1]] = places[slots >= 0]

    def _release_table(self) -> None:
        if self._has_table:
            self._has_table = False
            self.resources.table.lock.release()
