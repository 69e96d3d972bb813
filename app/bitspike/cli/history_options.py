"""The options that say which of a Prometheus's history to read."""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitspike.errors import InvalidInput

if TYPE_CHECKING:
    from bitspike.replay.prometheus import Selection

DEFAULT_SINCE = "14d"
"""The calendar then knows each day of the week twice. Prometheus keeps 15 days by default."""

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdwy])")
_HEADER = re.compile(r"\s*([\w-]+)\s*:\s*([ -~]*?)\s*", re.ASCII)

Match = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SELECTOR", help='Series to read, such as {job="api"}; repeatable. Default: all.'
    ),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="A span before the end, such as 36h, or a time: RFC 3339 or Unix seconds. "
        f"Default: {DEFAULT_SINCE}.",
    ),
]
Until = Annotated[
    str | None, typer.Option(metavar="WHEN", help="A span before now, or a time. Default: now.")
]
Headers = Annotated[
    list[str] | None,
    typer.Option(
        "--http-header",
        "-H",
        metavar="'NAME: VALUE'",
        help="For Prometheus; repeatable. @FILE has one to a line, which keeps secrets unseen.",
    ),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="NAME=VALUE",
        help="A label that remote-write adds; repeatable. With no value, one to remove.",
    ),
]


def read_selection(
    match: list[str] | None, since: str | None, until: str | None, labels: list[str] | None
) -> "Selection":
    from bitspike.replay.prometheus import Selection

    now = time.time()
    end = min(read_moment(until, now, "--until"), now) if until else now
    start = max(read_moment(since or DEFAULT_SINCE, end, "--since"), 0)
    if start >= end:
        raise typer.BadParameter("it must be earlier than --until, and now", param_hint="--since")
    pairs = [each.partition("=") for each in labels or ()]
    if not all(name and equals and name != "__name__" for name, equals, _ in pairs):
        raise typer.BadParameter("it should be like cluster=eu", param_hint="--label")
    given = {name: text for name, _, text in pairs}
    return Selection(match or (), start, end if end < now else None, given)


def read_moment(text: str, before: float, option: str) -> float:
    from bitspike.model.timestamps import to_seconds

    if not _DURATION_PART.sub("", text):
        parts = _DURATION_PART.findall(text)
        return before - sum(float(count) * _UNITS[unit] for count, unit in parts)
    try:
        # A small number is far likelier a span that lacks its unit than a day in 1970.
        is_number = re.fullmatch(r"[0-9]{9,}(\.[0-9]*)?", text)
        return to_seconds([float(text) if is_number else text], 1).item()
    except InvalidInput:
        reason = f"{text!r} is not like 14d, 1h30m, 2027-01-31T09:00:00Z or Unix seconds"
        raise typer.BadParameter(reason, param_hint=option) from None


def read_headers(given: list[str] | None) -> dict[str, str]:
    headers = {}
    for text in given or ():
        is_file = text.startswith("@")
        lines = Path(text[1:]).read_text(errors="replace").splitlines() if is_file else [text]
        for line in filter(str.strip, lines):
            if (found := _HEADER.fullmatch(line)) is None:
                # It may be a secret, and so is not quoted.
                raise typer.BadParameter("a header is 'Name: value', in ASCII", param_hint="-H")
            headers[found[1]] = found[2]
    return headers
