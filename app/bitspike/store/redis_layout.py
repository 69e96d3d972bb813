"""Where things are in Redis, and the commands that make up a write.

Streams are hashed into shards. A shard's keys share a `{tag}`, and so one slot of a Cluster, which
lets one script commit to many of its streams, its listing and its outbox together.
"""

import time
from collections.abc import Iterator, Sequence
from itertools import count
from zlib import crc32

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from bitspike.store.contract import ABSENT, RECEIPT_SECONDS, Receipt, Version, Write
from bitspike.store.redis_link import Word

CLUSTER_SHARDS = 48
"""Spread evenly over the slots, and so over 2, 3, 4, 6, 8, 12, 16, 24 or 48 masters."""
RECEIPT_HASHES = 3
SHARED = "bitspike:{shared}:"

_ENTRIES_PER_COMMAND = 1000
"""Lua passes no more than about 8,000 arguments to a function."""


class Shard:
    def __init__(self, tag: int) -> None:
        self.prefix = prefix = f"bitspike:{{{tag}}}:"
        self.versions = prefix + "versions"
        self.summaries = prefix + "summaries"
        self.leases = prefix + "leases"
        self.outbox = prefix + "outbox"

    def log(self, name: str) -> str:
        return f"{self.prefix}log:{name}"

    def state(self, name: str) -> str:
        """A hash of `snapshot`, its `position`, and `carry`."""
        return f"{self.prefix}state:{name}"

    def receipts(self, name: str, day: int) -> str:
        """Before Redis 7.4 only whole hashes expire, so there is one for each day of expiry."""
        return f"{self.prefix}receipts:{day}:{name}"

    def live_receipts(self, name: str) -> list[str]:
        today = int(time.time()) // RECEIPT_SECONDS
        return [self.receipts(name, today + ahead) for ahead in range(RECEIPT_HASHES)]

    def commands(self, write: Write) -> Iterator[tuple[str, str, Sequence[Word]]]:
        """Each as its name, its key and its arguments."""
        name, log = write.name, self.log(write.name)
        if write.erase:
            for key in (log, self.state(name), *self.live_receipts(name)):
                yield "UNLINK", key, ()
            yield self._post("erase", name, "", b"")
        for start in range(0, len(write.entries), _ENTRIES_PER_COMMAND):
            yield "RPUSH", log, write.entries[start : start + _ENTRIES_PER_COMMAND]
        if (snapshot := write.snapshot) is not None:
            saved = ("snapshot", snapshot.content, "position", snapshot.position)
            yield "HSET", self.state(name), saved
            yield "LTRIM", log, (write.keep_from - write.version[0] - 1, -1)
        if write.carry is not None:
            yield "HSET", self.state(name), ("carry", write.carry)
        for receipt in write.receipts:
            day = receipt.expires_at // RECEIPT_SECONDS
            record = b"%d %d %b" % (receipt.position, receipt.expires_at, receipt.digest)
            yield "HSET", self.receipts(name, day), (receipt.key, record)
            yield "EXPIREAT", self.receipts(name, day), ((day + 1) * RECEIPT_SECONDS,)
        for incident in write.incidents:
            yield self._post(incident.status, name, incident.id, incident.content)
        for event in write.events:
            yield self._post("event", name, "", event)

    def _post(self, kind: str, name: str, id: str, content: bytes) -> tuple[str, str, list[Word]]:
        item: list[Word] = ["kind", kind, "name", name, "id", id, "content", content]
        return "XADD", self.outbox, ["*", *item]


class Shards:
    def __init__(self, total: int) -> None:
        self.all = [Shard(tag) for tag in _spread_tags(total)]

    def of(self, name: str) -> Shard:
        return self.all[crc32(name.encode()) % len(self.all)]

    def group(self, names: Sequence[str]) -> dict[Shard, list[int]]:
        """The places of the names that each shard holds."""
        groups: dict[Shard, list[int]] = {}
        for index, name in enumerate(names):
            groups.setdefault(self.of(name), []).append(index)
        return groups


def _spread_tags(total: int) -> list[int]:
    """For each of `total` equal ranges of slots, the least number that hashes into it."""
    tags: dict[int, int] = {}
    numbers = count()
    while len(tags) < total:
        tag = next(numbers)
        tags.setdefault(key_slot(b"%d" % tag) * total // REDIS_CLUSTER_HASH_SLOTS, tag)
    return [tags[index] for index in range(total)]


def format_version(version: Version) -> str:
    return "" if version == ABSENT else f"{version[0]} {version[1]}"


def parse_version(text: bytes) -> Version:
    position, token = text.split() or ABSENT
    return int(position), int(token)


def parse_receipt(key: bytes, record: bytes) -> Receipt:
    position, expires_at, digest = record.split(b" ", 2)
    return Receipt(key.decode(), digest, int(position), int(expires_at))
