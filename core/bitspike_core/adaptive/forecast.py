"""Each expert's location and scale for the next value, computed from the past alone."""

import math

import numpy as np

from bitspike_core.adaptive.recent import (
    NEWEST_ROWS,
    RECENT,
    RECENT_ROWS,
    archive,
    archived_values,
    remember,
)
from bitspike_core.adaptive.regression import REGRESSION, accumulate, predict, refit
from bitspike_core.alerts.opening import OPENING_ROWS
from bitspike_core.arrays import Record
from bitspike_core.calendar.outlook import CALENDAR, month_end_gain, turn_to, weekly_value
from bitspike_core.calendar.period import search_period
from bitspike_core.calendar.profiles import (
    DAY,
    HOUR,
    MONTH_END,
    PERIOD,
    SEASONS,
    WEEK,
    advance_phase,
    record_visit,
)
from bitspike_core.compiled import inlined, kernel
from bitspike_core.medians import median_and_spread
from bitspike_core.records import SCRATCH, clip, layout

EXPERT_NAMES = ("constant", "recent", "last", "average", "regression", "season")
CONSTANT, RECENT_LEVEL, LAST, AVERAGE, REGRESSED, SEASONAL = range(6)
EXPERTS = len(EXPERT_NAMES)
ORDER_FREE_EXPERTS = 2

FORECAST = layout(
    recent=RECENT,
    calendar=CALENDAR,  # every row touches the end of this, and the members after it
    interval="f8",  # the usual one between rows, or 0 until that is known
    last_interval="f8",
    gain=SCRATCH,  # the month end's factor, by which values are divided before all else
    doubt=SCRATCH,  # how many times as far as usual the series may have moved, after a gap
    count="f8",
    location=("f8", EXPERTS),
    scale=("f8", EXPERTS),
    frozen="i8",  # whether the constant expert has its location and scale for good
    origin="f8",
    level="f8",  # a slow, robust mean
    spread="f8",  # the typical distance from it
    steady_spread="f8",  # the same, deaf to outages
    rows_away="i8",
    majority="f8",  # by Boyer and Moore's vote
    votes="i8",
    noise="f8",  # the typical error of the regression
    last_deviation="f8",
    before_last="f8",
    quick="f8",
    baseline=(SCRATCH, SEASONS + 1),  # what each season expects; the last is the level alone
    baseline_error=("f8", SEASONS + 1),
    season="i8",  # the baseline that has been doing best
    unsettled_until="f8",  # until the regression has got used to a change of baseline
    last_baseline="f8",
    offset="f8",  # a slower average of the residuals, with spikes clipped
    residual="f8",  # the last value less that baseline
    drift="f8",  # a moving average of those residuals
    # When the season is below the level, and when above: its mean height, and the mean miss.
    heights=("f8", 2),
    misses=("f8", 2),
    regression=REGRESSION,
)

NO_SEASON = SEASONS
_FREEZE_AFTER = 64
_ANCHOR_EVERY = 256
_LASTING_ROWS = 64
_UNSETTLED_ROWS = 64
_SLOW = 1.0 / 256.0
_LARGEST_OFFSET = 1e37
_TINY = 1e-145
_GAP = 2.5
"""In usual intervals."""
_LEVEL_SPANS_DAY = 200.0
_JOB_INTERVAL = 1200.0


@inlined
def _follow_size(size: float, sample: float, rate: float, proven: float) -> float:
    """A moving average of sizes, which a wild one moves only as far as the last row `proven`."""
    return max(size + rate * (min(abs(sample), max(12.0 * size, proven)) - size), _TINY)


@kernel
def _cross_gap(forecast: Record, seasonal: float) -> None:
    """The latest values are too old to go by as they are, so they move with the season."""
    shift = seasonal - forecast.last_baseline
    forecast.location[LAST] += shift
    forecast.location[AVERAGE] += shift
    forecast.before_last += shift
    forecast.quick += shift


