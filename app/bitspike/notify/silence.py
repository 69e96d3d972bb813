"""What happens to a stream when nothing arrives: a silence alert, or an idle series' close."""

import asyncio
import time

from bitspike.model.incidents import Event
from bitspike.model.stream import Stream
from bitspike.service.patterns import METRIC_LABEL
from bitspike.service.service import Service
from bitspike.service.summary import Summary

_CHANGED_AT_ONCE = 500
_GRACE = 300
"""Seconds for senders to come back after the service or its store was down."""
_LEAST_PAUSE = 1
_PAUSE_PER_SWEEP = 30
"""A sweep reads every stream's summary, so with many streams it comes round less often."""


class SilenceWatch:
    def __init__(self, service: Service, idle_after: float) -> None:
        self._service = service
        self._idle_after = idle_after
        self._watching_since = 0.0

    async def run(self) -> None:
        self._watching_since = time.time()
        while True:
            started = time.monotonic()
            summaries = self._service.summaries()
            names = [each.name async for each in summaries if self._is_overdue(each)]
            spent = time.monotonic() - started
            for start in range(0, len(names), _CHANGED_AT_ONCE):
                await self._service.change(names[start : start + _CHANGED_AT_ONCE], self._change)
            await asyncio.sleep(max(_LEAST_PAUSE, _PAUSE_PER_SWEEP * spent))

    def _is_overdue(self, summary: Summary) -> bool:
        now, record = time.time(), summary.incident
        limit = summary.silence_after or self._idle_after
        if now - summary.active_at <= limit or now - self._watching_since <= min(limit, _GRACE):
            return False
        if summary.silence_after is None:
            return record is not None and METRIC_LABEL in summary.labels
        # Only a silence opens at a row that has yet to come.
        is_silent = record is not None and record.incident.opened_row == summary.n
        return (
            summary.n > 0
            and not is_silent
            and not self._service.mutes.covers(summary.name, summary.labels, now)
        )

    def _change(self, stream: Stream, summary: Summary) -> list[Event]:
        if not self._is_overdue(summary):
            return []
        now = time.time()
        if summary.silence_after is None:
            return stream.close_incident(now, "idle")
        return stream.open_silence(now, now - summary.active_at)
