"""One numeric series under the adaptive measure: its bits, band, rank and score for each value."""

import math

import numpy as np
from numba import types
from numpy.typing import NDArray

from bitspike_core.adaptive.expert import LEVELS
from bitspike_core.adaptive.forecast import (
    AVERAGE,
    CONSTANT,
    EXPERT_NAMES,
    EXPERTS,
    FORECAST,
    NO_SEASON,
    ORDER_FREE_EXPERTS,
    REGRESSED,
    learn,
    loudness,
    prepare,
)
from bitspike_core.adaptive.mixture import (
    MIXTURE,
    code_length,
    expected_band,
    maintain,
    mix,
    mixture_cdf,
)
from bitspike_core.adaptive.recent import NEWEST_ROWS
from bitspike_core.addresses import by_address
from bitspike_core.alerts.detector import Row, Verdict, judge_alone, judge_in_order
from bitspike_core.alerts.excursion import Surroundings, noise_before, told_standing
from bitspike_core.alerts.opening import OPENING_ROWS, close_opening, keep_value
from bitspike_core.alerts.prospect import PROSPECT, follow_prospect, time_left
from bitspike_core.alerts.rooms import RING, RINGS
from bitspike_core.alerts.state import DETECTOR, copy_settings, legal, start_detector
from bitspike_core.alerts.views import Expectation
from bitspike_core.arrays import Bytes, Floats, Record
from bitspike_core.calendar.profiles import DAY, WEEK
from bitspike_core.calendar.wall import UTC, wall_time
from bitspike_core.compiled import inlined, kernel
from bitspike_core.draws import uniform_draw
from bitspike_core.prefetch import CACHE_LINE, prefetch
from bitspike_core.records import clip, copy_bytes, layout, offset_of, padded
from bitspike_core.resolution import (
    GRID,
    LARGEST_VALUE,
    choose_step,
    first_value_bits,
    follow_spread,
)
from bitspike_core.trace import (
    BITS,
    EXPECTED,
    HIGH,
    LONE_LINES,
    LOW,
    NEARING,
    OBSERVED,
    RANK,
    SCORE,
    STANDING,
    USUAL,
    VIEW,
)

# The forecast ends, and the detector starts, with what every row touches, so that is all one span.
SERIES = padded(
    layout(
        forecast=FORECAST,
        seed="i8",
        ordered="i8",
        constant_bits="f8",  # what the constant expert alone would have paid so far
        constant_probability="f8",  # the part of that which is not yet in bits
        time="f8",  # of the last value
        stretch="f8",  # by which the band is widened, since values have been leaving it
        prospect=PROSPECT,
        grid=GRID,
        mixture=MIXTURE,
        detector=DETECTOR,
        rooms=(RING, (2, RINGS)),  # to the lower limit, and to the upper
    ),
    CACHE_LINE,
)
_BUSY_START = offset_of(SERIES, "forecast", "calendar", "this_hour")
_BUSY_STOP = offset_of(SERIES, "detector", "records")
_BUSY_FIFTH = (_BUSY_STOP - _BUSY_START) // 5 + 1
_NEWEST_START = offset_of(SERIES, "forecast", "recent", "newest")
_BAND_MISSES = 0.008
_STRETCH_PER_MISS = 0.15
_STRONG_SEASON = 0.5


def _blank(ordered: bool) -> Bytes:
    records = np.zeros(1, SERIES)
    series = records[0]
    series["ordered"], series["constant_probability"], series["grid"]["seen"] = ordered, 1, 1
    calendar, mixture = series["forecast"]["calendar"], series["mixture"]
    visits, calendar["leaps"]["jitter"], series["stretch"] = calendar["visits"], 1, 1
    series["time"], visits["typical"], visits["slot"] = np.nan, np.nan, -1
    mixture["size"] = size = EXPERTS if ordered else ORDER_FREE_EXPERTS
    mixture["weights"][:size] = 1 / size
    mixture["constant"]["weights"] = mixture["others"]["weights"] = 1 / LEVELS
    start_detector(series["detector"], ordered)
    return records.view(np.uint8)


_BLANKS = np.stack([_blank(ordered=False), _blank(ordered=True)])


