"""A series' forecast, from its rows and its calendar."""

import numpy as np

from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.forecasts.backtest import forecast_quantiles
from bitspike_core.forecasts.calendar import calendar_effects
from bitspike_core.forecasts.experts import Experts
from bitspike_core.forecasts.scales import Scale
from bitspike_core.forecasts.seasons import seasons_of
from bitspike_core.forecasts.timeline import Timeline, in_row_order, timeline_of
from bitspike_core.resolution import LARGEST_VALUE

FEWEST_VALUES = 8
_MOST_CELLS = 2**17
_WILD_ROWS = 3
_WILD_RANGES = 100.0


def _rows_on(timeline: Timeline, values: Floats) -> Ints:
    """The last row with a value in each cell, in the cells' order."""
    rows = np.flatnonzero((timeline.cells > -_MOST_CELLS) & ~np.isnan(values))
    if (np.diff(timeline.cells[rows]) > 0.0).all():
        return rows
    _, places = np.unique(timeline.cells[rows[::-1]], return_index=True)
    return rows[::-1][places]


def _tamed(values: Floats) -> Floats:
    """A few values that are wildly far from the rest, such as a sensor's 4294967295, come near."""
    spared = min(_WILD_ROWS + len(values) // 1000, len(values) // 4)
    low, high = np.partition(values, (spared, -1 - spared))[[spared, -1 - spared]]
    reach = _WILD_RANGES * (high - low) or np.inf
    return values.clip(max(low - reach, -LARGEST_VALUE), min(high + reach, LARGEST_VALUE))


def forecast_series(
    values: Floats,
    times: Floats,
    zone: Floats,
    forecast: Record | None,
    steps: int,
    levels: Floats,
    ordered: bool = True,
) -> tuple[Floats | None, Floats]:
    """The steps' times, if there are any, and a row of quantiles for each.

    At least FEWEST_VALUES of `values` are not NaN. `times` may be empty. `forecast` is the series'
    record of that name, which has its calendar.
    """
    timeline = timeline_of(times, zone, steps) or in_row_order(len(values), steps)
    ahead, rows = timeline.times, _rows_on(timeline, values)
    if not ordered:
        known = values[~np.isnan(values)].clip(-LARGEST_VALUE, LARGEST_VALUE)
        return ahead, np.tile(np.quantile(known, levels), (steps, 1))
    if len(rows) < FEWEST_VALUES:
        rows = np.flatnonzero(~np.isnan(values))[-_MOST_CELLS:]
        timeline, values = in_row_order(len(rows), steps), values[rows]
        rows = np.arange(len(rows))
    values, cells, past = _tamed(values[rows]), timeline.cells[rows].astype(np.int64), len(rows)
    factors, terms = np.ones(past + steps), np.zeros(past + steps)
    if forecast is not None and timeline.times is not None and timeline.interval:
        known_times = times[rows], timeline.times
        factors, terms = calendar_effects(forecast, zone, *known_times, timeline.interval)
    ordinary = values / factors[:past] - terms[:past]
    scale = Scale(ordinary, may_be_logarithmic=np.ptp(terms[:past]) == 0.0)
    scaled, aheads, cells = scale.forward(ordinary), timeline.aheads - cells[-1], cells - cells[0]
    experts = Experts(scaled, cells, seasons_of(scaled, cells, timeline.interval))
    quantiles = scale.back(forecast_quantiles(experts, aheads, levels))
    return ahead, (quantiles + terms[past:, None]) * factors[past:, None]
