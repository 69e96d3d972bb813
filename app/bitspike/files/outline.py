"""A run's scores at the resolution of a picture, in bounded memory."""

import numpy as np

from bitspike.model.incidents import Incident
from bitspike.model.scores import Scores
from bitspike_core.arrays import Floats
from bitspike_core.trace import HIGH, LOW, OBSERVED

_MOST_POINTS = 6000


class Outline:
    """The least and greatest of each series over every `stride` rows, so that no spike is lost.

    A series is named by its kind and, for `value`, `low` and `high`, by its field.
    """

    def __init__(self) -> None:
        self.stride = 1
        self.rows = np.empty(0, np.int64)
        self.least: dict[tuple[str, str], Floats] = {}
        self.greatest: dict[tuple[str, str], Floats] = {}
        self.incidents: dict[int, Incident] = {}

    def add(self, scores: Scores, timestamps: Floats | None) -> None:
        series = {("bits", ""): scores.bits, ("score", ""): scores.score}
        series["time", ""] = np.full(len(scores), np.nan) if timestamps is None else timestamps
        for name, trace in scores.traces.items():
            if ("value", name) in self.least or not np.isnan(trace[OBSERVED]).all():
                lines = {"value": OBSERVED, "low": LOW, "high": HIGH}
                series |= {(kind, name): trace[line] for kind, line in lines.items()}
        while scores.n > self.stride * _MOST_POINTS:
            self.stride *= 2
        rows = np.concatenate((self.rows, np.arange(scores.n - len(scores), scores.n)))
        starts = np.flatnonzero(np.diff(rows // self.stride, prepend=-1))
        unseen = np.full(len(self.rows), np.nan)
        for key, values in series.items():
            for kept, extreme in ((self.least, np.fmin), (self.greatest, np.fmax)):
                kept[key] = extreme.reduceat(
                    np.concatenate((kept.get(key, unseen), values)), starts
                )
        self.rows = rows[starts]
        self.incidents |= {incident.id: incident for incident in scores.incidents}

    @property
    def fields(self) -> list[str]:
        """The numeric fields, those behind the most incidents first."""
        blamed = [incident.field for incident in self.incidents.values()]
        names = [name for kind, name in self.least if kind == "value"]
        return sorted(names, key=blamed.count, reverse=True)
