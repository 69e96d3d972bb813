"""Mute windows: spans of time in which the rows of matching streams are scored, and no more."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from bitspike.errors import InvalidInput, NotFound, TooLarge
from bitspike.model.batch import Batch
from bitspike.service.patterns import Pattern, PatternSet, without_labels
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.entries import Mask
from bitspike.shards.head import Head
from bitspike.shards.records import Unsealer, seal
from bitspike.store.contract import Store
from bitspike_core.arrays import Floats, Ints

MAX_MUTES = 1000
MUTE_DOCUMENTS = "mute"
_ENDED = "ended-"
"""Starts the key of a deleted window, whose elapsed part still mutes rows that arrive late."""
_KEPT_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Mute:
    id: str
    pattern: str
    starts_at: float
    ends_at: float
    reason: str
    created_at: float


_unseal_mute = Unsealer(Mute, "a mute window")


class _Windows:
    """Streams that the same windows match are a *group*, whose number a catalogue remembers."""

    _group_numbers = count(1)

    def __init__(self, mutes: Sequence[Mute]) -> None:
        self.mutes = mutes
        self.first_group = next(self._group_numbers)
        """Lower numbers are of earlier windows."""
        self._patterns = PatternSet([Pattern(mute.pattern) for mute in mutes])
        self._by_name: dict[str, int] = defaultdict(int)
        for index, mute in enumerate(mutes):
            self._by_name[mute.pattern] |= 1 << index
        self._group_of_mask = {0: self.first_group}
        self._edges: dict[int, tuple[Floats, Floats]] = {}

    def group_of(self, name: str, labels: Mapping[str, str]) -> int:
        mask = self._patterns.matching(without_labels(name, labels), labels)
        mask |= self._by_name.get(name, 0)
        if mask not in self._group_of_mask:
            own = [mute for index, mute in enumerate(self.mutes) if mask >> index & 1]
            edges = np.sort([[mute.starts_at for mute in own], [mute.ends_at for mute in own]])
            self._edges[group := next(self._group_numbers)] = edges[0], edges[1]
            self._group_of_mask[mask] = group
        return self._group_of_mask[mask]

    def cover(self, group: int, times: Floats) -> Mask:
        """A time is in a window if more have started by then than have ended."""
        starts, ends = self._edges[group]
        return starts.searchsorted(times, "right") > ends.searchsorted(times, "right")


class Mutes:
    """This worker's copy of the stored windows."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = asyncio.Lock()
        self._stored: dict[str, bytes] = {}
        self._mutes: dict[str, Mute] = {}
        self._windows: _Windows | None = None

    async def refresh(self) -> list[Mute]:
        """Those that have not been deleted, the earliest first."""
        async with self._reading:  # Or an earlier read could end last, and undo a change.
            stored = await self._store.documents(MUTE_DOCUMENTS)
        if stored != self._stored:
            mutes = {key: _unseal_mute(content) for key, content in stored.items()}
            self._stored, self._mutes, self._windows = stored, mutes, None
        listed = [mute for key, mute in self._mutes.items() if key == mute.id]
        return sorted(listed, key=lambda mute: mute.starts_at)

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
        mute = next((each for each in await self.refresh() if each.id == mute_id), None)
        if mute is None:
            raise NotFound(f"there is no mute window {mute_id!r:.60}")
        if (now := time.time()) > mute.starts_at:
            elapsed = replace(mute, ends_at=min(mute.ends_at, now))
            await self._store.put_document(MUTE_DOCUMENTS, _ENDED + mute_id, seal(elapsed))
        await self._store.delete_document(MUTE_DOCUMENTS, mute_id)
        await self.refresh()

    async def forget_old(self, now: float) -> None:
        await self.refresh()
        last_needed = {key: max(each.ends_at, each.created_at) for key, each in self._mutes.items()}
        ended = sorted((at, key) for key, at in last_needed.items() if key.startswith(_ENDED))
        old = {key for key, at in last_needed.items() if at + _KEPT_SECONDS < now}
        for key in old.union(key for _, key in ended[:-MAX_MUTES]):
            await self._store.delete_document(MUTE_DOCUMENTS, key)

    def _present(self) -> _Windows:
        windows = self._windows = self._windows or _Windows(list(self._mutes.values()))
        return windows

    def covers(self, name: str, labels: Mapping[str, str], at: float) -> bool:
        return self.rows(name, labels, Batch(1, {}), at) is not None

    def rows(self, name: str, labels: Mapping[str, str], batch: Batch, now: float) -> Mask | None:
        """Which rows are muted, if any. A row with no timestamp counts as of `now`."""
        if not self._mutes:
            return None
        windows, times = self._present(), batch.timestamps
        if (group := windows.group_of(name, labels)) == windows.first_group:
            return None
        times = np.full(batch.size, now) if times is None else np.nan_to_num(times, nan=now)
        return muted if (muted := windows.cover(group, times)).any() else None

    def rows_of_many(
        self,
        catalogue: Catalogue,
        slots: Ints,
        heads: Callable[[int], Head],
        counts: Ints,
        times: Floats,
    ) -> Mask | None:
        """The same, for streams that have `counts` of these rows in turn."""
        if not self._mutes:
            return None
        windows, groups = self._present(), catalogue.facts["mute_group"][slots]
        for member in np.flatnonzero(groups < windows.first_group).tolist():
            groups[member] = windows.group_of(heads(member).name, heads(member).labels)
        catalogue.facts["mute_group"][slots[slots >= 0]] = groups[slots >= 0]
        of_row, muted = groups.repeat(counts), np.zeros(len(times), np.bool_)
        for group in np.unique(groups[groups != windows.first_group]).tolist():
            muted[of_row == group] = windows.cover(group, times[of_row == group])
        return muted
