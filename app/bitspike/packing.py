"""Plain values and numpy arrays as MessagePack: what is stored never holds code."""

from typing import Any

import msgspec
import numpy as np

_ARRAY = 1


def _encode_numpy(value: object) -> object:
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            value = value.view(np.uint8)
        parts = (value.dtype.str, value.shape, value.tobytes())
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(parts))
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot pack {type(value).__name__}")


def _decode_array(_code: int, data: memoryview) -> object:
    dtype, shape, content = msgspec.msgpack.decode(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode_numpy)
_decoder = msgspec.msgpack.Decoder(ext_hook=_decode_array)


def pack(value: object) -> bytes:
    """Arrays must have a plain dtype: pass a structured one as its bytes."""
    return _encoder.encode(value)


def unpack(data: bytes | memoryview) -> Any:
    """Tuples come back as lists, and arrays as writable copies."""
    return _decoder.decode(data)
