"""The code length of a number's tail event: how rare it is in the view where it is rarest.

Each view is a reading of the series. Its peaks, block by block and on each side of its centre,
set a limit, which is where the score reaches a warning.
"""

import math
from typing import NamedTuple

from bitspike_core.alerts.blocks import learn_readings
from bitspike_core.alerts.cells import cell_score
from bitspike_core.alerts.code_length import code_score, excess_bits
from bitspike_core.alerts.excursion import (
    Surroundings,
    follow_excursion,
    from_home,
    noise_growth,
)
from bitspike_core.alerts.floor import floor_score
from bitspike_core.alerts.habits import unexcused_share
from bitspike_core.alerts.limits import set_limits
from bitspike_core.alerts.severity import WARM_UP_CEILING, WARNING, tail_bits
from bitspike_core.alerts.state import (
    ABSENCE,
    CALENDAR,
    CODE_LENGTH,
    DRIFT,
    EMPTY_CELL,
    FORECAST,
    RISING_FLOOR,
    STEP,
    STILLNESS,
    VALUE,
    VOLATILITY,
    WARM_UP_ROWS,
)
from bitspike_core.alerts.views import (
    Expectation,
    doubt_forecasts,
    read_in_order,
    read_value,
    share_of_limit,
)
from bitspike_core.arrays import Record
from bitspike_core.calendar.leaps import missed_rise, note_leap
from bitspike_core.compiled import inlined
from bitspike_core.records import agreed, clip

_WORTH_A_LOOK = 0.7
_ABSENCE_SCORE = WARNING + 4.0


class Row(NamedTuple):
    value: float
    time: float
    grain: float
    """The value's resolution."""
    bits: float
    """Its code length, or NaN where that says nothing of its rarity."""
    is_settled: bool
    """False just after the forecasts change their method."""


class Verdict(NamedTuple):
    score: float
    reason: int
    """The view."""
    usual: float
    """What that view compared the value with."""


@inlined
def _may_alert(detector: Record, value: float, usual: float, baseline: float) -> bool:
    settings = detector.settings
    direction = settings.direction
    if direction and min((value - usual) * direction, (value - baseline) * direction) <= 0.0:
        return False
    return bool(abs(value - usual) >= max(settings.min_deviation, settings.min_share * abs(usual)))


@inlined
def _take(detector: Record, row: Row, baseline: float, best: Verdict, rival: Verdict) -> Verdict:
    is_rarer = rival.score > best.score and _may_alert(detector, row.value, rival.usual, baseline)
    return rival if is_rarer else best


@inlined
def _start_row(detector: Record, row: Row) -> None:
    if detector.count == 0.0:
        detector.last = detector.last_tamed = row.value
    finer, detector.grain = row.grain < 0.5 * detector.grain, row.grain
    if finer and detector.blocks:
        set_limits(detector)


@inlined
def _by_limit(detector: Record, index: int, share: float) -> Verdict:
    view = detector.views[index]
    falls = view.shown < 0.0
    score = tail_bits(share, view.sides[int(falls)].tail_index)
    return Verdict(score, STILLNESS if index == VOLATILITY and falls else index, view.usual)


@inlined
def _by_code(detector: Record, row: Row, usual: float, from_home: float) -> Verdict:
    """What the KT counts make of the value. They learn it too."""
    lengths, score = detector.code_lengths, 0.0
    if row.bits == row.bits:
        score = code_score(lengths, excess_bits(lengths, row.bits, detector.count))
    emptiness = cell_score(detector.cells, row.value, row.grain)
    deviation = row.value - usual
    # Neither a return nor the next point of the grid is news, however many bits it costs.
    is_return = from_home == from_home and abs(agreed(deviation, from_home)) < 0.5 * abs(deviation)
    if is_return or abs(deviation) < 1.5 * row.grain or not row.is_settled:
        score = 0.0
    if emptiness > score and detector.standing == 0:
        return Verdict(emptiness, EMPTY_CELL, usual)
    return Verdict(score, CODE_LENGTH, usual)


