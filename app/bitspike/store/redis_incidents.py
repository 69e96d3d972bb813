"""Incidents and the feed in Redis.

They are in one slot, for one order. A commit cannot reach that slot on a Cluster, so it writes to
its shard's outbox, and the items are then relayed: at once by the worker that committed, or, if it
died, by the next sweep of any worker.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from bitspike.errors import Unavailable
from bitspike.store.contract import Status, StoredIncident
from bitspike.store.redis_layout import SHARED, Shard
from bitspike.store.redis_link import Link, Script, Word

_INDEXES = ("all", "open", "resolved", "by-stream")
_FEED, _RELAYED = SHARED + "feed", SHARED + "relayed"
_KEYS = [SHARED + "incidents", *(f"{SHARED}incidents:{name}" for name in _INDEXES), _FEED, _RELAYED]
_RELAY = Script("incidents", "incidents_relay")
_FIND = Script("incidents", "incidents_find", flags="no-writes")
_TIDY = Script("incidents", "incidents_tidy", flags="allow-oom")

_ITEMS_AT_ONCE = 500
_DROPPED_AT_ONCE = 10_000
_SWEEP_SECONDS = 2
_AFTER_EVERY_ID = "~"


class RedisIncidents:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def relay(self, shard: Shard) -> None:
        """A failure leaves the items for the next sweep."""
        with suppress(Unavailable):
            while await self._relay_some(shard) == _ITEMS_AT_ONCE:
                pass

    async def _relay_some(self, shard: Shard) -> int:
        items = await self._link.command("XRANGE", shard.outbox, "-", "+", "COUNT", _ITEMS_AT_ONCE)
        if items:
            words: list[Word] = [shard.outbox]
            for place, item in items:
                words.append(b"%020d%020d" % tuple(map(int, place.split(b"-"))))
                words += (item[b"kind"], item[b"name"], item[b"id"], item[b"content"])
            await self._link.run(_RELAY, _KEYS, words, durably=True)
            await self._link.command("XDEL", shard.outbox, *(place for place, _ in items))
        return len(items)

    async def sweep_forever(self, shards: Sequence[Shard]) -> None:
        while True:
            for shard in shards:
                await self.relay(shard)
                await asyncio.sleep(_SWEEP_SECONDS / len(shards))

    async def find(
        self, stream: str | None, status: Status | None, before: str | None, limit: int
    ) -> list[StoredIncident]:
        words = (stream or "", status or "", before or _AFTER_EVERY_ID, limit)
        found = await self._link.run(_FIND, _KEYS, words)
        return [
            StoredIncident(name.decode(), id.decode(), state.decode(), content)
            for name, id, state, content in found
        ]

    async def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        items = await self._link.command("XRANGE", _FEED, after + 1, "+", "COUNT", limit)
        return [(int(place.partition(b"-")[0]), item[b"content"]) for place, item in items]

    async def last_cursor(self) -> int:
        return int(await self._link.command("HGET", _RELAYED, "cursor") or 0)

    async def tidy(self, events_through: int, resolved_incidents: int) -> None:
        words = (events_through + 1, resolved_incidents, _DROPPED_AT_ONCE)
        await self._link.run(_TIDY, _KEYS, words)
