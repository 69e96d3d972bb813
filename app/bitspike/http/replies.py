"""Replies in JSON, from plain values, msgspec structs and numpy arrays."""

from typing import Any

import msgspec
import numpy as np
import orjson
from starlette.responses import JSONResponse


def _encode_other(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fiub":
            return value.tolist()
        # orjson reads the numbers in place, where a list would make an object of each.
        return msgspec.Raw(
            orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY)
        )
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot encode {type(value).__name__} as JSON")


_encode = msgspec.json.Encoder(enc_hook=_encode_other).encode


class JsonReply(JSONResponse):
    """NaN, which stands for a missing number, becomes null."""

    def render(self, content: Any) -> bytes:
        return _encode(content)
