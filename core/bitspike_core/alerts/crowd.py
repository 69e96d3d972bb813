"""Rows with many fields, judged against the stream's own past.

Among dozens of real metrics one is nearly always misbehaving, so the rarest field says little.
Their code lengths add up, though, and a fault makes many of them long at once.
"""

import math

import numpy as np

from bitspike_core.alerts.peaks import LONG_WINDOW, USUAL_SHARE, add_to_window, window_quantile
from bitspike_core.alerts.severity import MINOR_CEILING, WARNING, tail_bits
from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import Records, layout
from bitspike_core.trace import BITS, SCORE

FEWEST_FIELDS = 8
_MOST_FIELDS = 256
_JOINT, _RAREST = range(2)

CROWD = layout(
    margin="f8",
    rows="i8",
    fields="i8",
    excess="f8",  # an average over about three rows
    peaks=("f8", (2, 3)),  # of each reading, in the present block and the two before it
    usual=("f8", 2),  # peaks, or 0 until they are known
    windows=(LONG_WINDOW, 2),
    centres=("f8", _MOST_FIELDS),  # each field's usual bits, or 0
)

MARGIN = 1.2
"""Over the usual peak of the joint reading, for a warning."""
_RAREST_MARGIN = 2.0
_LEAST_LIMIT = 17.0
_BLOCK_ROWS, _FEWEST_BLOCKS = 32, 4
_FREE_BITS, _BASE_BITS = 3.0, 5.0
_TAIL_INDEX = 0.1


def new_crowd() -> Records:
    crowds = np.zeros(1, CROWD)
    crowds["margin"] = MARGIN
    return crowds


@inlined
def _learn(crowd: Record, joint: float, rarest: float) -> None:
    crowd.rows += 1
    for which, reading in enumerate((joint, rarest)):
        peaks = crowd.peaks[which]
        peaks[0] = max(peaks[0], reading)
        if crowd.rows % _BLOCK_ROWS:
            continue
        # As for one series, peaks are learned late, so that a fault cannot raise its own limit.
        blocks = crowd.rows // _BLOCK_ROWS - 2
        if blocks > 0:
            add_to_window(crowd.windows[which], blocks - 1, peaks[2])
        if blocks >= _FEWEST_BLOCKS:
            crowd.usual[which] = window_quantile(crowd.windows[which], blocks, USUAL_SHARE)
        peaks[0], peaks[1], peaks[2] = 0.0, peaks[0], peaks[1]


@kernel
def judge_crowd(crowds: Records, traces: Floats, totals: Floats, learns: bool) -> None:
    """Revise each row's SCORE, which comes as its rarest field's."""
    crowd = crowds[0]
    for row in range(traces.shape[2]):
        if learns and crowd.fields != len(traces):
            crowd.fields = len(traces)
            for field in range(_MOST_FIELDS):
                crowd.centres[field] = 0.0
        cubes = highest = excess = 0.0
        for field in range(len(traces)):
            bits, score = traces[field, BITS, row], traces[field, SCORE, row]
            cubes, highest = cubes + score**3, max(highest, score)
            if bits:
                centre = crowd.centres[field] or bits
                excess += max(bits - centre - _FREE_BITS, 0.0)
                if learns:
                    crowd.centres[field] = centre + (bits - centre) / 32.0
        excess = crowd.excess + (excess - crowd.excess) / 3.0
        joint, rarest = math.sqrt(cubes ** (1.0 / 3.0) * (_BASE_BITS + excess)), totals[SCORE, row]
        if crowd.usual[_JOINT]:
            share = joint / max(crowd.margin * crowd.usual[_JOINT], _LEAST_LIMIT)
            together = min(tail_bits(share, _TAIL_INDEX), max(highest, MINOR_CEILING))
            alone = rarest * WARNING / max(_RAREST_MARGIN * crowd.usual[_RAREST], WARNING)
            totals[SCORE, row] = max(together, alone)
        if learns:
            crowd.excess = excess
            _learn(crowd, joint, rarest)
