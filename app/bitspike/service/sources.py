"""Samples from the metric protocols: many streams at once, where a resent sample counts once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from bitspike.errors import BitspikeError, Conflict
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.stream import Stream
from bitspike.service.draft import Draft
from bitspike.service.learner import Learner

METRIC_TYPE_DOCUMENTS = "metric-types"
"""The kind of the documents that say which metrics are counters."""


@dataclass(slots=True, frozen=True, eq=False)
class Source:
    """A series' stream. Keep one for as long as it holds: the same object is not checked twice."""

    name: str
    labels: dict[str, str]
    config: StreamConfig


@dataclass(slots=True)
class Series:
    source: Source
    batch: Batch | None = None
    """Every row has a timestamp."""
    assemble: Callable[[bytes | None], tuple[Batch, bytes]] | None = None
    """Instead of `batch`: from the stream's stored carry, the rows and the next carry."""
    stale: bool = False
    """The series has ended, so its incident is closed after these rows."""


@dataclass(slots=True)
class Ingested:
    accepted: int = 0
    resent: int = 0
    refused: list[tuple[str, BitspikeError]] = field(default_factory=list)


def write_series(learner: Learner, series: Series, draft: Draft) -> tuple[int, int]:
    """Returns how many rows were accepted, and how many had been sent before."""
    live, source, batch = draft.live, series.source, series.batch
    if live.source is not source:
        _follow_source(draft, source)
    carry = None
    if series.assemble is not None:
        batch, carry = series.assemble(live.carry)
    accepted = offered = 0
    if batch is not None and batch.size:
        offered = batch.size
        batch = _without_resent(batch, live.summary.timestamp if live.summary else None)
        if accepted := batch.size:
            muted, scores = learner.learn(draft, batch, source.config, source.labels, False)
            draft.record_rows(batch, muted, scores)
    if carry is not None and (draft.exists or not series.stale):
        if not draft.exists:
            learner.create(draft, Stream(source.config, retain=False), source.labels)
        draft.record_carry(carry)
    if series.stale and draft.exists:
        stream, summary = draft.open()
        if events := stream.close_incident(summary.timestamp, "stale"):
            draft.record_change(events)
    return accepted, offered - accepted


def _follow_source(draft: Draft, source: Source) -> None:
    """Take a source's config only when it changes, so that one set by hand lasts until then."""
    live = draft.live
    asked = source.config.model_dump_json(exclude_defaults=True)
    if not draft.exists:
        live.source_config = asked
        return
    summary = draft.open()[1]
    earlier, live.source_config = live.source_config, asked
    if (earlier, summary.labels) != (asked, source.labels):
        summary.labels = source.labels
        draft.record_change([])
    if earlier not in (None, asked):
        try:
            draft.reconfigure(source.config)
        except Conflict:
            draft.reset(source.config)
    live.source = source


def _without_resent(batch: Batch, latest: float | None) -> Batch:
    """The rows that are later than `latest`, and than every row before them."""
    times = batch.timestamps
    if times is None or (batch.size == 1 and (latest is None or times.item() > latest)):
        return batch
    reached = np.fmax.accumulate(np.concatenate(([-np.inf if latest is None else latest], times)))
    new = times > reached[:-1]
    columns = {
        name: list(compress(column, new)) if isinstance(column, list) else column[new]
        for name, column in batch.columns.items()
    }
    return Batch(int(new.sum()), columns, times[new])
