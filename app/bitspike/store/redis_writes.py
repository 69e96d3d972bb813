"""Writes as the commit script takes them.

redis-py takes a microsecond for each argument, so thousands are sent as two: a plan, and its bytes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from bitspike.store.contract import RECEIPT_SECONDS, Write
from bitspike.store.redis_layout import ENTRY_END, Shard, format_receipt


class CommitPlan:
    def __init__(self, shard: Shard, lane: str, writes: Sequence[Write]) -> None:
        self._shard = shard
        first = (*shard.journal_keys, f"{shard.prefix}lane:{lane}", shard.heads)
        self.keys = {key: index for index, key in enumerate(first, 1)}
        self.contents: list[bytes] = []
        self.writes = list(map(self._plan, writes))

    def _plan(self, write: Write) -> list[Any]:
        shard, keys, parts = self._shard, self.keys, [write.claims, write.record]
        commands: list[Any] = []
        heads: list[Any] = []
        snapshots: list[int] = []
        entries: list[int] = []
        trims: list[int] = []
        for name, key, arguments in self._commands(write):
            commands.append((name, keys.setdefault(key, len(keys) + 1), *map(len, arguments)))
            parts += arguments
        for stream, content in write.heads:
            heads += (str(stream), len(content))
            parts.append(content)
        for stream, content in write.snapshots:
            snapshots += (keys.setdefault(shard.snapshot(stream), len(keys) + 1), len(content))
            parts.append(content)
        for stream, end, content in write.entries:
            index = keys.setdefault(shard.entries(stream), len(keys) + 1)
            entries += (index, end, ENTRY_END.size + len(content))
            parts += (ENTRY_END.pack(end), content)
        for stream, row in write.trims:
            trims += (keys.setdefault(shard.entries(stream), len(keys) + 1), row)
        self.contents += parts
        sizes = sum(map(len, parts)), len(write.claims), len(write.record)
        return [write.holder, *sizes, commands, heads, snapshots, entries, trims]

    def _commands(self, write: Write) -> Iterator[tuple[str, str, Sequence[bytes]]]:
        """For the rarer parts of a write: each command's name, its key and its arguments."""
        shard = self._shard
        for stream, name in write.erased:
            yield "HDEL", shard.heads, [b"%d" % stream]
            for key in (
                shard.entries(stream),
                shard.snapshot(stream),
                *shard.live_receipts(stream),
            ):
                yield "UNLINK", key, ()
            yield self._post("erase", name, "", b"")
        for receipt in write.receipts:
            day = receipt.expires_at // RECEIPT_SECONDS
            key = shard.receipts(receipt.stream, day)
            yield "HSET", key, (receipt.key.encode(), format_receipt(receipt))
            yield "EXPIREAT", key, [b"%d" % ((day + 1) * RECEIPT_SECONDS)]
        for incident in write.incidents:
            yield self._post(incident.status, incident.stream, incident.id, incident.content)
        for event in write.events:
            yield self._post("event", "", "", event)

    def _post(self, kind: str, name: str, id: str, content: bytes) -> tuple[str, str, list[bytes]]:
        words = ("*", "kind", kind, "name", name, "id", id, "content")
        return "XADD", self._shard.outbox, [*map(str.encode, words), content]
