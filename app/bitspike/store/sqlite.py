"""The store that needs no set-up: one SQLite file, which any number of workers may share."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from bitspike.errors import Unavailable
from bitspike.store import sqlite_former, sqlite_journal, sqlite_streams
from bitspike.store.contract import (
    Committed,
    FormerStream,
    Kept,
    Page,
    Recalled,
    Receipt,
    Status,
    Store,
    StoredIncident,
    Version,
    Wanted,
    Write,
    only_erase,
)
from bitspike.store.sqlite_database import Database

FILE_NAME = "bitspike.sqlite3"
_TIDY_ROWS = 20_000
_PROBE_BYTES = 1 << 20


class SqliteStore(Store):
    shards = 1

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / FILE_NAME)
        self._failing = False

    async def commit(
        self, shard: int, seen: Version, token: int, writes: Sequence[Write]
    ) -> Committed | None:
        transact = self._database.delete if only_erase(writes) else self._database.write
        try:
            return await transact(sqlite_journal.commit, seen, token, writes)
        except Unavailable:
            self._failing = True
            raise

    async def publish(self, shard: int) -> None:
        """They are, with the commit."""

    async def follow(self, shard: int, seen: Version | None) -> Page | None:
        return await self._database.read(sqlite_journal.follow, seen)

    async def trim_journal(self, shard: int, first_kept: int, proof: Version) -> None:
        await self._database.write(sqlite_journal.trim, first_kept, proof)

    async def lease_claims(self, shard: int, holder: str, claims: bytes, seconds: float) -> bool:
        return await self._database.write(sqlite_journal.lease, holder, claims, seconds)

    async def heads(self, shard: int) -> AsyncIterator[list[tuple[int, bytes]]]:
        after = -1
        while page := await self._database.read(sqlite_streams.heads, after):
            yield page
            after = max(page)[0]

    async def read(self, shard: int, wanted: Sequence[Wanted]) -> list[Kept]:
        return await self._database.read(sqlite_streams.read, wanted)

    async def recall(self, shard: int, keys: Sequence[tuple[int, str]]) -> list[Recalled | None]:
        return await self._database.read(sqlite_streams.recall, keys)

    async def receipts(self, shard: int, stream: int) -> list[Receipt]:
        rows = await self._database.select("SELECT * FROM receipts WHERE stream = ?", stream)
        return [Receipt(*row) for row in rows]

    async def incidents(
        self, stream: str | None, status: Status | None, before: str | None, limit: int
    ) -> list[StoredIncident]:
        filters = {
            "stream = ?": stream,
            "status = ?": status,
            "id < ?": before,
        }
        given = {clause: value for clause, value in filters.items() if value is not None}
        query = f"""
            SELECT * FROM incidents WHERE {" AND ".join(given) or "true"}
            ORDER BY id DESC LIMIT ?
        """
        rows = await self._database.select(query, *given.values(), limit)
        return [StoredIncident(*row) for row in rows]

    async def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        query = "SELECT cursor, content FROM events WHERE cursor > ? ORDER BY cursor LIMIT ?"
        return await self._database.select(query, after, limit)

    async def last_cursor(self) -> int:
        rows = await self._database.select("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
        return int(rows[0][0]) if rows else 0

    async def tidy(self, events_through: int, resolved_incidents: int) -> None:
        def work(connection: Connection) -> None:
            now = time.time()
            connection.execute("DELETE FROM events WHERE cursor <= ?", [events_through])
            connection.execute("DELETE FROM task_leases WHERE expires_at <= ?", [now])
            connection.execute(
                """DELETE FROM receipts WHERE (stream, key) IN (
                    SELECT stream, key FROM receipts WHERE expires_at <= ? LIMIT ?
                )""",
                [now, _TIDY_ROWS],
            )
            connection.execute(
                """DELETE FROM incidents WHERE id IN (
                    SELECT id FROM incidents WHERE status = 'resolved'
                    ORDER BY id DESC LIMIT ? OFFSET ?
                )""",
                [_TIDY_ROWS, resolved_incidents],
            )

        await self._database.write(work)
        # Many small deletions add up. The journal's own churn stays well below half of the file.
        query = "SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count"
        [(free, pages)] = await self._database.select(query)
        await self._database.shrink(min(free - pages // 2, _TIDY_ROWS))

    async def lease(self, name: str, holder: str, seconds: float) -> bool:
        query = """
            INSERT INTO task_leases VALUES (:name, :holder, :now + :seconds)
            ON CONFLICT DO UPDATE SET holder = :holder, expires_at = :now + :seconds
            WHERE holder = :holder OR expires_at <= :now
        """
        given = {"name": name, "holder": holder, "seconds": seconds}
        return await self._database.write(
            lambda connection: connection.execute(query, given | {"now": time.time()}).rowcount > 0
        )

    async def documents(self, kind: str) -> dict[str, bytes]:
        query = "SELECT key, content FROM documents WHERE kind = ?"
        return dict(await self._database.select(query, kind))

    async def put_document(self, kind: str, key: str, content: bytes) -> None:
        await self._change("REPLACE INTO documents VALUES (?, ?, ?)", kind, key, content)

    async def delete_document(self, kind: str, key: str) -> bool:
        return await self._change("DELETE FROM documents WHERE kind = ? AND key = ?", kind, key) > 0

    async def add_counts(self, counts: Mapping[str, int]) -> dict[str, int]:
        query = """
            INSERT INTO counts VALUES (?, ?)
            ON CONFLICT DO UPDATE SET total = total + excluded.total
        """
        if counts:
            await self._database.write(
                lambda connection: connection.executemany(query, counts.items()).rowcount
            )
        return dict(await self._database.select("SELECT key, total FROM counts"))

    async def probe(self) -> None:
        # A few bytes may still fit on a disk that has just refused a real write.
        size = _PROBE_BYTES if self._failing else 8
        await self._change("REPLACE INTO documents VALUES ('probe', '', randomblob(?))", size)
        self._failing = False

    async def former_streams(self, limit: int) -> list[FormerStream]:
        return await self._database.read(sqlite_former.streams, limit)

    async def drop_former(self, names: Sequence[str]) -> None:
        if not await self._database.read(sqlite_former.has_tables):
            return  # With no write, a server starts on a full disk too.
        if await self._database.write(sqlite_former.drop, names):
            await self._database.vacuum()

    async def close(self) -> None:
        await self._database.close()

    async def _change(self, query: str, *parameters: object) -> int:
        return await self._database.write(
            lambda connection: connection.execute(query, parameters).rowcount
        )
