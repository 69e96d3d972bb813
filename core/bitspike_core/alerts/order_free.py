"""Scores and bands for values whose order means nothing."""

import math

import numpy as np

from bitspike_core.alerts.detector import Row, judge_alone
from bitspike_core.alerts.excursion import told_standing
from bitspike_core.alerts.opening import OPENING_ROWS, close_opening, keep_value
from bitspike_core.alerts.state import DETECTOR, VALUE, copy_settings, legal, start_detector
from bitspike_core.arrays import Bytes, Floats, Record
from bitspike_core.compiled import kernel
from bitspike_core.records import clip, copy_bytes, layout
from bitspike_core.resolution import GRID, LARGEST_VALUE, choose_step
from bitspike_core.trace import (
    BITS,
    EXPECTED,
    HIGH,
    LONE_LINES,
    LOW,
    OBSERVED,
    SCORE,
    STANDING,
    USUAL,
    VIEW,
)

ORDER_FREE = layout(grid=GRID, detector=DETECTOR)


def _blank() -> Bytes:
    records = np.zeros(1, ORDER_FREE)
    records["grid"]["seen"] = 1
    start_detector(records[0]["detector"], ordered=False)
    return records.view(np.uint8)


_BLANK = _blank()


@kernel
def _observe_rows(
    memory: Bytes, values: Floats, times: Floats, trace: Floats, start: np.int64
) -> int:
    """Stops early after the row that fills the opening. Returns the next row, or 0 at the end."""
    state = memory.view(ORDER_FREE)[0]
    grid, detector = state.grid, state.detector
    for row in range(start, len(values)):
        if math.isnan(values[row]):
            for line in range(SCORE, LONE_LINES):
                trace[line, row] = 0.0 if line == SCORE else math.nan
            continue
        value = clip(values[row], LARGEST_VALUE)
        time = times[row] if len(times) else math.nan
        if detector.count < OPENING_ROWS:
            keep_value(detector.opening, int(detector.count), value, time)
        known = detector.blocks > 0
        # Once the grid is far finer than the band, it has no bearing on the score.
        if not known or grid.step > 1e-4 * (detector.high - detector.low):
            choose_step(grid, value, detector.count)
        trace[LOW, row] = legal(detector, detector.low) if known else math.nan
        trace[HIGH, row] = legal(detector, detector.high) if known else math.nan
        trace[EXPECTED, row] = detector.views[VALUE].centre if known else math.nan
        score, view, usual = judge_alone(
            detector, Row(value, time, grid.step, trace[BITS, row], True)
        )
        trace[SCORE, row], trace[VIEW, row], trace[USUAL, row] = score, view, usual
        trace[OBSERVED, row], trace[STANDING, row] = values[row], told_standing(detector)
        if detector.count == OPENING_ROWS:
            return row + 1
    return 0


@kernel
def _leave_out_wild_values(memory: Bytes) -> None:
    detector = memory.view(ORDER_FREE)[0].detector
    values, times = close_opening(detector.opening)
    if len(values) < OPENING_ROWS:
        fresh = _BLANK.copy()
        copy_settings(detector, fresh.view(ORDER_FREE)[0].detector)
        _observe_rows(fresh, values, times, np.zeros((LONE_LINES, len(values))), np.int64(0))
        copy_bytes(fresh, memory)


@kernel
def _observe(memory: Bytes, values: Floats, times: Floats, trace: Floats) -> None:
    row = 0
    while row < len(values):
        row = _observe_rows(memory, values, times, trace, np.int64(row))
        if not row:
            break
        _leave_out_wild_values(memory)


@kernel
def _score(memory: Bytes, values: Floats, times: Floats, trace: Floats) -> None:
    twin = np.empty_like(memory)
    for row in range(len(values)):
        copy_bytes(memory, twin)
        _observe_rows(twin, values[: row + 1], times, trace, np.int64(row))


class OrderFreeDetector:
    """`memory` is the whole state."""

    def __init__(self) -> None:
        self.memory = _BLANK.copy()

    @property
    def detector(self) -> Record:
        return self.memory.view(ORDER_FREE)[0]["detector"]

    def observe(self, values: Floats, times: Floats, trace: Floats) -> None:
        """Read BITS, and fill the other lines of a lone field's trace. `times` may be empty."""
        _observe(self.memory, values, times, trace)

    def score(self, values: Floats, times: Floats, trace: Floats) -> None:
        """The same, with each value as the next one and none of them learned."""
        _score(self.memory, values, times, trace)
