"""Query parameters that routes share, and the refusal of those that a route does not know."""

import math
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import ParamTypes

from bitspike.errors import InvalidInput
from bitspike.http.searches import SearchOf
from bitspike.model.incidents import Severity
from bitspike.model.timestamps import to_seconds
from bitspike.service.search import Search
from bitspike.store.contract import Status

_TIME = "Unix seconds or RFC 3339, by the rows' timestamps."


async def check_query(request: Request) -> None:
    """A misspelt filter would otherwise answer a different question, with no sign of it."""
    route = request.scope["route"]
    if not request.scope["query_string"]:
        return
    parameters = get_flat_params(route.dependant)
    known = [each.alias for each in parameters if each.field_info.in_ == ParamTypes.query]  # type: ignore[attr-defined]
    extra = (route.openapi_extra or {}).get("parameters", ())
    known += [each["name"] for each in extra if each["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            takes = f"this route takes {', '.join(known)}" if known else "this route takes none"
            raise InvalidInput(f"there is no query parameter {name!r:.60}: {takes}")


def seconds_in(moment: float | str | None, field: str) -> float:
    with suppress(ValueError):
        moment = float(moment) if isinstance(moment, str) else moment
    try:
        # A `+` that was not encoded arrives as a space.
        text = moment[:11] + moment[11:].replace(" ", "+") if isinstance(moment, str) else moment
        if math.isnan(seconds := float(to_seconds([text], 1)[0])):
            raise InvalidInput("this is not a time")
    except InvalidInput as error:
        raise InvalidInput(error.detail, field=field) from error
    return seconds


def _filters(
    names: tuple[str, str], since: str | None, until: str | None, match: Search
) -> dict[str, Any]:
    start = -math.inf if since is None else seconds_in(since, names[0])
    end = math.inf if until is None else seconds_in(until, names[1])
    if end < start:
        raise InvalidInput(f"this is before `{names[0]}`", field=names[1])
    return {"since": start, "until": end, "match": match}


async def _listed(
    match: SearchOf,
    status: Status | None = None,
    severity: Severity | None = None,
    since: Annotated[str | None, Query(description=f"Not resolved before this. {_TIME}")] = None,
    until: Annotated[str | None, Query(description="Opened by this.")] = None,
    before: Annotated[
        str | None, Query(pattern="^[0-9a-f]{1,64}$", description="A page's `next`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> dict[str, Any]:
    plain = {"status": status, "severity": severity, "before": before, "limit": limit}
    return plain | _filters(("since", "until"), since, until, match)


async def _spanned(
    match: SearchOf,
    start: Annotated[str | None, Query(alias="from", description=_TIME)] = None,
    end: Annotated[
        str | None, Query(alias="to", description="By default the latest row's.")
    ] = None,
) -> dict[str, Any]:
    return _filters(("from", "to"), start, end, match)


Listed = Annotated[dict[str, Any], Depends(_listed)]
Spanned = Annotated[dict[str, Any], Depends(_spanned)]
