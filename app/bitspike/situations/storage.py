"""What is stored of situations: the weigher's state, and two logs that every worker can mirror.

All are kept in the first shard as a stream's snapshots and entries are, under odd ids, which no
stream has. So one commit holds them with the events that they cause, and each is sent once.
"""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from msgspec import Struct

from bitspike.shards.changes import ChangeWrite
from bitspike.shards.journal import Journal
from bitspike.shards.records import Unsealer, seal
from bitspike.shards.situations import Situation
from bitspike.store.contract import Version, Wanted
from bitspike_core.records import Records
from bitspike_core.situations.signs import SIGN, without_withdrawn

Content = TypeVar("Content")

STATE, PROGRESS, SIGNS, SITUATIONS = 1, 3, 5, 7
KEPT_BYTES = 32 << 20
"""Of each log."""
_LEAST_ENTRY_BYTES = 256


class Progress(Struct):
    versions: list[Version] = []
    """Of each shard's journal, as far as it has been weighed."""
    ends: dict[int, int] = {}
    """Of each log: how many bytes it has ever been given."""
    kept_from: int = 0
    """Where the log of situations may be cut, since every open one is in it after that."""

    def position(self, shard: int) -> int:
        return self.versions[shard][0] if shard < len(self.versions) else 0

    def append(self, write: ChangeWrite, log: int, content: bytes) -> None:
        end = self.ends[log] = self.ends.get(log, 0) + max(len(content), _LEAST_ENTRY_BYTES)
        write.entries.append((log, end, seal((end, content))))
        write.trims.append((log, max(end - KEPT_BYTES, 0) if log == SIGNS else self.kept_from))


unseal_state = Unsealer(bytes, "the state of situations")
_unseal_progress = Unsealer(Progress, "the progress of situations")
_unseal_entry = Unsealer(tuple[int, bytes], "a log of situations")
_unseal_situations = Unsealer(list[Situation], "a situation")


async def read_snapshot(journal: Journal, id: int) -> bytes | None:
    [kept] = await journal.store.read(journal.shard, [Wanted(id, 2**53, True)])
    return kept.snapshot


async def read_progress(journal: Journal) -> Progress:
    stored = await read_snapshot(journal, PROGRESS)
    return Progress() if stored is None else _unseal_progress(stored)


async def read_ends(journal: Journal) -> dict[int, int]:
    """From the logs themselves, for when the progress is lost."""
    logs = SIGNS, SITUATIONS
    found = await journal.store.read(journal.shard, [Wanted(log, 0, False) for log in logs])
    lasts = zip(logs, found, strict=True)
    return {log: _unseal_entry(kept.entries[-1])[0] for log, kept in lasts if kept.entries}


class _Mirror(Generic[Content]):
    """It reads nothing until it is first asked."""

    def __init__(self, journal: Journal, log: int, empty: Callable[[], Content]) -> None:
        self._journal, self._log, self._empty = journal, log, empty
        self._lock = asyncio.Lock()
        self._content, self._end, self._generation = empty(), 0, 0

    async def current(self) -> Content:
        async with self._lock:
            journal = self._journal
            if journal.generation != self._generation:  # A failover may have undone entries.
                self._content, self._end, self._generation = self._empty(), 0, journal.generation
            [kept] = await journal.store.read(journal.shard, [Wanted(self._log, self._end, False)])
            if entries := [*map(_unseal_entry, kept.entries)]:
                self._content = await asyncio.to_thread(self._extended, self._content, entries)
                self._end = entries[-1][0]
            return self._content

    def _extended(self, content: Content, entries: list[tuple[int, bytes]]) -> Content:
        """A new one, since a request may still be reading the old."""
        raise NotImplementedError


class SignMirror(_Mirror[Records]):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal, SIGNS, lambda: np.empty(0, SIGN))

    def _extended(self, content: Records, entries: list[tuple[int, bytes]]) -> Records:
        added = np.frombuffer(b"".join([signs for _, signs in entries]), SIGN)
        signs = np.concatenate([content, added])[-(KEPT_BYTES // SIGN.itemsize) :]
        return without_withdrawn(signs) if (added["score"] < 0).any() else signs


Revisions = dict[str, tuple[int, Situation]]
"""Each situation's latest, with where that ends in the log, in that order."""


class SituationMirror(_Mirror[Revisions]):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal, SITUATIONS, dict)

    def _extended(self, content: Revisions, entries: list[tuple[int, bytes]]) -> Revisions:
        latest = dict(content)
        for end, sealed in entries:
            latest |= {each.id: (end, each) for each in _unseal_situations(sealed)}
        oldest = entries[-1][0] - KEPT_BYTES
        return {
            id: (end, each)
            for id, (end, each) in latest.items()
            if (end > oldest or each.state == "open") and each.resolution not in _VOID
        }


_VOID = ("merged", "withdrawn")
