"""Configuring, reading, listing and deleting streams."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from bitspike.errors import InvalidConfig
from bitspike.http import schemas
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.json_rows import parse_json
from bitspike.http.replies import JsonReply
from bitspike.model.config import StreamConfig
from bitspike.service.listing import Order, find_streams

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


class StreamSummary(schemas.Progress):
    name: str
    labels: dict[str, str]
    """From the metric protocol that made the stream."""
    created_at: float
    arrived_at: float | None
    """When the last row came, by the server's clock."""
    timestamp: float | None
    """The greatest that any row has had."""
    bits: float | None
    """Of the last row, like `score`."""
    score: float | None
    surprise: float
    """The highest score of the last five to ten minutes."""
    fields: dict[str, dict[str, Any]]
    """In a listing, each field's last value and band; otherwise, what has been learned of it."""
    incident: schemas.StoredIncident | None
    """The open one."""


class StreamDetail(StreamSummary):
    config: dict[str, Any]


class StreamList(schemas.Schema):
    streams: list[StreamSummary]
    total: int
    """How many match the search."""


class History(schemas.RowResults):
    n: int
    first_row: int
    """Counts from 0 at the stream's start."""
    timestamps: list[float | None] | None
    arrived_at: list[float]
    columns: dict[str, list[schemas.Value]]
    total_bits: list[float]
    muted: list[bool]
    fields: dict[str, dict[str, list[float | None]]]
    """For each field: `bits`, `score`, `observed`, `expected`, `low` and `high`."""


@router.get("/v1/streams", response_model=StreamList)
async def list_streams(
    service: ServiceOf,
    search: Annotated[
        str, Query(max_length=1024, description="Words that the name holds, in any case.")
    ] = "",
    sort: Annotated[Order, Query(description="`surprise` puts open incidents first.")] = "name",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Response:
    """A page of streams."""
    summaries, total = await find_streams(service.store, search, sort, offset, limit)
    now = time.time()
    return JsonReply({"streams": [summary.to_dict(now) for summary in summaries], "total": total})


@router.put(
    "/v1/streams/{name}",
    response_model=StreamDetail,
    responses={201: {"model": StreamDetail}},
    openapi_extra=_CONFIG_BODY,
)
async def configure_stream(
    name: StreamName, request: Request, service: ServiceOf, reset: Reset = False
) -> Response:
    """Create a stream, or replace its config. A change of model is a 409 without `reset`."""
    created, stream = await service.configure(name, await _options(request), reset=reset)
    return JsonReply(stream, 201 if created else 200)


@router.patch("/v1/streams/{name}", response_model=StreamDetail, openapi_extra=_CONFIG_BODY)
async def adjust_stream(
    name: StreamName, request: Request, service: ServiceOf, reset: Reset = False
) -> Response:
    """Replace the top-level settings that are given, and keep the rest."""
    _, stream = await service.configure(name, await _options(request), reset=reset, merge=True)
    return JsonReply(stream)


async def _options(request: Request) -> dict[str, Any]:
    options = parse_json(await request.body() or b"{}")
    if not isinstance(options, dict):
        raise InvalidConfig("a config is a JSON object")
    return options


@router.get("/v1/streams/{name}", response_model=StreamDetail)
async def read_stream(name: StreamName, service: ServiceOf) -> Response:
    """A stream's totals and config, and what has been learned of each field."""
    return JsonReply(await service.describe(name))


@router.delete("/v1/streams/{name}", status_code=204)
async def delete_stream(name: StreamName, service: ServiceOf) -> None:
    """Delete a stream, with its history and incidents."""
    await service.delete(name)


@router.get("/v1/streams/{name}/history", response_model=History)
async def read_history(
    name: StreamName,
    service: ServiceOf,
    limit: Annotated[int | None, Query(ge=1, description="Only this many, the latest.")] = None,
    after: Annotated[int, Query(ge=-1, description="Only rows numbered above this.")] = -1,
) -> Response:
    """The retained rows, with the scores and the expected band that each had on arrival."""
    history = await service.history(name, limit, after + 1)
    return await asyncio.to_thread(lambda: JsonReply(history.to_dict()))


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
