"""Rows as request bodies."""

import json
from collections.abc import Iterator

import numpy as np
import orjson

from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch, Column, as_list

_MAX_VALUES = 1_000_000
_MAX_BYTES = 16 * 2**20


def encode_rows(batch: Batch) -> bytes:
    columns = {name: _encodable(name, column) for name, column in batch.columns.items()}
    # With no fields, only a list of rows can say how many there are.
    rows: dict[str, object] = {"columns": columns} if columns else {"rows": [{}] * batch.size}
    timestamps = None if batch.timestamps is None else np.ascontiguousarray(batch.timestamps)
    return orjson.dumps({**rows, "timestamps": timestamps}, option=orjson.OPT_SERIALIZE_NUMPY)


def _encodable(name: str, column: Column) -> object:
    if isinstance(column, np.ndarray) and not np.isinf(column).any():
        return column
    return orjson.Fragment(encode_json(as_list(column), name))


def encode_json(content: object, field: str | None = None) -> bytes:
    """orjson would write infinity as null. The json module leaves it for the server to refuse."""
    try:
        return json.dumps(content, default=_plain).encode()
    except TypeError as error:
        raise InvalidInput(str(error), field=field) from error


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{value!r:.60} is not a number, a label or a vector")


def split_rows(batch: Batch, most_rows: int) -> Iterator[tuple[int, bytes]]:
    """Each request's first row and its body."""
    size = max(min(most_rows, _MAX_VALUES // max(len(batch.columns), 1)), 1)
    start = 0
    while True:
        stop = min(start + size, batch.size)
        body = encode_rows(batch.rows(start, stop))
        if len(body) > _MAX_BYTES and stop - start > 1:
            size = (stop - start) // 2
            continue
        yield start, body
        if stop == batch.size:
            return
        start = stop
