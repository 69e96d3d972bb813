"""Jobs on streams, run in order for each stream and committed in groups.

A round takes some turns through three steps: fetch what the cached models lack, run the jobs, and
commit. A commit succeeds only on the version that the jobs saw; otherwise they run again.
"""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bitspike.errors import Unavailable
from bitspike.service.cache import StreamCache
from bitspike.service.live_stream import LiveStream
from bitspike.service.turn import Job, Turn
from bitspike.store.contract import ABSENT, Store

MAX_QUEUED_WEIGHT = 16_000_000

_SMALL_ROUND = 64
_LARGE_ROUND = 500
_SMALL_ROUNDS_AT_ONCE = 2
"""While these are under way, new jobs gather, and so share the next commit."""
_LONGEST_GATHERING = 0.02
_INLINE_SECONDS = 0.003
"""A turn that would hold up the event loop for longer goes to a thread."""
_SECONDS_BETWEEN_PAUSES = 0.001
_CONFLICTS_BEFORE_LEASE = 2
_MOST_CONFLICTS = 12
_LEASE_WAIT_SECONDS = 30
_SECONDS_BETWEEN_WARNINGS = 30

_logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, store: Store, cache: StreamCache, worker: str) -> None:
        self.queued_weight = 0
        self.commits = 0
        self.conflicts = 0
        self.published = asyncio.Event()
        """Set, and at once cleared, when events have been committed."""
        self._store = store
        self._cache = cache
        self._worker = worker
        self._loop = asyncio.get_running_loop()
        self._turns: dict[str, Turn] = {}
        self._ready: list[Turn] = []
        self._dispatching: asyncio.Handle | None = None
        self._quiet_until = 0.0
        self._small_rounds = 0
        self._large_rounds = asyncio.Semaphore(3)
        self._large_run = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads = ThreadPoolExecutor(2, "model")

    def submit(self, jobs: Sequence[Job]) -> asyncio.Future[None]:
        """A future that is done once each job has its result, committed, or its error."""
        weight = sum([job.weight for job in jobs])
        if self.queued_weight and self.queued_weight + weight > MAX_QUEUED_WEIGHT:
            raise Unavailable("too many rows are waiting to be scored")
        self.queued_weight += weight
        future = self._loop.create_future()
        remaining = len(jobs)

        def done() -> None:
            nonlocal remaining
            remaining -= 1
            if remaining <= 0 and not future.cancelled():
                future.set_result(None)

        for job in jobs:
            job.done = done
            if (turn := self._turns.get(job.name)) is None:
                turn = self._turns[job.name] = Turn(job.name)
                self._ready.append(turn)
            turn.waiting.append(job)
        if not jobs:
            done()
        self._wake()
        return future

    async def drain(self) -> None:
        while self._turns or self._tasks:
            await asyncio.sleep(0.01)
        self._threads.shutdown()

    def _wake(self) -> None:
        if self._dispatching is not None or not self._ready:
            return
        if self._small_rounds < _SMALL_ROUNDS_AT_ONCE:
            self._dispatching = self._loop.call_soon(self._dispatch)
        else:
            self._dispatching = self._loop.call_later(_LONGEST_GATHERING, self._dispatch)

    def _dispatch(self) -> None:
        turns, self._ready, self._dispatching = self._ready, [], None
        if len(turns) <= _SMALL_ROUND:
            self._small_rounds += 1
            self._spawn(self._small_round(turns))
            return
        for start in range(0, len(turns), _LARGE_ROUND):
            self._spawn(self._large_round(turns[start : start + _LARGE_ROUND]))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _small_round(self, turns: list[Turn]) -> None:
        if await self._fetch(turns):
            await self._commit(await self._run(turns))
        self._small_rounds -= 1
        if self._dispatching is not None:
            self._dispatching.cancel()
            self._dispatching = None
        self._wake()

    async def _large_round(self, turns: list[Turn]) -> None:
        async with self._large_rounds:
            if await self._fetch(turns):
                # One after another, so that the first is being committed while the second runs.
                async with self._large_run:
                    ran = await self._run(turns)
                await self._commit(ran)

    async def _fetch(self, turns: list[Turn]) -> bool:
        for turn in turns:
            turn.begin(self._cache.take(turn.name))
        try:
            await self._load([turn for turn in turns if turn.must_check])
            # After the load: a receipt written later than this lookup also fails the commit.
            if keyed := [(turn, job.key) for turn in turns for job in turn.jobs if job.key]:
                found = await self._store.recall([(turn.name, key) for turn, key in keyed])
                for (turn, key), recalled in zip(keyed, found, strict=True):
                    if recalled is not None:
                        turn.recalled[key] = recalled
        except Exception as error:
            for turn in turns:
                self._keep(turn.live)
                self._end(turn, error)
            return False
        return True

    async def _load(self, turns: list[Turn]) -> None:
        if not turns:
            return
        found = await self._store.load({turn.name: turn.live.version for turn in turns})
        strangers = []
        for turn, loaded in zip(turns, found, strict=True):
            if turn.live.can_follow(loaded):
                turn.receive(loaded)
            else:
                turn.live = LiveStream(turn.name)
                strangers.append(turn)
        await self._load(strangers)

    async def _run(self, turns: list[Turn]) -> list[Turn]:
        """Returns the turns that ran here. Slow ones go on alone."""
        token, ran = _new_token(), []
        pause_at = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
        for turn in turns:
            if turn.expected_seconds() > _INLINE_SECONDS:
                self._spawn(self._run_in_thread(turn))
                continue
            if time.perf_counter() > pause_at:
                await asyncio.sleep(0)
                pause_at = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
            try:
                turn.run(token)
                ran.append(turn)
            except Exception as error:
                self._end(turn, error)
        return ran

    async def _run_in_thread(self, turn: Turn) -> None:
        try:
            await self._loop.run_in_executor(self._threads, turn.run, _new_token())
        except Exception as error:
            self._end(turn, error)
        else:
            await self._commit([turn])

    async def _commit(self, turns: list[Turn]) -> None:
        writing, writes = [], []
        for turn in turns:
            if turn.write is not None:
                writing.append(turn)
                writes.append(turn.write)
                continue
            self._keep(turn.live)
            if turn.checked:
                self._end(turn)
            else:
                # A refusal, or rows skipped, may be the verdict of an outdated model.
                turn.must_check = True
                self._retry(turn)
        if not writes:
            return
        outcomes: Sequence[bool | Exception]
        try:
            outcomes = await self._store.commit(writes, self._worker)
        except Exception as error:
            outcomes = [error] * len(writes)
        self.commits += 1
        for turn, outcome in zip(writing, outcomes, strict=True):
            if outcome is True:
                self._keep(turn.live)
                self._end(turn)
            elif outcome is False:
                self._after_conflict(turn)
            else:
                self._end(turn, outcome)
        if any([write.events for write in writes]):  # noqa: C419
            self.published.set()
            self.published.clear()

    def _after_conflict(self, turn: Turn) -> None:
        self.conflicts += 1
        turn.conflicts += 1
        if turn.conflicts < _CONFLICTS_BEFORE_LEASE:
            self._retry(turn)
        elif turn.conflicts < _MOST_CONFLICTS:
            self._spawn(self._retry_under_lease(turn))
        else:
            self._end(turn, Unavailable("other workers keep changing this stream"))

    async def _retry_under_lease(self, turn: Turn) -> None:
        seconds = (0.25 + 2 * turn.seconds) * turn.conflicts
        deadline = time.monotonic() + _LEASE_WAIT_SECONDS
        try:
            while not await self._store.lease_stream(turn.name, self._worker, seconds):
                if time.monotonic() > deadline:
                    raise Unavailable("another worker is holding this stream")
                await asyncio.sleep(random.uniform(0.002, 0.01))
        except Exception as error:
            self._end(turn, error)
        else:
            self._retry(turn)

    def _keep(self, live: LiveStream) -> None:
        if live.version != ABSENT and live.damage is None:
            self._cache.put(live)

    def _retry(self, turn: Turn) -> None:
        self._ready.append(turn)
        self._wake()

    def _end(self, turn: Turn, error: Exception | None = None) -> None:
        self.queued_weight -= turn.weight
        if isinstance(error, Unavailable) and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            _logger.warning("Requests are failing: %s", error)
        for job in turn.jobs:
            if error is not None:
                job.error = error
            job.done()
        if turn.waiting:
            following = self._turns[turn.name] = Turn(turn.name)
            following.waiting = turn.waiting
            self._retry(following)
        else:
            del self._turns[turn.name]


def _new_token() -> int:
    return secrets.randbits(62) + 1
