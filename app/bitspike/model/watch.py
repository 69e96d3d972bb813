"""A stream's running total and its one open incident."""

import math
from collections.abc import Callable
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from bitspike.model.blame import Witness
from bitspike.model.config import StreamConfig
from bitspike.model.incidents import LIMIT_VIEW, SEVERITIES, Event, Incident
from bitspike_core.alerts.incidents import (
    CHANGE,
    CRITICAL_AT,
    ESCALATED,
    MAX_BITS,
    OPEN_FIELDS,
    OPEN_SEVERITY,
    OPENED,
    RESOLVED,
    SEVERITY,
    WARNING_AT,
    WATCH_SIZE,
)
from bitspike_core.alerts.severity import thresholds
from bitspike_core.arrays import Bytes, Floats, State
from bitspike_core.trace import SCORE


def time_of(times: Floats, row: int) -> float | None:
    return float(times[row]) if len(times) and not math.isnan(times[row]) else None


class Watch:
    """`levels` is the kernel's state; this class keeps the words that go with it."""

    def __init__(self, config: StreamConfig) -> None:
        self.levels = np.zeros(WATCH_SIZE)
        self.incident: Incident | None = None
        self.opened = 0
        self.silent = False
        self.configure(config)

    @classmethod
    def resumed(cls, levels: Floats, incident: Incident | None, opened: int, silent: bool) -> Self:
        """It changes `levels` in place."""
        watch = cls.__new__(cls)
        watch.levels, watch.incident, watch.opened, watch.silent = levels, incident, opened, silent
        return watch

    def configure(self, config: StreamConfig) -> None:
        self.levels[WARNING_AT], self.levels[CRITICAL_AT] = thresholds(config.sensitivity)
        self.levels[MAX_BITS] = config.max_bits or 0

    def follow(
        self,
        marks: Bytes,
        totals: Floats,
        times: Floats,
        first_row: int,
        witness: Callable[[int], Witness],
    ) -> list[Event]:
        """The events of the rows that the kernel has just marked."""
        events = []
        for row in np.flatnonzero(marks[CHANGE]).tolist():
            number, at, seen = first_row + row, time_of(times, row), witness(row)
            if marks[CHANGE, row] == RESOLVED:
                has_moved = seen.has_moved(self.incident.field if self.incident else None)
                events += self._resolve(number, at, "new_normal" if has_moved else "recovered")
                continue
            score = float(totals[SCORE, row])
            if self._is_about_limit(seen, score):
                # The row itself may be ordinary, so the incident gets its severity's least score.
                score = max(score, self.levels.item(WARNING_AT + int(marks[SEVERITY, row]) - 1))
                said = seen.blame_limit(score, at is not None)
            elif score < self.levels[WARNING_AT]:
                said = seen.blame_bits(self.levels.item(MAX_BITS))
            else:
                first = self.incident if marks[CHANGE, row] == OPENED else None
                reported = [cause.field for cause in first.causes] if first else []
                said = seen.blame(score, reported, self.levels.item(CRITICAL_AT))
            said.update(severity=SEVERITIES[marks[SEVERITY, row]], score=score, row=number, at=at)
            if marks[CHANGE, row] == ESCALATED and self.incident is not None:
                self.incident = replace(self.incident, **said)
                events.append(Event("escalated", self.incident))
            else:
                events += self._resolve(number, at, "superseded") + self._open(number, at, said)
        return events

    def _is_about_limit(self, seen: Witness, score: float) -> bool:
        """Unless the limit has been told of already, and another field is now rare."""
        if not (nearing := seen.nearing()):
            return False
        causes = self.incident.causes if self.incident else ()
        is_told = any(cause.view == LIMIT_VIEW for cause in causes)
        is_elsewhere = seen.traces[:, SCORE].argmax() not in nearing
        return not (is_told and is_elsewhere and score >= self.levels[WARNING_AT])

    def _open(self, row: int, at: float | None, said: dict[str, Any]) -> list[Event]:
        self.opened += 1
        self.incident = Incident(id=self.opened, opened_row=row, opened_at=at, **said)
        return [Event("opened", self.incident)]

    def _resolve(self, row: int, at: float | None, reason: str) -> list[Event]:
        incident, self.incident = self.incident, None
        if incident is None:
            return []
        ended = replace(
            incident, state="resolved", resolved_row=row, resolved_at=at, resolution=reason
        )
        return [Event("resolved", ended)]

    def close(self, row: int, at: float | None, reason: str) -> list[Event]:
        self.levels[[OPEN_SEVERITY, OPEN_FIELDS]], self.silent = 0, False
        return self._resolve(row, at, reason)

    def open_silence(self, row: int, at: float, seconds: float) -> list[Event]:
        if self.silent:
            return []
        events = self.close(row, at, "silent")
        self.silent = True
        explanation = f"No row has arrived for {seconds:.0f} seconds."
        return events + self._open(row, at, {"severity": "critical", "explanation": explanation})

    def state(self) -> State:
        incident = msgspec.to_builtins(self.incident)
        return {
            "levels": self.levels,
            "incident": incident,
            "opened": self.opened,
            "silent": self.silent,
        }

    def restore(self, state: State) -> None:
        self.levels, self.opened, self.silent = state["levels"], state["opened"], state["silent"]
        self.incident = msgspec.convert(state["incident"], Incident | None)