@inlined
def _keep_pace(forecast: Record, elapsed: float) -> None:
    """Two like intervals in a row are the usual one. A far longer one is a gap."""
    forecast.doubt = 1.0
    if not elapsed > 0.0:
        return
    if forecast.interval and elapsed > 1.5 * forecast.interval:
        rows = min(elapsed / forecast.interval, 1e6)
        advance_phase(
            forecast.calendar.visits, int(rows - 0.5) if forecast.last_interval > 0.0 else 0
        )
        forecast.doubt = math.sqrt(min(rows, 64.0)) if rows > _GAP else 1.0
    is_repeated = abs(elapsed - abs(forecast.last_interval)) < 0.1 * elapsed
    rate = 1.0 if is_repeated or not forecast.interval else 0.125
    forecast.interval += rate * (
        min(elapsed, (1e300 if rate == 1.0 else 4.0 * forecast.interval)) - forecast.interval
    )
    # The sign says whether rows are regular enough for a gap to be counted in them.
    forecast.last_interval = elapsed if is_repeated else -elapsed


@inlined
def prepare(
    forecast: Record,
    wall: int,
    is_holiday: bool,
    elapsed: float,
    step: float,
    stride: float,
    most_slack: float,
) -> None:
    """Set the locations for a value at this local time, `elapsed` seconds after the last.

    `stride` is the usual peak of the steps between values. A surprise moves a profile by no more
    than `most_slack`.
    """
    level, origin, errors = forecast.level, forecast.origin, forecast.baseline_error
    calendar, baseline = forecast.calendar, forecast.baseline
    _keep_pace(forecast, elapsed)
    slack = min(2.0 * errors[forecast.season], most_slack)
    # Slower rows cannot show that a job is late: the calendar's range judges them on the spot.
    least_job = 2.0 * (stride + step) if forecast.interval <= _JOB_INTERVAL else math.inf
    size = abs(forecast.last_baseline) + slack + step
    keeps_week = errors[WEEK] < 0.5 * errors[DAY]
    turn_to(calendar, wall, is_holiday, forecast.interval, slack, size, least_job, keeps_week)
    typical = calendar.visits.typical
    for season in (DAY, PERIOD, HOUR):
        baseline[season] = origin + typical[season] if typical[season] == typical[season] else level
    weekly = weekly_value(calendar, forecast.interval)
    baseline[WEEK] = origin + weekly if weekly == weekly else baseline[DAY]
    baseline[NO_SEASON] = level
    seasonal = baseline[forecast.season]
    forecast.gain = month_end_gain(calendar, max(2.0 * slack / size, 0.1))
    if forecast.doubt > 1.0:
        _cross_gap(forecast, seasonal)

    inputs = forecast.regression.inputs
    inputs[0] = forecast.location[LAST] - level
    inputs[1] = forecast.before_last - level
    inputs[2] = forecast.quick - level
    inputs[3] = forecast.location[AVERAGE] - level
    inputs[4] = baseline[DAY] - level
    inputs[5] = seasonal - level
    inputs[6] = forecast.residual
    inputs[7] = forecast.drift
    forecast.location[REGRESSED] = clip(level + predict(forecast.regression), 1e150)
    forecast.location[SEASONAL] = seasonal + forecast.drift


@inlined
def loudness(forecast: Record) -> float:
    """The noise at the season's present height, over the usual noise."""
    if 0.0 < forecast.interval < _LEVEL_SPANS_DAY:
        return 1.0  # The level itself follows the day, and so do the limits.
    heights, misses = forecast.heights, forecast.misses
    height = forecast.baseline[forecast.season] - forecast.level
    between = min(max((height - heights[0]) / (heights[1] - heights[0]), 0.0), 1.5)
    factor = (misses[0] + between * (misses[1] - misses[0])) / math.sqrt(misses[0] * misses[1])
    return min(max(factor, 0.4), 4.0) if factor == factor else 1.0


