"""A spike in the code length: how many more bits a value cost than values have lately."""

from bitspike_core.alerts.peaks import USUAL_SHARE, add_to_window, window_quantile
from bitspike_core.alerts.severity import MINOR_CEILING, WARNING
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined
from bitspike_core.records import clip, layout

CODE_LENGTHS = layout(
    centre="f8",  # a robust average of the latest
    limit="f8",  # the excess over it that is a warning, or 0 until that is known
    peak="f4",  # of the excess, in the present block
    blocks="i4",
)

_RATE, _REACH = 1.0 / 32.0, 2.0
_FEWEST_BLOCKS = 4


@inlined
def excess_bits(lengths: Record, bits: float, count: float) -> float:
    """Read, then learn. `count` values came before."""
    excess = bits - lengths.centre
    if count < 16.0 or not lengths.centre:
        lengths.centre += excess * (0.5 if lengths.centre else 1.0)
        return 0.0
    lengths.centre += _RATE * clip(excess, _REACH)
    lengths.peak = max(lengths.peak, excess)
    return float(excess)


@inlined
def code_score(lengths: Record, excess: float) -> float:
    """A bit of score for each bit of code, but for the bottom of the scale, where 0 stays 0.

    Bits say how rare a value is and not how large, so they alone never make it critical.
    """
    if not lengths.limit or excess <= 0.0:
        return 0.0
    if excess < lengths.limit:
        return float(WARNING * (excess / lengths.limit) ** 2)
    return float(min(WARNING + excess - lengths.limit, MINOR_CEILING))


@inlined
def learn_code_peak(lengths: Record, peaks: Record, margin: float) -> None:
    add_to_window(peaks, int(lengths.blocks), float(lengths.peak))
    lengths.peak, lengths.blocks = 0.0, lengths.blocks + 1
    if lengths.blocks >= _FEWEST_BLOCKS:
        lengths.limit = window_quantile(peaks, lengths.blocks, USUAL_SHARE) + margin
