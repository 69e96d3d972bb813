"""Where things are in Redis, and how they are spelled there.

A shard's keys share a `{tag}`, and so one slot of a Cluster, which lets one script commit to its
journal, many of its streams and its outbox together.
"""

import struct
import time
from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from bitspike.store.contract import RECEIPT_SECONDS, Receipt, Version

CLUSTER_SHARDS = 48
"""Spread evenly over the slots, and so over 2, 3, 4, 6, 8, 12, 16, 24 or 48 masters."""
RECEIPT_HASHES = 3
SHARED = "bitspike:{shared}:"
ENTRY_END = struct.Struct("<d")
"""Each entry in a stream's list starts with this."""

_RECEIPT_START = struct.Struct("<ddB")


class Shard:
    def __init__(self, tag: int) -> None:
        self.prefix = prefix = f"bitspike:{{{tag}}}:"
        self.journal_keys = (prefix + "version", prefix + "journal", prefix + "claim-leases")
        self.heads = prefix + "heads"
        self.outbox = prefix + "outbox"

    def entries(self, stream: int) -> str:
        return f"{self.prefix}e:{stream:x}"

    def snapshot(self, stream: int) -> str:
        return f"{self.prefix}s:{stream:x}"

    def receipts(self, stream: int, day: int) -> str:
        """Before Redis 7.4 only whole hashes expire, so there is one for each day of expiry."""
        return f"{self.prefix}r:{day}:{stream:x}"

    def live_receipts(self, stream: int) -> list[str]:
        return [self.receipts(stream, day) for day in live_days()]


def live_days() -> range:
    today = int(time.time()) // RECEIPT_SECONDS
    return range(today, today + RECEIPT_HASHES)


def spread_shards(total: int) -> list[Shard]:
    """For each of `total` equal ranges of slots, the least number that hashes into it is a tag."""
    tags: dict[int, int] = {}
    numbers = count()
    while len(tags) < total:
        tag = next(numbers)
        tags.setdefault(key_slot(b"%d" % tag) * total // REDIS_CLUSTER_HASH_SLOTS, tag)
    return [Shard(tags[index]) for index in range(total)]


def format_version(version: Version | None) -> str:
    return "" if version is None else f"{version[0]} {version[1]}"


def parse_version(text: bytes) -> Version:
    position, token = text.split()
    return int(position), int(token)


def format_receipt(receipt: Receipt) -> bytes:
    start = _RECEIPT_START.pack(receipt.end, receipt.expires_at, len(receipt.digest))
    return start + receipt.digest + receipt.reply


def parse_receipt(stream: int, key: str, stored: bytes) -> Receipt:
    end, expires_at, length = _RECEIPT_START.unpack_from(stored)
    rest = stored[_RECEIPT_START.size :]
    return Receipt(stream, key, rest[:length], int(end), int(expires_at), rest[length:])
