"""A *kin* is one field of the series that differ only in their instance: each other's baseline."""

import math

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined
from bitspike_core.records import layout
from bitspike_core.situations.routines import ROUTINE, ROUTINES

WEEK = 7 * 86_400.0
_TYPICAL_RATE, _TRICKLE_RATE = 1 / 64, 1 / 256
_FEW_EVENTS = 3.0

KIN = layout(
    key="i8",
    job="i8",
    job_first="f8",  # when that first reported
    first="f8",  # its earliest ordinary row, or infinity
    rows="f8",  # how many of those it has had
    week="f8",  # of its latest
    lows=("f8", 2),  # in that week, and in the one with rows before
    highs=("f8", 2),
    typical="f8",
    trickle="f8",  # for errors: their mean rate, counting only a few to a row
    routines=(ROUTINE, ROUTINES),
)


def new_kin(key: int, job: int, job_first: float) -> tuple[object, ...]:
    return key, job, job_first, math.inf, 0.0, -math.inf, math.inf, -math.inf, 0.0, 0.0, 0


@inlined
def usual_range(kin: Record) -> tuple[float, float]:
    return min(kin.lows[0], kin.lows[1]), max(kin.highs[0], kin.highs[1])


@inlined
def learn_ordinary(kin: Record, time: float, observed: float, expected: float) -> None:
    """The range holds only levels that a forecast agreed with, so a spike does not widen it."""
    week = math.floor(time / WEEK)
    if week > kin.week:
        kin.lows[1], kin.highs[1], kin.week = kin.lows[0], kin.highs[0], week
        kin.lows[0], kin.highs[0] = math.inf, -math.inf
    kin.first, kin.rows = min(kin.first, time), kin.rows + 1.0
    kin.lows[0] = min(kin.lows[0], max(observed, expected))
    kin.highs[0] = max(kin.highs[0], min(observed, expected))
    share = max(1.0 / kin.rows, _TYPICAL_RATE)
    kin.typical += share * (expected - kin.typical)


@inlined
def learn_trickle(kin: Record, rate: float, interval: float) -> None:
    """A series that counts rare events is forecast to have none, which understates their rate."""
    kin.trickle += _TRICKLE_RATE * (min(rate, _FEW_EVENTS / interval) - kin.trickle)
