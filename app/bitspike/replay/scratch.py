"""A server of this process alone, with a temporary store and no way to notify anybody."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np

from bitspike.archive.splice import times_of
from bitspike.model.batch import Batch
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.listed import Listed
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.tally import Tally
from bitspike.protocols.trials import QUIET_SECONDS
from bitspike.protocols.unfinished import read_unfinished
from bitspike.protocols.verdicts import Held
from bitspike.replay.absences import overdue
from bitspike.replay.pages import Page, SeriesNumbers
from bitspike.service.lifetime import running_service
from bitspike.service.service import Service
from bitspike.service.settings import Settings
from bitspike.service.tasks import in_background
from bitspike.situations.service import SituationService

Report = Callable[[float, int], None]
"""Is told the share of the work that is done, and how many samples or streams that is."""


class History(Protocol):
    roster: SeriesNumbers

    def pages(self) -> Iterator[Page]: ...


def _read_ahead(pages: Iterator[Page]) -> Future[Page | None]:
    """On a thread that Ctrl-C does not wait for, unlike an executor's."""
    coming: Future[Page | None] = Future()
    coming.set_running_or_notify_cancel()

    def read() -> None:
        try:
            coming.set_result(next(pages, None))
        except Exception as error:
            coming.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return coming


class _Replayed(Listed):
    follows_metadata = True

    def __init__(self, roster: SeriesNumbers, page: Page) -> None:
        samples = page.numbers, page.times, page.values
        super().__init__(roster.series, roster.keys(), samples, time.time())
        if page.histograms:
            is_native = [roster.series[number].kind is not None for number in page.numbers.tolist()]
            self.points["is_histogram"] = is_native
            for row in np.flatnonzero(is_native).tolist():
                self.histograms[row] = page.histograms[int(page.values[row])]


class ScratchServer:
    def __init__(self, service: Service, ingest: IngestSettings) -> None:
        self.service, self.situations = service, SituationService(service)
        self.ingestor = Ingestor(service, ingest, Tally(service.store))
        self.samples = self.rows = 0
        """Of series, and of a lone stream."""
        self.span: tuple[float, float] | None = None
        """The earliest and the latest of their times."""
        self._idle_after = ingest.idle_after
        self._skipped: Counter[str] = Counter()
        self._problem: str | None = None

    async def observe(self, stream: str, rows: Batch) -> None:
        await self.service.observe(stream, rows)
        self.rows += rows.size
        if len(times := times_of(rows)[~np.isnan(times_of(rows))]):
            self._extend_span(times.min(), times.max())

    def _extend_span(self, first: float, last: float) -> None:
        earliest, latest = self.span or (first, last)
        self.span = float(min(earliest, first)), float(max(latest, last))

    async def replay(self, history: History, report: Report) -> None:
        await self.ingestor.declare(history.roster.types)
        pages, done = history.pages(), 0.0
        report(done, 0)
        coming = _read_ahead(pages)
        while page := await asyncio.wrap_future(coming):
            coming, before = _read_ahead(pages), self.samples
            for part in page.slices():
                await self._take(history.roster, part)
                share = (self.samples - before) / len(page.times)
                report(done + share * (page.done - done), self.samples)
            report(done := page.done, self.samples)
        await self._end_trials()

    async def _take(self, roster: SeriesNumbers, part: Page) -> None:
        if self.samples:
            catalogue, clock = self.service.journals[0].catalogue, part.times.item(0)
            await self.service.run_all([*overdue(catalogue, clock, self._idle_after)])
        outcome = await self.ingestor.take(_Replayed(roster, part))
        # In step, so that the journal stays short, and a busy machine gives the same pages.
        await self.situations.loop.step()
        self.samples += len(part.times)
        self._extend_span(part.times[0], part.times[-1])
        self._skipped += outcome.skipped
        self._problem = self._problem or outcome.problem

    async def _end_trials(self) -> None:
        """As a server would after a pause."""
        heads = [head for each in await self.service.catalogues() for head in each.heads]
        trials = (
            (head.name, read_unfinished(head.unfinished).trial) for head in heads if head.unfinished
        )
        if held := [Held(name, trial, QUIET_SECONDS) for name, trial in trials if trial]:
            await self.ingestor.end_trials(held)

    def notes(self) -> list[str]:
        counts = [f"{count:,} {reason}" for reason, count in sorted(self._skipped.items())]
        skipped = [f"skipped samples: {', '.join(counts)}"] if counts else []
        return skipped + ([self._problem] if self._problem else [])


@asynccontextmanager
async def scratch_server(
    model: str, timezone: str, ingest: IngestSettings
) -> AsyncIterator[ScratchServer]:
    # What it would log of skipped samples is in `notes`.
    logging.getLogger("bitspike").setLevel(logging.ERROR)
    with TemporaryDirectory(prefix="bitspike-replay-") as folder:
        # Not read from the environment, which may name a real store.
        given: dict[str, Any] = {"data_dir": Path(folder), "model": model, "timezone": timezone}
        settings = Settings.model_construct(None, **given)
        async with running_service(settings, warm_up=lambda: None) as service:
            scratch = ScratchServer(service, ingest)
            async with in_background([scratch.situations.loop.run()]):
                yield scratch
