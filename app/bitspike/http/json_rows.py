"""The JSON body of observations, decoded to a batch."""

import codecs
import re
from typing import Any

import pydantic_core

from bitspike.errors import InvalidInput, TooLarge
from bitspike.model.batch import Batch
from bitspike.model.inputs import LONE_FIELD, from_columns, from_rows
from bitspike.service.limits import MAX_COLUMNS, MAX_ROWS, MAX_VALUES, check_size

_SHAPES = '{"values": [..]}, {"columns": {"field": [..]}} or {"rows": [{..}]}'
_JSON_START = re.compile(rb"\s*(\[\s*)?\{")
_HARMLESS_BYTES = 4096
"""A body this small cannot pass a limit, whatever it holds."""


def parse_json(body: bytes) -> Any:
    """NaN and Infinity, which Python writes, are read too, so that an error can name their row."""
    try:
        return pydantic_core.from_json(body.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InvalidInput(f"the body is not valid JSON: {error}") from error


def decode_rows(body: bytes) -> Batch:
    if large := len(body) > _HARMLESS_BYTES:
        check_before_parsing(body)
    document = parse_json(body)
    if not isinstance(document, dict):
        raise InvalidInput(f"the body must be {_SHAPES}")
    timestamps = document.pop("timestamps", None)
    if timestamps is not None:
        _require_list(timestamps, "timestamps")
    if len(document) != 1:
        document = {shape: content for shape, content in document.items() if content is not None}
    match list(document.items()):
        case [("values", values)]:
            columns = {LONE_FIELD: _require_list(values, "values")}
        case [("columns", dict(columns))]:
            for name, column in columns.items():
                _require_list(column, name)
        case [("rows", rows)]:
            _require_list(rows, "rows")
            if large:
                names = set().union(*(row for row in rows if isinstance(row, dict)))
                check_size(len(rows), len(names))
            return from_rows(rows, timestamps)
        case _:
            given = ", ".join(map(repr, list(document)[:4])) or "nothing"
            raise InvalidInput(
                f'the body must be one of {_SHAPES}, with optional "timestamps"; '
                f"this one has {given:.200}"
            )
    if large:
        check_size(max(map(len, columns.values()), default=0), len(columns))
    return from_columns(columns, timestamps)


def _require_list(content: object, name: str) -> list[Any]:
    if not isinstance(content, list):
        raise InvalidInput("must be an array, with one entry for each row", field=name[:256])
    return content


def check_before_parsing(body: bytes) -> None:
    """Parsed, two bytes can take a hundred. Counting punctuation bounds that beforehand."""
    if len(body) < MAX_ROWS:
        return
    objects = body.count(b"{")
    if (
        body.count(b",") > MAX_VALUES + MAX_ROWS
        or body.count(b"[") + objects > 2 * MAX_ROWS
        or (_JSON_START.match(body) and body.count(b'":') > MAX_COLUMNS * objects)
    ):
        raise TooLarge(
            f"a request has at most {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and "
            f"{MAX_VALUES:,} values: send them in several batches"
        )
