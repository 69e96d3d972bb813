"""Stored incidents, and the windows that mute them."""

import time
from typing import Annotated, TypedDict

from fastapi import APIRouter, Response
from msgspec import Meta
from pydantic import ConfigDict, Field

from bitspike.errors import InvalidInput
from bitspike.http import schemas
from bitspike.http.dependencies import ServiceOf
from bitspike.http.queries import Listed, seconds_in
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.model.timestamps import LATEST
from bitspike.service.mutes import Mute
from bitspike.service.names import check_name
from bitspike.shards.incidents import IncidentReply

router = APIRouter(tags=["incidents"])


class IncidentList(TypedDict):
    incidents: list[IncidentReply]
    next: Annotated[
        str | None, Meta(description="The `before` of the next page, if there may be one.")
    ]


class NewMute(schemas.Schema):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"pattern": "db-*", "seconds": 3600, "reason": "upgrade"}]},
    )

    pattern: str = Field(min_length=1, max_length=1024)
    """A name, or a glob such as `db-*` or `node_*{instance="a:9100"}`."""
    starts_at: float | str | None = None
    """Unix seconds or RFC 3339; now by default."""
    ends_at: float | str | None = None
    seconds: float | None = Field(None, gt=0, le=LATEST)
    """How long it lasts, instead of `ends_at`."""
    reason: str = Field("", max_length=1024)


class MuteList(TypedDict):
    mutes: list[Mute]


@router.get("/v1/incidents", responses=replying(IncidentList))
async def list_incidents(
    service: ServiceOf, filters: Listed, stream: str | None = None
) -> Response:
    """Incidents, the most recently detected first."""
    records = await service.incidents(None if stream is None else check_name(stream), **filters)
    following = records[-1].id if len(records) == filters["limit"] else None
    return JsonReply(IncidentList(incidents=[each.to_reply() for each in records], next=following))


@router.get("/v1/mutes", responses=replying(MuteList))
async def list_mutes(service: ServiceOf) -> Response:
    """Every mute window, the earliest first."""
    return JsonReply(MuteList(mutes=await service.mutes.refresh()))


@router.post("/v1/mutes", response_model=Mute, status_code=201)
async def add_mute(mute: NewMute, service: ServiceOf) -> Response:
    """Rows of matching streams in this window are scored, but neither learned nor alerted on."""
    if (mute.ends_at is None) == (mute.seconds is None):
        raise InvalidInput("give either ends_at or seconds")
    starts_at = time.time() if mute.starts_at is None else seconds_in(mute.starts_at, "starts_at")
    ends_at = starts_at + mute.seconds if mute.seconds else seconds_in(mute.ends_at, "ends_at")
    return JsonReply(await service.mutes.add(mute.pattern, starts_at, ends_at, mute.reason), 201)


@router.delete("/v1/mutes/{id}", status_code=204)
async def delete_mute(id: str, service: ServiceOf) -> None:
    """End a mute window now."""
    await service.mutes.delete(id)
