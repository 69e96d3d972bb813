"""The SQL of what is kept behind the journal. Each function runs inside one transaction."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from msgspec.structs import astuple

from bitspike.store.contract import Kept, Recalled, Wanted, Write
from bitspike.store.sqlite_bulk import as_json, execute_for_all, select_blobs

_HEADS_IN_PAGE = 2048

_TRIM = """
    DELETE FROM entries WHERE rowid IN (
        SELECT entries.rowid FROM ({values})
        CROSS JOIN entries ON stream = column1 AND end <= column2
    )
"""


def apply(connection: Connection, writes: Sequence[Write]) -> None:
    if erased := [stream for write in writes for stream in write.erased]:
        ids, names = ([(stream[part],) for stream in erased] for part in (0, 1))
        for table in ("heads", "snapshots", "entries", "receipts"):
            execute_for_all(connection, f"DELETE FROM {table} WHERE stream IN ({{values}})", ids)
        execute_for_all(connection, "DELETE FROM incidents WHERE stream IN ({values})", names)
    statements: dict[str, Sequence[Sequence[object]]] = {
        "REPLACE INTO heads {values}": [row for write in writes for row in write.heads],
        "REPLACE INTO snapshots {values}": [row for write in writes for row in write.snapshots],
        "INSERT OR IGNORE INTO entries {values}": [row for each in writes for row in each.entries],
        _TRIM: [row for write in writes for row in write.trims],
        "REPLACE INTO receipts {values}": [astuple(one) for w in writes for one in w.receipts],
        "REPLACE INTO incidents {values}": [astuple(one) for w in writes for one in w.incidents],
        "INSERT INTO events (content) {values}": [(one,) for w in writes for one in w.events],
    }
    for query, rows in statements.items():
        execute_for_all(connection, query, rows)


def heads(connection: Connection, after: int) -> list[tuple[int, bytes]]:
    source = "(SELECT * FROM heads WHERE stream > ? ORDER BY stream LIMIT ?)"
    return select_blobs(connection, "stream", "content", source, after, _HEADS_IN_PAGE)


def read(connection: Connection, wanted: Sequence[Wanted]) -> list[Kept]:
    asked, kept = as_json(wanted), [Kept(None, []) for _ in wanted]
    source = """
        json_each(?) CROSS JOIN snapshots
        ON json_extract(value, '$[2]') AND stream = json_extract(value, '$[0]')
    """
    if any(each.snapshot for each in wanted):
        for index, snapshot in select_blobs(connection, "key", "content", source, asked):
            kept[index].snapshot = snapshot
    source = """
        json_each(?) CROSS JOIN entries
        ON stream = json_extract(value, '$[0]') AND end > json_extract(value, '$[1]')
    """
    for index, _, entry in sorted(select_blobs(connection, "key, end", "content", source, asked)):
        kept[index].entries.append(entry)
    return kept


def recall(connection: Connection, keys: Sequence[tuple[int, str]]) -> list[Recalled | None]:
    query = """
        SELECT asked.key, digest, reply, content FROM json_each(?) AS asked
        CROSS JOIN receipts ON receipts.stream = json_extract(asked.value, '$[0]')
            AND receipts.key = json_extract(asked.value, '$[1]')
        LEFT JOIN entries USING (stream, end)
        WHERE expires_at > ?
    """
    recalled: list[Recalled | None] = [None] * len(keys)
    for index, *found in connection.execute(query, [as_json(keys), time.time()]):
        recalled[index] = Recalled(*found)
    return recalled
