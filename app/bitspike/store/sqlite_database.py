"""One SQLite file, reached from asyncio through a writing thread and a reading thread."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from bitspike.errors import DamagedState, Unavailable
from bitspike.store.contract import LAYOUT_VERSION, check_layout

Result = TypeVar("Result")

_BUSY_SECONDS = 10
_ROWS_PER_STATEMENT = 128
_SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = FAST;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -32768;
    PRAGMA wal_autocheckpoint = 4096;
    PRAGMA journal_size_limit = 33554432;
"""


class Database:
    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"cannot make the folder {path.parent}: {error.strerror}") from error
        self._writer = _Session(path, "BEGIN IMMEDIATE")
        self._writer.create_tables()
        self._reader = _Session(path, "BEGIN")

    async def write(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await self._writer.run(work)

    async def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await self._reader.run(work)

    async def select(self, query: str, *parameters: object) -> list[Any]:
        return await self.read(lambda connection: connection.execute(query, parameters).fetchall())

    async def close(self) -> None:
        for session in (self._reader, self._writer):
            await asyncio.to_thread(session.close)


class _Session:
    def __init__(self, path: Path, begin: str) -> None:
        self._path = path
        self._begin = begin
        self._thread = ThreadPoolExecutor(1, "sqlite")
        with self._translating_errors():
            self._connection = sqlite3.connect(
                path,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=1024,
            )
            self._connection.executescript(_SETTINGS)

    def create_tables(self) -> None:
        with self._translating_errors():
            if layout := self._connection.execute("PRAGMA user_version").fetchone()[0]:
                check_layout(layout, str(self._path))
                return
            schema = (files("bitspike.store") / "schema.sql").read_text()
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {LAYOUT_VERSION}; COMMIT;"
            )

    def run(self, work: Callable[[sqlite3.Connection], Result]) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        with self._translating_errors(), self._connection as connection:
            connection.execute(self._begin)
            return work(connection)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise Unavailable(f"SQLite cannot use {self._path.name}: {error}") from error
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamagedState(f"{self._path.name} is damaged: {error}") from error
            raise

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()


def insert_all(connection: sqlite3.Connection, query: str, rows: Sequence[Sequence[Any]]) -> None:
    """Run a query with `{values}` in it, on many rows at a time.

    `executemany` gives up the interpreter lock at each row, and then waits behind the event loop.
    """
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = rows[start : start + _ROWS_PER_STATEMENT]
        places = f"({','.join('?' * len(part[0]))})"
        values = f"VALUES {','.join([places] * len(part))}"
        connection.execute(query.format(values=values), list(chain.from_iterable(part)))
