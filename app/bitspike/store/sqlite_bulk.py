"""Many rows in few statements.

Python gives up the interpreter at each step of a statement, and then waits behind the event loop to
get it back. So rows go in by the hundred, and come out joined into one.
"""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from sqlite3 import Connection
from typing import Any

import msgspec

_ROWS_PER_STATEMENT = 512


def execute_for_all(connection: Connection, query: str, rows: Sequence[Sequence[Any]]) -> None:
    """The query has `{values}` in it."""
    start = 0
    while start < len(rows):
        # Few different lengths, since each is a prepared statement that the connection keeps.
        left = len(rows) - start
        count = left if left < 16 else min(1 << left.bit_length() - 1, _ROWS_PER_STATEMENT)
        part, start = rows[start : start + count], start + count
        values = ",".join([f"({','.join('?' * len(part[0]))})"] * count)
        connection.execute(query.format(values=f"VALUES {values}"), [*chain.from_iterable(part)])


def select_blobs(
    connection: Connection, keys: str, blob: str, source: str, *parameters: object
) -> list[tuple[Any, ...]]:
    """`SELECT keys, blob FROM source`, in no order. The keys are numbers or text."""
    query = f"""
        SELECT json_group_array(json_array({keys}, length({blob}))),
            CAST(group_concat({blob}, '') AS BLOB)
        FROM {source}
    """
    listed, joined = connection.execute(query, parameters).fetchone()
    rows, joined = msgspec.json.decode(listed), joined or b""
    edges = pairwise(accumulate([row.pop() for row in rows], initial=0))
    return [(*row, joined[start:end]) for row, (start, end) in zip(rows, edges, strict=True)]


def as_json(items: object) -> str:
    """For `json_each`."""
    return msgspec.json.encode(items).decode()
