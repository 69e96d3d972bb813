"""Scores and bands for values whose order means nothing."""

import math

import numpy as np

from bitspike.core.alerts.detector import DETECTOR, WARM_UP_ROWS, judge
from bitspike.core.arrays import Bytes, Floats
from bitspike.core.compiled import kernel
from bitspike.core.trace import EXPECTED, HIGH, LONE_LINES, LOW, OBSERVED, SCORE, USUAL, VIEW


@kernel
def _observe(memory: Bytes, values: Floats, trace: Floats) -> None:
    detector = memory.view(DETECTOR)[0]
    for row in range(len(values)):
        if math.isnan(values[row]):
            for line in range(SCORE, LONE_LINES):
                trace[line, row] = 0.0 if line == SCORE else math.nan
            continue
        trace[VIEW, row], trace[OBSERVED, row] = 0.0, values[row]
        trace[EXPECTED, row] = trace[USUAL, row] = detector.level
        trace[LOW, row] = detector.level - 3.2 * detector.spread
        trace[HIGH, row] = detector.level + 3.2 * detector.spread
        trace[SCORE, row] = judge(detector, min(max(values[row], -1e140), 1e140))


class OrderFreeDetector:
    def __init__(self) -> None:
        self.memory: Bytes = np.zeros(DETECTOR.itemsize, np.uint8)

    def observe(self, values: Floats, trace: Floats) -> None:
        """Fill the lines of a lone field's trace, all but BITS."""
        _observe(self.memory, values, trace)

    def limit_alerts(self, direction: float, min_deviation: float) -> None:
        record = self.memory.view(DETECTOR)
        record["direction"], record["min_deviation"] = direction, min_deviation

    @property
    def count(self) -> int:
        return int(self.memory.view(DETECTOR)["count"][0])

    @property
    def warm_up(self) -> float:
        return min(self.count / WARM_UP_ROWS, 1.0)
