"""How far each view must go to be a warning, and how fast rarity grows beyond that.

There are two rules. By *novelty*, a reading must pass the record of the last 16,000 rows: that
finds small but unprecedented changes. By *distance*, it must lie well beyond the usual peaks:
that finds an outage even when it is the tenth this month. A view has one rule or both.
"""

import math

import numpy as np

from bitspike.core.alerts.peaks import RECORD_COUNT, RECORDS, WINDOW, window_quantile
from bitspike.core.arrays import Record
from bitspike.core.compiled import inlined, kernel
from bitspike.core.records import layout

VIEW_NAMES = ("value", "forecast", "step", "relative", "drift", "volatility", "stillness")
VALUE, FORECAST, STEP, RELATIVE, DRIFT, VOLATILITY, STILLNESS = range(7)
VIEWS = 6
"""Stillness is only a name for the low side of volatility."""

SIDE = layout(
    limit="f8",  # the distance from the view's centre that is a warning
    per_limit="f8",
    tail_index="f8",  # each time that distance grows by e to this power, it is e times rarer
    peaks=("f8", 3),  # of the present block and the two before it
    window=WINDOW,
    records=RECORDS,
)

# Margins are natural logarithms of factors. These constants were fitted; see docs/alerts.md.
FITTED = {
    "value_novelty": 0.25,
    "relative_novelty": 0.45,
    "drift_novelty": 0.35,
    "volatility_novelty": 0.6,
    "value_distance": 0.85,
    "forecast_distance": 0.75,
    "step_distance": 0.85,
    "novelty_youth": 0.35,
    "distance_youth": 0.9,
    "record_discount": 0.5,
    "slow_trust": 0.35,
}
TUNING = layout(**dict.fromkeys(FITTED, "f8"))

_USUAL_SHARE = 0.85
_OTHER_SIDE_SHARE = 0.35
_RECORD_LEAP = 4.5
_STILL_SHARE = 0.15
_RARE_SHARE = 0.15
_GAUSSIAN_CREST = 1.15
_NO_RULE = np.inf


@inlined
def _margins(tuning: Record, view: int) -> tuple[float, float]:
    """For novelty, and for distance."""
    if view == VALUE:
        return tuning.value_novelty, tuning.value_distance
    if view == FORECAST:
        return _NO_RULE, tuning.forecast_distance
    if view == STEP:
        return _NO_RULE, tuning.step_distance
    if view == RELATIVE:
        return tuning.relative_novelty, _NO_RULE
    return (tuning.drift_novelty if view == DRIFT else tuning.volatility_novelty), _NO_RULE


@inlined
def usual_peak(side: Record, blocks: int) -> float:
    return window_quantile(side.window, blocks, _USUAL_SHARE)


@kernel
def set_limit(
    detector: Record, view: int, side: Record, other: Record, centre: float, grain: float
) -> None:
    """`centre` is signed as this side's peaks are, and `grain` is the view's resolution."""
    blocks, rows, tuning = detector.blocks, detector.count, detector.tuning
    # A side that has hardly moved yet borrows some width from the other.
    floor = grain + _OTHER_SIDE_SHARE * max(
        window_quantile(other.window, blocks, 0.5) + centre, 0.0
    )
    median = max(window_quantile(side.window, blocks, 0.5) - centre, 0.0) + floor
    upper = max(window_quantile(side.window, blocks, 0.75) - centre, 0.0) + floor
    usual = max(usual_peak(side, blocks) - centre, 0.0) + floor
    fourth = max(side.records.values[RECORD_COUNT - 1] - centre + floor, upper)
    # Where nearly every value is the same, the rare others are the only scale there is.
    usual = max(usual, _RARE_SHARE * fourth)
    # Lone spikes in every block are a heavy tail; trouble in real series comes in bursts.
    spikiness = max(detector.crest - _GAUSSIAN_CREST, 0.0)
    infancy = math.sqrt(24.0 / rows)
    novelty, distance = _margins(tuning, view)
    limit = math.inf
    if novelty < _NO_RULE:
        # A record far above the next is a glitch, which must not blind the view.
        second = min(max(side.records.values[1] - centre + floor, fourth), _RECORD_LEAP * fourth)
        record = min(max(side.records.values[0] - centre + floor, second), _RECORD_LEAP * second)
        # Records fall often in a young series, and one that moves slowly stays young for longer.
        youth = max(math.log(1000.0 / (rows * max(detector.freshness, 0.4) ** 2)), 0.0)
        novelty += tuning.novelty_youth * (2.6 * infancy + youth)
        novelty += 2.2 * spikiness - tuning.record_discount * math.log(fourth / usual)
        limit = math.sqrt(record * second) * math.exp(novelty)
    if distance < _NO_RULE:
        distance += tuning.distance_youth * infancy + 3.2 * spikiness
        # A short series of slow rows spans weeks, so its highest peaks may well be incidents.
        trust = tuning.slow_trust * detector.slowness * max(1.0 - rows / 2000.0, 0.0)
        if trust > 0.0:
            distance -= trust * math.log(fourth / median)
        limit = min(limit, usual * math.exp(distance))
    # Three blocks at a new level are the new normal.
    sustained = min(side.peaks[0], side.peaks[1], side.peaks[2]) - centre + floor
    side.limit = max(max(limit, 1.5 * sustained) - floor + 0.5 * grain, 0.5 * grain)
    if view == VOLATILITY and centre < 0.0:
        # Volatility cannot fall below 0, so its limit is a share of its rare lows.
        stillest = max(-side.records.values[RECORD_COUNT - 1], 0.0)
        side.limit = max(-centre - _STILL_SHARE * min(stillest, -centre), 0.0) + grain
    side.per_limit = 1.0 / side.limit
    side.tail_index = 0.08 + 0.6 * math.log(upper / median) + 0.9 * spikiness + 0.1 * infancy
