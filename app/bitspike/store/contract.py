"""What the service asks of a store. A store holds bytes, and knows nothing of models.

A stream is a summary, a snapshot and a log. The log's entries are numbered from 1 by *position*:
those after the snapshot rebuild the model, and all that are retained are the stream's history.
Every method raises Unavailable when the store cannot be reached or cannot write.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from bitspike.errors import DamagedState, Unavailable

LAYOUT_VERSION = 1
RECEIPT_SECONDS = 24 * 3600

Version: TypeAlias = tuple[int, int]
"""The last position and a random token. Positions alone repeat after a delete or a failover."""
ABSENT: Version = (0, 0)

Status: TypeAlias = Literal["open", "resolved"]
Outcome: TypeAlias = bool | Unavailable
"""True: committed. False: another writer came first. An error: it may or may not be committed."""


class Snapshot(Struct, array_like=True, gc=False):
    position: int
    content: bytes


class Receipt(Struct, array_like=True, gc=False):
    """Proof that the request with this idempotency key made the entry at `position`."""

    key: str
    digest: bytes
    position: int
    expires_at: int


class StoredIncident(Struct, array_like=True, gc=False):
    id: str
    """ASCII, and in order of time."""
    status: Status
    content: bytes


class Write(Struct, gc=False):
    """A change to one stream: all of it is applied, if the stream is still at `expected`."""

    name: str
    expected: Version
    version: Version
    """ABSENT, together with `erase`, deletes the stream."""
    summary: bytes = b""
    entries: list[bytes] = []
    """Appended to the log, so that the last one has the new version's position."""
    snapshot: Snapshot | None = None
    keep_from: int = 0
    """With a snapshot: entries before this position may be dropped."""
    carry: bytes | None = None
    """Replaces the bytes that a metric protocol keeps between requests."""
    receipts: list[Receipt] = []
    incidents: list[StoredIncident] = []
    events: list[bytes] = []
    """Appended to the feed that all streams share."""
    erase: bool = False
    """Forget the log, carry, receipts and incidents first."""


class Loaded(Struct, gc=False):
    """What takes a reader to `version`: the entries after its own position, or after a snapshot."""

    version: Version
    summary: bytes = b""
    carry: bytes | None = None
    snapshot: bytes | None = None
    entries: list[bytes] = []


class Recalled(Struct, gc=False):
    digest: bytes
    entry: bytes | None
    """None once the log has dropped it."""


class Store(ABC):
    @abstractmethod
    async def commit(self, writes: Sequence[Write], holder: str) -> list[Outcome]:
        """Apply writes to distinct streams, durably. Each stands or falls alone.

        A write fails while a holder other than this one has the stream's lease, and ends the lease
        when it succeeds.
        """

    @abstractmethod
    async def load(self, known: Mapping[str, Version]) -> list[Loaded]:
        """For each stream, what a reader at the given version lacks.

        A reader that is up to date, or whose stream is absent, gets the version alone. One that is
        behind the snapshot, or not behind the log at all, gets the snapshot.
        """

    @abstractmethod
    async def recent(self, name: str, count: int) -> tuple[bytes, list[bytes]] | None:
        """A stream's summary and up to `count` of its last entries, oldest first."""

    @abstractmethod
    async def recall(self, keys: Sequence[tuple[str, str]]) -> list[Recalled | None]:
        """The unexpired receipt for each stream name and idempotency key."""

    @abstractmethod
    async def dump(self, name: str) -> Write | None:
        """A write that makes a copy of the stream, without its incidents, in another store."""

    @abstractmethod
    def summaries(self) -> AsyncIterator[dict[str, bytes]]:
        """Pages of summaries by name: each stream once, in no order."""

    @abstractmethod
    async def count(self) -> int:
        """The number of streams."""

    @abstractmethod
    async def incidents(
        self, stream: str | None, status: Status | None, before: str | None, limit: int
    ) -> list[StoredIncident]:
        """The newest incidents whose ids are less than `before`, newest first."""

    @abstractmethod
    async def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The feed's events with their cursors, which rise from 1 in each stream's own order."""

    @abstractmethod
    async def last_cursor(self) -> int:
        """The newest event's cursor, or 0."""

    @abstractmethod
    async def tidy(self, events_through: int, resolved_incidents: int) -> None:
        """Drop some of: events up to a cursor, resolved incidents past a count, expired records."""

    @abstractmethod
    async def lease(self, name: str, holder: str, seconds: float) -> bool:
        """Take or renew a lease on a task, unless another holder's has not run out."""

    @abstractmethod
    async def lease_stream(self, name: str, holder: str, seconds: float) -> bool:
        """The same for a stream, so that a slow write can win against quick ones."""

    async def release(self, name: str, holder: str) -> None:
        await self.lease(name, holder, 0)

    @abstractmethod
    async def documents(self, kind: str) -> dict[str, bytes]:
        """Small records that all workers share, by key."""

    @abstractmethod
    async def put_document(self, kind: str, key: str, content: bytes) -> None: ...

    @abstractmethod
    async def delete_document(self, kind: str, key: str) -> bool:
        """Whether it was there."""

    @abstractmethod
    async def add_counts(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Add to counters that all workers share, and return all of them."""

    @abstractmethod
    async def probe(self) -> None:
        """Raise Unavailable unless a write would succeed now."""

    @abstractmethod
    async def close(self) -> None: ...


def check_layout(found: int, store: str) -> None:
    if found != LAYOUT_VERSION:
        raise DamagedState(
            f"{store} has layout version {found}, and this release reads version "
            f"{LAYOUT_VERSION}: upgrade bitspike"
        )