@kernel
def _anchor(forecast: Record) -> None:
    """Give the two order-free experts the median and spread of recent values."""
    count = int(forecast.count)
    size = min(count - OPENING_ROWS, NEWEST_ROWS)
    values = np.empty(size)
    for index in range(size):
        values[index] = forecast.recent.newest[index]
    offset, spread = median_and_spread(values)
    median = forecast.origin + offset
    if not forecast.frozen:
        forecast.location[CONSTANT], forecast.scale[CONSTANT] = median, 1.5 * spread
        forecast.frozen = count >= _FREEZE_AFTER and spread > 0.0
    # Counts of exact values are worth keeping, so this expert moves only when it must.
    scale = forecast.scale[RECENT_LEVEL]
    moved = abs(median - forecast.location[RECENT_LEVEL]) > 2.0 * spread
    if moved or not 0.4 * spread < scale < 6.0 * spread:
        forecast.location[RECENT_LEVEL], forecast.scale[RECENT_LEVEL] = median, 1.5 * spread


@kernel
def _settle(forecast: Record, value: float, opening: Record) -> None:
    """The first few values set every location and scale by medians, so that none can spoil them."""
    count = int(forecast.count)
    median, spread = median_and_spread(opening.values[:count].copy())
    forecast.origin = forecast.level = forecast.quick = forecast.before_last = median
    forecast.last_baseline = median
    forecast.spread = forecast.steady_spread = forecast.noise = max(spread, _TINY)
    for expert in range(EXPERTS):
        forecast.location[expert] = median
        forecast.scale[expert] = spread if count > 1 else abs(value)
    forecast.location[LAST] = value
    for season in range(SEASONS + 1):
        forecast.baseline_error[season] = spread
    forecast.season = NO_SEASON


@inlined
def _learn_seasons(forecast: Record, value: float, slow: float, proven: float, step: float) -> None:
    offset = clip(value - forecast.origin, _LARGEST_OFFSET)
    visits, errors = forecast.calendar.visits, forecast.baseline_error
    seasonal, error = forecast.baseline[forecast.season], errors[forecast.season]
    if not forecast.calendar.is_holiday:
        record_visit(visits, DAY, offset)
        record_visit(visits, WEEK, offset)
    record_visit(visits, HOUR, offset)
    record_visit(visits, PERIOD, offset)
    if visits.slot[MONTH_END] >= 0 and value > 0.0 and seasonal > error + step:
        record_visit(visits, MONTH_END, clip(math.log(value * forecast.gain / seasonal), 10.0))
    advance_phase(visits, 1)
    forecast.last_baseline = seasonal
    height, miss = seasonal - forecast.level, abs(value - seasonal - forecast.offset)
    half = int(height > 0.0)
    forecast.heights[half] += (height - forecast.heights[half]) / 32.0
    miss = min(miss, 3.0 * (forecast.misses[half] + step) if forecast.misses[half] else error)
    forecast.misses[half] += (miss - forecast.misses[half]) / 32.0
    forecast.offset += (
        clip(value - seasonal - forecast.offset, 4.0 * forecast.scale[SEASONAL]) / 16.0
    )
    remember(forecast.recent, int(forecast.count) - OPENING_ROWS - 1, offset)
    forecast.residual = value - seasonal
    forecast.drift += 0.125 * (forecast.residual - forecast.drift)
    limit = max(12.0 * errors[NO_SEASON], proven)
    for season in range(SEASONS + 1):
        error = min(abs(value - forecast.baseline[season]), limit)
        errors[season] += slow * (error - errors[season])


@inlined
def _learn_level(forecast: Record, deviation: float, slow: float, step: float) -> None:
    """An outage hardly drags the level, but one that lasts becomes the level at a stroke."""
    reach = 6.0 * (forecast.steady_spread + step)
    forecast.steady_spread += slow * (min(abs(deviation), reach) - forecast.steady_spread)
    forecast.level += slow * clip(deviation, reach)
    forecast.rows_away = forecast.rows_away + 1 if abs(deviation) > reach else 0
    if forecast.rows_away == _LASTING_ROWS:
        forecast.level, forecast.rows_away = forecast.location[AVERAGE], 0


