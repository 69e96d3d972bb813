"""The store that needs no set-up: one SQLite file, which any number of workers may share."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from bitspike.errors import Unavailable
from bitspike.store import sqlite_streams
from bitspike.store.contract import (
    Loaded,
    Outcome,
    Recalled,
    Status,
    Store,
    StoredIncident,
    Version,
    Write,
)
from bitspike.store.sqlite_database import Database

FILE_NAME = "bitspike.sqlite3"
_PAGE_SIZE = 256
_TIDY_ROWS = 20_000
_PROBE_BYTES = 1 << 20


class SqliteStore(Store):
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / FILE_NAME)
        self._failing = False

    async def commit(self, writes: Sequence[Write], holder: str) -> list[Outcome]:
        try:
            return await self._database.write(
                lambda connection: sqlite_streams.commit(connection, writes, holder)
            )
        except Unavailable as error:
            self._failing = True
            return [error] * len(writes)

    async def load(self, known: Mapping[str, Version]) -> list[Loaded]:
        return await self._database.read(lambda connection: sqlite_streams.load(connection, known))

    async def recent(self, name: str, count: int) -> tuple[bytes, list[bytes]] | None:
        return await self._database.read(
            lambda connection: sqlite_streams.recent(connection, name, count)
        )

    async def recall(self, keys: Sequence[tuple[str, str]]) -> list[Recalled | None]:
        return await self._database.read(lambda connection: sqlite_streams.recall(connection, keys))

    async def dump(self, name: str) -> Write | None:
        return await self._database.read(lambda connection: sqlite_streams.dump(connection, name))

    async def summaries(self) -> AsyncIterator[dict[str, bytes]]:
        query = "SELECT name, summary FROM streams WHERE name > ? ORDER BY name LIMIT ?"
        after = ""
        while rows := await self._database.select(query, after, _PAGE_SIZE):
            yield dict(rows)
            after = rows[-1][0]

    async def count(self) -> int:
        return int((await self._database.select("SELECT count(*) FROM streams"))[0][0])

    async def incidents(
        self, stream: str | None, status: Status | None, before: str | None, limit: int
    ) -> list[StoredIncident]:
        filters = {
            "stream = (SELECT id FROM streams WHERE name = ?)": stream,
            "status = ?": status,
            "id < ?": before,
        }
        given = {clause: value for clause, value in filters.items() if value is not None}
        query = f"""
            SELECT id, status, content FROM incidents WHERE {" AND ".join(given) or "true"}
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
            connection.execute("DELETE FROM leases WHERE expires_at <= ?", [now])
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

    async def lease(self, name: str, holder: str, seconds: float) -> bool:
        return await self._lease("task", name, holder, seconds)

    async def lease_stream(self, name: str, holder: str, seconds: float) -> bool:
        return await self._lease("stream", name, holder, seconds)

    async def _lease(self, kind: str, name: str, holder: str, seconds: float) -> bool:
        query = """
            INSERT INTO leases VALUES (:kind, :name, :holder, :now + :seconds)
            ON CONFLICT DO UPDATE SET holder = :holder, expires_at = :now + :seconds
            WHERE holder = :holder OR expires_at <= :now
        """
        given = {"kind": kind, "name": name, "holder": holder, "seconds": seconds}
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

    async def close(self) -> None:
        await self._database.close()

    async def _change(self, query: str, *parameters: object) -> int:
        return await self._database.write(
            lambda connection: connection.execute(query, parameters).rowcount
        )
