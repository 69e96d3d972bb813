"""Keeping one shard's journal short, in the store and in this worker's memory."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

import numpy as np

from bitspike.service.resources import Resources
from bitspike.service.scheduler import Job, Round, Scheduler
from bitspike.shards.changes import ChangeWrite
from bitspike.shards.claims import Claims
from bitspike.shards.journal import STORAGE
from bitspike.shards.packing import Packing
from bitspike.store.contract import Version
from bitspike_core.arrays import Ints
from bitspike_core.table.figures import PACKED, ROWS
from bitspike_core.table.places import UNSURE
from bitspike_core.table.tails import HELD

_ROWS_PER_STREAM = 32
"""More would make larger entries, which pack better, but hold more rows in memory."""
_LEAST_ROWS = 4096
_LONGEST_WAIT = 3600
_STREAMS_AT_ONCE = 512
_LEASE_SECONDS = 10
_ROWS_FOR_LAGGING_MODELS = 16


async def _everything() -> float:
    return math.inf


class PackRound(Round[Ints]):
    at_once = most_claims = 0
    conflicts_before_lease = 2

    async def load(self) -> None:
        catalogue = self.journal.catalogue
        slots = catalogue.slots(self.jobs[0].work)
        slots = slots[catalogue.facts["changed_at"][slots] > 0]
        self._packing = Packing(catalogue, self.journal.version[0], slots) if len(slots) else None

    async def score(self) -> list[ChangeWrite]:
        if self._packing is None:
            return []
        # Behind the models' work it would fall ever further back while a sender catches up.
        return [await asyncio.to_thread(self._packing.write)]

    def reply(self, applied: list[bool], outdated: set[int]) -> None:
        if all(applied):
            self.jobs[0].answer(None)

    def close(self) -> None:
        pass


class Packer:
    def __init__(
        self, resources: Resources, scheduler: Scheduler, worker: str, delay: float
    ) -> None:
        """Records are kept for `delay` seconds once packed, so that other workers can read them."""
        self._resources = resources
        self._scheduler = scheduler
        self._journal = scheduler.journal
        self._worker = worker
        self._delay = delay
        self._swept_at, self._swept_through = time.monotonic(), 0
        self.weighed: Callable[[], Awaitable[float]] = _everything
        """Gives the position up to which situations no longer need the journal."""
        self._trims: list[tuple[float, int, Version]] = []

    async def tend(self) -> None:
        journal = self._journal
        await journal.sync()
        journal.catalogue.by_name()
        if self._is_due() and await journal.store.lease(
            f"pack-{journal.shard}", self._worker, _LEASE_SECONDS
        ):
            await self.sweep()
        self._forget_packed_rows()
        await self.trim(time.monotonic() - self._delay)

    def _is_due(self) -> bool:
        facts, records = (
            self._journal.catalogue.facts,
            self._journal.version[0] - self._swept_through,
        )
        backlog, changed = int(facts["backlog"].sum()), int(np.count_nonzero(facts["changed_at"]))
        if records and time.monotonic() > self._swept_at + _LONGEST_WAIT:
            return True
        return max(backlog, records) >= max(_ROWS_PER_STREAM * changed, _LEAST_ROWS)

    async def sweep(self) -> None:
        """Store the head and rows of every stream that has any in the journal."""
        journal, started = self._journal, time.monotonic()
        position, generation, facts = (
            journal.version[0],
            journal.generation,
            journal.catalogue.facts,
        )
        # In the order of the store's indexes.
        ids = np.sort(facts["id"][facts["changed_at"] > 0])
        for start in range(0, len(ids), _STREAMS_AT_ONCE):
            some = ids[start : start + _STREAMS_AT_ONCE]
            await self._scheduler.submit(Job(PackRound, some, Claims.of(some + STORAGE), True))
        self._swept_at, self._swept_through = started, position
        if journal.generation == generation:
            self._trims.append((started, position, journal.version))

    async def trim(self, before: float) -> None:
        """Drop the records that sweeps begun before this moment have made needless."""
        if due := [trim[1:] for trim in self._trims if trim[0] <= before]:
            weighed = await self.weighed()
            if due := [trim for trim in due if trim[0] <= weighed]:
                await self._journal.store.trim_journal(self._journal.shard, *due[-1])
                del self._trims[: len(due)]

    def _forget_packed_rows(self) -> None:
        """Each stream keeps its last row, and those that its model is only just behind on."""
        catalogue, table = self._journal.catalogue, self._resources.table
        n, held = catalogue.figures[:, ROWS], catalogue.cursors[:, HELD]
        unpacked = n - catalogue.figures[:, PACKED]
        if held.sum() < max(3 * unpacked.sum() / 2 + 2 * np.count_nonzero(held), _LEAST_ROWS):
            return
        tenants = table.tenants[catalogue.facts["places"][:, 0]]
        is_resident = tenants["owner"] == catalogue.facts["epoch"] ^ self._journal.generation
        behind = (n - tenants["learned"]) * (is_resident & (tenants["learned"] != UNSURE))
        behind[behind > _ROWS_FOR_LAGGING_MODELS] = 0
        kept = np.maximum(np.maximum(unpacked, behind), 1).astype(np.int64)
        catalogue.tails.keep(catalogue.cursors, kept)
