"""The store that several hosts can share: one Redis, or a Redis Cluster."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import chain, count
from typing import Any, Self, TypeVar

import orjson

from bitspike.errors import Unavailable
from bitspike.store.contract import (
    ABSENT,
    LAYOUT_VERSION,
    Loaded,
    Outcome,
    Recalled,
    Snapshot,
    Status,
    Store,
    StoredIncident,
    Version,
    Write,
    check_layout,
)
from bitspike.store.redis_incidents import RedisIncidents
from bitspike.store.redis_layout import (
    CLUSTER_SHARDS,
    RECEIPT_HASHES,
    SHARED,
    Shard,
    Shards,
    format_version,
    parse_receipt,
    parse_version,
)
from bitspike.store.redis_link import Link, Script, Word

Item = TypeVar("Item")
Result = TypeVar("Result")

_COMMIT = Script("commit")
_COMMIT_DELETIONS = Script("commit", flags="allow-oom")
_LOAD = Script("load", flags="no-writes")
_READ = Script("read", flags="no-writes")
_RECALL = Script("recall", flags="no-writes")
_LEASE = Script("lease", flags="allow-oom")
_COUNTS = Script("counts")
_PUT = Script("put")

_PAGE_SIZE = 256
_ALL_ENTRIES = 2**40


class RedisStore(Store):
    def __init__(self, link: Link) -> None:
        self._link = link
        self._shards = Shards(CLUSTER_SHARDS if link.is_cluster else 1)
        self._incidents = RedisIncidents(link)
        self._idle_lanes: list[str] = []
        self._calls = count(1)
        self._sweeping = asyncio.create_task(self._incidents.sweep_forever(self._shards.all))

    @classmethod
    async def open(cls, url: str, replicas: int = 0) -> Self:
        link = await Link.open(url, replicas)
        try:
            if (layout := await link.command("GET", SHARED + "layout")) is None:
                await link.command("SET", SHARED + "layout", LAYOUT_VERSION)
            check_layout(int(layout or LAYOUT_VERSION), "this Redis")
        except BaseException:
            await link.close()
            raise
        return cls(link)

    async def _by_shard(
        self,
        items: Sequence[Item],
        names: Sequence[str],
        work: Callable[[Shard, Sequence[Item]], Awaitable[list[Result]]],
    ) -> list[Result]:
        """One call for each shard, all at once, with the results in the order of the items."""
        if not self._link.is_cluster:
            return await work(self._shards.all[0], items)
        groups = self._shards.group(names)
        calls = [
            work(shard, [items[place] for place in places]) for shard, places in groups.items()
        ]
        results = chain.from_iterable(await asyncio.gather(*calls))
        by_place = dict(zip(chain.from_iterable(groups.values()), results, strict=True))
        return [by_place[place] for place in range(len(items))]

    async def commit(self, writes: Sequence[Write], holder: str) -> list[Outcome]:
        names = [write.name for write in writes]
        return await self._by_shard(writes, names, partial(self._commit, holder))

    async def _commit(self, holder: str, shard: Shard, writes: Sequence[Write]) -> list[Outcome]:
        # A lane carries one call at a time, and Redis remembers the outcome of its last one.
        lane = self._idle_lanes.pop() if self._idle_lanes else secrets.token_hex(8)
        keys = [shard.versions, shard.summaries, shard.leases, f"{shard.prefix}lane:{lane}"]
        plans, contents = [], list[bytes]()
        for write in writes:
            versions = format_version(write.expected), format_version(write.version)
            plan: list[object] = [write.name, *versions, len(write.summary)]
            contents.append(write.summary)
            for command, key, arguments in shard.commands(write):
                keys.append(key)
                encoded = [
                    word if type(word) is bytes else str(word).encode() for word in arguments
                ]
                plan.append((command, len(keys), *map(len, encoded)))
                contents += encoded
            plans.append(plan)
        # redis-py takes a microsecond for each argument, so thousands are sent as two.
        words = (holder, next(self._calls), orjson.dumps(plans), b"".join(contents))
        # Deleting streams is the way out of a full Redis.
        script = _COMMIT_DELETIONS if all(write.version == ABSENT for write in writes) else _COMMIT
        try:
            outcomes = await self._link.run(script, keys, words, durably=True)
        except Unavailable as error:
            return [error] * len(writes)
        self._idle_lanes.append(lane)
        if shard.outbox in keys:
            await self._incidents.relay(shard)
        return [outcome == "1" for outcome in outcomes.decode()]

    async def load(self, known: Mapping[str, Version]) -> list[Loaded]:
        async def work(shard: Shard, names: Sequence[str]) -> list[Loaded]:
            keys, words = [shard.versions, shard.summaries], list[Word]()
            for name in names:
                keys += (shard.state(name), shard.log(name))
                words += (name, format_version(known[name]))
            found = await self._link.run(_LOAD, keys, words)
            return [Loaded(parse_version(version), *rest) for version, *rest in found]

        return await self._by_shard(list(known), list(known), work)

    async def _read(self, name: str, entries: int, *hashes: str) -> Any:
        shard = self._shards.of(name)
        keys = (shard.versions, shard.summaries, shard.log(name), *hashes)
        return await self._link.run(_READ, keys, (name, entries))

    async def recent(self, name: str, count: int) -> tuple[bytes, list[bytes]] | None:
        found = await self._read(name, count)
        return None if found is None else (found[1], found[2])

    async def dump(self, name: str) -> Write | None:
        shard = self._shards.of(name)
        found = await self._read(name, _ALL_ENTRIES, shard.state(name), *shard.live_receipts(name))
        if found is None:
            return None
        version, summary, entries, *hashes = found
        state, *days = map(_as_dict, hashes)
        snapshot = Snapshot(int(state.get(b"position", 0)), state.get(b"snapshot", b""))
        receipts = [parse_receipt(*receipt) for day in days for receipt in day.items()]
        carry, version = state.get(b"carry"), parse_version(version)
        return Write(name, ABSENT, version, summary, entries, snapshot, 0, carry, receipts)

    async def recall(self, keys: Sequence[tuple[str, str]]) -> list[Recalled | None]:
        async def work(shard: Shard, asked: Sequence[tuple[str, str]]) -> list[Recalled | None]:
            places = [shard.versions]
            for name, _ in asked:
                places += (shard.log(name), *shard.live_receipts(name))
            words: list[Word] = [time.time(), RECEIPT_HASHES, *chain.from_iterable(asked)]
            found = await self._link.run(_RECALL, places, words)
            if self._link.replicas and any(found):
                # The first try may have failed for want of a replica, and this one will be a 200.
                found = await self._link.run(_RECALL, places, words, durably=True)
            return [receipt and Recalled(*receipt) for receipt in found]

        return await self._by_shard(keys, [name for name, _ in keys], work)

    async def summaries(self) -> AsyncIterator[dict[str, bytes]]:
        for shard in self._shards.all:
            cursor, seen = None, set[bytes]()
            while cursor != 0:
                cursor, page = await self._link.command(
                    "HSCAN", shard.summaries, cursor or 0, "COUNT", _PAGE_SIZE
                )
                # A scan repeats some fields if the hash shrinks meanwhile.
                yield {name.decode(): page[name] for name in page.keys() - seen}
                seen.update(page)

    async def count(self) -> int:
        return sum([await self._link.command("HLEN", shard.versions) for shard in self._shards.all])

    async def incidents(
        self, stream: str | None, status: Status | None, before: str | None, limit: int
    ) -> list[StoredIncident]:
        return await self._incidents.find(stream, status, before, limit)

    async def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        return await self._incidents.events(after, limit)

    async def last_cursor(self) -> int:
        return await self._incidents.last_cursor()

    async def tidy(self, events_through: int, resolved_incidents: int) -> None:
        await self._incidents.tidy(events_through, resolved_incidents)

    async def lease(self, name: str, holder: str, seconds: float) -> bool:
        return bool(await self._link.run(_LEASE, [SHARED + "leases"], (name, holder, seconds)))

    async def lease_stream(self, name: str, holder: str, seconds: float) -> bool:
        keys = [self._shards.of(name).leases]
        return bool(await self._link.run(_LEASE, keys, (name, holder, seconds)))

    async def documents(self, kind: str) -> dict[str, bytes]:
        found = await self._link.command("HGETALL", f"{SHARED}documents:{kind}")
        return {key.decode(): content for key, content in found.items()}

    async def put_document(self, kind: str, key: str, content: bytes) -> None:
        await self._link.run(_PUT, [f"{SHARED}documents:{kind}"], (key, content), durably=True)

    async def delete_document(self, kind: str, key: str) -> bool:
        return bool(await self._link.command("HDEL", f"{SHARED}documents:{kind}", key))

    async def add_counts(self, counts: Mapping[str, int]) -> dict[str, int]:
        if counts:
            keys = (SHARED + "counts", f"{SHARED}counted:{secrets.token_hex(8)}")
            await self._link.run(_COUNTS, keys, list(chain.from_iterable(counts.items())))
        totals = await self._link.command("HGETALL", SHARED + "counts")
        return {key.decode(): int(total) for key, total in totals.items()}

    async def probe(self) -> None:
        probes = [[shard.prefix + "probe"] for shard in self._shards.all]
        await asyncio.gather(*(self._link.run(_PUT, keys, ("", ""), True) for keys in probes))

    async def close(self) -> None:
        self._sweeping.cancel()
        await asyncio.wait([self._sweeping])
        await self._link.close()


def _as_dict(flat: list[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))
