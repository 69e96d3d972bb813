"""What happens to a stream when nothing arrives: a silence alert, or an idle series' close."""

import asyncio
import time
from collections.abc import Iterator

import numpy as np

from bitspike.service.commands import CloseIdle, Command, OpenSilence
from bitspike.service.service import Service
from bitspike.service.summary import all_active_at
from bitspike.shards.catalogue import Catalogue
from bitspike_core.table.figures import ROWS

_GRACE = 300
"""Seconds for senders to come back after the service or its store was down."""
_PAUSE = 1


class SilenceWatch:
    def __init__(self, service: Service, idle_after: float) -> None:
        self._service = service
        self._idle_after = idle_after

    async def run(self) -> None:
        await self._service.catalogues()
        started = time.time()
        while True:
            catalogues, now = await self._service.catalogues(), time.time()
            due = [each for one in catalogues for each in self._overdue(one, now, now - started)]
            await self._service.run_all(due)
            await asyncio.sleep(_PAUSE)

    def _overdue(self, catalogue: Catalogue, now: float, watched: float) -> Iterator[Command]:
        facts, active_at = catalogue.facts, all_active_at(catalogue)
        has_limit = facts["silence_after"] > 0
        limits = np.where(has_limit, facts["silence_after"], self._idle_after)
        is_due = (now - active_at > limits) & (watched > np.minimum(limits, _GRACE))
        is_idle = ~has_limit & facts["is_series"] & (facts["severity"] > 0)
        for slot in np.flatnonzero(is_due & is_idle).tolist():
            yield CloseIdle(catalogue.heads[slot].name, active_at.item(slot))
        is_silent = has_limit & ~facts["silent"] & (catalogue.figures[:, ROWS] > 0)
        for slot in np.flatnonzero(is_due & is_silent).tolist():
            head = catalogue.heads[slot]
            if not self._service.mutes.covers(head.name, head.labels, now):
                yield OpenSilence(head.name, active_at.item(slot))
