"""What Prometheus scrapes."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bitspike.errors import Unavailable
from bitspike.http.dependencies import ServiceOf, SituationsOf
from bitspike.http.monitoring import MonitoringOf
from bitspike.notify import exposition

router = APIRouter(tags=["monitoring"])


@router.get("/metrics", response_class=Response)
async def metrics(
    service: ServiceOf, monitoring: MonitoringOf, situations: SituationsOf
) -> Response:
    """The service's health and each stream's latest figures, in Prometheus's text format."""
    page = exposition.Page()
    exposition.add_worker(page, service)
    try:
        exposition.add_tally(page, await monitoring.tally.totals())
        await exposition.add_backlog(page, service)
        exposition.add_situations(page, await situations.open())
        await exposition.add_streams(page, service, monitoring.config.notify.max_series)
    except Unavailable:
        page.add("store_up", 0, {})
    else:
        page.add("store_up", 1, {})
    text = await asyncio.to_thread(generate_latest, page)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
