"""`bitspike score`."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from bitspike.cli.columns import title_of
from bitspike.cli.input import open_input, with_progress
from bitspike.cli.options import ConfigFile, InputFile, check_folder, check_plot, load_config
from bitspike.cli.terminal import printable, say
from bitspike.files.options import ReadOptions

if TYPE_CHECKING:
    from bitspike.model.scores import Scores
    from bitspike.model.stream import Stream

_ALERTS_SHOWN = 10


def command(
    file: InputFile,
    options: ReadOptions,
    config: ConfigFile = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="adaptive|universal", help="Replaces the config's model."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.png", help="Draw values, band, bits and incidents.", callback=check_plot
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT.csv",
            help="Write here, whole or not at all.",
            callback=check_folder,
        ),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print no summary.")] = False,
) -> None:
    """Score each row of a file.

    Writes CSV: the input's columns, then bits, total_bits, score and alert. The role given to
    each column, and the latest alerts, go to standard error.
    """
    from bitspike.files.outline import Outline
    from bitspike.files.reader import Reader
    from bitspike.files.scored import ScoredCsv, score_blocks
    from bitspike.model.stream import Stream

    settings = load_config(config).model_dump(exclude_unset=True)
    stream = Stream(settings | ({"model": model} if model else {}), retain=False)
    outline, alerts, latest = Outline(), 0, deque[str](maxlen=_ALERTS_SHOWN)
    with open_input(file) as source, _writing(output) as write:
        reader = Reader(source, options, stream.config)
        scored = ScoredCsv(reader.report)
        for block, scores in score_blocks(stream, with_progress(reader, source)):
            write(scored.rows(block.records, scores))
            latest += (raised := _alert_lines(scores, block.records.lines))
            alerts += len(raised)
            if plot:
                outline.add(scores, block.batch.timestamps)
        write(scored.header())
    if late := scored.left_out():
        say(f"note: scored, but too late for the header: {', '.join(late)}")
    if not quiet:
        for line in (*reader.report.lines(), *latest, _summary(stream, alerts)):
            say(line)
    if plot and stream.n:
        from bitspike.files.plot import save_plot

        save_plot(outline, title_of(file), plot)


def _alert_lines(scores: "Scores", lines: Sequence[int]) -> list[str]:
    alerts = (event.incident for event in scores.events if event.kind != "resolved")
    return [
        f"{incident.severity} on line {lines[row]}: {incident.explanation}"
        for row, incident in zip(scores.alert_codes.nonzero()[0].tolist(), alerts, strict=True)
    ]


def _summary(stream: "Stream", alerts: int) -> str:
    if not stream.n:
        return "no rows"
    rate = stream.total_bits / stream.n
    counts = f"{_counted(stream.n, 'row')}, {stream.total_bits:,.1f} bits ({rate:.2f} a row)"
    if not stream.ready:
        return f"{counts}; too few to alert on ({stream.warm_up:.0%} of the warm-up)"
    shown = f" (the last {_ALERTS_SHOWN} are above)" * (alerts > _ALERTS_SHOWN)
    return f"{counts}, {_counted(alerts, 'alert')}{shown}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@contextmanager
def _writing(path: Path | None) -> Iterator[Callable[[str], object]]:
    """UTF-8 whatever the locale. A file is replaced only once all has gone well."""
    if path is None and sys.stdout.isatty():
        yield lambda text: sys.stdout.write("\n".join(map(printable, text.split("\n"))))
        return
    with _opened(path) as file:
        yield lambda text: file.write(text.encode())


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None or (path.exists() and not path.is_file()):
        with open(path or sys.stdout.fileno(), "wb", closefd=path is not None) as file:
            yield file
        return
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
