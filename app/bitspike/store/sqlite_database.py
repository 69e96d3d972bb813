"""One SQLite file, reached from asyncio through a writing thread and a reading thread."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import portalocker

from bitspike.errors import DamagedState, Unavailable
from bitspike.store import sqlite_former
from bitspike.store.contract import LAYOUT_VERSION, check_layout

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Work: TypeAlias = Callable[Concatenate[sqlite3.Connection, Arguments], Result]

_BUSY_SECONDS = 10
_RESERVE_BYTES = 8 << 20
_PAGES_MOVED_AT_ONCE = 256
_SETTINGS = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = FAST;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -2048;
    PRAGMA wal_autocheckpoint = 256;
    PRAGMA journal_size_limit = 4718592;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._turn = path.with_name(f"{path.name}-turn").open("ab")
        except OSError as error:
            raise Unavailable(f"cannot use the folder {path.parent}: {error.strerror}") from error
        self._reserve = path.with_name(f"{path.name}-reserve")
        """Room on the disk that is kept for deleting, which SQLite too must first write down."""
        self._is_short = True
        """Whether the reserve may be missing."""
        self._writing = ThreadPoolExecutor(1, "sqlite-write")
        self._reading = ThreadPoolExecutor(1, "sqlite-read")
        try:
            with self._translating_errors(), self._taking_turn():
                self._writer, self._reader = self._connect(), self._connect()
                self._create_tables()
        except BaseException:
            self._turn.close()
            raise

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=1024,
        )
        connection.executescript(_SETTINGS)
        return connection

    def _create_tables(self) -> None:
        layout = self._writer.execute("PRAGMA user_version").fetchone()[0]
        check_layout(layout, str(self._path))
        if layout < LAYOUT_VERSION:
            script = (files("bitspike.store") / "schema.sql").read_text()
            if layout:
                script = sqlite_former.SET_ASIDE + script + sqlite_former.MOVE_INCIDENTS
            self._writer.executescript(
                f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {LAYOUT_VERSION}; COMMIT;"
            )

    async def write(
        self, work: Work[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def transact() -> Result:
            with self._taking_turn():
                if self._is_short:
                    self._refill_reserve()
                return self._transact(lambda connection: work(connection, *args, **kwargs))

        return await asyncio.get_running_loop().run_in_executor(self._writing, transact)

    async def delete(
        self, work: Work[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """A write that frees pages. It works on a full disk, and gives them back to that."""

        def measured(connection: sqlite3.Connection) -> tuple[Result, int]:
            before = _free_pages(connection)
            return work(connection, *args, **kwargs), _free_pages(connection) - before

        def transact() -> tuple[Result, int]:
            with self._taking_turn():
                try:
                    return self._transact(measured)
                except Unavailable:
                    self._reserve.unlink(missing_ok=True)
                    return self._transact(measured)

        result, pages = await asyncio.get_running_loop().run_in_executor(self._writing, transact)
        if self._is_short or pages >= _PAGES_MOVED_AT_ONCE:
            await self.shrink(pages)
        return result

    async def shrink(self, pages: int) -> None:
        """Cut about this many free pages off the file, in steps between which others can write."""

        def step() -> None:
            with self._taking_turn(), self._translating_errors():
                self._writer.executescript(f"PRAGMA incremental_vacuum({_PAGES_MOVED_AT_ONCE})")
                # It fails while the file is longer, with what is logged, than the disk allows.
                with suppress(sqlite3.OperationalError):
                    self._writer.executescript("PRAGMA wal_checkpoint(TRUNCATE)")

        with suppress(Unavailable):
            for _ in range(0, pages, _PAGES_MOVED_AT_ONCE):
                await asyncio.get_running_loop().run_in_executor(self._writing, step)

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            with self._translating_errors(), self._writer as connection:
                connection.execute("BEGIN IMMEDIATE")
                return work(connection)
        except Unavailable:
            self._is_short = True
            raise

    def _refill_reserve(self) -> None:
        try:
            with self._reserve.open("ab") as file:
                file.write(bytes(max(_RESERVE_BYTES - file.tell(), 0)))
        except OSError as error:
            detail = f"{error.strerror}; delete streams, or make room"
            raise Unavailable(f"SQLite cannot use {self._path.name}: {detail}") from error
        self._is_short = False

    async def read(
        self, work: Work[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def transact() -> Result:
            with self._translating_errors(), self._reader as connection:
                connection.execute("BEGIN")
                return work(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._reading, transact)

    async def select(self, query: str, *parameters: object) -> list[Any]:
        return await self.read(lambda connection: connection.execute(query, parameters).fetchall())

    async def vacuum(self) -> None:
        """Rewrite the file without its free pages, if the disk has room for that."""

        def rewrite() -> None:
            with suppress(Unavailable), self._translating_errors(), self._taking_turn():
                self._writer.executescript(
                    "PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY;"
                    "PRAGMA wal_checkpoint(TRUNCATE);"
                )

        await asyncio.get_running_loop().run_in_executor(self._writing, rewrite)

    async def close(self) -> None:
        def finish() -> None:
            self._reading.shutdown()
            self._writing.shutdown()
            with self._turn, self._taking_turn():
                self._reader.close()
                self._writer.close()

        await asyncio.to_thread(finish)

    @contextmanager
    def _taking_turn(self) -> Iterator[None]:
        """SQLite's own lock is polled for, so a busy worker can keep another out for long.

        This also keeps a checkpoint from overlapping another worker's commit, which before
        SQLite 3.51.3 could corrupt the file (sqlite.org/wal.html, "The WAL-Reset Bug").
        """
        portalocker.lock(self._turn, portalocker.LOCK_EX)
        try:
            yield
        finally:
            portalocker.unlock(self._turn)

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


def _free_pages(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA freelist_count").fetchone()[0])
