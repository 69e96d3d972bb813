"""Scores and bands for values whose order means nothing."""

import math

import numpy as np

from bitspike_core.alerts.detector import judge
from bitspike_core.alerts.state import DETECTOR, start_detector
from bitspike_core.arrays import Bytes, Floats, Record
from bitspike_core.compiled import kernel
from bitspike_core.records import clip, layout
from bitspike_core.resolution import GRID, LARGEST_VALUE, choose_step
from bitspike_core.trace import EXPECTED, HIGH, LONE_LINES, LOW, OBSERVED, SCORE, USUAL, VIEW

ORDER_FREE = layout(grid=GRID, detector=DETECTOR)


@kernel
def _observe(memory: Bytes, values: Floats, trace: Floats) -> None:
    state = memory.view(ORDER_FREE)[0]
    grid, detector = state.grid, state.detector
    for row in range(len(values)):
        if math.isnan(values[row]):
            for line in range(SCORE, LONE_LINES):
                trace[line, row] = 0.0 if line == SCORE else math.nan
            continue
        value = clip(values[row], LARGEST_VALUE)
        known = detector.blocks > 0
        # Once the grid is far finer than the band, it has no bearing on the score.
        if not known or grid.step > 1e-4 * (detector.high - detector.low):
            choose_step(grid, value, detector.count)
        trace[LOW, row] = detector.low if known else math.nan
        trace[HIGH, row] = detector.high if known else math.nan
        score, view, usual = judge(detector, value, math.nan, grid.step)
        trace[SCORE, row], trace[VIEW, row], trace[USUAL, row] = score, view, usual
        trace[OBSERVED, row], trace[EXPECTED, row] = values[row], usual if known else math.nan


class OrderFreeDetector:
    """`memory` is the whole state."""

    def __init__(self) -> None:
        self.memory: Bytes = np.zeros(ORDER_FREE.itemsize, np.uint8)
        self.memory.view(ORDER_FREE)["grid"]["seen"] = 1
        start_detector(self.detector, ordered=False)

    @property
    def detector(self) -> Record:
        return self.memory.view(ORDER_FREE)[0]["detector"]

    def observe(self, values: Floats, trace: Floats) -> None:
        """Fill the lines of a lone field's trace, all but BITS."""
        _observe(self.memory, values, trace)
