"""Following one shard's journal, and committing to it."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from bitspike.errors import DamagedState, Unavailable
from bitspike.shards.batching import Batching
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.changes import Change, ChangeWrite, unseal_change
from bitspike.shards.claims import Hold
from bitspike.shards.head import Head, unseal_head
from bitspike.store.contract import EMPTY, Record, Store, Version, only_erase

STORAGE = 1
"""Added to a stream's id, which is even, this claims its stored head in place of its rows."""

_SHARED_SECONDS = 30


def new_token() -> int:
    return secrets.randbits(62) + 1


def claimed(claims: bytes) -> Iterable[int]:
    return memoryview(claims).cast("q")


class Journal:
    """`catalogue` holds only what is committed. It is replaced if it cannot be caught up."""

    def __init__(self, store: Store, shard: int) -> None:
        self.store = store
        self.shard = shard
        self.catalogue = Catalogue()
        self.version: Version = EMPTY
        self.generation = 0
        """Random, and new with each catalogue; 0 until the first has been loaded."""
        self.holds: list[Hold] = []
        """Of this worker's rounds that are under way."""
        self.commits = 0
        self.fed_at = 0
        """The position of the last record that holds evidence for situations."""
        self.tap: Callable[[Record, Change], None] | None = None
        """Is given each record that the catalogue takes in."""
        self._shared_until = 0.0
        self._token = 0
        self._own: dict[int, Change] = {}
        """The changes of the commit under way, by the identities of their records' bytes."""
        self._following = Batching(self._follow)
        self._committing, self._erasing = Batching(self._commit_alone), Batching(self._commit_alone)
        self._turn = asyncio.Lock()
        self._publishing: Batching[None, None] = Batching(lambda _: store.publish(shard))

    @property
    def is_shared(self) -> bool:
        """Whether the catalogue is likely to be behind."""
        return not self.generation or time.monotonic() < self._shared_until

    async def sync(self) -> None:
        """Take in everything that was committed before this call."""
        await self._following.add(None)

    async def commit(self, writes: Sequence[ChangeWrite], hold: Hold) -> list[bool]:
        """Whether each was applied. This also syncs."""
        # A full store takes deletions, but only by themselves.
        applied = await (self._erasing if only_erase(writes) else self._committing).add(
            (writes, hold)
        )
        if any([write.events or write.incidents or write.erased for write in writes]):  # noqa: C419
            await self._publishing.add(None)
        return [id(write) in applied for write in writes]

    async def finish(self) -> None:
        await self._committing.finish()
        await self._erasing.finish()
        await self._following.finish()

    async def _commit_alone(self, rounds: list[tuple[Sequence[ChangeWrite], Hold]]) -> set[int]:
        async with self._turn:
            return await self._commit(rounds)

    async def _commit(self, rounds: list[tuple[Sequence[ChangeWrite], Hold]]) -> set[int]:
        writes = [
            write
            for own, hold in rounds
            for write in own
            if not hold.spoiled or hold.spoiled.isdisjoint(claimed(write.claims))
        ]
        if not writes:
            await self.sync()
            return set()
        seen, token = self.version, new_token()
        self._token, self._own = token, {id(write.record): write.change for write in writes}
        try:
            committed = await self.store.commit(self.shard, seen, token, writes)
            self.commits += 1
            if committed is None:
                await self.sync()
                return set()
            applied = [write for write, ok in zip(writes, committed.applied, strict=True) if ok]
            missed = committed.missed
            if missed is None or not self._take(missed + _records(applied, missed, seen, token)):
                with suppress(Unavailable):  # The writes are durable all the same.
                    await self.sync()
        finally:
            self._token, self._own = 0, {}
        return set(map(id, applied))

    async def _follow(self, _calls: list[None]) -> None:
        while True:
            page = await self.store.follow(self.shard, self.version) if self.generation else None
            if page is None:
                await self._load()
            elif self._take(page.records) and self.version[0] >= page.latest[0]:
                return

    def _take(self, records: list[Record]) -> bool:
        """Whether they continue the catalogue, which may have some of them already."""
        for record in records:
            if record.position <= self.version[0]:
                continue
            if (record.position - 1, record.follows) != self.version:
                return False
            if record.token != self._token:
                self._shared_until = time.monotonic() + _SHARED_SECONDS
                for hold in self.holds:
                    hold.note(record.claims)
            change = self._apply(self.catalogue, record, self._own.get(id(record.content)))
            self.version = record.position, record.token
            if self.tap is not None:
                self.tap(record, change)
        return True

    async def _load(self) -> None:
        """The heads are read while others write, so the journal is replayed from before that."""
        catalogue, version, self.fed_at = Catalogue(), EMPTY, 0
        page = await self.store.follow(self.shard, None)
        async for heads in self.store.heads(self.shard):
            for stream, content in heads:
                try:
                    catalogue.put(unseal_head(content))
                except DamagedState as error:
                    catalogue.put(Head(stream, "", damage=str(error)))
        # A head may be ahead of the first page, which was read before it.
        is_first = True
        while page is not None:
            for record in page.records:
                self._apply(catalogue, record)
                version = record.position, record.token
            if version == page.latest and not is_first:
                self.catalogue, self.version, self.generation = catalogue, version, new_token()
                for hold in self.holds:
                    hold.note(hold.claims.tobytes())
                return
            page, is_first = await self.store.follow(self.shard, version), False

    def _apply(self, catalogue: Catalogue, record: Record, change: Change | None = None) -> Change:
        try:
            change = change or unseal_change(record.content)
        except DamagedState as error:
            for stream in claimed(record.claims):
                if not stream & STORAGE:
                    catalogue.condemn(stream, str(error), record.position)
            return Change()
        catalogue.apply(change, record.position)
        if change.has_evidence:
            self.fed_at = record.position
        return change


def _records(
    writes: list[ChangeWrite], missed: list[Record], seen: Version, token: int
) -> list[Record]:
    """What the store made of these writes."""
    position, follows = (missed[-1].position, missed[-1].token) if missed else seen
    return [
        Record(position + 1 + index, token, token if index else follows, write.claims, write.record)
        for index, write in enumerate(writes)
    ]
