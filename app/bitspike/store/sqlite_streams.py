"""The SQL that reads and writes streams. Each function runs inside one transaction."""

import time
from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection

import msgspec

from bitspike.store.contract import (
    ABSENT,
    Loaded,
    Outcome,
    Recalled,
    Receipt,
    Snapshot,
    Version,
    Write,
)
from bitspike.store.sqlite_database import insert_all

_LENGTH_BYTES = 4

_REFUSED = """
    SELECT json_group_array(expected.key)
    FROM json_each(:tokens) AS expected LEFT JOIN streams ON streams.name = expected.key
    WHERE expected.value != coalesce(streams.token, 0) OR expected.key IN (
        SELECT name FROM leases WHERE kind = 'stream' AND holder != :holder AND expires_at > :now
    )
"""
_END_LEASES = """
    DELETE FROM leases
    WHERE kind = 'stream' AND holder = :holder AND name IN (SELECT key FROM json_each(:tokens))
"""
_APPEND = """
    INSERT INTO streams (name, position, token, summary, recent) {values}
    ON CONFLICT (name) DO UPDATE SET
        position = excluded.position,
        token = excluded.token,
        summary = excluded.summary,
        recent = CAST(recent || excluded.recent AS BLOB)
"""
_TRIM = """
    DELETE FROM segments WHERE rowid IN (
        SELECT segments.rowid FROM ({values}) CROSS JOIN streams ON name = column1
        CROSS JOIN segments ON stream = id AND last_position < column2
    )
"""


def commit(connection: Connection, writes: Sequence[Write], holder: str) -> list[Outcome]:
    tokens = msgspec.json.encode({write.name: write.expected[1] for write in writes}).decode()
    given = {"tokens": tokens, "holder": holder, "now": time.time()}
    refused = set(msgspec.json.decode(connection.execute(_REFUSED, given).fetchone()[0]))
    connection.execute(_END_LEASES, given)
    _apply(connection, [write for write in writes if write.name not in refused])
    return [write.name not in refused for write in writes]


def _apply(connection: Connection, writes: list[Write]) -> None:
    erased = [(write.name,) for write in writes if write.erase]
    insert_all(connection, "DELETE FROM streams WHERE name IN ({values})", erased)
    events = [(event,) for write in writes for event in write.events]
    insert_all(connection, "INSERT INTO events (content) {values}", events)

    kept = [write for write in writes if write.version != ABSENT]
    heads = [(write.name, *write.version, write.summary, _join(write.entries)) for write in kept]
    insert_all(connection, _APPEND, heads)

    snapshots, trims, carries, receipts, incidents = [], [], [], [], []
    for write in kept:
        if write.snapshot:
            snapshots.append((write.name, write.snapshot.position, write.snapshot.content))
            trims.append((write.name, write.keep_from))
        if write.carry is not None:
            carries.append((write.name, write.carry))
        for receipt in write.receipts:
            receipts.append((write.name, *msgspec.structs.astuple(receipt)))
        for incident in write.incidents:
            incidents.append((write.name, *msgspec.structs.astuple(incident)))
    insert_all(connection, _TRIM, trims)
    _replace_rows(connection, "snapshots", snapshots)
    _replace_rows(connection, "carries", carries)
    _replace_rows(connection, "receipts", receipts)
    _replace_rows(connection, "incidents", incidents)


