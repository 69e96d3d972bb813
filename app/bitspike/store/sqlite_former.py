"""The tables of layout 1, from which streams are moved."""

from collections.abc import Sequence
from sqlite3 import Connection

from bitspike.store.contract import FormerStream
from bitspike.store.sqlite_bulk import execute_for_all

# A server of that layout that is still running then finds no `streams`, and answers 503.
SET_ASIDE = """
    DROP TRIGGER seal_segment;
    DROP TABLE leases;
    DROP INDEX receipts_by_expiry;
    DROP INDEX incidents_by_stream;
    DROP INDEX incidents_by_status;
    ALTER TABLE streams RENAME TO former_streams;
    ALTER TABLE segments RENAME TO former_segments;
    ALTER TABLE snapshots RENAME TO former_snapshots;
    ALTER TABLE carries RENAME TO former_carries;
    ALTER TABLE receipts RENAME TO former_receipts;
    ALTER TABLE incidents RENAME TO former_incidents;
"""
MOVE_INCIDENTS = """
    INSERT INTO incidents
    SELECT name, former_incidents.id, status, content
    FROM former_incidents JOIN former_streams ON former_streams.id = stream;
    DROP TABLE former_incidents;
"""

_LENGTH_BYTES = 4


def has_tables(connection: Connection) -> bool:
    query = "SELECT * FROM sqlite_schema WHERE name = 'former_streams'"
    return connection.execute(query).fetchone() is not None


def streams(connection: Connection, limit: int) -> list[FormerStream]:
    if not has_tables(connection):
        return []
    query = """
        SELECT id, name, former_streams.position, summary, recent,
            former_snapshots.content, former_snapshots.position, former_carries.content
        FROM former_streams JOIN former_snapshots ON former_snapshots.stream = id
        LEFT JOIN former_carries ON former_carries.stream = id LIMIT ?
    """
    found = []
    for row in connection.execute(query, [limit]).fetchall():
        id, name, position, summary, recent, snapshot, saved_at, carry = row
        query = "SELECT entries FROM former_segments WHERE stream = ? ORDER BY last_position"
        log = _split(b"".join([segment for (segment,) in connection.execute(query, [id])]) + recent)
        query = "SELECT key, digest, position, expires_at FROM former_receipts WHERE stream = ?"
        keys = connection.execute(query, [id]).fetchall()
        found.append(FormerStream(name, position, summary, snapshot, saved_at, log, carry, keys))
    return found


def _split(joined: bytes) -> list[bytes]:
    entries, stop = [], 0
    while stop < len(joined):
        start = stop + _LENGTH_BYTES
        stop = start + int.from_bytes(joined[stop:start])
        entries.append(joined[start:stop])
    return entries


def drop(connection: Connection, names: Sequence[str]) -> bool:
    """Whether those were the last, so that the tables have gone too."""
    if not has_tables(connection):
        return False
    query = "DELETE FROM former_streams WHERE name IN ({values})"
    execute_for_all(connection, query, [(name,) for name in names])
    if connection.execute("SELECT 1 FROM former_streams LIMIT 1").fetchall():
        return False
    for table in ("segments", "snapshots", "carries", "receipts", "streams"):
        connection.execute(f"DROP TABLE former_{table}")
    return True
