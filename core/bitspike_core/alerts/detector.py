"""The code length of a number's tail event: how rare it is in the view where it is rarest.

Each view is a reading of the series. Its peaks, block by block and on each side of its centre,
set a limit, which is where the score reaches a warning.
"""

import math

from bitspike_core.alerts.blocks import learn_readings
from bitspike_core.alerts.incidents import THRESHOLDS
from bitspike_core.alerts.limits import set_limits
from bitspike_core.alerts.schedule import note_value, unscheduled_share
from bitspike_core.alerts.state import DRIFT, STILLNESS, VALUE, VOLATILITY, WARM_UP_ROWS
from bitspike_core.alerts.views import read_value, share_of_limit
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined

_WARNING, _CRITICAL = THRESHOLDS["normal"]
_WARM_UP_CEILING = 10.0
_GAUSSIAN_TAIL_INDEX = 0.12
_WORTH_A_LOOK = 0.7


@inlined
def _tail_bits(share: float, tail_index: float) -> float:
    """The score of a reading at this share of its limit."""
    if share < 1.0:
        # Falls to 0 at the centre: as the square for a Gaussian tail, slowly for a heavy one.
        weight = max(tail_index, 0.5 * _GAUSSIAN_TAIL_INDEX) * share
        return _WARNING * share * weight / (weight + _GAUSSIAN_TAIL_INDEX * (1.0 - share))
    bits = _WARNING + math.log2(min(share, 1e300)) / tail_index
    # No series has the history to vouch for longer odds, so only their order is kept.
    return bits if bits < _CRITICAL else _CRITICAL + 8.0 * math.log1p((bits - _CRITICAL) / 8.0)


@inlined
def _may_alert(detector: Record, deviation: float, from_baseline: float) -> bool:
    direction = detector.direction
    right_way = direction == 0.0 or min(deviation * direction, from_baseline * direction) > 0.0
    return bool(right_way and abs(deviation) >= detector.min_deviation)


@inlined
def judge(detector: Record, value: float, time: float, grain: float) -> tuple[float, int, float]:
    """The value's score, the view that gave it and what that view found usual; then learn it.

    Where order counts, `read_in_order` comes first. `grain` is the value's resolution.
    """
    views, ordered = detector.views, detector.size > 1
    read_value(detector, value)
    finer, detector.grain = grain < 0.5 * detector.grain, grain
    if finer and detector.blocks:
        set_limits(detector)

    from_baseline = value - views[DRIFT if ordered else VALUE].usual
    jump = value - views[VOLATILITY if ordered else VALUE].usual
    highest, blamed = 0.0, 0
    for index in range(detector.size):
        view = views[index]
        share = share_of_limit(view, view.shown)
        if share > highest and _may_alert(detector, value - view.usual, from_baseline):
            if share > _WORTH_A_LOOK and time == time:
                share *= unscheduled_share(detector.schedule, time, value, view.usual, jump)
            if share > highest:
                highest, blamed = share, index

    view = views[blamed]
    falls = view.shown < 0.0
    score = _tail_bits(highest, view.sides[int(falls)].tail_index)
    if detector.count < WARM_UP_ROWS:
        score *= _WARM_UP_CEILING / (score + _WARM_UP_CEILING)
    if time == time:
        note_value(detector.schedule, time, value, jump)
    learn_readings(detector, jump, time)
    return score, STILLNESS if blamed == VOLATILITY and falls else blamed, view.usual
