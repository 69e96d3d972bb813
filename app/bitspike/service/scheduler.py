"""One shard's jobs, gathered into rounds. Every round goes: load, score, commit, reply.

A stream is in one round at a time, and its jobs keep their order. If another worker changed it
meanwhile, its write is refused, and its jobs go into a later round.
"""

import asyncio
import logging
import random
import secrets
import time
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from bitspike.errors import Unavailable
from bitspike.service.resources import Resources
from bitspike.shards.changes import ChangeWrite
from bitspike.shards.claims import Claims, Hold
from bitspike.shards.journal import Journal

Work = TypeVar("Work")

_LONGEST_GATHERING = 0.02
_EXTRA_ROUNDS = 4
_MOST_CONFLICTS = 12
_LEASE_WAIT_SECONDS = 30
_CONTENDED_SECONDS = 10
_SECONDS_BETWEEN_WARNINGS = 30

_logger = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Job(Generic[Work]):
    kind: "type[Round[Work]]"
    work: Work
    claims: Claims
    is_apart: bool = False
    """It shares a round only with such jobs on the same streams: it is slow, or a deletion."""
    conflicts: int = 0
    seconds: float = 0.0
    """How long its last round took."""
    reply: asyncio.Future[Any] = field(default_factory=asyncio.Future)

    def answer(self, result: object) -> None:
        if self.reply.done():
            return
        if isinstance(result, Exception):
            self.reply.set_exception(result)
        else:
            self.reply.set_result(result)


class Round(ABC, Generic[Work]):
    at_once: int
    """While this many are under way, new jobs gather, and so share the next."""
    most_claims: int
    conflicts_before_lease: int

    def __init__(
        self, resources: Resources, journal: Journal, jobs: list[Job[Work]], hold: Hold
    ) -> None:
        self.resources = resources
        self.journal = journal
        self.jobs = jobs
        self.hold = hold
        self.now = int(time.time() * 1000) / 1000
        """In whole milliseconds, which pack well."""

    @abstractmethod
    async def load(self) -> None:
        """Take the streams as the catalogue now has them, and read what their models lack."""

    @abstractmethod
    async def score(self) -> list[ChangeWrite]: ...

    @abstractmethod
    def reply(self, applied: list[bool], outdated: set[int]) -> None:
        """Answer the jobs, but for those whose write failed, or that read an outdated stream."""

    @abstractmethod
    def close(self) -> None:
        """However the round ended: drop the models that are ahead of what was committed."""


@dataclass(slots=True)
class _Group:
    jobs: list[Job[Any]] = field(default_factory=list)
    hold: Hold = field(default_factory=Hold)


