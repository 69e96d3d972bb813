"""`bitspike backfill`'s work: a scratch server makes the rows, and the live one learns them."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bitspike.archive.handover import MAX_STREAMS, Effect, MetricType, Parcel, Past, Result
from bitspike.archive.splice import times_of
from bitspike.errors import NotFound
from bitspike.model.batch import Batch
from bitspike.protocols.metadata import METRIC_TYPE_DOCUMENTS
from bitspike.replay.live import LiveServer
from bitspike.replay.prometheus import PrometheusHistory
from bitspike.replay.scratch import Report, scratch_server
from bitspike.replay.spill import RowSpill
from bitspike.service.limits import MAX_ROWS

_PARCEL_ROWS = 250_000


@dataclass
class Summary:
    samples: int
    series: int
    first: float
    last: float
    notes: list[str]
    effects: Counter[Effect] = field(default_factory=Counter)
    rows: int = 0
    """How many the streams have gained."""
    ended: int = 0
    """Streams that were left out."""
    refused: list[Result] = field(default_factory=list)


class _Replayed(NamedTuple):
    summary: Summary
    unfinished: dict[int, bytes | None]
    lesson: bytes


def backfill(
    history: PrometheusHistory, live: LiveServer, keep_ended: bool, reports: tuple[Report, Report]
) -> Summary:
    """The live server changes only once the whole history has been read."""
    with closing(RowSpill()) as spill:
        summary, unfinished, lesson = asyncio.run(_replay(history, live, spill, reports[0]))
        # First, or the next live sample could give a stream the kind that its name suggests.
        live.send(Parcel(types=_types_in_use(history)))
        idle_after = np.inf if keep_ended else live.ingest.idle_after
        for streams, done in _parcels(spill, unfinished, summary, idle_after):
            for result in live.send(Parcel(streams=streams)):
                summary.effects[result.effect] += 1
                summary.rows += result.rows
                summary.refused += [result] * (result.effect == "refused")
            reports[1](done, summary.effects.total())
        live.send(Parcel(lesson=lesson))
    return summary


async def _replay(
    history: PrometheusHistory, live: LiveServer, spill: RowSpill, report: Report
) -> _Replayed:
    async with scratch_server(live.terms.model, live.terms.timezone, live.ingest) as scratch:
        for metric, heard in live.terms.types.items():
            await scratch.service.store.put_document(METRIC_TYPE_DOCUMENTS, metric, heard.encode())
        scratch.ingestor.tap = spill.enter
        await scratch.replay(history, report)
        if scratch.span is None:
            raise NotFound(history.why_empty())
        series, notes = len(history.roster.series), history.notes + scratch.notes()
        heads = [head for each in await scratch.service.catalogues() for head in each.heads]
        return _Replayed(
            Summary(scratch.samples, series, *scratch.span, notes),
            {head.id: head.unfinished for head in heads},
            await scratch.situations.lesson(),
        )


def _types_in_use(history: PrometheusHistory) -> list[tuple[str, MetricType]]:
    metrics = {each.metric for each in history.roster.series}
    return [each for each in history.roster.types if {each[0], f"{each[0]}_count"} & metrics]


def _parcels(
    spill: RowSpill, unfinished: dict[int, bytes | None], summary: Summary, idle_after: float
) -> Iterator[tuple[list[Past], float]]:
    """Each with the share of the streams that it completes."""
    streams: list[Past] = []
    size = 0
    for count, (stream, source) in enumerate(spill.sources.items(), 1):
        rows = spill.rows_of(stream)
        if _has_ended(rows, summary.last, idle_after):
            summary.ended += 1
        else:
            rows = rows.rows(max(rows.size - MAX_ROWS, 0), rows.size)
            streams.append(Past.of(source, rows, unfinished.get(stream)))
            size += rows.size
        if size >= _PARCEL_ROWS or len(streams) == MAX_STREAMS or count == len(spill.sources):
            yield streams, count / len(spill.sources)
            streams, size = [], 0


def _has_ended(rows: Batch, end: float, idle_after: float) -> bool:
    """A series that has come back from long pauses may do so again."""
    times = times_of(rows)
    return bool(end - times[-1] > idle_after + 2 * np.diff(times).max(initial=0))
