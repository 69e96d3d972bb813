"""A store's contents as one file, which any store can import.

The file is a line of text and then records, each behind its length and with its own checksum.
"""

import asyncio
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from bitspike.errors import Conflict, DamagedState, InvalidInput, Unavailable
from bitspike.service.mutes import MUTE_DOCUMENTS
from bitspike.service.records import Unsealer, seal
from bitspike.service.sources import METRIC_TYPE_DOCUMENTS
from bitspike.service.summary import unseal_summary
from bitspike.store.contract import ABSENT, Store, StoredIncident, Version, Write

_FIRST_LINE = b"bitspike export\n"
_LENGTH_BYTES = 4
_STREAMS_AT_ONCE = 32
_INCIDENTS_AT_ONCE = 1000


class _Stream(Struct, tag="stream"):
    write: Write


class _Documents(Struct, tag="documents"):
    kind: str
    contents: dict[str, bytes]


class _End(Struct, tag="end"):
    pass


_unseal: Unsealer[_Stream | _Documents | _End] = Unsealer(
    _Stream | _Documents | _End,  # type: ignore[arg-type]
    "the export",
)


async def export_store(store: Store, file: BinaryIO) -> int:
    """Returns the count of streams. Each is as of one moment, even while servers write."""

    def write(record: Struct) -> None:
        sealed = seal(record)
        file.writelines((len(sealed).to_bytes(_LENGTH_BYTES), sealed))

    file.write(_FIRST_LINE)
    count = 0
    async for page in store.summaries():
        names = list(page)
        for start in range(0, len(names), _STREAMS_AT_ONCE):
            dumps = (_dump(store, name) for name in names[start : start + _STREAMS_AT_ONCE])
            for dump in filter(None, await asyncio.gather(*dumps)):
                write(_Stream(dump))
                count += 1
    for kind in (MUTE_DOCUMENTS, METRIC_TYPE_DOCUMENTS):
        write(_Documents(kind, await store.documents(kind)))
    write(_End())
    return count


async def _dump(store: Store, name: str) -> Write | None:
    if (write := await store.dump(name)) is None:
        return None
    resolved: list[StoredIncident] = []
    before = None
    while page := await store.incidents(name, "resolved", before, _INCIDENTS_AT_ONCE):
        resolved += page
        before = page[-1].id
    write.incidents = resolved
    # The open one comes from the summary, which is of the same moment as the model.
    with suppress(DamagedState):
        if (record := unseal_summary(write.summary).incident) is not None:
            write.incidents.append(record.to_stored())
    return write


def _records(file: BinaryIO) -> Iterator[_Stream | _Documents]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(len(_FIRST_LINE)) != _FIRST_LINE:
        raise InvalidInput("this file was not made by `bitspike export`")
    while 0 < (length := int.from_bytes(file.read(_LENGTH_BYTES))) <= size - file.tell():
        record = _unseal(file.read(length))
        if isinstance(record, _End):
            return
        yield record
    raise DamagedState("the export is damaged: it is cut short")


def _groups(file: BinaryIO) -> Iterator[list[Write]]:
    writes = (record.write for record in _records(file) if isinstance(record, _Stream))
    while group := list(islice(writes, _STREAMS_AT_ONCE)):
        yield group


async def import_store(store: Store, file: BinaryIO, overwrite: bool) -> int:
    """Returns the count of streams. A damaged file, or a name in use, changes nothing."""
    documents = [record for record in _records(file) if isinstance(record, _Documents)]
    if not overwrite:
        for group in _groups(file):
            for write, version in zip(group, await _versions(store, group), strict=True):
                if version != ABSENT:
                    raise Conflict(f"stream {write.name!r} exists; --replace overwrites it")
    count = 0
    for group in _groups(file):
        if overwrite:
            versions = zip(group, await _versions(store, group), strict=True)
            group = [replace(write, expected=version, erase=True) for write, version in versions]
        for write, outcome in zip(group, await store.commit(group, "import"), strict=True):
            if isinstance(outcome, Unavailable):
                raise outcome
            if not outcome:
                raise Conflict(f"a server wrote to stream {write.name!r} during the import")
        count += len(group)
    for record in documents:
        for key, content in record.contents.items():
            await store.put_document(record.kind, key, content)
    return count


async def _versions(store: Store, writes: list[Write]) -> list[Version]:
    found = await store.load({write.name: ABSENT for write in writes})
    return [loaded.version for loaded in found]
