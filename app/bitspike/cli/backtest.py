"""`bitspike backtest`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bitspike.cli.history_options import (
    Headers,
    Labels,
    Match,
    Since,
    Until,
    read_headers,
    read_selection,
)
from bitspike.cli.input import open_input
from bitspike.cli.stages import stages
from bitspike.cli.terminal import printable, say
from bitspike.files.options import ReadOptions


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROMETHEUS_URL|FILE",
            help="A file is a table, or NDJSON with a series to a line; - is standard input.",
        ),
    ],
    options: ReadOptions,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The server's rules and destinations.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="adaptive|universal", help="Default: adaptive.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Also that of the output. Default: UTC.")
    ] = None,
    severity: Annotated[
        Literal["warning", "critical"],
        typer.Option(help="The least that is a page, where the config has no destination."),
    ] = "critical",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    match: Match = None,
    since: Since = None,
    until: Until = None,
    headers: Headers = None,
    labels: Labels = None,
) -> None:
    """Print the pages that a server would have sent over a history.

    No store is opened, and nobody is notified. As for `bitspike serve`, the config, the model and
    the time zone can also be set in the environment.
    """
    is_url = "://" in source
    if not is_url and any([match, since, until, headers, labels]):
        raise typer.BadParameter("--match, --since, --until, -H and --label need a Prometheus URL")
    if is_url and options != ReadOptions():
        raise typer.BadParameter("the options that say how to read a file need a file")
    selection, http_headers = read_selection(match, since, until, labels), read_headers(headers)
    import asyncio
    from contextlib import ExitStack, closing

    import msgspec

    from bitspike.http.config_file import load_config_file
    from bitspike.replay.backtest import Setup, backtest
    from bitspike.replay.backtest_text import lines_of
    from bitspike.replay.file import FileHistory
    from bitspike.replay.prometheus import PrometheusHistory
    from bitspike.replay.query_api import QueryApi
    from bitspike.service.settings import Settings

    # With a host of its own, since one in the environment would need a key.
    given = Settings.read(config=config, model=model, timezone=timezone, host="127.0.0.1")
    setup = Setup(load_config_file(given.config), given.model, given.timezone, severity)
    with ExitStack() as stack:
        history: FileHistory | PrometheusHistory
        if is_url:
            api = stack.enter_context(closing(QueryApi(source, http_headers)))
            history = PrometheusHistory(api, selection)
        else:
            file = stack.enter_context(open_input(Path(source)))
            history = stack.enter_context(closing(FileHistory(file, options, _stream_of(source))))
        reading, replaying = stack.enter_context(
            stages(("Reading", "values"), ("Replaying", "samples"))
        )
        result = asyncio.run(backtest(history, setup, (reading, replaying)))
    for note in result.notes:
        say(f"note: {note}")
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(result)).decode())
        return
    for line in lines_of(result, given.timezone):
        print(printable(line))


def _stream_of(file: str) -> str:
    """The file's name, up to its first dot."""
    name = "".join(filter(str.isprintable, Path(file).name.partition(".")[0]))
    return "input" if name in ("", "-") else name
