"""What the service asks of a store. A store holds bytes, and knows nothing of models.

Streams are divided among *shards*. Each shard has a *journal*, with a record of every change to its
streams, which all workers follow. Behind the journal, a stream has a *head*, a *snapshot* of its
model, and *entries* that hold its rows. Streams are known here by their ids.

A write *claims* some ids, and is refused if a record that its writer had not seen claims one too.
Every method raises Unavailable when the store cannot be reached or cannot write.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from bitspike.errors import DamagedState

LAYOUT_VERSION = 2
RECEIPT_SECONDS = 24 * 3600
PAGE_BYTES = 4 << 20
"""A page of the journal ends soon after this size."""

Version: TypeAlias = tuple[int, int]
"""A journal's last position and a random token. Positions alone repeat after a failover."""
EMPTY: Version = (0, 0)

Status: TypeAlias = Literal["open", "resolved"]


class Record(Struct, array_like=True, gc=False):
    position: int
    token: int
    follows: int
    """The token of the record before it."""
    claims: bytes
    content: bytes


class Page(Struct, gc=False):
    records: list[Record]
    latest: Version
    """The journal's, which is past the last record if there is another page."""


class Receipt(Struct, array_like=True, gc=False):
    """Proof that the request with this idempotency key made the entry that ends at `end`."""

    stream: int
    key: str
    digest: bytes
    end: int
    expires_at: int
    reply: bytes = b""
    """Only for a request that had no rows, and so made no entry."""


class Recalled(Struct, gc=False):
    digest: bytes
    reply: bytes
    entry: bytes | None
    """None once it has been dropped."""


class StoredIncident(Struct, array_like=True, gc=False):
    stream: str
    id: str
    """ASCII, and in order of time."""
    status: Status
    content: bytes


class Write(Struct, gc=False):
    """A record for the journal, and what is stored with it, in this order or not at all."""

    claims: bytes = b""
    """Ids, of 8 bytes each."""
    record: bytes = b""
    holder: str = ""
    """Whose lease the write may pass. It ends that lease."""
    erased: list[tuple[int, str]] = []
    """The ids and names of streams that lose all that is kept behind the journal."""
    heads: list[tuple[int, bytes]] = []
    snapshots: list[tuple[int, bytes]] = []
    entries: list[tuple[int, int, bytes]] = []
    """Each with its end: the stream's count of rows after it. An end is stored only once."""
    trims: list[tuple[int, int]] = []
    """A stream's entries that end at this row or before are dropped."""
    receipts: list[Receipt] = []
    incidents: list[StoredIncident] = []
    events: list[bytes] = []
    """Appended to the feed that all streams share."""


class Committed(Struct, gc=False):
    applied: list[bool]
    missed: list[Record] | None
    """What lay between the writer's version and its own first record, unless that is trimmed."""


class Wanted(Struct, array_like=True, gc=False):
    stream: int
    after: int
    """The entries that end after this row."""
    snapshot: bool


class Kept(Struct, gc=False):
    snapshot: bytes | None
    entries: list[bytes]
    """In the order of their ends."""


class FormerStream(Struct, gc=False):
    """A stream of layout 1. Its entries are numbered by position, up to `position`."""

    name: str
    position: int
    summary: bytes
    snapshot: bytes
    snapshot_position: int
    entries: list[bytes]
    unfinished: bytes | None
    receipts: list[tuple[str, bytes, int, int]]
    """Each key, with its digest, its entry's position and its expiry."""


class Store(ABC):
    shards: int

    @abstractmethod
    async def commit(
        self, shard: int, seen: Version, token: int, writes: Sequence[Write]
    ) -> Committed | None:
        """Apply writes that share no claim, durably. Each stands or falls alone.

        None, with nothing applied, if the journal does not continue from `seen`. After
        Unavailable, the writes may or may not have been applied.
        """

    @abstractmethod
    async def publish(self, shard: int) -> None:
        """Make the incidents and events that were committed readable now, and not just soon."""

    @abstractmethod
    async def follow(self, shard: int, seen: Version | None) -> Page | None:
        """The records after `seen`, or from the oldest. None if none continues from there."""

    @abstractmethod
    async def trim_journal(self, shard: int, first_kept: int, proof: Version) -> None:
        """Drop the records before this position, if no failover has undone the one at `proof`."""

    @abstractmethod
    async def lease_claims(self, shard: int, holder: str, claims: bytes, seconds: float) -> bool:
        """Queue for the sole right to write these ids, or renew that, for so many seconds.

        True once no lease that was asked for earlier claims any of them.
        """

    @abstractmethod
    def heads(self, shard: int) -> AsyncIterator[list[tuple[int, bytes]]]:
        """Pages of heads with their ids, in no order. One may come twice."""

    @abstractmethod
    async def read(self, shard: int, wanted: Sequence[Wanted]) -> list[Kept]:
        """Each stream's snapshot and entries are of one moment."""

    @abstractmethod
    async def recall(self, shard: int, keys: Sequence[tuple[int, str]]) -> list[Recalled | None]:
        """The unexpired receipt for each stream and idempotency key."""

    @abstractmethod
    async def receipts(self, shard: int, stream: int) -> list[Receipt]: ...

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
    async def former_streams(self, limit: int) -> list[FormerStream]:
        """Some of the streams that are still as layout 1 kept them."""

    @abstractmethod
    async def drop_former(self, names: Sequence[str]) -> None:
        """Forget those, but not their incidents."""

    @abstractmethod
    async def close(self) -> None: ...


def only_erase(writes: Sequence[Write]) -> bool:
    """Deleting streams is the way out of a full store, so such writes must get through."""
    return bool(writes) and all(write.erased and not write.entries for write in writes)


def check_layout(found: int, store: str) -> None:
    if found > LAYOUT_VERSION:
        raise DamagedState(
            f"{store} has layout version {found}, and this release reads version "
            f"{LAYOUT_VERSION}: upgrade bitspike"
        )
