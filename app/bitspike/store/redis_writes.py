"""Writes as the commit script takes them.

redis-py takes a microsecond for each argument, so thousands of small ones go as two: a plan, and
their bytes. A large one goes by itself, since Lua reads every byte of each string that it makes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from bitspike.store.contract import RECEIPT_SECONDS, Write
from bitspike.store.redis_layout import ENTRY_END, Shard, format_receipt

_LARGE_BYTES = 4096


class CommitPlan:
    def __init__(self, shard: Shard, lane: str, writes: Sequence[Write]) -> None:
        self._shard = shard
        first = (*shard.journal_keys, f"{shard.prefix}lane:{lane}", shard.heads)
        self.keys = {key: index for index, key in enumerate(first, 1)}
        self.small: list[bytes] = []
        self.large: list[bytes] = []
        self._taken = 0
        self.writes = list(map(self._plan, writes))

    def _key(self, key: str) -> int:
        return self.keys.setdefault(key, len(self.keys) + 1)

    def _bytes(self, content: bytes) -> int:
        if len(content) >= _LARGE_BYTES:
            self.large.append(content)
            return -len(self.large)
        self.small.append(content)
        self._taken += len(content)
        return len(content)

    def _plan(self, write: Write) -> list[Any]:
        """In the order in which the script takes the bytes."""
        shard, key, take = self._shard, self._key, self._bytes
        streams = [each[0] for each in write.entries] + [stream for stream, _ in write.trims]
        lists = {stream: key(shard.entries(stream)) for stream in streams}
        parts = [
            take(write.claims),
            take(write.record),
            [(name, key(on), *map(take, words)) for name, on, words in self._commands(write)],
            [(str(stream), take(content)) for stream, content in write.heads],
            [(key(shard.snapshot(stream)), take(content)) for stream, content in write.snapshots],
            [
                (lists[at], end, take(ENTRY_END.pack(end) + entry))
                for at, end, entry in write.entries
            ],
            [(lists[stream], row) for stream, row in write.trims],
        ]
        return [write.holder, self._taken, *parts]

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
