"""The keys of layout 1, from which streams are moved."""

from collections.abc import Sequence
from zlib import crc32

from bitspike.store.contract import FormerStream
from bitspike.store.redis_layout import Shard, live_days
from bitspike.store.redis_link import Link, Script

_SET_ASIDE = Script("former_set_aside", flags="allow-oom")
_READ = Script("former_read", flags="no-writes")
_DROP = Script("former_drop", flags="allow-oom")


class FormerStreams:
    def __init__(self, link: Link, shards: Sequence[Shard]) -> None:
        self._link = link
        self._shards = shards

    async def set_aside(self) -> None:
        for shard in self._shards:
            await self._link.run(_SET_ASIDE, [shard.prefix + "versions", _versions(shard)], [])

    def _keys(self, name: str) -> list[str]:
        shard = self._shards[crc32(name.encode()) % len(self._shards)]
        own = ["log", "state", *(f"receipts:{day}" for day in live_days())]
        shared = [_versions(shard), shard.prefix + "summaries"]
        return shared + [f"{shard.prefix}{kind}:{name}" for kind in own]

    async def some(self, limit: int) -> list[FormerStream]:
        for shard in self._shards:
            if names := await self._link.command("HRANDFIELD", _versions(shard), limit):
                found = [await self._read(name.decode()) for name in names]
                return [stream for stream in found if stream is not None] or await self.some(limit)
        return []

    async def _read(self, name: str) -> FormerStream | None:
        if (found := await self._link.run(_READ, self._keys(name), [name])) is None:
            return None
        version, summary, log, *hashes = found
        state, *days = (dict(zip(flat[::2], flat[1::2], strict=True)) for flat in hashes)
        receipts = []
        for day in days:
            for key, receipt in day.items():
                position, expires_at, digest = receipt.split(b" ", 2)
                receipts.append((key.decode(), digest, int(position), int(expires_at)))
        snapshot, saved_at = state.get(b"snapshot", b""), int(state.get(b"position", 0))
        position, carry = int(version.split()[0]), state.get(b"carry")
        return FormerStream(name, position, summary, snapshot, saved_at, log, carry, receipts)

    async def drop(self, names: Sequence[str]) -> None:
        for name in names:
            await self._link.run(_DROP, self._keys(name), [name])


def _versions(shard: Shard) -> str:
    return shard.prefix + "former-versions"
