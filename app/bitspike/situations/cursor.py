"""The weigher's place in one shard's journal."""

from collections import deque

from bitspike.errors import DamagedState
from bitspike.shards.changes import Change, unseal_change
from bitspike.shards.journal import Journal
from bitspike.store.contract import Record, Version

_MOST_TAPPED_BYTES, _RECORD_BYTES = 64 << 20, 1024
"""As stored: room for the largest request, which must be weighed whole."""


class JournalCursor:
    """Records come as this worker's catalogue takes them in, or else from the store."""

    def __init__(self, journal: Journal, version: Version) -> None:
        self.journal, self.version = journal, version
        self._tapped: deque[tuple[Record, Change]] = deque()
        self._tapped_bytes = 0
        journal.tap = self._tap

    def _tap(self, record: Record, change: Change) -> None:
        while self._tapped_bytes > _MOST_TAPPED_BYTES:
            self._oldest()
        self._tapped.append((record, change))
        self._tapped_bytes += _RECORD_BYTES + len(record.content)

    def _oldest(self) -> tuple[Record, Change]:
        record, change = self._tapped.popleft()
        self._tapped_bytes -= _RECORD_BYTES + len(record.content)
        return record, change

    @property
    def is_behind(self) -> bool:
        return self.version != self.journal.version

    @property
    def is_far_behind(self) -> bool:
        """Then each read takes only a page, from the store."""
        return self.is_behind and not (
            self._tapped and self._tapped[0][0].position <= self.version[0] + 1
        )

    async def read(self, through: float) -> list[tuple[Record, Change]]:
        """Of the records that this worker has seen come, none after that position."""
        found, tapped = [], self._tapped
        while tapped and tapped[0][0].position <= min(self.version[0] + 1, through):
            record, change = self._oldest()
            if (record.position - 1, record.follows) == self.version:
                found.append((record, change))
                self.version = record.position, record.token
        if found or not self.is_far_behind:
            return found
        store, shard = self.journal.store, self.journal.shard
        # After an upgrade or a failover, nothing continues from the version.
        page = await store.follow(shard, self.version) or await store.follow(shard, None)
        await self.journal.sync()
        if page is None:
            return []
        last = page.records[-1] if page.records else None
        self.version = (last.position, last.token) if last else page.latest
        return [(record, _change_in(record)) for record in page.records]

    def close(self) -> None:
        self.journal.tap = None


def _change_in(record: Record) -> Change:
    try:
        return unseal_change(record.content)
    except DamagedState:
        return Change()  # The catalogue has reported it.
