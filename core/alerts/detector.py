"""How rare a number is, given the values before it."""

import math

from bitspike.core.arrays import Record
from bitspike.core.compiled import inlined
from bitspike.core.records import layout

VIEW_NAMES = ("value",)
WARM_UP_ROWS = 24

DETECTOR = layout(
    count="f8",
    level="f8",
    spread="f8",
    highest="f8",
    direction="f8",  # 1 for up, -1 for down, 0 for both
    min_deviation="f8",
)


@inlined
def judge(detector: Record, value: float) -> float:
    deviation = value - detector.level
    distance = abs(deviation) / (detector.spread + 1e-140)
    score = 8.0 * math.log2(1.0 + distance * distance / 12.0)
    if deviation * detector.direction < 0.0 or abs(deviation) < detector.min_deviation:
        score = 0.0
    if detector.count < WARM_UP_ROWS:
        score = min(score, 2.0 * math.log2(detector.count + 1.0))
    detector.count += 1.0
    rate = max(1.0 / detector.count, 1.0 / 256.0)
    if detector.count > 4.0 and detector.spread > 0.0:
        deviation = min(max(deviation, -8.0 * detector.spread), 8.0 * detector.spread)
    detector.level += rate * deviation
    if detector.count > 1.0:
        detector.spread += rate * (abs(deviation) - detector.spread)
    return min(score, 200.0)
