"""What a derived stream needs when nothing arrives: zeros for idle deltas, and a trial's end."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from bitspike.errors import DamagedState
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.plan import derived_alone
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.trials import QUIET_SECONDS
from bitspike.protocols.unfinished import Unfinished, is_waiting, read_unfinished
from bitspike.protocols.verdicts import Held
from bitspike.protocols.zeros import Zeros
from bitspike.service.arrivals import Source
from bitspike.service.service import Service

_PAUSE = 1
_STALL_SECONDS = 5
"""After a turn that took this long, senders may not have been heard either."""
_STREAMS_TO_A_TURN = 1000


class _Waiting(NamedTuple):
    stored: bytes
    since: float
    """When it was first seen as it is."""
    due: float
    """When to look at it again."""


class Tending:
    """One worker's duty. It starts again after the store was down, and so do its clocks."""

    def __init__(self, service: Service, settings: IngestSettings, ingestor: Ingestor) -> None:
        self._service, self._settings, self._ingestor = service, settings, ingestor
        self._waiting: dict[int, _Waiting] = {}

    async def run(self) -> None:
        up_since = turn_at = -float("inf")
        while True:
            catalogues = await self._service.catalogues()
            if (now := time.time()) - turn_at > _STALL_SECONDS:
                up_since, self._waiting = now, {}
            heads = [
                head
                for catalogue in catalogues
                for head in catalogue.heads
                if head.unfinished and is_waiting(head.unfinished)
            ]
            before, self._waiting, due = self._waiting, {}, []
            for head in heads:
                assert head.unfinished is not None
                waiting = before.get(head.id)
                if waiting is None or waiting.stored != head.unfinished:
                    waiting = _Waiting(head.unfinished, now, now)
                self._waiting[head.id] = waiting
                if waiting.due <= now and head.source is not None and not head.damage:
                    due.append(Source(head.name, head.labels, head.source))
            for start in range(0, len(due), _STREAMS_TO_A_TURN):
                await self._tend(due[start : start + _STREAMS_TO_A_TURN], now, up_since)
                await asyncio.sleep(0)
            turn_at = time.time()
            await asyncio.sleep(_PAUSE)

    async def _tend(self, sources: list[Source], now: float, up_since: float) -> None:
        idle, trials = [], []
        for source in sources:
            zeros, unfinished = Zeros(source, self._settings, now, up_since), Unfinished()
            waiting = self._waiting[zeros.id]
            with suppress(DamagedState):  # Its sender is told.
                unfinished = read_unfinished(waiting.stored)
            due = float("inf")
            if unfinished.trial:
                due = now + QUIET_SECONDS
                if now > waiting.since:
                    trials.append(Held(source.name, unfinished.trial, now - waiting.since))
            elif unfinished.idle:
                due = unfinished.idle.next_due(
                    now, self._settings.zeros_for + 2 * self._settings.wait
                )
                if due <= now and zeros.times(unfinished):
                    idle.append(zeros)
            self._waiting[zeros.id] = waiting._replace(due=due)
        if idle:
            await self._service.ingest(derived_alone(idle))
        if trials:
            await self._ingestor.end_trials(trials)
