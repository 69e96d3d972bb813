"""Incidents' events as they happen."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query
from sse_starlette import EventSourceResponse, ServerSentEvent

from bitspike.errors import Unavailable
from bitspike.http.dependencies import ServiceOf
from bitspike.model.incidents import Severity
from bitspike.notify.events import event_of

router = APIRouter(tags=["monitoring"])

_PAGE = 500
_SEND_SECONDS = 60


@router.get("/v1/events", response_class=EventSourceResponse)
async def events(
    service: ServiceOf,
    stream: Annotated[str | None, Query(description="Only this stream's events.")] = None,
    severity: Annotated[Severity, Query(description="The least severity.")] = "warning",
    after: Annotated[int | None, Query(ge=0, description="An event's id; 0 for all.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> EventSourceResponse:
    """Server-sent events as incidents open, escalate and resolve; by default from now."""
    latest = await service.feed.latest()
    asked = after if last_event_id is None else last_event_id
    start = latest if asked is None else min(asked, latest)

    async def follow(cursor: int) -> AsyncIterator[ServerSentEvent]:
        # With an id from the start, a client that is cut off before any event still misses none.
        yield ServerSentEvent(id=str(cursor), retry=1000)
        # Ending the reply makes the client reconnect.
        with suppress(Unavailable):
            while True:
                for position, notice in await service.feed.wait(cursor, _PAGE, _SEND_SECONDS):
                    cursor, record = position, notice.record
                    if stream in (None, record.stream) and record.incident.severity in (
                        severity,
                        "critical",
                    ):
                        data = orjson.dumps(event_of(notice)).decode()
                        yield ServerSentEvent(data, event=notice.kind, id=str(cursor))

    return EventSourceResponse(follow(start), send_timeout=_SEND_SECONDS)
