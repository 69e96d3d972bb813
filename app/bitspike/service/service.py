"""Everything that can be asked of stored streams. Every entrance to a server comes through here."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ParamSpec, TypeVar

from bitspike.errors import BitspikeError, Unavailable
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig, parse_config
from bitspike.model.incidents import Event, Severity
from bitspike.model.scores import Scores
from bitspike.model.stream import Stream
from bitspike.service import listing
from bitspike.service.cache import StreamCache
from bitspike.service.draft import Draft
from bitspike.service.feed import Feed
from bitspike.service.history import History, read_history
from bitspike.service.incidents import IncidentRecord
from bitspike.service.learner import Learner
from bitspike.service.long_work import LongWork
from bitspike.service.mutes import Mutes
from bitspike.service.names import no_such_stream
from bitspike.service.scheduler import Scheduler
from bitspike.service.settings import Settings
from bitspike.service.sources import Ingested, Series, write_series
from bitspike.service.summary import Summary
from bitspike.service.turn import Job
from bitspike.store.contract import Status, Store

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Service:
    """A write returns once it is committed. Any worker's service is correct for any stream."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.worker = secrets.token_hex(8)
        self.default_config = StreamConfig(model=settings.model)
        self.compiled = asyncio.Event()
        """Work on models waits for this."""
        self._cache = StreamCache(settings.cache_mb << 20)
        self._scheduler = Scheduler(store, self._cache, self.worker)
        self._long_work = LongWork()
        self._rows = 0
        self.feed = Feed(store, self._scheduler.published)
        self.mutes = Mutes(store)
        self.learner = Learner(self.mutes, settings.max_streams)

    async def observe(
        self, name: str, batch: Batch, key: str | None = None, digest: bytes = b""
    ) -> dict[str, Any]:
        """Score, learn and store rows. A `key` that was seen before gets its first reply again."""

        def apply(draft: Draft) -> Scores | dict[str, Any]:
            if key is not None and (reply := draft.earlier_reply(key, digest)) is not None:
                return reply
            muted, scores = self.learner.learn(draft, batch, self.default_config, {}, True)
            if key is None:
                draft.record_rows(batch, muted, scores)
            else:
                draft.record_rows_once(batch, muted, scores, key, digest)
            return scores

        result = await self._run(Job(name, apply, _values(batch), key))
        if isinstance(result, dict):
            return result
        self._rows += batch.size
        return result.to_dict()  # type: ignore[no-any-return]

    async def score(self, name: str, batch: Batch) -> dict[str, Any]:
        """What `observe` would answer, changing nothing."""
        apply = partial(self.learner.score, batch=batch)
        scores: Scores = await self._run(Job(name, apply, _values(batch), reads=True))
        return scores.to_dict()

    async def ingest(self, series: Sequence[Series]) -> Ingested:
        """Rows for many streams. Each series is atomic; on Unavailable, send them all again."""
        jobs = [
            Job(one.source.name, partial(write_series, self.learner, one), _values(one.batch))
            for one in series
        ]
        await self._run_all(jobs)
        ingested = Ingested()
        for job in jobs:
            try:
                accepted, resent = job.outcome()
            except Unavailable:
                raise
            except BitspikeError as error:
                ingested.refused.append((job.name, error.with_traceback(None)))
            else:
                ingested.accepted += accepted
                ingested.resent += resent
        self._rows += ingested.accepted
        return ingested

    async def configure(
        self, name: str, options: Mapping[str, Any], *, reset: bool = False, merge: bool = False
    ) -> tuple[bool, dict[str, Any]]:
        """Whether the stream is new, and its description. `merge` keeps settings not given."""

        def apply(draft: Draft) -> tuple[bool, dict[str, Any]]:
            base = draft.open()[0].config.model_dump() if merge else {"model": self.settings.model}
            config = parse_config(base | dict(options))
            if created := not draft.exists:
                self.learner.create(draft, Stream(config, retain=False), {})
            elif reset:
                draft.reset(config)
            else:
                draft.reconfigure(config)
            return created, _describe(draft)

        return await self._run(Job(name, apply, reads=True))  # type: ignore[no-any-return]

    async def describe(self, name: str) -> dict[str, Any]:
        return await self._run(Job(name, _describe, reads=True))  # type: ignore[no-any-return]

    async def delete(self, name: str) -> None:
        def apply(draft: Draft) -> None:
            if not draft.exists:
                raise no_such_stream(name)
            draft.delete("deleted")

        await self._run(Job(name, apply, reads=True))
        self.learner.stream_count -= 1

    async def expire(self, names: Iterable[str], idle_since: float) -> None:
        """Delete those of the streams that have still had no row since that time."""

        def apply(draft: Draft) -> None:
            if (summary := draft.live.summary) and summary.active_at < idle_since:
                draft.delete("expired")

        await self._run_each(names, apply)

    async def change(
        self, names: Iterable[str], change: Callable[[Stream, Summary], list[Event]]
    ) -> None:
        """Apply a change to each of the streams that exists. It returns no events for none."""

        def apply(draft: Draft) -> None:
            if draft.live.stream is not None and (events := change(*draft.open())):
                draft.record_change(events)

        await self._run_each(names, apply)

    async def read(self, name: str, question: Callable[[Stream], Result]) -> Result:
        """Ask a quick question of the current model. The answer must share no memory with it."""
        job = Job(name, lambda draft: question(draft.open()[0]), reads=True)
        return await self._run(job)  # type: ignore[no-any-return]

    async def model(self, name: str) -> Stream:
        """A private copy of the current model."""
        return await self.read(name, Stream.copy)

    async def history(self, name: str, limit: int | None = None, since_row: int = 0) -> History:
        return await read_history(self.store, name, limit, since_row)

    def summaries(self) -> AsyncIterator[Summary]:
        """Every stream's, in no order."""
        return listing.summaries(self.store)

    async def incidents(
        self,
        stream: str | None = None,
        status: Status | None = None,
        severity: Severity | None = None,
        before: str | None = None,
        limit: int = 100,
    ) -> list[IncidentRecord]:
        """Newest first. For the next page, give the last one's id as `before`."""
        return await listing.find_incidents(self.store, stream, status, severity, before, limit)

    async def run_long(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        await self.compiled.wait()
        return await self._long_work.run(partial(work, *args, **kwargs))

    def statistics(self) -> dict[str, int]:
        """This worker's counters, which end in `_total`, and gauges."""
        return {
            "rows_total": self._rows,
            "commits_total": self._scheduler.commits,
            "conflicts_total": self._scheduler.conflicts,
            "cache_evictions_total": self._cache.evictions,
            "cached_streams": len(self._cache),
            "cache_bytes": self._cache.nbytes,
            "queued_values": self._scheduler.queued_weight,
        }

    async def close(self) -> None:
        await self._scheduler.drain()
        self._long_work.close()

    async def _run(self, job: Job) -> Any:
        await self._run_all((job,))
        return job.outcome()

    async def _run_each(self, names: Iterable[str], apply: Callable[[Draft], None]) -> None:
        jobs = [Job(name, apply, reads=True) for name in names]
        await self._run_all(jobs)
        for job in jobs:
            job.outcome()

    async def _run_all(self, jobs: Sequence[Job]) -> None:
        if not self.compiled.is_set():
            await self.compiled.wait()
        await self._scheduler.submit(jobs)


def _values(batch: Batch | None) -> int:
    return 0 if batch is None else batch.size * len(batch.columns)


def _describe(draft: Draft) -> dict[str, Any]:
    stream, summary = draft.open()
    config = stream.config.model_dump(mode="json", exclude={"fields"})
    config["fields"] = {
        name: {"type": field.type} | field.model_dump(mode="json", exclude_defaults=True)
        for name, field in stream.config.fields.items()
    }
    return summary.to_dict(draft.now) | stream.summary() | {"config": config}
