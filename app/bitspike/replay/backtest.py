"""`bitspike backtest`'s work: the pages that a config would have sent over a history."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from bitspike.errors import NotFound
from bitspike.http.config_file import ConfigFile
from bitspike.model.incidents import Severity
from bitspike.notify.events import Subject
from bitspike.notify.settings import Destination
from bitspike.replay.file import FileHistory
from bitspike.replay.prometheus import PrometheusHistory
from bitspike.replay.scratch import Report, ScratchServer, scratch_server
from bitspike.service.incident_search import Filters, find_incidents
from bitspike.service.lifetime import KEPT_RESOLVED_INCIDENTS
from bitspike.shards.incidents import IncidentNotice
from bitspike.shards.notices import SituationNotice
from bitspike.shards.situations import Situation, Suspect
from bitspike.situations.lone import lone_situation

_SUSPECTS = 3
_ALL = 10_000_000
_DAY = 86_400


class Setup(NamedTuple):
    config: ConfigFile
    model: str
    timezone: str
    severity: Severity
    """The least that is a page, apart from any destination."""


class SentPage(Struct):
    """A situation or an incident that someone would have been told of. Times are the rows'."""

    at: float | None
    """When they would first have been told. None for a table with no times."""
    row: int | None
    """Of a lone stream, from 0."""
    severity: Severity
    summary: str
    started_at: float | None
    resolved_at: float | None
    resolution: str | None
    """None if it was still open at the end."""
    seconds: float | None
    """From `at` until it resolved, or until the end."""
    labels: dict[str, str]
    series: int
    suspects: list[Suspect]


class Pager(Struct):
    name: str
    of: Subject
    severity: Severity
    pages: list[SentPage]
    total: int
    per_day: float | None


class Backtest(Struct, rename={"first": "from", "last": "to"}):
    first: float | None
    last: float | None
    samples: int
    series: int
    rows: int
    """Of the lone stream."""
    severity: Severity
    pages: list[SentPage]
    total: int
    per_day: float | None
    destinations: list[Pager]
    notes: list[str]


async def backtest(
    history: FileHistory | PrometheusHistory, setup: Setup, reports: tuple[Report, Report]
) -> Backtest:
    async with scratch_server(setup.model, setup.timezone, setup.config.ingest) as scratch:
        if isinstance(history, FileHistory):
            await history.read(scratch, reports[0])
        await scratch.replay(history, reports[1])
        if not (scratch.samples or scratch.rows):
            raise NotFound(history.why_empty())
        situations = await scratch.situations.find(limit=_ALL)
        notes, pagers = history.notes + scratch.notes(), []
        for destination in setup.config.notify.destinations:
            wanted = await _wanted_by(destination, situations, scratch, notes)
            counted = _counted(wanted, destination.severity, scratch)
            pagers.append(Pager(destination.name, destination.of, destination.severity, *counted))
        severe = [each for each in situations if each.severity in (setup.severity, "critical")]
        if not pagers and (others := len(situations) - len(severe)):
            notes.append(f"--severity warning would add {others:,}")
        first, last = scratch.span or (None, None)
        sizes = scratch.samples, len(history.roster.series), scratch.rows
        counted = _counted(severe, setup.severity, scratch)
        return Backtest(
            first, last, *sizes, setup.severity, *counted, pagers, [*dict.fromkeys(notes)]
        )


async def _wanted_by(
    destination: Destination, situations: list[Situation], scratch: ScratchServer, notes: list[str]
) -> list[Situation]:
    if destination.of == "situations":
        notices = (SituationNotice(each.id, "opened", each.opened_at, each) for each in situations)
        return [notice.situation for notice in notices if destination.wants(notice)]
    records = await find_incidents(scratch.service.store, None, Filters(limit=_ALL))
    if len(records) >= KEPT_RESOLVED_INCIDENTS:
        notes.append(f"incidents before the last {KEPT_RESOLVED_INCIDENTS:,} may be left out")
    told = (each for each in records if destination.wants(IncidentNotice("opened", each, True)))
    return list(map(lone_situation, told))


def _counted(
    situations: Iterable[Situation], least: Severity, scratch: ScratchServer
) -> tuple[list[SentPage], int, float | None]:
    first, last = scratch.span or (0.0, 0.0)
    pages = [_page_of(each, least, last) for each in situations]
    pages.sort(key=lambda page: (page.at or 0.0, page.row or 0, page.summary))
    return pages, len(pages), len(pages) * _DAY / (last - first) if last > first else None


def _page_of(situation: Situation, least: Severity, last: float) -> SentPage:
    is_escalation = least == "critical" and situation.escalated_at is not None
    at = situation.escalated_at if is_escalation else situation.opened_at
    started_at: float | None = situation.started_at
    row, resolved_at = None, situation.resolved_at
    if situation.incident is not None:
        incident = situation.incident.incident
        row = incident.row if is_escalation and incident.row is not None else incident.opened_row
        if incident.opened_at is None:  # The situation has the present in their place.
            at = started_at = resolved_at = None
    seconds = None if at is None else max((resolved_at or last) - at, 0.0)
    return SentPage(
        *(at, row, situation.severity, situation.summary, started_at, resolved_at),
        *(situation.resolution, seconds, situation.labels, situation.series),
        suspects=situation.suspects[:_SUSPECTS],
    )
