"""Events of situations, or of incidents, as they happen."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query
from sse_starlette import EventSourceResponse, ServerSentEvent

from bitspike.errors import Unavailable
from bitspike.http.dependencies import ServiceOf, SituationsOf
from bitspike.model.incidents import Severity
from bitspike.notify.events import Subject, event_of, is_of, series_in, severity_in
from bitspike.shards.notices import Notice

router = APIRouter(tags=["monitoring"])

_PAGE = 500
_SEND_SECONDS = 60
_RETRY_SECONDS = 0.25


@router.get("/v1/events", response_class=EventSourceResponse)
async def events(
    service: ServiceOf,
    situations: SituationsOf,
    of: Subject = "situations",
    stream: Annotated[str | None, Query(description="Only this stream's events.")] = None,
    severity: Annotated[Severity, Query(description="The least severity.")] = "warning",
    after: Annotated[int | None, Query(ge=0, description="An event's id; 0 for all.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> EventSourceResponse:
    """Server-sent events as situations open, escalate and resolve; by default from now."""
    cursor = after if last_event_id is None else last_event_id
    # An EventSource gives up for good on any status but 200, so a lost store is waited for.
    if cursor is None:
        with suppress(Unavailable):
            await situations.catch_up()  # Or what earlier rows have caused would count as news.
            cursor = await service.feed.latest()

    def is_wanted(notice: Notice) -> bool:
        is_named = stream is None or any(name == stream for name, _ in series_in(notice))
        return is_of(notice, of) and is_named and severity_in(notice) in (severity, "critical")

    async def follow(cursor: int | None) -> AsyncIterator[ServerSentEvent]:
        while True:
            with suppress(Unavailable):
                # The store may have come back with fewer events than it had.
                latest = await service.feed.latest()
                cursor = latest if cursor is None else min(cursor, latest)
                # With an id from the start, a client that is cut off before any event misses none.
                yield ServerSentEvent(id=str(cursor), retry=1000)
                while True:
                    for position, notice in await service.feed.wait(cursor, _PAGE, _SEND_SECONDS):
                        cursor = position
                        if is_wanted(notice):
                            data = orjson.dumps(event_of(notice)).decode()
                            yield ServerSentEvent(data, event=notice.kind, id=str(cursor))
            await asyncio.sleep(_RETRY_SECONDS)

    return EventSourceResponse(follow(cursor), send_timeout=_SEND_SECONDS)
