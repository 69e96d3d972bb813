"""The search for a period of a series' own, in rows."""

import math

import numpy as np

from bitspike_core.adaptive.recent import STEP_PRECISION
from bitspike_core.arrays import Floats, Record
from bitspike_core.calendar.profiles import (
    KNOWN_BUT_UNVISITED,
    PERIOD,
    PERIOD_START,
    SLOTS,
    learn_slot,
)
from bitspike_core.compiled import inlined, kernel

_LEAST_CORRELATION = 0.3


@inlined
def _clearly(correlation: float) -> float:
    """The least gain on this correlation that is worth a change of period."""
    return max(0.2 * (1.0 - correlation), 0.02)


@kernel
def best_period(values: Floats, period: int, level: float, spread: float) -> int:
    """The lag at which recent values best repeat, after their correlation has first died away."""
    size = len(values)
    lags = size // 2
    series = np.zeros(size + lags + 1, np.float32)
    mean = 0.0
    for index in range(size):
        value = (values[index] - level) / spread
        series[index] = min(max(value, -4.0), 4.0)
        mean += series[index] / size
    for index in range(size):
        series[index] -= mean
    products = np.zeros(lags + 1, np.float32)
    for index in range(size):
        later, factor = series[index:], series[index]
        for lag in range(lags + 1):
            products[lag] += factor * later[lag]
    best, highest, lowest = 0, max(_LEAST_CORRELATION, 4.5 / math.sqrt(size)), 1.0
    for lag in range(1, lags + 1):
        correlation = products[lag] / products[0] * size / (size - lag)
        lowest = min(lowest, correlation)
        if lowest < 0.1 and correlation - lowest > _LEAST_CORRELATION:
            # A multiple of the period must do clearly better, as it does if that is not whole.
            needed = highest if lag < 1.5 * best or not best else highest + _clearly(highest)
            if correlation > needed:
                best, highest = lag, correlation
    if period and best:
        held = products[period] / products[0] * size / (size - period)
        if held > highest - _clearly(highest):
            return period
    return best


@kernel
def search_period(
    visits: Record,
    profiles: Record,
    values: Floats,
    count: int,
    level: float,
    spread: float,
    slack: float,
) -> None:
    """Look for a period in the latest `values` of `count` so far, and learn a new one from them."""
    period = best_period(values, visits.period, level, spread)
    if period == 0 or period == visits.period:
        return
    visits.period, visits.phase = period, count % period
    visits.slot[PERIOD], visits.rows[PERIOD] = -1, 0
    for slot in range(PERIOD_START, SLOTS):
        profiles.typical[slot] = profiles.latest[slot] = 0
    for index in range(len(values)):
        slot = PERIOD_START + (count - len(values) + index) % period
        learn_slot(profiles, slot, values[index], slack)
    for index in range(max(len(values) - period, period), len(values)):
        # What repeats more exactly than the archive can tell should give way to its next visit.
        rounding = STEP_PRECISION * abs(values[index] - values[index - 1])
        if abs(values[index] - values[index - period]) < 2.0 * rounding:
            slot = PERIOD_START + (count - len(values) + index) % period
            profiles.latest[slot] = KNOWN_BUT_UNVISITED
