"""Finding streams and incidents, with no model loaded."""

import asyncio
import heapq
import logging
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal, TypeAlias

from bitspike.errors import DamagedState
from bitspike.model.incidents import Severity
from bitspike.service.incidents import IncidentRecord, unseal_incident
from bitspike.service.summary import Summary, unseal_summary
from bitspike.store.contract import Status, Store

Order: TypeAlias = Literal["name", "surprise", "recent"]

_logger = logging.getLogger(__name__)


def _readable(page: dict[str, bytes]) -> Iterator[Summary]:
    for name, sealed in page.items():
        try:
            yield unseal_summary(sealed)
        except DamagedState as error:
            _logger.error("Stream %r is left out of a listing: %s", name, error)


async def summaries(store: Store) -> AsyncIterator[Summary]:
    async for page in store.summaries():
        for summary in _readable(page):
            yield summary
        await asyncio.sleep(0)


async def find_streams(
    store: Store, search: str, order: Order, offset: int, limit: int
) -> tuple[list[Summary], int]:
    """A page of the streams whose names hold every word of `search`, and how many those are."""
    words, now, wanted = search.casefold().split(), time.time(), offset + limit
    best: list[tuple[Any, str, bytes]] = []
    total = 0
    async for page in store.summaries():
        for word in words:
            page = {name: sealed for name, sealed in page.items() if word in name.casefold()}
        total += len(page)
        if order == "name":
            best += [(0, name, sealed) for name, sealed in page.items()]
        else:
            best += [
                (_rank(summary, order, now), summary.name, page[summary.name])
                for summary in _readable(page)
            ]
        if len(best) > 2 * wanted:
            best = heapq.nsmallest(wanted, best)
        await asyncio.sleep(0)
    chosen = {name: sealed for _, name, sealed in sorted(best)[offset:wanted]}
    return list(_readable(chosen)), total


def _rank(summary: Summary, order: Order, now: float) -> Any:
    if order == "recent":
        return -summary.active_at
    return summary.incident is None, -summary.surprise(now)


async def find_incidents(
    store: Store,
    stream: str | None,
    status: Status | None,
    severity: Severity | None,
    before: str | None,
    limit: int,
) -> list[IncidentRecord]:
    found: list[IncidentRecord] = []
    size = limit if severity is None else 256
    while len(found) < limit:
        page = await store.incidents(stream, status, before, size)
        records = (unseal_incident(stored.content) for stored in page)
        found += [record for record in records if severity in (None, record.incident.severity)]
        if len(page) < size:
            break
        before = page[-1].id
    return found[:limit]
