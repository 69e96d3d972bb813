"""Learning the views' peaks, a block of rows at a time."""

import math

import numpy as np

from bitspike_core.alerts.cells import place_cells
from bitspike_core.alerts.code_length import learn_code_peak
from bitspike_core.alerts.limits import set_limits
from bitspike_core.alerts.peaks import WINDOW_BLOCKS, add_to_records, add_to_window, window_quantile
from bitspike_core.alerts.state import CALENDAR, VALUE, VOLATILITY
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import coarsened

_CREST_ROWS = 16
_SHARE_OF_PEAK_KEPT = 1 / 128
_BRISK_SECONDS, _SLOW_SECONDS = 300.0, 3600.0


@inlined
def _learn_peaks(detector: Record, block: int) -> None:
    for view in range(detector.size):
        if view == CALENDAR:
            if detector.views[view].sides[0].peaks[1] == -math.inf:
                continue
            block = detector.calendar_blocks
            detector.calendar_blocks += 1
            detector.calendar_rows += detector.block_rows
        for side in range(2):
            peaks = detector.views[view].sides[side].peaks
            if view == VALUE:
                add_to_window(detector.value_peaks[side], block, peaks[1])
            else:
                add_to_window(detector.other_peaks[view - 1, side], block, peaks[1])
            add_to_records(detector.records[view, side], detector.count, peaks[2])


@inlined
def _learn_centre(detector: Record, view: int, means: Record, total: float) -> None:
    add_to_window(means, detector.blocks - 1, total / detector.block_rows)
    detector.views[view].centre = window_quantile(means, detector.blocks, 0.5)


@kernel
def _end_block(detector: Record, time: float) -> None:
    """Peaks are learned a block or two late, so that a slow rise cannot raise its own limit."""
    interval = min((time - detector.block_time) / (detector.block_rows - 1.0), _SLOW_SECONDS)
    detector.slowness = 0.0
    if time > detector.block_time and interval > _BRISK_SECONDS:
        span = math.log(_SLOW_SECONDS / _BRISK_SECONDS)
        detector.slowness = math.log(interval / _BRISK_SECONDS) / span
    block = detector.blocks
    if detector.count > detector.block_rows:
        detector.blocks += 1
        _learn_peaks(detector, block)
        _learn_centre(detector, VALUE, detector.value_means, detector.sums[0])
        if detector.size > VOLATILITY:
            _learn_centre(detector, VOLATILITY, detector.volatility_means, detector.sums[1])
        # The paper's measure is so quick that a mature series' limits would be a tenth of its time.
        if detector.size > 1 or block < 2 * WINDOW_BLOCKS or block % 4 == 0:
            set_limits(detector)
            place_cells(detector.cells, detector.low, detector.high)
        margin = detector.tuning.code_margin + detector.tuning.code_youth * math.sqrt(
            24.0 / detector.count
        )
        learn_code_peak(detector.code_lengths, detector.code_peaks, margin)
    for index in range(detector.size):
        for which in range(2):
            view = detector.views[index]
            peaks, centre = view.sides[which].peaks, -view.centre if which else view.centre
            # Limits need few digits of a peak's distance from its centre, unless that can move far.
            is_exact = index == VALUE or peaks[0] == -math.inf
            precision = 0.0 if is_exact else _SHARE_OF_PEAK_KEPT * abs(peaks[0] - centre)
            peaks[0], peaks[1], peaks[2] = -math.inf, coarsened(peaks[0], precision), peaks[1]
    detector.sums[0] = detector.sums[1] = detector.block_filled = 0.0
    # Blocks grow with the series, so that even a short one has enough of them.
    detector.block_rows = np.floor(min(max(detector.count / 32.0, 4.0), 32.0))


@inlined
def _learn_crest(detector: Record, deviation: float) -> None:
    detector.crest_peak = max(detector.crest_peak, abs(deviation))
    detector.crest_sum += abs(deviation)
    if int(detector.count) % _CREST_ROWS == 0:
        mean = detector.crest_sum / _CREST_ROWS
        crest = math.log((detector.crest_peak + detector.grain) / (mean + detector.grain))
        detector.crest += (crest - detector.crest) / min(detector.count / _CREST_ROWS + 4.0, 64.0)
        detector.crest_peak = detector.crest_sum = 0.0


@inlined
def learn_readings(detector: Record, deviation: float, time: float) -> None:
    for index in range(detector.size):
        view = detector.views[index]
        above, below = view.sides[0].peaks, view.sides[1].peaks
        # Written so that a reading of NaN changes nothing.
        above[0] = view.reading if view.reading > above[0] else above[0]
        below[0] = -view.reading if -view.reading > below[0] else below[0]
    detector.sums[0] += detector.views[VALUE].reading
    detector.sums[1] += detector.views[VOLATILITY].reading
    detector.count += 1.0
    _learn_crest(detector, deviation)
    if detector.block_filled == 0.0:
        detector.block_time = time
    detector.block_filled += 1.0
    if detector.block_filled == detector.block_rows:
        _end_block(detector, time)
