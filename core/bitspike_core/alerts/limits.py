"""How far each view must go to be a warning, and how fast rarity grows beyond that.

There are two rules. By *novelty*, a reading must pass the records of the last 16,000 rows: that
finds small but unprecedented changes. By *distance*, it must lie well beyond the usual peaks:
that finds an outage even when it is the tenth this month. A view has one rule or both.
"""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.alerts.peaks import RECORD_COUNT, USUAL_SHARE
from bitspike_core.alerts.state import (
    CALENDAR,
    DRIFT,
    FORECAST,
    RELATIVE,
    STEP,
    VALUE,
    VOLATILITY,
    blocks_of,
    peak_quantile,
)
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel

# The least that means anything in each view, as a share of the resolution; averages see finer.
_GRAINS = np.array([1.0, 1.0, 1.0, 0.0, 0.35, 0.25, 1.0])
_RELATIVE_GRAIN = 0.2
_LEAST_DISTANCE = 2.7
"""In median peaks, so that nothing narrows a limit into the noise."""
_STILL_SHARE = 0.15
_ROWS_TO_KNOW_LOWS = 256
_SPARSE = 0.1
"""A series whose rare lows are under this share of its volatility is often still."""
_PEAK_SPREADS, _NOISE_REACH = 7.0, 2.1
_RECORD_LEAP = 5.5
_GAUSSIAN_CREST = 1.15
_LARGEST_GRAIN = 0.25
_CALENDAR_BLOCKS = 4
_NO_RULE = np.inf


class _Past(NamedTuple):
    """What one side has seen. Each peak is a distance from the centre, plus a floor."""

    median: float
    usual: float
    fourth: float
    """The lowest of the records."""
    record: float
    spikiness: float
    """Lone spikes in every block are a heavy tail; trouble in real series comes in bursts."""
    infancy: float


@inlined
def _margins(tuning: Record, view: int) -> tuple[float, float]:
    """For novelty, and for distance."""
    if view == VALUE:
        return tuning.value_novelty, tuning.value_distance
    if view == FORECAST:
        return _NO_RULE, tuning.forecast_distance
    if view == STEP:
        return _NO_RULE, tuning.step_distance
    if view == CALENDAR:
        return _NO_RULE, tuning.calendar_distance
    if view == RELATIVE:
        return tuning.relative_novelty, _NO_RULE
    return (tuning.drift_novelty if view == DRIFT else tuning.volatility_novelty), _NO_RULE


@inlined
def _novelty_limit(detector: Record, past: _Past, margin: float) -> float:
    # Records fall often in a young series, and one that moves slowly stays young for longer.
    fresh_rows = detector.count * max(detector.freshness, 0.4) ** 2
    youth = math.log(1000.0 / fresh_rows) if fresh_rows < 1000.0 else 0.0
    margin += detector.tuning.novelty_youth * (2.6 * past.infancy + youth) + 2.7 * past.spikiness
    margin -= detector.tuning.record_discount * math.log(past.fourth / past.usual)
    # A record can be low by luck. The spread of the peaks says how far noise will yet go.
    noise = min(
        past.median + _PEAK_SPREADS * (past.usual - past.median), _NOISE_REACH * past.median
    )
    return max(past.record * math.exp(margin), noise)


@inlined
def _distance_limit(detector: Record, past: _Past, margin: float) -> float:
    margin += (
        detector.tuning.distance_youth * past.infancy
        + detector.tuning.spiky_margin * past.spikiness
    )
    # Slow rows give fewer chances of a false alert in a day.
    margin -= detector.tuning.slow_discount * detector.slowness
    # A short series of slow rows spans weeks, so its highest peaks may well be incidents.
    trust = detector.tuning.slow_trust * detector.slowness * (1.0 - detector.count / 2000.0)
    # A series with a long record of bursts will have more.
    margin += (
        detector.tuning.burst_margin
        * math.log(past.fourth / past.usual)
        * min(detector.count / 4000.0, 1.0)
    )
    if trust > 0.0:
        margin -= trust * math.log(past.fourth / past.median)
    return max(past.usual * math.exp(margin), _LEAST_DISTANCE * past.median)