def _replace_rows(connection: Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    """Each row starts with a stream's name, where the table has its id."""
    if rows:
        columns = ", ".join(f"column{number + 1}" for number in range(1, len(rows[0])))
        source = "({values}) CROSS JOIN streams ON name = column1"
        insert_all(connection, f"REPLACE INTO {table} SELECT id, {columns} FROM {source}", rows)


def load(connection: Connection, known: Mapping[str, Version]) -> list[Loaded]:
    query = """
        SELECT json_group_object(name, json_array(position, token)) FROM streams
        WHERE name IN (SELECT value FROM json_each(?))
    """
    found = connection.execute(query, [msgspec.json.encode(list(known)).decode()]).fetchone()[0]
    versions = msgspec.json.decode(found, type=dict[str, tuple[int, int]])
    return [
        Loaded(version)
        if (version := versions.get(name, ABSENT)) in (own, ABSENT)
        else _load_changes(connection, name, own[0])
        for name, own in known.items()
    ]


def _load_changes(connection: Connection, name: str, own_position: int) -> Loaded:
    query = """
        SELECT streams.position, token, summary, carries.content, snapshots.position,
            iif(:own > 0 AND :own >= snapshots.position AND :own < streams.position,
                NULL, snapshots.content)
        FROM streams JOIN snapshots ON snapshots.stream = id
        LEFT JOIN carries ON carries.stream = id
        WHERE name = :name
    """
    row = connection.execute(query, {"name": name, "own": own_position}).fetchone()
    position, token, summary, carry, snapshot_position, snapshot = row
    count = position - (own_position if snapshot is None else snapshot_position)
    return Loaded((position, token), summary, carry, snapshot, _last(connection, name, count))


def recent(connection: Connection, name: str, count: int) -> tuple[bytes, list[bytes]] | None:
    row = connection.execute("SELECT summary FROM streams WHERE name = ?", [name]).fetchone()
    return row and (row[0], _last(connection, name, count))


def _last(connection: Connection, name: str, count: int) -> list[bytes]:
    query = """
        SELECT recent, (
            SELECT CAST(group_concat(entries, '') AS BLOB) FROM (
                SELECT entries FROM segments
                WHERE stream = id AND last_position > position - ? ORDER BY last_position
            )
        ) FROM streams WHERE name = ?
    """
    newest, older = connection.execute(query, [count, name]).fetchone()
    entries = _split(older or b"") + _split(newest)
    return entries[max(0, len(entries) - count) :]


def recall(connection: Connection, keys: Sequence[tuple[str, str]]) -> list[Recalled | None]:
    query = """
        SELECT json_group_array(asked.key) FROM json_each(?) AS asked
        CROSS JOIN streams ON name = json_extract(asked.value, '$[0]')
        CROSS JOIN receipts ON stream = streams.id
            AND receipts.key = json_extract(asked.value, '$[1]')
        WHERE expires_at > ?
    """
    found = connection.execute(query, [msgspec.json.encode(keys).decode(), time.time()]).fetchone()
    recalled: list[Recalled | None] = [None] * len(keys)
    for index in msgspec.json.decode(found[0]):
        recalled[index] = _recall_known(connection, *keys[index])
    return recalled


def _recall_known(connection: Connection, name: str, key: str) -> Recalled:
    query = """
        SELECT digest, receipts.position, coalesce(last_position, streams.position),
            coalesce(entries, recent)
        FROM streams JOIN receipts ON receipts.stream = id
        LEFT JOIN segments ON segments.stream = id AND last_position >= receipts.position
        WHERE name = ? AND key = ? ORDER BY last_position LIMIT 1
    """
    digest, position, last_position, joined = connection.execute(query, [name, key]).fetchone()
    entries = _split(joined)
    index = len(entries) - 1 - (last_position - position)
    return Recalled(digest, entries[index] if index >= 0 else None)


def dump(connection: Connection, name: str) -> Write | None:
    query = """
        SELECT id, streams.position, token, summary, snapshots.position, snapshots.content,
            carries.content
        FROM streams JOIN snapshots ON snapshots.stream = id
        LEFT JOIN carries ON carries.stream = id
        WHERE name = ?
    """
    if (row := connection.execute(query, [name]).fetchone()) is None:
        return None
    stream, position, token, summary, snapshot_position, snapshot, carry = row
    query = "SELECT key, digest, position, expires_at FROM receipts WHERE stream = ?"
    return Write(
        name,
        ABSENT,
        (position, token),
        summary,
        _last(connection, name, position),
        Snapshot(snapshot_position, snapshot),
        carry=carry,
        receipts=[Receipt(*receipt) for receipt in connection.execute(query, [stream])],
    )


def _join(entries: Iterable[bytes]) -> bytes:
    return b"".join([len(entry).to_bytes(_LENGTH_BYTES) + entry for entry in entries])


def _split(joined: bytes) -> list[bytes]:
    entries, stop = [], 0
    while stop < len(joined):
        start = stop + _LENGTH_BYTES
        stop = start + int.from_bytes(joined[stop:start])
        entries.append(joined[start:stop])
    return entries