@inlined
def _rounded(value: float, step: float) -> float:
    """Dividing by a whole number gives exactly the double that a decimal is read as."""
    cells = np.floor(value / step + 0.5)
    per_unit = np.floor(1.0 / step + 0.5)
    return float(cells / per_unit if abs(per_unit * step - 1.0) < 1e-12 else cells * step)


@inlined
def _band(series: Record) -> tuple[float, float, float]:
    step, detector, gain = series.grid.step, series.detector, series.forecast.gain
    low, expected, high = expected_band(series.mixture, series.forecast, step)
    # An expert whose scale has just jumped would draw a band that no value ever needed.
    reach, stretch = 1.5 * detector.stride + step, series.stretch * series.forecast.doubt
    low = _rounded(gain * (expected - stretch * min(expected - low, reach)), step)
    high = _rounded(gain * (expected + stretch * min(high - expected, reach)), step)
    low, high = legal(detector, low), legal(detector, high)
    # On a decimal grid, a history of expected values compresses as well as the values do.
    return low, min(max(_rounded(gain * expected, step / 10.0), low), high), high


@inlined
def _judge(series: Record, row: Row) -> Verdict:
    forecast = series.forecast
    if not series.ordered:
        return judge_alone(series.detector, row)
    season, errors, calendar = forecast.season, forecast.baseline_error, forecast.calendar
    baseline, is_strong = (
        forecast.baseline[season],
        errors[season] < _STRONG_SEASON * errors[NO_SEASON],
    )
    average = baseline + forecast.offset if is_strong else forecast.location[AVERAGE]
    regressed, shift = forecast.location[REGRESSED], baseline - forecast.last_baseline
    if not forecast.count:
        regressed = average = baseline = row.value
    level = baseline if is_strong else forecast.level
    follows = min(errors[DAY], errors[WEEK]) < _STRONG_SEASON * errors[NO_SEASON]
    low, high = forecast.origin + calendar.low, forecast.origin + calendar.high
    usual = Surroundings(
        average, level, low, high, errors[season], forecast.noise, is_strong, follows
    )
    ahead = Expectation(
        regressed,
        baseline,
        shift,
        loudness(forecast) if is_strong else 1.0,
        forecast.interval,
        forecast.doubt,
    )
    return judge_in_order(series.detector, calendar, row, usual, ahead)


@inlined
def _pay_constant(series: Record, probability: float) -> None:
    series.constant_probability *= max(probability, 2.0**-96)
    if series.constant_probability < 1e-200:
        series.constant_bits -= math.log2(series.constant_probability)
        series.constant_probability = 1.0


@inlined
def _prefetch_fifth(upcoming: int, fifth: int) -> None:
    """Of what every row touches. Asked for all at once, the processor would drop most of it."""
    if upcoming:
        prefetch(upcoming + _BUSY_START + fifth * _BUSY_FIFTH, _BUSY_FIFTH)
        if not fifth:
            prefetch(upcoming + _NEWEST_START, 4 * NEWEST_ROWS)


