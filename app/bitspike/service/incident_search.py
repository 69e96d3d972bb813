"""Finding stored incidents, by filters that situations share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from bitspike.model.incidents import Severity
from bitspike.service.search import Search
from bitspike.shards.incidents import IncidentRecord, unseal_incident
from bitspike.store.contract import Status, Store

_PAGE = 1000


@dataclass(frozen=True)
class Filters:
    status: Status | None = None
    severity: Severity | None = None
    since: float = -math.inf
    until: float = math.inf
    match: Search | None = None
    before: str | None = None
    """The id of the previous page's last."""
    limit: int = 100

    def overlaps(self, start: float, end: float | None) -> bool:
        return start <= self.until and (end is None or end >= self.since)

    def matches(self, stream: str, labels: Mapping[str, str]) -> bool:
        return self.match is None or self.match.matches_stream(stream, labels)


def span_of(record: IncidentRecord) -> tuple[float, float | None]:
    """By its rows' times, or by the server's clock if they had none."""
    incident = record.incident
    if incident.opened_at is None:
        return record.detected_at, record.updated_at if incident.state == "resolved" else None
    is_untimed = incident.state == "resolved" and incident.resolved_at is None
    return incident.opened_at, record.updated_at if is_untimed else incident.resolved_at


async def find_incidents(store: Store, stream: str | None, wanted: Filters) -> list[IncidentRecord]:
    found: list[IncidentRecord] = []
    before, size = wanted.before, wanted.limit
    while len(found) < wanted.limit:
        page = await store.incidents(stream, wanted.status, before, size)
        found += [
            record
            for record in (unseal_incident(stored.content) for stored in page)
            if wanted.severity in (None, record.incident.severity)
            and wanted.overlaps(*span_of(record))
            and wanted.matches(record.stream, record.labels)
        ]
        if len(page) < size:
            break
        before, size = page[-1].id, _PAGE
    return found[: wanted.limit]
