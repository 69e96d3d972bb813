"""`bitspike backfill`."""

from typing import TYPE_CHECKING, Annotated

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
from bitspike.cli.stages import stages
from bitspike.cli.terminal import printable, say

if TYPE_CHECKING:
    from bitspike.archive.handover import Effect
    from bitspike.replay.backfill import Summary

_REFUSALS_SHOWN = 5
_EFFECTS: dict["Effect", str] = {
    "created": "new",
    "relearned": "learned again with their history",
    "extended": "brought up to date",
    "unchanged": "knew as much already",
    "refused": "refused",
}


def command(
    prometheus: Annotated[
        str,
        typer.Argument(
            metavar="PROMETHEUS_URL",
            help="Such as http://127.0.0.1:9090. Thanos, Mimir and VictoriaMetrics also serve.",
        ),
    ],
    server: Annotated[
        str, typer.Option(metavar="URL", help="The running bitspike server that is to learn.")
    ] = "http://127.0.0.1:8000",
    api_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", envvar="BITSPIKE_API_KEY", help="One that may write."),
    ] = None,
    match: Match = None,
    since: Since = None,
    until: Until = None,
    headers: Headers = None,
    labels: Labels = None,
    keep_ended: Annotated[
        bool, typer.Option("--keep-ended", help="Also make streams of series that have ended.")
    ] = False,
) -> None:
    """Teach a running server from Prometheus's history.

    Live samples may go on meanwhile. Nobody is notified, and it is safe to stop or to run again.
    """
    selection, http_headers = read_selection(match, since, until, labels), read_headers(headers)
    from contextlib import closing

    from bitspike.replay.backfill import backfill
    from bitspike.replay.live import LiveServer
    from bitspike.replay.prometheus import PrometheusHistory
    from bitspike.replay.query_api import QueryApi

    with (
        closing(QueryApi(prometheus, http_headers)) as api,
        closing(LiveServer(server, api_key and api_key.partition(",")[0])) as live,
        stages(("Reading", "samples"), ("Teaching", "streams")) as (reading, teaching),
    ):
        history = PrometheusHistory(api, selection)
        summary = backfill(history, live, keep_ended, (reading, teaching))
    for note in summary.notes:
        say(f"note: {note}")
    for line in _lines(summary, live.terms.timezone):
        print(printable(line))
    for result in summary.refused[:_REFUSALS_SHOWN]:
        say(f"error: {result.stream}: {result.problem}")
    if summary.refused:
        raise typer.Exit(1)


def _lines(summary: "Summary", timezone: str) -> list[str]:
    from bitspike.replay.wording import span
    from bitspike.situations.wording import counted

    effects = summary.effects
    parts = [f"{effects[each]:,} {words}" for each, words in _EFFECTS.items() if effects[each]]
    lines = [
        f"Read {counted(summary.samples, 'sample')} of {summary.series:,} series, "
        f"{span(summary.first, summary.last, timezone)}.",
        f"{counted(effects.total(), 'stream')} gained {counted(summary.rows, 'row')}"
        f"{': ' * bool(parts)}{', '.join(parts)}.",
    ]
    if summary.ended:
        lines.append(f"Left out {summary.ended:,} that had ended; --keep-ended takes them too.")
    return lines
