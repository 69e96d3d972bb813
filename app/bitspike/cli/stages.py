"""How far a long command has come: a bar on a terminal, and elsewhere a line now and then."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bitspike.cli.terminal import say

_SECONDS_BETWEEN_LINES = 10

Report = Callable[[float, int], None]


@contextmanager
def stages(*names: tuple[str, str]) -> Iterator[list[Report]]:
    """For each stage's name and what it counts, a function to tell of its share and its count."""
    # Temporary files are removed on the way out, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not sys.stderr.isatty():
        yield [_in_lines(*each) for each in names]
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), "{task.fields[count]}"
    console = Console(stderr=True)
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as progress:

        def in_bar(name: str, noun: str) -> Report:
            task = progress.add_task(name, total=1, count="", visible=False)
            return lambda share, count: progress.update(
                task, completed=share, count=f"{count:,} {noun}", visible=True
            )

        yield [in_bar(*each) for each in names]


def _in_lines(name: str, noun: str) -> Report:
    said_at = time.monotonic()

    def report(share: float, count: int) -> None:
        nonlocal said_at
        if time.monotonic() > said_at + _SECONDS_BETWEEN_LINES:
            said_at = time.monotonic()
            say(f"{name}: {share:.0%}, {count:,} {noun}")

    return report
