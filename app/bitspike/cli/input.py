"""A command's input file, with a progress bar while it is long in the reading."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from bitspike.cli.terminal import say
from bitspike.files.options import ReadOptions

if TYPE_CHECKING:
    from rich.progress import Progress

    from bitspike.files.reader import Block, Reader, Table
    from bitspike.model.config import StreamConfig

_PATIENCE_SECONDS = 0.5


@contextmanager
def open_input(path: Path) -> Iterator[IO[bytes]]:
    if sys.stderr.isatty():
        _announce_compiling()
    if str(path) == "-":
        yield sys.stdin.buffer
    else:
        with path.open("rb") as source:
            yield source


def _announce_compiling() -> None:
    """Otherwise a first run would seem to hang."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _event: object) -> None:
            if not self.announced:
                say("Compiling the models, on this first run only...")
            self.announced = True

        def on_end(self, _event: object) -> None:
            pass

    event.register("numba:compile", Announcer())


def with_progress(reader: "Reader", source: IO[bytes]) -> Iterator["Block"]:
    """The reader's blocks. The bar is for terminals only, and leaves nothing behind."""
    if not sys.stderr.isatty():
        yield from reader
        return
    started, progress = time.monotonic(), None
    size = os.fstat(source.fileno()).st_size if source.seekable() else None
    with ExitStack() as stack:
        for block in reader:
            yield block
            if progress is None and time.monotonic() - started > _PATIENCE_SECONDS:
                progress = stack.enter_context(_progress_bar(size))
            if progress is not None:
                done = source.tell() if size else 0
                progress.update(progress.task_ids[0], completed=done, rows=reader.report.rows)


def _progress_bar(size: int | None) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    progress = Progress(
        BarColumn(),
        TaskProgressColumn(),
        "{task.fields[rows]:,} rows",
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.add_task("", total=size, rows=0)
    return progress


def load_table(path: Path, options: ReadOptions, config: "StreamConfig | None" = None) -> "Table":
    """A whole file in memory. The role of each column is reported on standard error."""
    from bitspike.files.reader import Reader, read_table

    with open_input(path) as source:
        table = read_table(Reader(source, options, config))
    for line in table.report.lines():
        say(line)
    return table
