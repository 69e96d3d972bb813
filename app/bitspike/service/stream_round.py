"""A round of commands, each stream with a model object and a write of its own."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from bitspike.errors import BitspikeError, DamagedState, InvalidInput
from bitspike.model.stream import Stream
from bitspike.service.cache import FIRST_PACE, Cached
from bitspike.service.commands import Command, Observe
from bitspike.service.draft import Draft
from bitspike.service.replay import rows_after, state_in, wanted_for
from bitspike.service.scheduler import Job, Round
from bitspike.shards.catalogue import View
from bitspike.shards.changes import ChangeWrite
from bitspike.shards.head import config_of
from bitspike.store.contract import Wanted
from bitspike_core.table.figures import PACKED, ROWS, SAVED

INLINE_SECONDS = 0.003
"""Work that would hold up the event loop for longer goes to a thread."""

_SECONDS_BETWEEN_PAUSES = 0.001
_RESTORE_SECONDS_PER_BYTE = 2e-8
_SAVE_SECONDS_PER_BYTE = 1e-9
_TIMED_WEIGHT = 150
"""Lighter commands are over too soon to say how fast their model is."""


@dataclass(slots=True)
class _Member:
    """One stream in a round."""

    view: View | None
    draft: Draft
    cached: Cached | None
    jobs: list[Job[Command]] = field(default_factory=list)
    weight: int = 0
    needs_model: bool = False
    for_model: Wanted | None = None
    results: list[Any] = field(default_factory=list)
    """Empty if what was read for it is of a later moment than its view."""
    write: ChangeWrite | None = None
    is_ahead: bool = False
    """Whether its model has learned what is not committed."""


class StreamRound(Round[Command]):
    at_once = 2
    most_claims = 500
    conflicts_before_lease = 2

    _members: dict[int, _Member]

    async def load(self) -> None:
        self._members = {}
        for job in self.jobs:
            member = self._members.get(stream := job.claims.first()) or self._add(
                stream, job.work.name
            )
            member.jobs.append(job)
            member.weight += job.work.weight
        reads = [(each, wanted) for each in self._members.values() if (wanted := _wanted(each))]
        keys = [
            (member.draft, job.work.key)
            for member in self._members.values()
            for job in member.jobs
            if isinstance(job.work, Observe) and job.work.key and member.view
        ]
        store, shard = self.journal.store, self.journal.shard
        if keys:
            found = await store.recall(shard, [(draft.id, key) for draft, key in keys])
            for (draft, key), recalled in zip(keys, found, strict=True):
                if recalled is not None:
                    draft.recalled[key] = recalled
        if reads:
            kept = await store.read(shard, [wanted for _, wanted in reads])
            for (member, _), each in zip(reads, kept, strict=True):
                member.draft.kept = each
                if any(job.work.copies_stream for job in member.jobs):
                    member.draft.receipts = await store.receipts(shard, member.draft.id)
            await self.journal.sync()
            for member, _ in reads:
                if member.draft.id in self.hold.spoiled:
                    member.jobs = []

    def _add(self, stream: int, name: str) -> _Member:
        catalogue = self.journal.catalogue
        view = None if (slot := catalogue.slot_of.get(stream)) is None else catalogue.view(slot)
        cached = self.resources.objects.take(stream)
        if view is None or (cached and cached.epoch != view.head.epoch ^ self.journal.generation):
            cached = None
        self._generation = self.journal.generation
        draft = Draft(self.resources, name, stream, view, self.now)
        member = self._members[stream] = _Member(view, draft, cached)
        return member

    async def score(self) -> list[ChangeWrite]:
        pause_at = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
        for member in self._members.values():
            if not member.jobs:
                continue
            if _expected_seconds(member) > INLINE_SECONDS:
                loop = asyncio.get_running_loop()
                await loop.run_in_executor(self.resources.threads, self._run, member)
                continue
            if time.perf_counter() > pause_at:
                await asyncio.sleep(0)
                pause_at = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
            self._run(member)
        writing = [member for member in self._members.values() if member.write]
        self._writes = [member.write for member in writing if member.write]
        # One record costs less than many, but another worker could spoil it for all its streams.
        if not self.journal.is_shared:
            for member, write in zip(writing[1:], self._writes[1:], strict=True):
                self._writes[0].add(write)
                member.write = self._writes[0]
            del self._writes[1:]
        return [write.close() for write in self._writes]

    def _run(self, member: _Member) -> None:
        draft, member.is_ahead = member.draft, True
        try:
            if member.needs_model:
                _catch_up(member)
            started = time.thread_time() if member.weight > _TIMED_WEIGHT else None
            for job in member.jobs:
                try:
                    member.results.append(job.work.apply(draft))
                except BitspikeError as error:
                    member.results.append(error.with_traceback(None))
            seconds = None if started is None else time.thread_time() - started
            member.write = draft.finish()
        except Exception as error:
            member.results = [error] * len(member.jobs)
            return
        member.is_ahead = member.write is not None
        if draft.head is None:
            member.cached = None
        elif draft.stream is not None:
            epoch = draft.head.epoch ^ self._generation
            member.cached = cached = member.cached or Cached(draft.stream, epoch)
            cached.stream, cached.epoch = draft.stream, epoch
            cached.weigh(draft.figures.item(SAVED))
            if seconds is not None:
                cached.pace = seconds / member.weight

    def reply(self, applied: list[bool], outdated: set[int]) -> None:
        committed = {id(write) for write, ok in zip(self._writes, applied, strict=True) if ok}
        for stream, member in self._members.items():
            if id(member.write) in committed if member.write else stream not in outdated:
                member.is_ahead &= member.write is None
                for job, result in zip(member.jobs, member.results, strict=True):
                    job.answer(result)

    def close(self) -> None:
        resources = self.resources
        for stream, member in self._members.items():
            resources.promised -= member.draft.is_new
            if member.cached and not member.is_ahead and not self._belongs_in_table(member):
                resources.objects.put(stream, member.cached, resources.objects_budget())

    def _belongs_in_table(self, member: _Member) -> bool:
        if (head := member.draft.head) is None or head.source is None:
            return False
        is_observed = any(isinstance(job.work, Observe) for job in member.jobs)
        return not is_observed and self.resources.shapes.find(head.config, head.fields) is not None


def _wanted(member: _Member) -> Wanted | None:
    if (view := member.view) is None:
        return None
    first, snapshot = (packed := view.figures.item(PACKED)), False
    for job in member.jobs:
        member.needs_model |= view.head.damage is None and job.work.needs_model(view)
        snapshot |= job.work.copies_stream
        if (row := job.work.first_row_needed(view)) is not None:
            first = min(first, row)
    if member.needs_model:
        member.for_model = wanted_for(view, member.cached.stream.n if member.cached else 0)
        if member.for_model is not None:
            first = min(first, member.for_model.after)
            snapshot |= member.for_model.snapshot
    is_any = snapshot or first < packed
    return Wanted(view.head.id, int(first), snapshot) if is_any else None


def _expected_seconds(member: _Member) -> float:
    cached, kept = member.cached, member.draft.kept
    seconds = member.weight * (cached.pace if cached else FIRST_PACE)
    if member.needs_model and member.view:
        size = len(kept.snapshot or b"") + (sum(map(len, kept.entries)) if kept.entries else 0)
        behind = member.view.figures.item(ROWS) - cached.stream.n if cached else 0
        seconds += size * _RESTORE_SECONDS_PER_BYTE + behind * FIRST_PACE
    return seconds + (cached.nbytes * _SAVE_SECONDS_PER_BYTE if cached else 0)


def _catch_up(member: _Member) -> None:
    view, draft = member.view, member.draft
    assert view is not None
    try:
        stream = member.cached.stream if member.cached else None
        stream = stream or Stream(config_of(view.head.config), retain=False)
        if stream.n != view.figures.item(ROWS):
            if (state := state_in(draft.kept, member.for_model)) is not None:
                stream.resume(state)
            for rows in rows_after(view, draft.kept, stream.n):
                stream.observe_batch(rows.batch(), rows.muted(), pairs=False)
        draft.stream = stream
    except (DamagedState, InvalidInput) as error:
        draft.damage, member.cached = str(error), None
