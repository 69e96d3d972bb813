"""What is known of a stream without loading its model."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from bitspike.model.batch import Batch
from bitspike.model.scores import Scores
from bitspike.service.incidents import IncidentRecord
from bitspike.service.records import Unsealer
from bitspike_core.trace import BITS, EXPECTED, HIGH, LOW, OBSERVED, SCORE

_PEAK_SECONDS = 300


class Latest(Struct, array_like=True, gc=False):
    """A field in the last row. NaN stands for a label or a missing value."""

    observed: float
    expected: float
    low: float
    high: float


class Summary(Struct, array_like=True, gc=False):
    name: str
    model: str
    labels: dict[str, str]
    created_at: float
    history: int
    silence_after: float | None
    n: int = 0
    total_bits: float = 0.0
    warm_up: float = 0.0
    arrived_at: float | None = None
    """When the last row came, by the server's clock."""
    timestamp: float | None = None
    """The greatest that any row has had."""
    bits: float | None = None
    score: float | None = None
    fields: dict[str, Latest] = {}
    incident: IncidentRecord | None = None
    peak: float = 0.0
    """The highest score in the five-minute period of the last arrival."""
    earlier_peak: float = 0.0

    @property
    def ready(self) -> bool:
        return self.warm_up >= 1

    @property
    def active_at(self) -> float:
        return self.arrived_at or self.created_at

    def surprise(self, now: float) -> float:
        """The highest score of the last five to ten minutes."""
        periods = self._periods_idle(now)
        if periods <= 0:
            return max(self.peak, self.earlier_peak)
        return self.peak if periods == 1 else 0.0

    def _periods_idle(self, now: float) -> float:
        return now // _PEAK_SECONDS - (self.arrived_at or 0) // _PEAK_SECONDS

    def note_rows(self, batch: Batch, scores: Scores, now: float) -> None:
        """The batch has at least one row."""
        self.n, self.total_bits, self.warm_up = scores.n, scores.total_bits, scores.warm_up
        self.bits = scores.totals.item(BITS, -1)
        self.score = peak = scores.totals.item(SCORE, -1)
        self.fields = fields = {}
        for name, trace in scores.traces.items():
            row = trace[:, -1].tolist()
            fields[name] = Latest(row[OBSERVED], row[EXPECTED], row[LOW], row[HIGH])

        if batch.size > 1:
            peak = float(scores.score.max())
        if (periods := self._periods_idle(now)) > 0:
            self.peak, self.earlier_peak = 0.0, self.peak if periods == 1 else 0.0
        if peak > self.peak:
            self.peak = peak
        self.arrived_at = now

        if (times := batch.timestamps) is not None:
            latest = times.item() if batch.size == 1 else float(np.fmax.reduce(times))
            if latest == latest and (self.timestamp is None or latest > self.timestamp):
                self.timestamp = latest

    def to_dict(self, now: float) -> dict[str, Any]:
        shown = msgspec.structs.asdict(self)
        del shown["peak"], shown["earlier_peak"]
        return shown | {
            "ready": self.ready,
            "surprise": self.surprise(now),
            "fields": {name: msgspec.structs.asdict(row) for name, row in self.fields.items()},
            "incident": self.incident and self.incident.to_dict(),
        }


unseal_summary = Unsealer(Summary, "the summary")