@inlined
def _observe_rows(
    memory: Bytes,
    values: Floats,
    times: Floats,
    zone: Floats,
    first_row: int,
    trace: Floats,
    start: int,
    upcoming: int,
) -> int:
    """Stops early after the row that fills the opening. Returns the next row, or 0 at the end."""
    series = memory.view(SERIES)[0]
    grid, forecast, mixture = series.grid, series.forecast, series.mixture
    detector, ordered = series.detector, series.ordered != 0
    ranked = trace.shape[0] > RANK
    for row in range(start, len(values)):
        if math.isnan(values[row]):
            for line in range(trace.shape[0]):
                trace[line, row] = 0.0 if line <= SCORE else math.nan
            continue
        _prefetch_fifth(upcoming, 0)
        value = clip(values[row], LARGEST_VALUE)
        time = times[row] if len(times) else math.nan
        wall, is_holiday = wall_time(zone, time if ordered else math.nan)
        elapsed, series.time = time - series.time if ordered else math.nan, time
        if forecast.count < OPENING_ROWS:
            keep_value(detector.opening, int(forecast.count), value, time)
        prepare(
            forecast, wall, is_holiday, elapsed, grid.step, detector.stride, noise_before(detector)
        )
        gain, coded = forecast.gain, math.nan
        draw = uniform_draw(series.seed, first_row + row) if ranked else 0.0
        if forecast.count == 0.0:
            bits = series.constant_bits = first_value_bits(grid, value)
            low = expected = high = math.nan
            rank = draw
        else:
            low, expected, high = _band(series)
            is_outside = value < low - 0.5 * grid.step or value > high + 0.5 * grid.step
            stretch = series.stretch * (1.0 + _STRETCH_PER_MISS * (is_outside - _BAND_MISSES))
            series.stretch = min(max(stretch, 1.0), 4.0)
            step = grid.step
            paid = choose_step(grid, value, forecast.count)
            cell, width = _rounded(value, grid.step) / gain, grid.step / gain
            rank = (
                mixture_cdf(mixture, forecast, cell - 0.5 * width, width, 0.01) if ranked else 0.0
            )
            _prefetch_fifth(upcoming, 1)
            probability = mix(mixture, forecast, cell, width)
            _prefetch_fifth(upcoming, 2)
            rank += draw * probability
            paid *= value == values[row]
            bits = code_length(paid * probability)
            if grid.step != step:
                detector.code_lengths.centre += math.log2(step / grid.step)
            elif paid > 0.5:
                coded = bits
            _pay_constant(series, paid * mixture.shares[CONSTANT])
        trace[BITS, row], trace[OBSERVED, row] = bits, values[row]
        trace[LOW, row], trace[EXPECTED, row], trace[HIGH, row] = low, expected, high
        if ranked:
            trace[RANK, row] = min(max(rank, 1e-12), 1.0 - 1e-12)
        is_settled = forecast.count >= forecast.unsettled_until
        score, view, usual = _judge(series, Row(value / gain, time, grid.step, coded, is_settled))
        _prefetch_fifth(upcoming, 3)
        trace[SCORE, row], trace[VIEW, row] = score, view
        trace[USUAL, row] = gain * usual if abs(usual) > 0.5 * grid.step else 0.0
        standing = follow_prospect(
            series.prospect, series.rooms, detector, value, time, forecast.interval, score
        )
        trace[STANDING, row] = standing or told_standing(detector)
        if standing >= NEARING:
            trace[USUAL, row] = time_left(series.prospect)
        learn(forecast, value / gain, grid.step, ordered, detector.opening)
        _prefetch_fifth(upcoming, 4)
        count = int(forecast.count)
        if count < 16 or count % (8 if count < 256 else 64) == 0:
            maintain(mixture)
            if count > 1:
                follow_spread(grid, forecast.spread, abs(forecast.level))
            if count == OPENING_ROWS:
                return row + 1
    return 0


@kernel
def _model(
    memory: Bytes,
    values: Floats,
    times: Floats,
    zone: Floats,
    first_row: int,
    trace: Floats,
    start: int,
    upcoming: int,
) -> int:
    """A callee is optimised a second time, which makes this one 3% faster."""
    return _observe_rows(memory, values, times, zone, first_row, trace, start, upcoming)


_LINE, _MATRIX, _INT = types.float64[::1], types.float64[:, ::1], types.int64
model_address, _run_model = by_address(
    _model, _INT(types.uint8[::1], _LINE, _LINE, _MATRIX, _INT, _MATRIX, _INT, _INT)
)


@kernel
def _blank_for(series: Record) -> Bytes:
    memory: Bytes = _BLANKS[series.ordered].copy()
    blank = memory.view(SERIES)[0]
    blank.seed, blank.grid.declared = series.seed, series.grid.declared
    blank.prospect.horizon = series.prospect.horizon
    copy_settings(series.detector, blank.detector)
    return memory


