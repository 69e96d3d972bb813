"""Everything that can be asked of stored streams. Every entrance to a server comes through here."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ParamSpec, TypeVar

import numpy as np

from bitspike.errors import BitspikeError, Unavailable
from bitspike.model.batch import Batch
from bitspike.model.stream import Stream
from bitspike.service import commands, listing
from bitspike.service.arrivals import Arrivals, Ingested
from bitspike.service.commands import Command
from bitspike.service.deliveries import Deliveries
from bitspike.service.feed import Feed
from bitspike.service.history import History, RetainedRows
from bitspike.service.incident_search import Filters, find_incidents
from bitspike.service.long_work import LongWork
from bitspike.service.mutes import Mutes
from bitspike.service.names import id_of
from bitspike.service.packer import Packer
from bitspike.service.pieces import pieces_by_shard, shard_of
from bitspike.service.resources import Resources
from bitspike.service.scheduler import Job, Scheduler
from bitspike.service.series_round import SeriesRound
from bitspike.service.settings import Settings
from bitspike.service.sorting import Outcome
from bitspike.service.stream_round import INLINE_SECONDS, StreamRound
from bitspike.service.summary import StreamDetail, Summary, summary_of
from bitspike.service.table import owners_for
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.claims import Claims
from bitspike.shards.head import Head
from bitspike.shards.incidents import IncidentRecord
from bitspike.shards.journal import STORAGE, Journal
from bitspike.store.contract import Store
from bitspike_core.table.facts import TABLE_FIELDS

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_QUEUED_WEIGHT = 16_000_000
_COMMANDS_AT_ONCE = 500
_SUMMARIES_BETWEEN_PAUSES = 200

_logger = logging.getLogger(__name__)


class Service:
    """A write returns once it is committed. Any worker's service is correct for any stream."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.worker = secrets.token_hex(8)
        self.compiled = asyncio.Event()
        """Work on streams waits for this."""
        self.feed = Feed(store, published := asyncio.Event())
        self.mutes = Mutes(store)
        self.follow_seconds = 0.1 + store.shards / 50
        """How often each packer is to tend its shard."""
        self.journals = [Journal(store, shard) for shard in range(store.shards)]
        self.deliveries = Deliveries(self.journals)
        self._resources = resources = Resources(settings, self.journals, self.mutes)
        self.default_config = resources.default_config
        self._schedulers = [Scheduler(resources, journal, published) for journal in self.journals]
        delay = 3 * self.follow_seconds
        self.packers = [Packer(resources, each, self.worker, delay) for each in self._schedulers]
        self._long_work = LongWork()
        self._rows = self._queued_weight = 0

    async def observe(
        self, name: str, batch: Batch, key: str | None = None, digest: bytes = b""
    ) -> dict[str, Any]:
        """Score, learn and store rows. A `key` that was seen before gets its first reply again."""
        result = await self.run(commands.Observe(name, batch, key, digest))
        if isinstance(result, dict):
            return result
        self._rows += batch.size
        return dict(result.to_dict())

    async def score(self, name: str, batch: Batch) -> dict[str, Any]:
        """What `observe` would answer, changing nothing."""
        return dict((await self.run(commands.Score(name, batch))).to_dict())

    async def ingest(self, arrivals: Arrivals) -> Ingested:
        """Rows for many streams. Each series is atomic; on Unavailable, send them all again."""
        ingested, shards = Ingested(), pieces_by_shard(arrivals, self.store.shards)
        work = [self._ingest(shard, pieces, ingested) for shard, pieces in shards.items()]
        if len(work) == 1:
            await work[0]
        else:
            _raise_first(await asyncio.gather(*work, return_exceptions=True))
        self._rows += ingested.accepted
        if firsts := ingested.first_skips:
            name, reason = firsts[0]
            others = f", as have {len(firsts) - 1:,} others" if len(firsts) > 1 else ""
            _logger.warning("Stream %r has begun to skip samples (%s)%s", name, reason, others)
        return ingested

    async def _ingest(self, shard: int, pieces: list[Arrivals], ingested: Ingested) -> None:
        for piece in pieces:
            derived = np.array([each.id for each in piece.derived], np.int64)
            claims = Claims.of(np.concatenate([piece.ids, derived]))
            weight = claims.size
            outcome: Outcome = await self._submit(shard, Job(SeriesRound, piece, claims), weight)
            ingested.add(outcome.ingested)
            catalogue = self.journals[shard].catalogue
            heads = [catalogue.heads[catalogue.slot_of.get(stream, -1)] for stream in outcome.ended]
            rest = [
                *outcome.others,
                *(commands.EndSeries(each.name) for each in heads if each.incident),
            ]
            for command, result in zip(rest, await self.run_all(rest), strict=True):
                if isinstance(result, BitspikeError):
                    ingested.refused.append((command.name, result))
                elif result is not None:
                    ingested.add(result)

    async def configure(
        self, name: str, options: Mapping[str, Any], *, reset: bool = False, merge: bool = False
    ) -> tuple[bool, StreamDetail]:
        """Whether the stream is new, and its description. `merge` keeps settings not given."""
        kind = commands.Reset if reset else commands.Configure
        return await self.run(kind(name, options, merge))  # type: ignore[no-any-return]

    async def describe(self, name: str) -> StreamDetail:
        return await self.run(commands.Describe(name))  # type: ignore[no-any-return]

    async def delete(self, name: str) -> None:
        await self.run(commands.Delete(name))

    async def read(self, name: str, question: Callable[[Stream], Result]) -> Result:
        """Ask a quick question of the current model. The answer must share no memory with it."""
        return await self.run(commands.Ask(name, question))  # type: ignore[no-any-return]

    async def model(self, name: str) -> Stream:
        """A private copy of the current model."""
        return await self.read(name, Stream.copy)

    async def history(self, name: str, limit: int | None = None, since_row: int = 0) -> History:
        """The last `limit` rows at most, and none before `since_row`."""
        retained: RetainedRows = await self.run(commands.ReadRows(name, limit, since_row))
        return await asyncio.to_thread(retained.history)

    async def usable_history(self, name: str) -> History:
        """For analyses: with its rows as the stream's present fields take them."""
        history = await self.history(name)
        history.batch = await self.read(name, partial(Stream.usable, rows=history.batch))
        return history

    async def run(self, command: Command) -> Any:
        stream, weight = id_of(command.name), command.weight
        claims = Claims(stream, stream + STORAGE) if command.may_erase else Claims(stream)
        is_slow = weight * self._resources.objects.pace(stream) > INLINE_SECONDS
        is_apart = is_slow or isinstance(command, commands.Delete)
        shard = shard_of(stream, self.store.shards)
        # Only `_submit` may keep the job: see its last line.
        return await self._submit(shard, Job(StreamRound, command, claims, is_apart), weight)

    async def run_all(self, all_commands: Sequence[Command]) -> list[Any]:
        """Each one's result, or the error that refused it. Unavailable is raised."""
        results: list[Any] = []
        for start in range(0, len(all_commands), _COMMANDS_AT_ONCE):
            some = map(self.run, all_commands[start : start + _COMMANDS_AT_ONCE])
            results += (found := await asyncio.gather(*some, return_exceptions=True))
            _raise_first(
                each
                for each in found
                if isinstance(each, Unavailable) or not isinstance(each, BitspikeError)
            )
        return results

    async def _submit(self, shard: int, job: Job[Any], weight: int) -> Any:
        if self._queued_weight and self._queued_weight + weight > MAX_QUEUED_WEIGHT:
            raise Unavailable("too many rows are waiting to be scored")
        self._queued_weight += weight
        try:
            if not self.compiled.is_set():
                await self.compiled.wait()
            return await self._schedulers[shard].submit(job)
        finally:
            self._queued_weight -= weight
            del job  # An error's traceback leads back here, and that cycle would hold the rows.

    async def catalogues(self) -> list[Catalogue]:
        """With everything that was committed before this call."""
        await self.compiled.wait()
        _raise_first(
            await asyncio.gather(*map(Journal.sync, self.journals), return_exceptions=True)
        )
        return [journal.catalogue for journal in self.journals]

    def head_of(self, stream: int) -> Head | None:
        """As this worker last saw it. A thread may ask too."""
        catalogue = self.journals[shard_of(stream, len(self.journals))].catalogue
        slot = catalogue.slot_of.get(stream)
        return head if slot is not None and (head := catalogue.heads[slot]).id == stream else None

    async def streams(
        self,
        search: str | listing.Filter = "",
        order: listing.Order = "name",
        offset: int = 0,
        limit: int = 100,
    ) -> tuple[list[Summary], int]:
        """A page of the streams that a search finds, and how many those are."""
        catalogues, now, summaries = await self.catalogues(), time.time(), []
        page = slice(offset, offset + limit)
        found, total = listing.find_streams(catalogues, search, order, page, now)
        for number, (catalogue, slot) in enumerate(found, 1):
            if catalogue.heads[slot].name:
                summaries.append(summary_of(catalogue.view(slot), now))
            if not number % _SUMMARIES_BETWEEN_PAUSES:
                await asyncio.sleep(0)
        return summaries, total

    async def incidents(self, stream: str | None = None, **filters: Any) -> list[IncidentRecord]:
        """Newest first, by the members of `Filters`."""
        return await find_incidents(self.store, stream, Filters(**filters))

    async def run_long(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        await self.compiled.wait()
        return await self._long_work.run(partial(work, *args, **kwargs))

    async def free_places(self) -> None:
        """Let new series have the places of those that were deleted or remodelled."""
        epochs = [each.catalogue.facts["epoch"] ^ each.generation for each in self.journals]
        self._resources.table.free_all_but(owners_for(np.concatenate(epochs), TABLE_FIELDS))

    def statistics(self) -> dict[str, int]:
        """This worker's counters, which end in `_total`, and gauges."""
        objects, table = self._resources.objects, self._resources.table
        return {
            "rows_total": self._rows,
            "commits_total": sum(journal.commits for journal in self.journals),
            "conflicts_total": sum(scheduler.conflicts for scheduler in self._schedulers),
            "cache_evictions_total": objects.evictions + table.evictions,
            "cached_streams": len(objects) + table.places_used,
            "cache_bytes": objects.nbytes + table.nbytes,
            "queued_values": self._queued_weight,
        }

    async def close(self) -> None:
        for scheduler in self._schedulers:
            await scheduler.drain()
        self._resources.threads.shutdown()
        self._long_work.close()


def _raise_first(results: Iterable[object]) -> None:
    for result in results:
        if isinstance(result, BaseException):
            raise result