@kernel
def _set_side(detector: Record, index: int, which: int, grain: float) -> None:
    view = detector.views[index]
    side = view.sides[which]
    centre = -view.centre if which else view.centre
    # A side that has hardly moved yet borrows some width from the other.
    opposite = max(peak_quantile(detector, index, 1 - which, 0.5) + centre, 0.0)
    floor = grain + detector.tuning.other_side_share * opposite
    infancy = math.sqrt(24.0 / (detector.calendar_rows if index == CALENDAR else detector.count))
    if index == CALENDAR:
        # Most values lie within the calendar's range, so its own peaks understate the noise.
        floor += max(peak_quantile(detector, FORECAST, which, 0.5), 0.0)
    median = max(peak_quantile(detector, index, which, 0.5) - centre, 0.0) + floor
    upper = max(peak_quantile(detector, index, which, 0.75) - centre, 0.0) + floor
    usual = max(peak_quantile(detector, index, which, USUAL_SHARE) - centre, infancy * opposite)
    records = detector.records[index, which].values
    fourth = max(records[RECORD_COUNT - 1] - centre + floor, upper)
    # A record far above the next is a glitch, which must not blind the view.
    second = min(max(records[1] - centre + floor, fourth), _RECORD_LEAP * fourth)
    first = min(max(records[0] - centre + floor, second), _RECORD_LEAP * second)
    spikiness = max(detector.crest - _GAUSSIAN_CREST, 0.0)
    if index == CALENDAR:
        # The spikes may be the very jobs that the calendar knows.
        spikiness = min(spikiness, math.log(upper / median))
    past = _Past(
        median,
        # Where nearly every value is the same, the rare others are the only scale there is.
        max(usual + floor, detector.tuning.rare_share * fourth),
        fourth,
        second * math.sqrt(first / second),
        spikiness,
        infancy,
    )
    novelty, distance = _margins(detector.tuning, index)
    distance += detector.tuning.fall_margin * which
    if index in (VALUE, DRIFT, CALENDAR):
        # A series that wanders is always somewhere new.
        wander = math.log(0.5 / min(max(detector.freshness, 0.01), 0.5))
        novelty += detector.tuning.wander_margin * wander
        distance += detector.tuning.wander_margin * wander
    limit = _novelty_limit(detector, past, novelty) if novelty < _NO_RULE else math.inf
    if distance < _NO_RULE:
        limit = min(limit, _distance_limit(detector, past, distance))
    # Three blocks at a new level are the new normal.
    sustained = min(side.peaks[0], side.peaks[1], side.peaks[2]) - centre + floor
    limit = max(limit, 1.5 * sustained, floor) - floor + 0.5 * grain
    if index == VOLATILITY and which:
        # Volatility cannot fall below 0, so its limit is a share of its rare lows.
        rare_low = min(max(-records[RECORD_COUNT - 1], 0.0), view.centre)
        rare_low *= detector.count >= _ROWS_TO_KNOW_LOWS and rare_low > _SPARSE * view.centre
        limit = view.centre - _STILL_SHARE * rare_low + grain
    side.per_limit = 1.0 / limit
    side.tail_index = 0.08 + 0.25 * math.log(upper / median)
    side.tail_index += 1.2 * past.spikiness + 0.05 * past.infancy


@inlined
def _usual_peaks(detector: Record, view: int) -> tuple[float, float]:
    low = -peak_quantile(detector, view, 1, USUAL_SHARE)
    return low, peak_quantile(detector, view, 0, USUAL_SHARE)


@kernel
def set_limits(detector: Record) -> None:
    value = detector.views[VALUE]
    low, high = _usual_peaks(detector, VALUE)
    if detector.size > STEP:
        fall, rise = _usual_peaks(detector, STEP)
        detector.stride = max(rise, -fall, 0.0)
        detector.freshness = min((rise - fall + detector.grain) / (high - low + detector.grain), 1)
    # A step of the grid may be only rounding, but not when it is most of the value.
    step = min(detector.grain, _LARGEST_GRAIN * abs(value.centre) or math.inf)
    step = step if low == high else detector.grain
    for index in range(detector.size):
        if blocks_of(detector, index) < (_CALENDAR_BLOCKS if index == CALENDAR else 0):
            continue
        grain = _RELATIVE_GRAIN if index == RELATIVE else step * _GRAINS[index]
        grain += 1e-12 * abs(value.centre) * _GRAINS[index]  # what rounding loses
        for which in range(2):
            _set_side(detector, index, which, grain)
    detector.high = max(high, value.centre + 0.3 / value.sides[0].per_limit)
    detector.low = min(low, value.centre - 0.3 / value.sides[1].per_limit)
