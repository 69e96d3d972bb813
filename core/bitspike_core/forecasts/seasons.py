"""The seasons that a series' rows are long enough to show."""

import numpy as np

from bitspike_core.adaptive.recent import RECENT_ROWS
from bitspike_core.arrays import Floats, Ints
from bitspike_core.calendar.period import best_period
from bitspike_core.calendar.wall import DAY_SECONDS, HOUR_SECONDS
from bitspike_core.forecasts.experts import Season

_WEEK_SECONDS, _YEAR_SECONDS = 7 * DAY_SECONDS, 365.2425 * DAY_SECONDS
_FEWEST_CYCLES = 1.3
_SMOOTHED_SHARE = 1 / 24
_LEAST_LIKENESS = 0.1
_LONG, _SHORT, _MANY = 7, 3, 12


def _repeats(values: Floats, period: int) -> bool:
    """Whether rises and falls recur. One step, less a trend, looks like two teeth of a saw."""
    lag = max(period // 4, 1)
    rises = values[lag:] - values[:-lag]
    rises -= np.partition(rises, len(rises) // 2)[len(rises) // 2]
    reach = 4.0 * np.abs(rises).mean()
    rises = rises.clip(-reach, reach)
    shared = rises[period:] @ rises[:-period] / (len(rises) - period)
    return bool(shared > _LEAST_LIKENESS * (rises @ rises) / len(rises))


def _own_period(values: Floats, cells: Ints, most_cells: int) -> int:
    """Found as the calendar finds one, but with a trend taken out first. 0 if there is none."""
    grid = np.arange(max(cells[-1] + 1 - most_cells, 0), cells[-1] + 1)
    values = np.interp(grid, cells, values)
    steps = np.diff(values)
    # A parabola takes out a trend. Only the steps between values are free of a random walk.
    x = np.linspace(-1.0, 1.0, len(steps))
    rest, bend = steps.cumsum(), x * x - (x * x).mean()
    rest -= rest.mean() + x * (rest @ x / (x @ x)) + bend * (rest @ bend / (bend @ bend))
    for series in (rest, steps - steps.mean()):
        spread = float(np.abs(series).mean())
        period = best_period(series, 0, 0.0, spread) if spread > 1e-9 else 0
        if period and _repeats(values, period):
            return period
    return 0


def seasons_of(values: Floats, cells: Ints, interval: float | None) -> list[Season]:
    """In order of period. `interval` is a cell's length in seconds, if the rows have times."""
    longest = (cells[-1] + 1) / _FEWEST_CYCLES
    spans = (HOUR_SECONDS, DAY_SECONDS, _WEEK_SECONDS, _YEAR_SECONDS) if interval else ()
    lags = {span: round(span / (interval or 1.0)) for span in spans}
    lags = {span: lag for span, lag in lags.items() if 2 <= lag <= longest}
    main = next((lag for span, lag in lags.items() if span > HOUR_SECONDS), 0)
    own = _own_period(values, cells, RECENT_ROWS if main else 4 * RECENT_ROWS)
    periods = set(lags.values())
    if own and all(abs(own - lag) > 0.03 * lag for lag in periods):
        periods.add(own)
    seasons = []
    for period in sorted(periods):
        if period == (main or own):
            seasons.append(Season(period, _SHORT))
            seasons.append(Season(period, _LONG, round(period * _SMOOTHED_SHARE)))
        else:
            seasons.append(Season(period, _MANY if period < (main or own) else _SHORT + 1))
    return seasons