@kernel
def observe_series(
    model: int,
    memory: Bytes,
    values: Floats,
    times: Floats,
    zone: Floats,
    first_row: int,
    trace: Floats,
    upcoming: int,
) -> None:
    """Score, then learn. `memory` holds one SERIES, and `times` may be empty.

    `model` is what `model_address` gives. `upcoming` is the address of the series that will be
    scored next, which is loaded meanwhile, or 0.
    """
    row = 0
    while row < len(values):
        row = _run_model(model, (memory, values, times, zone, first_row, trace, row, upcoming))
        if not row:
            break
        series = memory.view(SERIES)[0]
        tame, tame_times = close_opening(series.detector.opening)
        if len(tame) < OPENING_ROWS:
            # Start again without the wild values.
            fresh = _blank_for(series)
            unused = np.empty((LONE_LINES, len(tame)))
            _run_model(model, (fresh, tame, tame_times, zone, 0, unused, 0, 0))
            again = fresh.view(SERIES)[0]
            again.constant_bits = series.constant_bits
            again.constant_probability = series.constant_probability
            copy_bytes(fresh, memory)


@kernel
def score_series(
    model: int, memory: Bytes, values: Floats, times: Floats, zone: Floats, trace: Floats
) -> None:
    """Score each value as the next one, and learn none of them."""
    twin = np.empty_like(memory)
    for row in range(len(values)):
        copy_bytes(memory, twin)
        _run_model(model, (twin, values[: row + 1], times, zone, row, trace, row, 0))


@kernel
def _next_cdf(memory: Bytes, zone: Floats, values: Floats, below: Floats) -> None:
    series = memory.view(SERIES)[0]
    forecast, step = series.forecast, series.grid.step
    wall, is_holiday = wall_time(
        zone, series.time + forecast.interval if series.ordered else math.nan
    )
    prepare(
        forecast,
        wall,
        is_holiday,
        forecast.interval,
        step,
        series.detector.stride,
        noise_before(series.detector),
    )
    for index in range(len(values)):
        value, width = values[index] / forecast.gain, step / forecast.gain
        below[index] = mixture_cdf(series.mixture, forecast, value, width, 0.0)


class AdaptiveSeries:
    """`memory` is the whole state. `resolution` is learned where it is None."""

    def __init__(self, seed: int, *, ordered: bool = True, resolution: float | None = None) -> None:
        self.memory: Bytes = _BLANKS[int(ordered)].copy()
        self.zone: Floats = UTC
        record = self.record
        record["seed"], record["grid"]["declared"] = seed, resolution or 0

    @property
    def record(self) -> Record:
        records: NDArray[np.void] = self.memory.view(SERIES)
        return records[0]

    def observe(self, values: Floats, times: Floats, first_row: int, trace: Floats) -> None:
        """Fill the trace's lines, up to RANK if it has that many. `times` may be empty."""
        observe_series(model_address(), self.memory, values, times, self.zone, first_row, trace, 0)

    def score(self, values: Floats, times: Floats, trace: Floats) -> None:
        score_series(model_address(), self.memory, values, times, self.zone, trace)

    def cdf(self, values: Floats) -> Floats:
        """The law of the next value, supposing that it comes at the usual interval."""
        below = np.empty(len(values))
        _next_cdf(self.memory.copy(), self.zone, np.array(values, float), below)
        return below

    def quantiles(self, shares: Floats) -> Floats:
        """By bisection on a scale that is linear near the series and logarithmic far from it."""
        level, unit = self.record["forecast"]["level"], self.resolution
        low, high = np.full(len(shares), -330.0), np.full(len(shares), 330.0)
        for _ in range(56):
            middle = (low + high) / 2
            is_below = self.cdf(level + unit * np.sinh(middle)) < shares
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        quantiles: Floats = level + unit * np.sinh(high)
        return quantiles

    @property
    def detector(self) -> Record:
        return self.record["detector"]

    @property
    def period(self) -> int | None:
        """In rows, if one has been found."""
        return int(self.record["forecast"]["calendar"]["visits"]["period"]) or None

    @property
    def resolution(self) -> float:
        return float(self.record["grid"]["step"])

    @property
    def constant_bits(self) -> float:
        """The total that the constant expert alone would have paid, at the same resolutions."""
        return float(self.record["constant_bits"] - math.log2(self.record["constant_probability"]))

    def expert_weights(self) -> dict[str, float]:
        mixture = self.record["mixture"]
        return dict(zip(EXPERT_NAMES, mixture["weights"][: mixture["size"]].tolist(), strict=False))
