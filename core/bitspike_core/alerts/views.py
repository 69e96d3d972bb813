"""The readings of a series in which a value can be rare."""

import math

from bitspike_core.alerts.state import DRIFT, FORECAST, RELATIVE, STEP, VALUE, VOLATILITY
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined
from bitspike_core.records import clip

_EXCURSION_ROWS = 256


@inlined
def _agreed(first: float, second: float) -> float:
    """The smaller of two deviations, or 0 if they differ in sign."""
    return max(min(first, second), 0.0) + min(max(first, second), 0.0)


@inlined
def _read(view: Record, reading: float, borne_out: float, usual: float) -> None:
    view.reading, view.usual = reading, usual
    view.shown = _agreed(reading - view.centre, borne_out)


@inlined
def share_of_limit(view: Record, distance: float) -> float:
    share: float = max(distance * view.sides[0].per_limit, -distance * view.sides[1].per_limit)
    return share


@inlined
def read_value(detector: Record, value: float) -> None:
    view = detector.views[VALUE]
    view.reading, view.usual, view.shown = value, view.centre, value - view.centre


@inlined
def read_in_order(
    detector: Record,
    value: float,
    forecast: float,
    average: float,
    baseline: float,
    noise: float,
    grain: float,
) -> None:
    """The views that depend on row order. `noise` is the forecast's typical error."""
    views = detector.views
    if detector.count == 0.0:
        detector.last = detector.last_tamed = forecast = average = baseline = value
    # A return to the average is no anomaly, however large the step or the forecast's error.
    away, from_home = value - average, value - baseline
    error = _agreed(value - forecast, away)
    if detector.count < detector.away_until:
        from_home = value - detector.home
        away = _agreed(away, from_home)
    elif share_of_limit(views[FORECAST], error) >= 1.0:
        detector.home, detector.away_until = average, detector.count + _EXCURSION_ROWS
    _read(views[FORECAST], error, away, value - error)
    _read(views[STEP], value - detector.last, 2.0 * away, detector.last)
    # An error of one step of the grid may be only rounding, however calm the series has been.
    beyond_rounding = _agreed(away, 4.0 * (error - clip(error, grain)))
    unit = noise + grain
    _read(views[RELATIVE], error / unit, beyond_rounding / unit, value - error)

    # Averages take in only so much of a spike, so that they speak of what lasts.
    centre = views[VALUE].centre
    tamed = min(max(value, 3.0 * detector.low - 2.0 * centre), 3.0 * detector.high - 2.0 * centre)
    drift, volatility = views[DRIFT], views[VOLATILITY]
    offset = drift.reading + (tamed - baseline - drift.reading) / 8.0
    residual = _agreed(_agreed(tamed - baseline, value - baseline), from_home)
    _read(drift, offset, 2.0 * residual, baseline)
    rate = max(1.0 / (detector.count + 1.0), 1.0 / 16.0)
    swing = volatility.reading + rate * (abs(tamed - detector.last_tamed) - volatility.reading)
    _read(volatility, swing, 2.0 * abs(away) if swing > volatility.centre else -math.inf, average)
    detector.last, detector.last_tamed = value, tamed


@inlined
def doubt_forecasts(detector: Record) -> None:
    """Just after the forecasts change their method, only a real jump vouches for their errors."""
    views = detector.views
    if share_of_limit(views[STEP], views[STEP].shown) < 0.5:
        views[FORECAST].shown = views[RELATIVE].shown = views[DRIFT].shown = 0.0
