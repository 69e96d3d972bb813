"""Everything that is stored of one stream, and the commands that take it out and put it in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from bitspike.errors import Conflict, DamagedState
from bitspike.service.commands import Command
from bitspike.service.draft import Draft
from bitspike.service.service import Service
from bitspike.service.settings import Settings
from bitspike.shards.catalogue import View
from bitspike.shards.entries import unseal_entry
from bitspike.shards.head import Head
from bitspike.shards.records import seal
from bitspike.store.contract import Receipt, Store, StoredIncident

_INCIDENTS_AT_ONCE = 1000


class Archived(Struct, tag="archived"):
    head: Head
    snapshot: bytes | None = None
    entries: list[tuple[int, bytes]] = []
    """Each with its end."""
    receipts: list[Receipt] = []
    incidents: list[StoredIncident] = []


@dataclass(slots=True)
class TakeOut(Command):
    copies_stream = True

    def needs_model(self, view: View) -> bool:
        return False

    def first_row_needed(self, view: View) -> int:
        return 0

    def apply(self, draft: Draft) -> Archived | None:
        """Of its incidents, only the open one."""
        if (head := draft.head) is None:
            return None
        entries, end = [], 0
        for sealed in [*draft.kept.entries, *(seal(rows.to_entry()) for rows in draft.recent)]:
            try:
                entry = unseal_entry(sealed)
                end = entry.first_row + entry.count
            except DamagedState:
                end += 1
            entries.append((end, sealed))
        incidents = [head.incident.to_stored()] if head.incident else []
        whole = replace(head, figures=draft.figures.tobytes())
        return Archived(whole, draft.kept.snapshot, entries, draft.receipts, incidents)


@dataclass(slots=True)
class PutIn(Command):
    stream: Archived
    may_replace: bool

    may_erase = True

    def needs_model(self, view: View) -> bool:
        return False

    def apply(self, draft: Draft) -> None:
        if draft.head is not None and not self.may_replace:
            raise Conflict(f"stream {self.name!r} exists; --replace overwrites it")
        stream = self.stream
        draft.put_in(stream.head)
        draft.write.entries += [(draft.id, *entry) for entry in stream.entries]
        draft.write.snapshots += [(draft.id, stream.snapshot)] if stream.snapshot else []
        draft.write.receipts += stream.receipts
        draft.write.incidents += stream.incidents


async def resolved_incidents(store: Store, name: str) -> list[StoredIncident]:
    resolved: list[StoredIncident] = []
    before = None
    while page := await store.incidents(name, "resolved", before, _INCIDENTS_AT_ONCE):
        resolved += page
        before = page[-1].id
    return resolved


@asynccontextmanager
async def plain_service(store: Store) -> AsyncIterator[Service]:
    """With no background work, and no settings of a server."""
    service = Service(store, Settings.model_construct(cache_mb=1))
    service.compiled.set()
    try:
        yield service
    finally:
        await service.close()