class Scheduler:
    def __init__(self, resources: Resources, journal: Journal, published: asyncio.Event) -> None:
        self.journal = journal
        self.conflicts = 0
        self._resources = resources
        self._published = published
        self._loop = asyncio.get_running_loop()
        self._waiting: list[Job[Any]] = []
        self._dispatching: asyncio.Handle | None = None
        self._under_way: Counter[type] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._contended_until = self._quiet_until = 0.0

    def submit(self, job: Job[Any]) -> asyncio.Future[Any]:
        self._waiting.append(job)
        if self._dispatching is None:
            self._dispatch_soon()
        return job.reply

    async def drain(self) -> None:
        while self._waiting or self._tasks:
            await asyncio.sleep(0.01)
        await self.journal.finish()

    def _dispatch_soon(self) -> None:
        if self._dispatching is not None:
            self._dispatching.cancel()
        self._dispatching = self._loop.call_soon(self._dispatch, 0)

    def _dispatch(self, extra: int) -> None:
        holds, passed_over = self.journal.holds, Claims()
        groups: dict[tuple[type[Round[Any]], int | None], _Group] = {}
        jobs, self._waiting, self._dispatching = self._waiting, [], None
        for job in jobs:
            is_apart = job.is_apart or job.conflicts >= job.kind.conflicts_before_lease
            key = (job.kind, job.claims.first() if is_apart else None)
            group = groups.get(key) or _Group()
            if (
                (is_apart or self._under_way[job.kind] < job.kind.at_once + extra)
                and (
                    not group.jobs
                    or group.hold.claims.size + job.claims.size <= job.kind.most_claims
                )
                and not passed_over.meets(job.claims)
                and not any(
                    hold is not group.hold and hold.claims.meets(job.claims) for hold in holds
                )
            ):
                if not group.jobs:
                    groups[key] = group
                    holds.append(group.hold)
                group.jobs.append(job)
                group.hold.claims.add(job.claims)
            else:
                self._waiting.append(job)
                passed_over.add(job.claims)
        for (kind, apart), group in groups.items():
            self._under_way[kind] += apart is None
            task = self._loop.create_task(self._run(kind, group, counted=apart is None))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        if self._waiting and groups:
            self._dispatch_soon()
        elif self._waiting:
            # A round that waits for the store must not hold up those that would not.
            self._dispatching = self._loop.call_later(
                _LONGEST_GATHERING, self._dispatch, _EXTRA_ROUNDS
            )

    async def _run(self, kind: type[Round[Any]], group: _Group, counted: bool) -> None:
        try:
            await self._run_leased(kind, group)
        except Exception as error:
            if isinstance(error, Unavailable) and time.monotonic() > self._quiet_until:
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
                _logger.warning("Requests are failing: %s", error)
            for job in group.jobs:
                job.answer(error)
        self.journal.holds.remove(group.hold)
        self._under_way[kind] -= counted
        self._try_again([job for job in group.jobs if not job.reply.done()])
        if self._waiting:
            self._dispatch_soon()

    async def _run_leased(self, kind: type[Round[Any]], group: _Group) -> None:
        """Under a lease if the jobs keep losing to other workers, or would lose much work."""
        conflicts = max([job.conflicts for job in group.jobs])
        is_contended = time.monotonic() < self._contended_until
        if conflicts + is_contended < kind.conflicts_before_lease:
            await self._round(kind, group, "")
            return
        store, shard, holder = self.journal.store, self.journal.shard, secrets.token_hex(8)
        claims = group.hold.claims.tobytes()
        seconds = (0.5 + 2 * max([job.seconds for job in group.jobs])) * max(conflicts, 1)
        deadline, is_spent = time.monotonic() + _LEASE_WAIT_SECONDS, False
        try:
            while not await store.lease_claims(shard, holder, claims, seconds):
                if time.monotonic() > deadline:
                    raise Unavailable("another worker is holding this stream")
                self._contended_until = time.monotonic() + _CONTENDED_SECONDS
                await asyncio.sleep(random.uniform(0.002, 0.006))
            is_spent = await self._round(kind, group, holder)
        finally:
            if not is_spent:
                with suppress(Unavailable):
                    await store.lease_claims(shard, holder, b"", 0)

    async def _round(self, kind: type[Round[Any]], group: _Group, holder: str) -> bool:
        """Whether anything was committed."""
        journal, started = self.journal, time.monotonic()
        # A worker that has been writing alone finds out at the commit if it no longer is.
        if is_synced := bool(holder) or journal.is_shared:
            await journal.sync()
        group.hold.spoiled.clear()
        round = kind(self._resources, journal, group.jobs, group.hold)
        try:
            await round.load()
            writes = await round.score()
            for write in writes:
                write.holder = holder
            applied = await journal.commit(writes, group.hold) if writes or not is_synced else []
            round.reply(applied, set() if is_synced else group.hold.spoiled)
        finally:
            round.close()
        if any([write.events for write in writes]):  # noqa: C419
            self._published.set()
            self._published.clear()
        if is_synced and not all(applied):
            self._contended_until = time.monotonic() + _CONTENDED_SECONDS
        for job in group.jobs:
            job.seconds = time.monotonic() - started
        return any(applied)

    def _try_again(self, jobs: list[Job[Any]]) -> None:
        self.conflicts += bool(jobs)
        for job in jobs:
            job.conflicts += 1
            if job.conflicts == _MOST_CONFLICTS:
                job.answer(Unavailable("other workers keep changing this stream"))
        self._waiting[:0] = [job for job in jobs if not job.reply.done()]
