"""What a detector remembers of a numeric series."""

import numpy as np

from bitspike_core.alerts.cells import CELLS
from bitspike_core.alerts.code_length import CODE_LENGTHS
from bitspike_core.alerts.floor import FLOOR
from bitspike_core.alerts.opening import OPENING
from bitspike_core.alerts.peaks import (
    COARSE_WINDOW,
    NARROW_WINDOW,
    RECORDS,
    WIDE_WINDOW,
    window_quantile,
)
from bitspike_core.alerts.severity import THRESHOLDS
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import SCRATCH, layout

VALUE, FORECAST, STEP, RELATIVE, DRIFT, VOLATILITY, CALENDAR = range(7)
VIEWS = 7
"""These have peaks and limits. Stillness is the low side of volatility; the rest have own rules."""
STILLNESS, CODE_LENGTH, EMPTY_CELL, ABSENCE, RISING_FLOOR, DURATION = range(7, 13)
VIEW_NAMES = (
    *("value", "forecast", "step", "relative", "drift", "volatility", "calendar"),
    *("stillness", "code length", "empty cell", "absence", "floor", "duration"),
)

WARM_UP_ROWS = 24

FITTED = {
    "value_novelty": 0.14,
    "relative_novelty": 1.02,
    "drift_novelty": 0.34,
    "volatility_novelty": 1.09,
    "value_distance": 0.68,
    "forecast_distance": 0.57,
    "step_distance": 1.46,
    "calendar_distance": 0.95,
    "novelty_youth": 0.31,
    "distance_youth": 0.87,
    "record_discount": 0.38,
    "slow_trust": 0.41,
    "burst_margin": 0.4,
    "fall_margin": 0.14,
    "wander_margin": 0.28,
    "slow_discount": 0.21,
    "least_errors": 8.22,
    "code_youth": 6.0,
    "code_margin": 8.0,
    "other_side_share": 0.56,
    "rare_share": 0.18,
    "spiky_margin": 3.99,
}
"""The margins of the limits, as natural logarithms of factors, and what widens or narrows them.

Each detector keeps its own copy, so a stored one goes on as it began.
"""

SETTINGS = layout(
    least="f8",  # the field's bounds
    greatest="f8",
    direction="f8",  # 1 if only rises can alert, -1 if only falls, 0 for both
    min_deviation="f8",
    min_share="f8",  # the same, as a share of the usual value
    min_duration="f8",
    warning_at="f8",
    new_normal_after="f8",  # 0 for the default
)

SIDE = layout(
    per_limit="f8",  # 1 / the distance from the view's centre that is a warning
    tail_index="f8",  # each time that distance grows by e to this power, it is e times rarer
    peaks=("f8", 3),  # of the present block and the two before it
)

VIEW = layout(
    reading="f8",
    shown=SCRATCH,  # the reading's distance from its centre, as far as this row itself bears it out
    usual=SCRATCH,  # the value that this view would find unremarkable
    centre="f8",
    sides=(SIDE, 2),  # above, then below with every reading negated
)

EXCURSION = layout(
    rows="f8",  # since it began
    began_at="f8",
    rows_away="f8",
    rows_home="f8",  # in a row
    side="f8",  # 1 if the values left upwards, or else -1
    first="f8",  # the value that left, or NaN once another has come
    peak="f8",  # the highest score so far
    size="f8",  # an average of the distance from home
    home="f8",  # the level before it, less the calendar's range if it `follows` that
    low="f8",  # the usual peaks before it
    high="f8",
    tolerance="f8",
    noise="f8",
    swing="f8",
    former=("f8", 2),  # the range of home before a new normal was accepted
    former_reach="f8",  # how near to that is a return
    rows_back="f8",  # in a row
    follows="i1",
    is_seasonal="i1",
    is_swinging="i1",
    is_floor="i1",
    is_told="i1",  # whether a row of it has scored a warning
    was_constant="i1",
)

DETECTOR = layout(
    count="f8",
    size="i8",  # how many views are in use
    grain="f8",  # the values' resolution
    blocks="i8",  # how many have been learned
    block_rows="f8",
    block_filled="f8",
    block_time="f8",
    slowness="f4",  # 0 for rows five minutes apart or less, 1 for an hour or more
    freshness="f4",  # 1 if each value is independent of the last, near 0 if it hardly moves
    crest="f8",  # the mean of ln(largest / mean) over runs of 16 deviations
    crest_peak="f8",
    crest_sum="f8",
    low="f8",  # the usual peaks of the value
    high="f8",
    stride="f8",  # the usual peak of the steps between values
    last="f8",
    last_tamed="f8",
    # Over about two days: the mean value, the mean distance from it, and from the calendar's range.
    long_means=("f8", 3),
    recovering_until="f8",  # the count up to which the forecasts may be misled by a fault
    mindful_until="f8",  # the count up to which a return home is no news
    former_until="f8",  # and a return to the former normal
    standing="i1",
    has_varied="i1",
    was_negative="i1",
    sums=("f8", 2),  # of the value and the volatility, over the present block
    settings=SETTINGS,
    views=(VIEW, VIEWS),
    code_lengths=CODE_LENGTHS,
    floor=FLOOR,
    cells=CELLS,
    excursion=EXCURSION,  # a row touches little from here on
    tuning=layout(**dict.fromkeys(FITTED, "f4")),
    records=(RECORDS, (VIEWS, 2)),
    # Windows of each side's peaks, and of two views' means. Only the value can be far from zero
    # for its spread, as 1e9 plus noise is, so only its windows need every digit.
    value_peaks=(WIDE_WINDOW, 2),
    value_means=WIDE_WINDOW,
    other_peaks=(NARROW_WINDOW, (VIEWS - 1, 2)),
    volatility_means=NARROW_WINDOW,
    code_peaks=COARSE_WINDOW,
    calendar_blocks="i8",  # in which the calendar knew what to expect
    calendar_rows="f8",
    opening=OPENING,
)


def start_detector(detector: Record, ordered: bool) -> None:
    """Make a zeroed record ready for its first value."""
    detector["size"] = VIEWS if ordered else 1
    detector["block_rows"], detector["crest"], detector["freshness"] = 4, 1, 1
    detector["low"], detector["high"], detector["stride"] = -np.inf, np.inf, np.inf
    settings = detector["settings"]
    settings["least"], settings["greatest"] = -np.inf, np.inf
    settings["warning_at"] = THRESHOLDS["normal"][0]
    detector["tuning"] = tuple(FITTED.values())
    detector["views"]["sides"]["peaks"] = -np.inf
    detector["records"]["values"] = detector["records"]["rows"] = -np.inf


@kernel
def copy_settings(source: Record, target: Record) -> None:
    """What a detector keeps when its series starts again."""
    target.settings, target.tuning = source.settings, source.tuning
    target.opening.left_out = source.opening.left_out


@inlined
def blocks_of(detector: Record, view: int) -> int:
    return int(detector.calendar_blocks if view == CALENDAR else detector.blocks)


@inlined
def peak_quantile(detector: Record, view: int, side: int, share: float) -> float:
    if view == VALUE:
        return window_quantile(detector.value_peaks[side], detector.blocks, share)
    return window_quantile(detector.other_peaks[view - 1, side], blocks_of(detector, view), share)


@inlined
def legal(detector: Record, value: float) -> float:
    """Within the field's bounds, and not negative if the series never was."""
    least = detector.settings.least if detector.was_negative else max(detector.settings.least, 0.0)
    return float(min(max(value, least), detector.settings.greatest))
