"""The code length of a number's tail event: how rare it is in the view where it is rarest.

Each view is a reading of the series. Its peaks, block by block and on each side of its centre,
set a limit, which is where the score reaches a warning.
"""

import math

import numpy as np

from bitspike.core.alerts.incidents import THRESHOLDS
from bitspike.core.alerts.limits import (
    DRIFT,
    FITTED,
    FORECAST,
    RELATIVE,
    SIDE,
    STEP,
    TUNING,
    VALUE,
    VIEWS,
    VOLATILITY,
    set_limit,
    usual_peak,
)
from bitspike.core.alerts.peaks import WINDOW, add_to_records, add_to_window, window_quantile
from bitspike.core.alerts.schedule import SCHEDULE, note_value, unscheduled_share
from bitspike.core.arrays import Record
from bitspike.core.compiled import inlined, kernel
from bitspike.core.records import clip, layout

WARM_UP_ROWS = 24

VIEW = layout(
    reading="f8",
    shown="f8",  # the reading's distance from its centre, as far as this row itself bears it out
    usual="f8",  # the value that this view would find unremarkable
    centre="f8",
    sides=(SIDE, 2),
)

DETECTOR = layout(
    count="f8",
    size="i8",  # how many views are in use
    direction="f8",  # 1 if only rises can alert, -1 if only falls, 0 for both
    min_deviation="f8",
    origin="f8",  # values are kept as offsets from this, in single precision
    grain="f8",
    blocks="i8",  # how many have been learned
    block_rows="f8",
    block_filled="f8",
    block_time="f8",
    slowness="f8",  # 0 for rows five minutes apart or less, 1 for an hour or more
    freshness="f8",  # 1 if each value is independent of the last, near 0 if it hardly moves
    crest="f8",  # the mean of ln(largest / mean) over runs of 16 deviations
    crest_peak="f8",
    crest_sum="f8",
    low="f8",  # the usual peaks of the value
    high="f8",
    home="f8",  # the average before the latest leap, to which a return is no news
    away_until="f8",
    last="f8",
    last_tamed="f8",
    sums=("f8", 2),  # of the value and the volatility, over the present block
    means=(WINDOW, 2),
    tuning=TUNING,
    views=(VIEW, VIEWS),
    schedule=SCHEDULE,
)

# The least that means anything in each view, as a share of the resolution; averages see finer.
_GRAINS = np.array([1.0, 1.0, 1.0, 0.0, 0.35, 0.25])
_RELATIVE_GRAIN = 0.2
_LARGEST = 1e37
_EXCURSION_ROWS = 256
_WARNING, _CRITICAL = THRESHOLDS["normal"]
_WARM_UP_CEILING = 10.0


def start_detector(detector: Record, ordered: bool) -> None:
    """Make a zeroed record ready for its first value."""
    detector["size"] = VIEWS if ordered else 1
    detector["block_rows"], detector["crest"] = 4, 1
    detector["low"], detector["high"] = -np.inf, np.inf
    detector["tuning"] = tuple(FITTED.values())
    sides = detector["views"]["sides"]
    sides["peaks"] = sides["records"]["values"] = sides["records"]["rows"] = -np.inf


@inlined
def _agreed(first: float, second: float) -> float:
    """The smaller of two deviations, or 0 if they differ in sign."""
    return max(min(first, second), 0.0) + min(max(first, second), 0.0)


@inlined
def _read(view: Record, reading: float, borne_out: float, usual: float) -> None:
    view.reading, view.usual = reading, usual
    view.shown = _agreed(reading - view.centre, borne_out)


@inlined
def _share_of_limit(view: Record, distance: float) -> float:
    share: float = max(distance * view.sides[0].per_limit, -distance * view.sides[1].per_limit)
    return share


