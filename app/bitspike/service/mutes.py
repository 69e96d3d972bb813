"""Mute windows: spans of time in which the rows of matching streams are scored, and no more."""

import asyncio
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bitspike.errors import InvalidInput, NotFound, TooLarge
from bitspike.model.batch import Batch
from bitspike.service.entries import Mask
from bitspike.service.patterns import Pattern
from bitspike.service.records import Unsealer, seal
from bitspike.store.contract import Store

MAX_MUTES = 1000
MUTE_DOCUMENTS = "mute"
_KEPT_SECONDS = 7 * 86_400
"""After a window was made and has ended, its rows may still arrive late."""


@dataclass(frozen=True)
class Mute:
    id: str
    pattern: str
    starts_at: float
    ends_at: float
    reason: str
    created_at: float


_unseal_mute = Unsealer(Mute, "a mute window")


class Mutes:
    """This worker's copy of the stored windows."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = asyncio.Lock()
        self._stored: dict[str, bytes] = {}
        self._windows: list[tuple[Mute, Pattern]] = []

    async def refresh(self) -> list[Mute]:
        async with self._reading:  # Or an earlier read could end last, and undo a change.
            stored = await self._store.documents(MUTE_DOCUMENTS)
        if stored != self._stored:
            mutes = sorted(map(_unseal_mute, stored.values()), key=lambda mute: mute.starts_at)
            self._stored, self._windows = stored, [(mute, Pattern(mute.pattern)) for mute in mutes]
        return [mute for mute, _ in self._windows]

    async def add(self, pattern: str, starts_at: float, ends_at: float, reason: str) -> Mute:
        try:
            Pattern(pattern)
        except ValueError as error:
            raise InvalidInput(str(error), field="pattern") from error
        if ends_at <= starts_at:
            raise InvalidInput("a window must end after it starts", field="ends_at")
        if len(await self.refresh()) >= MAX_MUTES:
            raise TooLarge(f"there are {MAX_MUTES} mute windows already; delete some")
        mute = Mute(secrets.token_hex(8), pattern, starts_at, ends_at, reason, time.time())
        await self._store.put_document(MUTE_DOCUMENTS, mute.id, seal(mute))
        await self.refresh()
        return mute

    async def delete(self, mute_id: str) -> None:
        if not await self._store.delete_document(MUTE_DOCUMENTS, mute_id):
            raise NotFound(f"there is no mute window {mute_id!r:.60}")
        await self.refresh()

    async def forget_old(self, now: float) -> None:
        for mute in await self.refresh():
            if max(mute.ends_at, mute.created_at) + _KEPT_SECONDS < now:
                await self._store.delete_document(MUTE_DOCUMENTS, mute.id)

    def covers(self, name: str, labels: Mapping[str, str], at: float) -> bool:
        return bool(self._overlapping(name, labels, at, at))

    def rows(self, name: str, labels: Mapping[str, str], batch: Batch, now: float) -> Mask | None:
        """Which rows are muted, if any. A row with no timestamp counts as of `now`."""
        if not self._windows or not batch.size:
            return None
        times = batch.timestamps
        if batch.size == 1:
            at = now if times is None or times[0] != times[0] else times.item()
            return np.ones(1, np.bool_) if self.covers(name, labels, at) else None
        times = np.full(batch.size, now) if times is None else np.nan_to_num(times, nan=now)
        muted = np.zeros(batch.size, np.bool_)
        for mute in self._overlapping(name, labels, times.min(), times.max()):
            muted |= (mute.starts_at <= times) & (times < mute.ends_at)
        return muted if muted.any() else None

    def _overlapping(
        self, name: str, labels: Mapping[str, str], first: float, last: float
    ) -> list[Mute]:
        # A series' name ends with its labels, which the pattern matches on their own.
        bare = name.partition("{")[0] if labels else name
        return [
            mute
            for mute, pattern in self._windows
            if mute.starts_at <= last
            and first < mute.ends_at
            and (mute.pattern == name or pattern.matches(bare, labels))
        ]
