"""A model's state as bytes, with a format version and a checksum."""

import struct
import zlib

import cramjam

from bitspike.errors import DamagedState
from bitspike.packing import pack, unpack
from bitspike_core.adaptive.series import SERIES
from bitspike_core.arrays import State

MODEL_VERSION = 1
"""Raise it, with a migration, whenever a state's layout or meaning changes."""

_MAGIC = b"bitspike"
_HEADER = struct.Struct("<8sHI")


def save_state(state: State) -> bytes:
    body = bytes(cramjam.zstd.compress(pack(state), level=1))
    return _HEADER.pack(_MAGIC, MODEL_VERSION, zlib.crc32(body)) + body


def load_state(snapshot: bytes) -> State:
    if len(snapshot) < _HEADER.size or not snapshot.startswith(_MAGIC):
        raise DamagedState("this is not a bitspike snapshot")
    _, version, checksum = _HEADER.unpack_from(snapshot)
    if version != MODEL_VERSION:
        detail = f"the snapshot has format {version}, but this release reads {MODEL_VERSION}"
        raise DamagedState(f"{detail}: upgrade bitspike")
    body = memoryview(snapshot)[_HEADER.size :]
    if zlib.crc32(body) != checksum:
        raise DamagedState("the snapshot is damaged: its checksum does not match")
    state: State = unpack(memoryview(cramjam.zstd.decompress(body)))
    for _, _, field in state["fields"]["fields"]:
        if "series" in field:
            field["series"] = field["series"].view(SERIES)
    return state
