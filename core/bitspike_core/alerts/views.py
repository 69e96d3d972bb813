"""The readings of a series in which a value can be rare."""

import math
from typing import NamedTuple

from bitspike_core.alerts.excursion import Surroundings, is_recovering
from bitspike_core.alerts.state import CALENDAR, DRIFT, FORECAST, RELATIVE, STEP, VALUE, VOLATILITY
from bitspike_core.arrays import Record
from bitspike_core.calendar.wall import DAY_SECONDS
from bitspike_core.compiled import inlined
from bitspike_core.records import agreed, clip

_CALENDAR_SKILL = 0.6


class Expectation(NamedTuple):
    """What the forecasts and the calendar made of a row beforehand."""

    forecast: float
    baseline: float
    """The best season's value, or else the level."""
    shift: float
    """How far that has moved since the last row."""
    loudness: float
    """Above 1 at a time when the series is noisier than usual."""
    interval: float
    """The usual one between rows."""
    doubt: float
    """Above 1 after a gap, over which the series may have wandered this many times as far."""


@inlined
def _read(view: Record, reading: float, borne_out: float, usual: float) -> None:
    view.reading, view.usual = reading, usual
    view.shown = agreed(reading - view.centre, borne_out)


@inlined
def _within(deviation: float, from_home: float) -> float:
    """A move towards home is no anomaly."""
    return agreed(deviation, from_home) if from_home == from_home else deviation


@inlined
def share_of_limit(view: Record, distance: float) -> float:
    share: float = max(distance * view.sides[0].per_limit, -distance * view.sides[1].per_limit)
    return share


@inlined
def read_value(detector: Record, value: float, from_home: float) -> None:
    view = detector.views[VALUE]
    _read(view, value, _within(value - view.centre, 2.0 * from_home), view.centre)


@inlined
def _read_calendar(
    detector: Record, value: float, usual: Surroundings, ahead: Expectation, from_home: float
) -> None:
    view, means = detector.views[CALENDAR], detector.long_means
    if usual.low != usual.low:
        view.reading, view.shown, means[0] = math.nan, 0.0, usual.level
        return
    edge = min(max(value, usual.low), usual.high)
    beyond = (value - edge) / ahead.loudness
    is_misled = is_recovering(detector) and from_home == from_home
    # A series that wanders is never where it was yesterday.
    is_reliable = means[2] <= max(_CALENDAR_SKILL * means[1], 2.0 * usual.noise + detector.grain)
    _read(view, beyond, is_reliable * (agreed(beyond, from_home) if is_misled else beyond), edge)
    rate = min(ahead.interval / DAY_SECONDS, 1.0 / 8.0)
    means[0] += rate * (value - means[0])
    means[1] += 0.5 * rate * (abs(value - means[0]) - means[1])
    means[2] += (
        0.5 * rate * (min(abs(value - 0.5 * (usual.low + usual.high)), 4.0 * means[1]) - means[2])
    )


@inlined
def read_in_order(
    detector: Record, value: float, usual: Surroundings, ahead: Expectation, from_home: float
) -> None:
    """The views that depend on row order."""
    views, grain, baseline = detector.views, detector.grain, ahead.baseline
    per_noise = 1.0 / (ahead.doubt * ahead.loudness)
    # A return to the average is no anomaly, however large the step or the forecast's error.
    error = agreed(value - ahead.forecast, value - usual.average) * per_noise
    away = _within(value - usual.average, from_home)
    _read(views[FORECAST], error, away, value - error)
    step = agreed(value - detector.last, value - detector.last - ahead.shift) * per_noise
    _read(views[STEP], step, 2.0 * away, detector.last)
    # An error of one step of the grid may be only rounding, however calm the series has been.
    beyond_rounding = agreed(away, 4.0 * (error - clip(error, grain)))
    unit = usual.noise + grain
    _read(views[RELATIVE], error / unit, beyond_rounding / unit, value - error)

    _read_calendar(detector, value, usual, ahead, from_home)

    # Averages take in only so much of a spike, so that they speak of what lasts.
    centre = views[VALUE].centre
    lowest, highest = min(centre, baseline), max(centre, baseline)
    tamed = min(
        max(value, lowest + 3.0 * (detector.low - centre)), highest + 3.0 * (detector.high - centre)
    )
    drift, volatility = views[DRIFT], views[VOLATILITY]
    offset = drift.reading + ((tamed - baseline) / ahead.loudness - drift.reading) / 8.0
    residual = _within(agreed(tamed - baseline, value - baseline), from_home)
    # The averages may have followed a fault, so that a series which is back seems to move.
    is_back = is_recovering(detector) and abs(from_home) <= 2.0 * detector.excursion.tolerance
    _read(drift, offset, 0.0 if is_back else 2.0 * residual, baseline)
    rate = max(1.0 / (detector.count + 1.0), 1.0 / 16.0)
    stride = abs(tamed - detector.last_tamed) / ahead.doubt
    if stride > 4.0 * volatility.centre:
        stride = min(stride, abs(step))  # A leap that the season foresaw is no swing.
    swing = volatility.reading + rate * (stride - volatility.reading)
    borne_out = 2.0 * abs(away) if swing > volatility.centre else -math.inf
    _read(volatility, swing, 0.0 if is_back else borne_out, usual.average)
    detector.last_tamed = tamed


@inlined
def doubt_forecasts(detector: Record) -> None:
    """Just after the forecasts change their method, only a real jump vouches for their errors."""
    views = detector.views
    if share_of_limit(views[STEP], views[STEP].shown) < 0.5:
        views[FORECAST].shown = views[RELATIVE].shown = views[DRIFT].shown = 0.0
