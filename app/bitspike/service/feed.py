"""The events of all incidents and situations in one order, which can be read from any point."""

import asyncio
import time
from contextlib import suppress

from bitspike.shards.notices import Notice, unseal_notice
from bitspike.shards.records import Unsealer, seal
from bitspike.store.contract import Store

KEPT_EVENTS = 100_000
_POLL_SECONDS = 0.25
_CHECKPOINTS = "feed-checkpoint"

_unseal_checkpoint = Unsealer(tuple[int, bytes], "a consumer's checkpoint")


class Feed:
    """A cursor is an event's number; 0 stands before them all."""

    def __init__(self, store: Store, published: asyncio.Event) -> None:
        self.consumers: set[str] = set()
        """An event is kept until each of these has saved a checkpoint past it."""
        self._store = store
        self._published = published

    async def read(self, after: int, limit: int) -> list[tuple[int, Notice]]:
        events = await self._store.events(min(max(after, 0), 2**62), limit)
        return [(cursor, unseal_notice(content)) for cursor, content in events]

    async def wait(self, after: int, limit: int, seconds: float) -> list[tuple[int, Notice]]:
        """Like `read`, but waits this long for there to be any."""
        deadline = time.monotonic() + seconds
        while not (events := await self.read(after, limit)):
            if (left := deadline - time.monotonic()) <= 0:
                break
            # Other workers' events show only by asking.
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _POLL_SECONDS)):
                    await self._published.wait()
        return events

    def announce(self) -> None:
        """Wake those who wait: this worker has just committed events."""
        self._published.set()
        self._published.clear()

    async def latest(self) -> int:
        return await self._store.last_cursor()

    async def checkpoint(self, consumer: str) -> tuple[int, bytes] | None:
        saved = (await self._store.documents(_CHECKPOINTS)).get(consumer)
        return None if saved is None else _unseal_checkpoint(saved)

    async def save_checkpoint(self, consumer: str, cursor: int, notes: bytes) -> None:
        await self._store.put_document(_CHECKPOINTS, consumer, seal((cursor, notes)))

    async def droppable_through(self) -> int:
        saved = await self._store.documents(_CHECKPOINTS)
        passed = [
            _unseal_checkpoint(saved[name])[0] if name in saved else 0 for name in self.consumers
        ]
        return max(0, min([await self.latest() - KEPT_EVENTS, *passed]))