@inlined
def read_in_order(
    detector: Record, value: float, forecast: float, average: float, baseline: float, noise: float
) -> None:
    """The views that depend on row order. `noise` is the forecast's typical error."""
    views = detector.views
    if detector.count == 0.0:
        detector.last = detector.last_tamed = forecast = average = baseline = value
    # A return to the average is no anomaly, however large the step or the forecast's error.
    away = value - average
    error = _agreed(value - forecast, away)
    home = detector.home if detector.count < detector.away_until else baseline
    if detector.count < detector.away_until:
        away = _agreed(away, value - home)
    elif _share_of_limit(views[FORECAST], error) >= 1.0:
        detector.home, detector.away_until = average, detector.count + _EXCURSION_ROWS
    _read(views[FORECAST], error, away, value - error)
    _read(views[STEP], value - detector.last, 2.0 * away, detector.last)
    _read(views[RELATIVE], error / noise, away / noise, value - error)

    # Averages take in only so much of a spike, so that they speak of what lasts.
    centre = detector.origin + views[VALUE].centre
    tamed = min(max(value, 3.0 * detector.low - 2.0 * centre), 3.0 * detector.high - 2.0 * centre)
    drift, volatility = views[DRIFT], views[VOLATILITY]
    residual = tamed - baseline
    _read(
        drift,
        drift.reading + (residual - drift.reading) / 8.0,
        2.0 * _agreed(residual, value - home),
        baseline,
    )
    rate = max(1.0 / (detector.count + 1.0), 1.0 / 16.0)
    swing = volatility.reading + rate * (abs(tamed - detector.last_tamed) - volatility.reading)
    _read(volatility, swing, 2.0 * abs(away) if swing > volatility.centre else -math.inf, average)
    detector.last, detector.last_tamed = value, tamed


@kernel
def _set_limits(detector: Record) -> None:
    detector.freshness = 1.0
    if detector.size > 1:
        step, value = detector.views[STEP].sides, detector.views[VALUE].sides
        steps = usual_peak(step[0], detector.blocks) + usual_peak(step[1], detector.blocks)
        width = usual_peak(value[0], detector.blocks) + usual_peak(value[1], detector.blocks)
        detector.freshness = min((steps + detector.grain) / (width + detector.grain), 1.0)
    for index in range(detector.size):
        view = detector.views[index]
        grain = _RELATIVE_GRAIN if index == RELATIVE else detector.grain * _GRAINS[index]
        grain += 1e-6 * abs(view.centre)  # what single precision loses
        set_limit(detector, index, view.sides[0], view.sides[1], view.centre, grain)
        set_limit(detector, index, view.sides[1], view.sides[0], -view.centre, grain)
    view = detector.views[VALUE]
    high = max(usual_peak(view.sides[0], detector.blocks), view.centre + 0.3 * view.sides[0].limit)
    low = max(usual_peak(view.sides[1], detector.blocks), 0.3 * view.sides[1].limit - view.centre)
    detector.low, detector.high = detector.origin - low, detector.origin + high


@kernel
def _end_block(detector: Record, time: float) -> None:
    """Peaks are learned a block or two late, so that a slow rise cannot raise its own limit."""
    interval = (time - detector.block_time) / (detector.block_rows - 1.0)
    detector.slowness = 0.0
    if interval > 300.0:
        detector.slowness = min(math.log(interval / 300.0) / math.log(12.0), 1.0)
    block = detector.blocks
    if detector.views[VALUE].sides[0].peaks[1] > -math.inf:
        detector.blocks += 1
        for index in range(detector.size):
            view = detector.views[index]
            for which in range(2):
                side = view.sides[which]
                add_to_window(side.window, block, clip(side.peaks[1], _LARGEST))
                add_to_records(side.records, detector.count, min(side.peaks[2], _LARGEST))
            if index in (VALUE, VOLATILITY):
                which = min(index, 1)
                mean = clip(detector.sums[which] / detector.block_rows, _LARGEST)
                add_to_window(detector.means[which], block, mean)
                view.centre = window_quantile(detector.means[which], detector.blocks, 0.5)
        _set_limits(detector)
    for index in range(detector.size):
        for which in range(2):
            peaks = detector.views[index].sides[which].peaks
            peaks[0], peaks[1], peaks[2] = -math.inf, peaks[0], peaks[1]
    detector.sums[0] = detector.sums[1] = detector.block_filled = 0.0
    detector.block_rows = np.floor(min(max(detector.count / 32.0, 4.0), 32.0))


