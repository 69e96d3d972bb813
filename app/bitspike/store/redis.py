"""The store that several hosts can share: one Redis, or a Redis Cluster."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import chain, count
from typing import Any, Self

import msgspec

from bitspike.store.contract import (
    LAYOUT_VERSION,
    PAGE_BYTES,
    Committed,
    FormerStream,
    Kept,
    Page,
    Recalled,
    Receipt,
    Record,
    Status,
    Store,
    StoredIncident,
    Version,
    Wanted,
    Write,
    check_layout,
    only_erase,
)
from bitspike.store.redis_former import FormerStreams
from bitspike.store.redis_incidents import RedisIncidents
from bitspike.store.redis_layout import (
    CLUSTER_SHARDS,
    ENTRY_END,
    RECEIPT_HASHES,
    SHARED,
    format_version,
    parse_receipt,
    parse_version,
    spread_shards,
)
from bitspike.store.redis_link import Link, Script, Word
from bitspike.store.redis_writes import CommitPlan

_COMMIT = Script("journal", "journal_commit")
_COMMIT_DELETIONS = Script("journal", "journal_commit", flags="allow-oom")
_FOLLOW = Script("journal", "journal_follow", flags="no-writes")
_TRIM = Script("journal", "journal_trim", flags="allow-oom")
_LEASE_CLAIMS = Script("journal", "journal_lease", flags="allow-oom")
_READ = Script("entries", "entries_read", flags="no-writes")
_RECALL = Script("entries", "entries_recall", flags="no-writes")
_LEASE = Script("lease", flags="allow-oom")
_COUNTS = Script("counts")
_PUT = Script("put")

_HEADS_IN_PAGE = 2048


class RedisStore(Store):
    def __init__(self, link: Link) -> None:
        self.shards = CLUSTER_SHARDS if link.is_cluster else 1
        self._link = link
        self._shards = spread_shards(self.shards)
        self._incidents = RedisIncidents(link)
        self._former = FormerStreams(link, self._shards)
        self._idle_lanes: list[str] = []
        self._calls = count(1)
        self._sweeping = asyncio.create_task(self._incidents.sweep_forever(self._shards))

    @classmethod
    async def open(cls, url: str, replicas: int | None = None) -> Self:
        store = cls(await Link.open(url, replicas))
        try:
            layout = int(await store._link.command("GET", SHARED + "layout") or 0)
            check_layout(layout, "this Redis")
            if layout < LAYOUT_VERSION:
                if layout:
                    await store._former.set_aside()
                await store._link.command("SET", SHARED + "layout", LAYOUT_VERSION)
        except BaseException:
            await store.close()
            raise
        return store

    async def commit(
        self, shard: int, seen: Version, token: int, writes: Sequence[Write]
    ) -> Committed | None:
        # A lane carries one call at a time, and Redis remembers the outcome of its last one.
        lane = self._idle_lanes.pop() if self._idle_lanes else secrets.token_hex(8)
        plan = CommitPlan(self._shards[shard], lane, writes)
        words: list[Word] = [format_version(seen), token, next(self._calls)]
        words += (msgspec.json.encode(plan.writes), b"".join(plan.small), *plan.large)
        script = _COMMIT_DELETIONS if only_erase(writes) else _COMMIT
        reply = await self._link.run(script, list(plan.keys), words, durably=True)
        self._idle_lanes.append(lane)
        if reply is None:
            return None
        outcomes, missed = reply
        return Committed([each == "1" for each in outcomes.decode()], missed and _records(missed))

    async def publish(self, shard: int) -> None:
        await self._incidents.relay(self._shards[shard])

    async def follow(self, shard: int, seen: Version | None) -> Page | None:
        words = (format_version(seen), PAGE_BYTES)
        reply = await self._link.run(_FOLLOW, self._shards[shard].journal_keys, words)
        return None if reply is None else Page(_records(reply[1]), parse_version(reply[0]))

    async def trim_journal(self, shard: int, first_kept: int, proof: Version) -> None:
        await self._link.run(_TRIM, self._shards[shard].journal_keys, (first_kept, *proof))

    async def lease_claims(self, shard: int, holder: str, claims: bytes, seconds: float) -> bool:
        keys = self._shards[shard].journal_keys
        return bool(await self._link.run(_LEASE_CLAIMS, keys, (holder, claims, seconds)))

    async def heads(self, shard: int) -> AsyncIterator[list[tuple[int, bytes]]]:
        cursor = None
        while cursor != 0:
            cursor, page = await self._link.command(
                "HSCAN", self._shards[shard].heads, cursor or 0, "COUNT", _HEADS_IN_PAGE
            )
            yield [(int(stream), content) for stream, content in page.items()]

    async def read(self, shard: int, wanted: Sequence[Wanted]) -> list[Kept]:
        places, keys, words = self._shards[shard], list[Word](), list[Word]()
        for each in wanted:
            keys += (places.entries(each.stream), places.snapshot(each.stream))
            words += (each.after, int(each.snapshot))
        found = await self._link.run(_READ, keys, words)
        return [Kept(snapshot, [*map(_content, entries)]) for snapshot, entries in found]

    async def recall(self, shard: int, keys: Sequence[tuple[int, str]]) -> list[Recalled | None]:
        places, hashes = self._shards[shard], list[Word]()
        for stream, _ in keys:
            hashes += (places.entries(stream), *places.live_receipts(stream))
        words: list[Word] = [time.time(), RECEIPT_HASHES, *(key for _, key in keys)]
        found = await self._link.run(_RECALL, hashes, words)
        if self._link.has_replicas and any(found):
            # The first try may have failed for want of a replica, and this one will be a 200.
            found = await self._link.run(_RECALL, hashes, words, durably=True)
        recalled: list[Recalled | None] = [None] * len(keys)
        for index, pair in enumerate(found):
            if pair is not None:
                receipt, entry = parse_receipt(*keys[index], pair[0]), pair[1]
                recalled[index] = Recalled(receipt.digest, receipt.reply, entry and _content(entry))
        return recalled

    async def receipts(self, shard: int, stream: int) -> list[Receipt]:
        return [
            parse_receipt(stream, key.decode(), stored)
            for day in self._shards[shard].live_receipts(stream)
            for key, stored in (await self._link.command("HGETALL", day)).items()
        ]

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
        probes = [[shard.prefix + "probe"] for shard in self._shards]
        await asyncio.gather(*(self._link.run(_PUT, keys, ("", ""), True) for keys in probes))

    async def former_streams(self, limit: int) -> list[FormerStream]:
        return await self._former.some(limit)

    async def drop_former(self, names: Sequence[str]) -> None:
        await self._former.drop(names)

    async def close(self) -> None:
        self._sweeping.cancel()
        await asyncio.wait([self._sweeping])
        await self._link.close()


def _records(found: list[Any]) -> list[Record]:
    return [
        Record(place, int(token), int(follows), *rest) for place, token, follows, *rest in found
    ]


def _content(entry: bytes) -> bytes:
    return entry[ENTRY_END.size :]
