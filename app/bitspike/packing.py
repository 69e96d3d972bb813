"""Plain values and numpy arrays as MessagePack: what is stored never holds code.

Records go with the name, type and shape of each member, so they can be read without the code that
wrote them.
"""

import zlib
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

import msgspec
import numpy as np

from bitspike_core.records import members_of
from bitspike_core.shuffle import Shuffle

_ARRAY, _RECORDS = 1, 2


def describe(layout: np.dtype[np.void]) -> list[str]:
    """Each stored member's path, type and shape, such as `mixture.band <f8 6 3`."""
    return [
        " ".join([path, member.dtype.str, *map(str, member.shape[1:])])
        for path, member in members_of(np.empty(0, layout)).items()
    ]


@cache
def _format_of(layout: np.dtype[np.void]) -> tuple[bytes, Shuffle]:
    return zlib.compress("\n".join(describe(layout)).encode(), 9), Shuffle(layout)


@lru_cache(maxsize=64)
def _described_shuffle(description: bytes) -> Shuffle:
    lines = map(str.split, zlib.decompress(description).decode().splitlines())
    return Shuffle(np.dtype([(path, kind, tuple(map(int, shape))) for path, kind, *shape in lines]))


def _encode_numpy(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype.names:
        description, shuffle = _format_of(value.dtype)
        stored = (description, shuffle.apply(value).data)
        return msgspec.msgpack.Ext(_RECORDS, msgspec.msgpack.encode(stored))
    if isinstance(value, np.ndarray):
        parts = (value.dtype.str, value.shape, value.tobytes())
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(parts))
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot pack {type(value).__name__}")


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode_numpy)


def pack(value: object) -> bytes:
    """An array of records must have one dimension."""
    return _encoder.encode(value)


def unpacker(layouts: Iterable[np.dtype[np.void]]) -> Callable[[bytes | memoryview], Any]:
    """Tuples come back as lists, and arrays as writable copies.

    Records with just the members of one of `layouts` come back in it. Any others are flat, with
    their members named by their paths.
    """
    known = dict(map(_format_of, layouts))

    def decode_array(code: int, data: memoryview) -> object:
        if code == _RECORDS:
            description, content = msgspec.msgpack.decode(data)
            return (known.get(description) or _described_shuffle(description)).undo(content)
        dtype, shape, content = msgspec.msgpack.decode(data)
        return np.frombuffer(content, dtype).reshape(shape).copy()

    return msgspec.msgpack.Decoder(ext_hook=decode_array).decode


unpack = unpacker(())
