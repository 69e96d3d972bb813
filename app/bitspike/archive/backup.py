"""A store's contents as one file, which any store can import.

The file is a line of text and then records, each behind its length and with its own checksum.
"""

import logging
import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, TypeAlias

from msgspec import Struct

from bitspike.archive.format_1 import Exported
from bitspike.archive.streams import Archived, PutIn, TakeOut, plain_service, resolved_incidents
from bitspike.archive.upgrade import upgrade_store
from bitspike.errors import Conflict, DamagedState, InvalidInput
from bitspike.protocols.metadata import METRIC_TYPE_DOCUMENTS
from bitspike.service.mutes import MUTE_DOCUMENTS
from bitspike.service.names import id_of
from bitspike.shards.records import Unsealer, seal
from bitspike.situations.lessons import LESSONS
from bitspike.situations.transfer import Weighed, put_in, take_out
from bitspike.situations.verdicts import ACKNOWLEDGEMENTS, FEEDBACK
from bitspike.store.contract import Store

_FIRST_LINE = b"bitspike export\n"
_LENGTH_BYTES = 4
_STREAMS_AT_ONCE = 32

_logger = logging.getLogger(__name__)


class _Documents(Struct, tag="documents"):
    kind: str
    contents: dict[str, bytes]


class _End(Struct, tag="end"):
    pass


_Record: TypeAlias = Archived | Exported | Weighed | _Documents
_unseal: Unsealer[_Record | _End] = Unsealer(_Record | _End, "the export")  # type: ignore[arg-type]


async def export_store(store: Store, file: BinaryIO) -> int:
    """Returns the count of streams. Each is as of one moment, even while servers write."""

    def write(record: Struct) -> None:
        sealed = seal(record)
        file.writelines((len(sealed).to_bytes(_LENGTH_BYTES), sealed))

    await upgrade_store(store)
    file.write(_FIRST_LINE)
    count = 0
    async with plain_service(store) as service:
        names = [
            catalogue.heads[slot].name
            for catalogue in await service.catalogues()
            for slot in catalogue.slot_of.values()
        ]
        if nameless := names.count(""):
            _logger.error("%d streams are too damaged to have a name, and are left out", nameless)
        wanted = map(TakeOut, filter(None, names))
        while group := list(islice(wanted, _STREAMS_AT_ONCE)):
            for stream in filter(None, await service.run_all(group)):
                stream.incidents[:0] = await resolved_incidents(store, stream.head.name)
                write(stream)
                count += 1
        if weighed := await take_out(service):
            write(weighed)
    for kind in (MUTE_DOCUMENTS, METRIC_TYPE_DOCUMENTS, ACKNOWLEDGEMENTS, FEEDBACK, LESSONS):
        write(_Documents(kind, await store.documents(kind)))
    write(_End())
    return count


def _records(file: BinaryIO) -> Iterator[_Record]:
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


async def import_store(store: Store, file: BinaryIO, overwrite: bool) -> int:
    """Returns the count of streams. A damaged file, or a name in use, changes nothing."""
    documents, names, weighed = [], [], None
    for record in _records(file):
        if isinstance(record, _Documents):
            documents.append(record)
        elif isinstance(record, Weighed):
            weighed = record
        else:
            names.append(record.head.name if isinstance(record, Archived) else record.write.name)
    await upgrade_store(store)
    async with plain_service(store) as service:
        known = {stream for each in await service.catalogues() for stream in each.slot_of}
        if not overwrite and (name := next((n for n in names if id_of(n) in known), None)):
            raise Conflict(f"stream {name!r} exists; --replace overwrites it")
        streams = (
            record if isinstance(record, Archived) else record.to_archived()
            for record in _records(file)
            if isinstance(record, Archived | Exported)
        )
        while group := list(islice(streams, _STREAMS_AT_ONCE)):
            commands = [PutIn(stream.head.name, stream, overwrite) for stream in group]
            for refusal in filter(None, await service.run_all(commands)):
                raise refusal
        if weighed is not None:
            await put_in(service, weighed)
    for record in documents:
        for key, content in record.contents.items():
            await store.put_document(record.kind, key, content)
    return len(names)
