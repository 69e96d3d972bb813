"""What a detector remembers of a numeric series."""

import numpy as np

from bitspike_core.alerts.opening import OPENING
from bitspike_core.alerts.peaks import NARROW_WINDOW, RECORDS, WIDE_WINDOW, window_quantile
from bitspike_core.alerts.schedule import SCHEDULE
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import SCRATCH, layout

VIEW_NAMES = ("value", "forecast", "step", "relative", "drift", "volatility", "stillness")
VALUE, FORECAST, STEP, RELATIVE, DRIFT, VOLATILITY, STILLNESS = range(7)
VIEWS = 6
"""Stillness is only a name for the low side of volatility."""

WARM_UP_ROWS = 24

FITTED = {
    "value_novelty": 0.23,
    "relative_novelty": 0.4,
    "drift_novelty": 0.38,
    "volatility_novelty": 0.66,
    "value_distance": 0.91,
    "forecast_distance": 0.74,
    "step_distance": 0.94,
    "novelty_youth": 0.35,
    "distance_youth": 0.98,
    "record_discount": 0.5,
    "slow_trust": 0.39,
}
"""The margins of the limits, as natural logarithms of factors, and what widens or narrows them.

Each detector keeps its own copy, so a stored one goes on as it began.
"""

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

DETECTOR = layout(
    count="f8",
    size="i8",  # how many views are in use
    direction="f8",  # 1 if only rises can alert, -1 if only falls, 0 for both
    min_deviation="f8",
    grain="f8",  # the values' resolution
    blocks="i8",  # how many have been learned
    block_rows="f8",
    block_filled="f8",
    block_time="f8",
    slowness="f8",  # 0 for rows five minutes apart or less, 1 for an hour or more
    freshness="f8",  # 1 if each value is independent of the last, near 0 if it hardly moves
    crest="f8",  # the mean of ln(largest / mean) over runs of 16 deviations
    crest_peak="f8",
    crest_sum="f8",
    low="f8",  # the usual peaks of the value
    high="f8",
    stride="f8",  # the usual peak of the steps between values
    home="f8",  # the average before the latest leap, to which a return is no news
    away_until="f8",
    last="f8",
    last_tamed="f8",
    sums=("f8", 2),  # of the value and the volatility, over the present block
    views=(VIEW, VIEWS),
    schedule=SCHEDULE,  # a row touches little from here on
    tuning=layout(**dict.fromkeys(FITTED, "f8")),
    records=(RECORDS, (VIEWS, 2)),
    # Windows of each side's peaks, and of two views' means. Only the value can be far from zero
    # for its spread, as 1e9 plus noise is, so only its windows need every digit.
    value_peaks=(WIDE_WINDOW, 2),
    value_means=WIDE_WINDOW,
    other_peaks=(NARROW_WINDOW, (VIEWS - 1, 2)),
    volatility_means=NARROW_WINDOW,
    opening=OPENING,
)


def start_detector(detector: Record, ordered: bool) -> None:
    """Make a zeroed record ready for its first value."""
    detector["size"] = VIEWS if ordered else 1
    detector["block_rows"], detector["crest"], detector["freshness"] = 4, 1, 1
    detector["low"], detector["high"], detector["stride"] = -np.inf, np.inf, np.inf
    detector["tuning"] = tuple(FITTED.values())
    detector["views"]["sides"]["peaks"] = -np.inf
    detector["records"]["values"] = detector["records"]["rows"] = -np.inf


@kernel
def copy_settings(source: Record, target: Record) -> None:
    """What a detector keeps when its series starts again."""
    target.direction, target.min_deviation = source.direction, source.min_deviation
    target.tuning, target.opening.left_out = source.tuning, source.opening.left_out


@inlined
def peak_quantile(detector: Record, view: int, side: int, share: float) -> float:
    if view == VALUE:
        return window_quantile(detector.value_peaks[side], detector.blocks, share)
    return window_quantile(detector.other_peaks[view - 1, side], detector.blocks, share)
