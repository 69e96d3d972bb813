"""What `bitspike backfill` asks of a server."""

import asyncio

from fastapi import APIRouter, Request, Response

from bitspike.archive.backfill import checked_grafts, graft_all
from bitspike.archive.handover import MEDIA_TYPE, Results, Terms, read_parcel
from bitspike.http.bodies import body_of
from bitspike.http.dependencies import ServiceOf
from bitspike.http.monitoring import MonitoringOf
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.protocols.metadata import METRIC_TYPE_DOCUMENTS

router = APIRouter(tags=["backfill"])


@router.get("/v1/backfill", responses=replying(Terms))
async def read_backfill_terms(service: ServiceOf, monitoring: MonitoringOf) -> Response:
    """The settings by which this server turns series into streams."""
    heard = await service.store.documents(METRIC_TYPE_DOCUMENTS)
    ingest = monitoring.config.ingest.model_dump(mode="json", exclude_unset=True)
    types = {metric: each.decode() for metric, each in heard.items()}
    return JsonReply(Terms(service.settings.model, service.settings.timezone, ingest, types))


@router.post(
    "/v1/backfill",
    responses=replying(Results),
    openapi_extra={"requestBody": {"content": {MEDIA_TYPE: {}}}},
)
async def backfill(request: Request, service: ServiceOf, monitoring: MonitoringOf) -> Response:
    """Learn streams' histories, reporting no incident. The body is `bitspike backfill`'s own."""
    async with body_of(request) as body:
        parcel = await asyncio.to_thread(read_parcel, body)
        grafts = await asyncio.to_thread(checked_grafts, parcel.streams)
        if parcel.lesson is not None:
            await request.app.state.situations.learn(parcel.lesson)
        await monitoring.ingestor.declare(parcel.types)
        return JsonReply(Results(await graft_all(service, grafts)))
