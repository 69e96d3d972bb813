"""Records as stored bytes: a format version, a checksum, then MessagePack."""

import struct
from typing import Generic, TypeVar
from zlib import crc32

import msgspec

from bitspike.errors import DamagedState

Record = TypeVar("Record")

FORMAT_VERSION = 2
"""A field with a default can be added at the end of a record. Anything else raises this.

Format 2 changed only the records of streams, whose earlier forms `archive.format_1` reads.
"""

_HEADER = struct.Struct("<BI")
_encode = msgspec.msgpack.Encoder().encode


def seal(record: object) -> bytes:
    body = _encode(record)
    return _HEADER.pack(FORMAT_VERSION, crc32(body)) + body


class Unsealer(Generic[Record]):
    def __init__(self, kind: type[Record], noun: str) -> None:
        self._decode = msgspec.msgpack.Decoder(kind).decode
        self._noun = noun

    def __call__(self, sealed: bytes) -> Record:
        if len(sealed) < _HEADER.size:
            raise DamagedState(f"{self._noun} is damaged: it is cut short")
        version, checksum = _HEADER.unpack_from(sealed)
        if version > FORMAT_VERSION:
            detail = f"{self._noun} has format {version}, but this release reads {FORMAT_VERSION}"
            raise DamagedState(f"{detail}: upgrade bitspike")
        body = memoryview(sealed)[_HEADER.size :]
        if crc32(body) != checksum:
            raise DamagedState(f"{self._noun} is damaged: its checksum does not match")
        return self._decode(body)
