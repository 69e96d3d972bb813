"""A model's state as bytes, with a format version and a checksum."""

import struct
import zlib

import cramjam

from bitspike.errors import DamagedState
from bitspike.model.layouts import LAYOUTS, in_present_layout, record_places
from bitspike.model.migrations import STEPS
from bitspike.packing import pack, unpacker
from bitspike_core.arrays import State

MODEL_VERSION = len(STEPS) + 1
"""Add a step whenever a state's layout or meaning changes, or a default of the config does."""

_MAGIC = b"bitspike"
_HEADER = struct.Struct("<8sHI")
_unpack = unpacker(LAYOUTS.values())


def save_state(state: State) -> bytes:
    body = bytes(cramjam.zstd.compress(pack(state), level=2))
    return _HEADER.pack(_MAGIC, MODEL_VERSION, zlib.crc32(body)) + body


def load_state(snapshot: bytes) -> State:
    """Of this or any earlier version, in the present layout."""
    if len(snapshot) < _HEADER.size or not snapshot.startswith(_MAGIC):
        raise DamagedState("this is not a bitspike snapshot")
    _, version, checksum = _HEADER.unpack_from(snapshot)
    if not 1 <= version <= MODEL_VERSION:
        detail = f"the snapshot has format {version}, but this release reads {MODEL_VERSION}"
        raise DamagedState(f"{detail}: upgrade bitspike")
    body = memoryview(snapshot)[_HEADER.size :]
    if zlib.crc32(body) != checksum:
        raise DamagedState("the snapshot is damaged: its checksum does not match")
    state: State = _unpack(memoryview(cramjam.zstd.decompress(body)))
    for step in STEPS[version - 1 :]:
        step(state)
    for part, key in record_places(state):
        part[key] = in_present_layout(key, part[key])
    return state
