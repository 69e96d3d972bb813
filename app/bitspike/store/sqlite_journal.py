"""The SQL of the journal and its leases. Each function runs inside one transaction."""

import time
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

import msgspec

from bitspike.store import sqlite_streams
from bitspike.store.contract import EMPTY, PAGE_BYTES, Committed, Page, Record, Version, Write
from bitspike.store.sqlite_bulk import execute_for_all, select_blobs

_PAGE_RECORDS = 4096

_decode_record = msgspec.msgpack.Decoder(Record).decode


def _state(connection: Connection) -> tuple[Version, bool]:
    """The journal's version, and whether there are any leases."""
    query = """
        SELECT position, token, EXISTS (SELECT * FROM claim_leases)
        FROM (SELECT 1) LEFT JOIN journal ON position = (SELECT max(position) FROM journal)
    """
    position, token, leased = connection.execute(query).fetchone()
    return (position, token) if position else EMPTY, bool(leased)


def _records(connection: Connection, after: int, through: int) -> list[Record]:
    source = "journal WHERE position > ? AND position <= ?"
    rows = select_blobs(connection, "position", "record", source, after, through)
    return [_decode_record(record) for _, record in sorted(rows)]


def _continues(records: list[Record], seen: Version) -> bool:
    return bool(records) and (records[0].position - 1, records[0].follows) == seen


def follow(connection: Connection, seen: Version | None) -> Page | None:
    latest, _ = _state(connection)
    if seen == latest or (seen is None and latest == EMPTY):
        return Page([], latest)
    query = """
        SELECT max(position) FROM (
            SELECT position, sum(size) OVER (ORDER BY position) - size AS before FROM (
                SELECT position, length(record) AS size FROM journal
                WHERE position > ? ORDER BY position LIMIT ?
            )
        ) WHERE before < ?
    """
    after = 0 if seen is None else seen[0]
    (through,) = connection.execute(query, [after, _PAGE_RECORDS, PAGE_BYTES]).fetchone()
    records = _records(connection, after, through or 0)
    return Page(records, latest) if seen is None or _continues(records, seen) else None


def commit(
    connection: Connection, seen: Version, token: int, writes: Sequence[Write]
) -> Committed | None:
    (position, follows), leased = _state(connection)
    missed = []
    if (position, follows) != seen:
        missed = _records(connection, seen[0], position)
        if not _continues(missed, seen):
            return None
    taken = _ids(record.claims for record in missed)
    leases = _leases(connection) if leased else {}
    applied, rows = [], []
    for write in writes:
        applied.append(
            _is_free(write.claims, taken) and _has_turn(write.holder, write.claims, leases)
        )
        if applied[-1]:
            position += 1
            record = Record(position, token, follows, write.claims, write.record)
            rows.append((position, token, msgspec.msgpack.encode(record)))
            follows = token
    execute_for_all(connection, "INSERT INTO journal {values}", rows)
    kept = [write for write, is_applied in zip(writes, applied, strict=True) if is_applied]
    sqlite_streams.apply(connection, kept)
    ended = [(write.holder,) for write in kept if write.holder]
    execute_for_all(connection, "DELETE FROM claim_leases WHERE holder IN ({values})", ended)
    return Committed(applied, missed)


def trim(connection: Connection, first_kept: int, proof: Version) -> None:
    query = """
        DELETE FROM journal
        WHERE position < ? AND EXISTS (SELECT * FROM journal WHERE position = ? AND token = ?)
    """
    connection.execute(query, [first_kept, *proof])


def lease(connection: Connection, holder: str, claims: bytes, seconds: float) -> bool:
    query = """
        INSERT INTO claim_leases (holder, expires_at, claims) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET expires_at = excluded.expires_at, claims = excluded.claims
    """
    connection.execute(query, [holder, time.time() + seconds, claims])
    return _has_turn(holder, claims, _leases(connection))


def _leases(connection: Connection) -> dict[str, set[int]]:
    """By holder, the earliest first."""
    connection.execute("DELETE FROM claim_leases WHERE expires_at <= ?", [time.time()])
    rows = select_blobs(connection, "ticket, holder", "claims", "claim_leases")
    return {holder: _ids([claims]) for _, holder, claims in sorted(rows)}


def _has_turn(holder: str, claims: bytes, leases: dict[str, set[int]]) -> bool:
    for other, taken in leases.items():
        if other == holder:
            break
        if not _is_free(claims, taken):
            return False
    return True


def _ids(claims: Iterable[bytes]) -> set[int]:
    return set(memoryview(b"".join(claims)).cast("q"))


def _is_free(claims: bytes, taken: set[int]) -> bool:
    return not taken or taken.isdisjoint(memoryview(claims).cast("q"))
