"""Configuring, reading, listing and deleting streams."""

import asyncio
import time
from typing import Annotated, Any, Literal, TypedDict

from fastapi import APIRouter, Query, Request, Response
from msgspec import Meta

from bitspike.errors import InvalidConfig
from bitspike.http import schemas
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.json_rows import parse_json
from bitspike.http.replies import JsonReply
from bitspike.http.searches import SearchOf
from bitspike.http.struct_schemas import replying
from bitspike.model.config import StreamConfig
from bitspike.service.history import HistoryReply
from bitspike.service.listing import Filter
from bitspike.service.standing import add_standing, with_standing
from bitspike.service.states import Census, State, census
from bitspike.service.summary import StreamDetail, Summary

router = APIRouter(tags=["streams"])

_CONFIG_EXAMPLE = {"fields": {"requests": {"type": "counter"}}, "direction": "up"}
_CONFIG_BODY = {
    "requestBody": {
        "content": {
            "application/json": {
                "schema": schemas.reference(StreamConfig),
                "example": _CONFIG_EXAMPLE,
            }
        }
    }
}

Reset = Annotated[bool, Query(description="Forget the rows, history and incidents.")]


class StreamList(TypedDict):
    streams: list[Summary]
    total: Annotated[int, Meta(description="How many match the search.")]


@router.get("/v1/states", responses=replying(Census))
async def count_states(service: ServiceOf) -> Response:
    """How many streams cannot be relied on to alert just now, for each reason."""
    return JsonReply(census(await service.catalogues(), time.time()))


@router.get("/v1/streams", responses=replying(StreamList))
async def list_streams(
    service: ServiceOf,
    search: SearchOf,
    state: State | None = None,
    sort: Annotated[
        Literal["name", "surprise", "recent"],
        Query(description="`surprise` puts open incidents first."),
    ] = "name",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Response:
    """A page of streams."""
    summaries, total = await service.streams(Filter(search, state), sort, offset, limit)
    await add_standing(service, summaries)
    return JsonReply(StreamList(streams=summaries, total=total))


@router.put(
    "/v1/streams/{name}",
    responses=replying(StreamDetail) | {201: replying(StreamDetail)[200]},
    openapi_extra=_CONFIG_BODY,
)
async def configure_stream(
    name: StreamName, request: Request, service: ServiceOf, reset: Reset = False
) -> Response:
    """Create a stream, or replace its config. A change of model is a 409 without `reset`."""
    created, stream = await service.configure(name, await _options(request), reset=reset)
    return JsonReply(await with_standing(service, stream), 201 if created else 200)


@router.patch("/v1/streams/{name}", responses=replying(StreamDetail), openapi_extra=_CONFIG_BODY)
async def adjust_stream(
    name: StreamName, request: Request, service: ServiceOf, reset: Reset = False
) -> Response:
    """Replace the top-level settings that are given, and keep the rest."""
    _, stream = await service.configure(name, await _options(request), reset=reset, merge=True)
    return JsonReply(await with_standing(service, stream))


async def _options(request: Request) -> dict[str, Any]:
    options = parse_json(await request.body() or b"{}")
    if not isinstance(options, dict):
        raise InvalidConfig("a config is a JSON object")
    return options


@router.get("/v1/streams/{name}", responses=replying(StreamDetail))
async def read_stream(name: StreamName, service: ServiceOf) -> Response:
    """A stream's totals and config, and what has been learned of each field."""
    return JsonReply(await with_standing(service, await service.describe(name)))


@router.delete("/v1/streams/{name}", status_code=204)
async def delete_stream(name: StreamName, service: ServiceOf) -> None:
    """Delete a stream, with its history and incidents."""
    await service.delete(name)


@router.get("/v1/streams/{name}/history", responses=replying(HistoryReply))
async def read_history(
    name: StreamName,
    service: ServiceOf,
    limit: Annotated[int | None, Query(ge=1, description="Only this many, the latest.")] = None,
    after: Annotated[int, Query(ge=-1, description="Only rows numbered above this.")] = -1,
    before: Annotated[int | None, Query(ge=0, description="Only rows numbered below this.")] = None,
) -> Response:
    """The retained rows, with the scores and the expected band that each had on arrival."""
    history = await service.history(name, limit if before is None else None, after + 1)

    def reply() -> Response:
        rows = history.to_dict()
        if before is not None:
            stop = min(max(before - rows["first_row"], 0), history.batch.size)
            start = max(stop - limit, 0) if limit else 0
            rows = _cut(rows, slice(start, stop)) | {"first_row": rows["first_row"] + start}
        return JsonReply(rows)

    return await asyncio.to_thread(reply)


def _cut(part: Any, rows: slice) -> Any:
    if isinstance(part, dict):
        return {name: _cut(each, rows) for name, each in part.items()}
    return part if part is None or isinstance(part, int) else part[rows]


@router.get("/v1/streams/{name}/density", response_model=dict[str, Any])
async def read_density(
    name: StreamName,
    service: ServiceOf,
    field: Annotated[str | None, Query(description="Needed if there are several.")] = None,
    points: Annotated[int, Query(ge=2, le=2000)] = 200,
) -> Response:
    """The law of a field's next value: its density and quantiles, or each label's probability."""
    stream = await service.model(name)
    return JsonReply(await service.run_long(stream.density, field, points))