@inlined
def _learn_majority(forecast: Record, value: float) -> None:
    """Where most values are the same, that is the level, however large the others are."""
    if forecast.votes == 0:
        forecast.majority = value
    forecast.votes += 1 if value == forecast.majority else -1
    if forecast.votes >= _LASTING_ROWS:
        forecast.votes = min(forecast.votes, 2 * _LASTING_ROWS)
        forecast.level = forecast.location[AVERAGE] = forecast.majority


@kernel
def _review(forecast: Record, ordered: bool) -> None:
    """The work that is done only every few rows."""
    count = int(forecast.count)
    seen = count - OPENING_ROWS
    if seen % _ANCHOR_EVERY == 0 or (seen % 8 == 0 and not forecast.frozen):
        _anchor(forecast)
    if not ordered:
        return
    refit(forecast.regression)
    archive(forecast.recent, seen)
    visits = forecast.calendar.visits
    errors, season, period = forecast.baseline_error, forecast.season, visits.period
    has_doubled = seen <= RECENT_ROWS and seen & (seen - 1) == 0
    if seen >= 32 and (has_doubled or seen % (2 * RECENT_ROWS) == 0):
        level, slack = forecast.level - forecast.origin, 2.0 * errors[forecast.season]
        values = archived_values(forecast.recent)
        search_period(
            visits, forecast.calendar.profiles, values, seen, level, forecast.spread, slack
        )
    for rival in range(SEASONS, -1, -1):
        if errors[rival] < 0.95 * errors[forecast.season]:
            forecast.season = rival
    if forecast.season != season or (season == PERIOD and visits.period != period):
        forecast.unsettled_until = count + _UNSETTLED_ROWS
        forecast.last_baseline = forecast.baseline[forecast.season]


@inlined
def learn(forecast: Record, value: float, step: float, ordered: bool, opening: Record) -> None:
    """`step` is the resolution, below which no scale means anything. `opening` has the value."""
    forecast.count += 1.0
    count = int(forecast.count)
    if count <= OPENING_ROWS:
        _settle(forecast, value, opening)
        return
    slow = max(1.0 / forecast.count, _SLOW)
    location, scale = forecast.location, forecast.scale
    # One wild value is learned as a milder one, but a second in a row is believed.
    proven, deviation = forecast.last_deviation, value - forecast.level
    forecast.last_deviation = abs(deviation)
    limit = max(1000.0 * (forecast.spread + step), 2.0 * proven)
    if abs(deviation) > limit:
        deviation = clip(deviation, limit)
        value = forecast.level + deviation
    proven = max(proven, step)
    error = value - location[REGRESSED]
    accumulate(forecast.regression, deviation, error, forecast.noise + 0.1 * step)
    forecast.noise = _follow_size(forecast.noise, error, max(slow, 1.0 / 32.0), proven)
    _learn_seasons(forecast, value, slow, proven, step)

    scale[LAST] += 0.25 * (abs(value - location[LAST]) - scale[LAST])
    scale[AVERAGE] = _follow_size(scale[AVERAGE], value - location[AVERAGE], 1.0 / 16.0, proven)
    scale[REGRESSED] = _follow_size(scale[REGRESSED], error, 1.0 / 12.0, proven)
    scale[SEASONAL] = _follow_size(scale[SEASONAL], value - location[SEASONAL], 1.0 / 32.0, proven)
    forecast.before_last = location[LAST]
    location[LAST] = value
    forecast.quick += 0.25 * (value - forecast.quick)
    location[AVERAGE] += clip(value - location[AVERAGE], 4.0 * scale[AVERAGE]) / 16.0
    forecast.spread = _follow_size(forecast.spread, deviation, slow, proven)
    _learn_level(forecast, deviation, slow, step)
    _learn_majority(forecast, value)
    if (count - OPENING_ROWS) % (8 if count < 256 else 32) == 0:
        _review(forecast, ordered)