@inlined
def _learn(detector: Record, deviation: float, time: float) -> None:
    for index in range(detector.size):
        view = detector.views[index]
        view.sides[0].peaks[0] = max(view.sides[0].peaks[0], view.reading)
        view.sides[1].peaks[0] = max(view.sides[1].peaks[0], -view.reading)
    detector.sums[0] += detector.views[VALUE].reading
    detector.sums[1] += detector.views[VOLATILITY].reading
    detector.count += 1.0
    detector.crest_peak = max(detector.crest_peak, abs(deviation))
    detector.crest_sum += abs(deviation)
    if int(detector.count) % 16 == 0:
        grain = detector.grain
        crest = math.log((detector.crest_peak + grain) / (detector.crest_sum / 16.0 + grain))
        detector.crest += (crest - detector.crest) / min(detector.count / 16.0 + 4.0, 64.0)
        detector.crest_peak = detector.crest_sum = 0.0
    if detector.block_filled == 0.0:
        detector.block_time = time
    detector.block_filled += 1.0
    if detector.block_filled == detector.block_rows:
        _end_block(detector, time)


@inlined
def _may_alert(detector: Record, value: float, usual: float, baseline: float) -> bool:
    deviation = value - usual
    wrong_way = min(deviation * detector.direction, (value - baseline) * detector.direction) < 0.0
    return not wrong_way and abs(deviation) >= detector.min_deviation


@inlined
def judge(detector: Record, value: float, time: float, grain: float) -> tuple[float, int]:
    """The value's score and the view that gave it; the value is then learned.

    Where order counts, `read_in_order` comes first. `grain` is the value's resolution.
    """
    views, ordered = detector.views, detector.size > 1
    if detector.count == 0.0 and abs(value) < 1e15:
        detector.origin = value
    offset = clip(value - detector.origin, _LARGEST)
    centre = detector.origin + views[VALUE].centre
    _read(views[VALUE], offset, value - centre, centre)
    finer, detector.grain = grain < 0.5 * detector.grain, grain
    if finer and detector.blocks:
        _set_limits(detector)

    baseline = views[DRIFT].usual if ordered else centre
    jump = clip(value - (views[VOLATILITY].usual if ordered else centre), _LARGEST)
    highest, blamed = 0.0, 0
    for index in range(detector.size):
        view = views[index]
        ratio = _share_of_limit(view, view.shown)
        if ratio > highest and _may_alert(detector, value, view.usual, baseline):
            if ratio > 0.7 and time == time:
                usual = view.usual - detector.origin
                ratio *= unscheduled_share(detector.schedule, time, offset, usual, jump)
            if ratio > highest:
                highest, blamed = ratio, index

    tail_index = views[blamed].sides[int(views[blamed].shown < 0.0)].tail_index
    if highest >= 1.0:
        score = _WARNING + math.log2(highest) / tail_index
        if score > _CRITICAL:
            # No series has the history to vouch for such odds, so only their order is kept.
            score = _CRITICAL + 8.0 * math.log1p((score - _CRITICAL) / 8.0)
    else:
        # Falls to 0 at the centre: as the square for a Gaussian tail, slowly for a heavy one.
        bend = 0.12 / max(tail_index, 0.06)
        score = _WARNING * highest * highest / (highest + bend * (1.0 - highest))
    if detector.count < WARM_UP_ROWS:
        score *= _WARM_UP_CEILING / (score + _WARM_UP_CEILING)

    if time == time:
        note_value(detector.schedule, time, offset, jump)
    _learn(detector, jump, time)
    return score, blamed + int(blamed == VOLATILITY and views[blamed].shown < 0.0)