@inlined
def _conclude(
    detector: Record, row: Row, usual: Surroundings, verdict: Verdict, leaves: float, jump: float
) -> Verdict:
    """`leaves` is as `follow_excursion` takes it, but for a verdict that alerts."""
    score, view, compared = verdict
    if detector.count < WARM_UP_ROWS:
        score *= WARM_UP_CEILING / (score + WARM_UP_CEILING)
    else:
        if leaves != leaves and score >= detector.settings.warning_at:
            is_slow = view in (VALUE, DRIFT, CALENDAR)
            leaves = usual.level if is_slow else usual.average
        if leaves == leaves or detector.standing:
            score, view, compared = follow_excursion(
                detector, row.value, row.time, usual, leaves, score, view, compared
            )
    learn_readings(detector, jump, row.time)
    detector.has_varied |= row.value != detector.last
    detector.was_negative |= row.value < 0.0
    detector.last = row.value
    return Verdict(score, view, compared)


@inlined
def judge_alone(detector: Record, row: Row) -> Verdict:
    """Score a value with no regard to those just before it, then learn it."""
    _start_row(detector, row)
    view = detector.views[VALUE]
    error = min(detector.high - detector.low, 1e300) / 7.0 if detector.has_varied else 0.0
    usual = Surroundings(view.centre, view.centre, math.nan, math.nan, error, error, False, False)
    home = from_home(detector, row.value, usual)
    read_value(detector, row.value, home)
    share = share_of_limit(view, view.shown)
    best = Verdict(0.0, VALUE, view.centre)
    best = _take(detector, row, view.centre, best, _by_limit(detector, VALUE, share))
    best = _take(detector, row, view.centre, best, _by_code(detector, row, view.centre, home))
    return _conclude(detector, row, usual, best, math.nan, row.value - view.centre)


@inlined
def judge_in_order(
    detector: Record, calendar: Record, row: Row, usual: Surroundings, ahead: Expectation
) -> Verdict:
    """Score a value in every view, then learn it."""
    _start_row(detector, row)
    views, value, baseline = detector.views, row.value, ahead.baseline
    home = from_home(detector, value, usual)
    read_value(detector, value, home)
    averages = views[DRIFT].reading, views[VOLATILITY].reading
    read_in_order(detector, value, usual, ahead, home)
    if not row.is_settled:
        doubt_forecasts(detector)
    step, is_timed = value - detector.last, calendar.wall >= 0
    if is_timed and ahead.doubt == 1.0:
        note_leap(calendar.this_hour, calendar.wall, step)
    sheer = (step - clip(step, 2.0 * usual.noise)) * (ahead.doubt == 1.0)

    coded = _by_code(detector, row, usual.average, home)
    highest, blamed, leaves = 0.0, 0, math.nan
    calm = 1.0 / noise_growth(detector, usual.noise)
    for index in range(detector.size):
        view = views[index]
        share = share_of_limit(view, view.shown) * (1.0 if index == VALUE else calm)
        if index in (FORECAST, STEP):
            # The limits are slow to see that a series has grown noisy.
            share = min(
                share,
                abs(view.shown) * ahead.loudness / (detector.tuning.least_errors * usual.noise),
            )
        if share > _WORTH_A_LOOK and is_timed:
            unexcused = unexcused_share(calendar, usual, index, value, view.usual, sheer, detector)
            share *= unexcused
            if index <= STEP and unexcused < 0.5:
                # A habit must not linger in the averages.
                views[DRIFT].reading, views[VOLATILITY].reading = averages
                views[DRIFT].shown = views[VOLATILITY].shown = 0.0
        if index == FORECAST and share >= 1.0:
            leaves = usual.average
        if share > highest and _may_alert(detector, value, view.usual, baseline):
            highest, blamed = share, index
    best = _by_limit(detector, blamed, highest)

    if coded.score > best.score:
        score = coded.score * calm / ahead.doubt
        if score > _WORTH_A_LOOK * WARNING and is_timed:
            score *= unexcused_share(
                calendar, usual, coded.reason, value, coded.usual, sheer, detector
            )
        best = _take(detector, row, baseline, best, Verdict(score, coded.reason, coded.usual))
    leak = floor_score(detector.floor, value, step)
    if leak:
        base = detector.floor.base
        best = _take(detector, row, base, best, Verdict(leak, RISING_FLOOR, base))
    missed = missed_rise(calendar.leaps, calendar.this_hour, calendar.wall)
    if missed and not calendar.is_holiday and ahead.doubt == 1.0 and not detector.standing:
        due = value + missed
        best = _take(detector, row, due, best, Verdict(_ABSENCE_SCORE, ABSENCE, due))
    jump = value - usual.average
    jump = jump if abs(baseline - usual.level) < 6 * usual.noise else agreed(jump, value - baseline)
    return _conclude(detector, row, usual, best, leaves, jump)
