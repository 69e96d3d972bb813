"""The scale of scores, and where on it a row is a warning or critical."""

import math

from bitspike_core.compiled import inlined

THRESHOLDS = {"low": (18.0, 30.0), "normal": (14.0, 24.0), "high": (11.0, 20.0)}
"""The scores at which a row is a warning, and critical, at each named sensitivity."""
WARNING, CRITICAL = THRESHOLDS["normal"]

WARM_UP_CEILING = 10.0
MINOR_CEILING = 19.0
"""The most that a small change scores, however rare: never critical."""
GRAVE = 30.0
"""The least that a large and lasting change scores: critical at each named sensitivity."""

_GAUSSIAN_TAIL_INDEX = 0.12


def thresholds(sensitivity: str | float) -> tuple[float, float]:
    """A number is the score of a warning."""
    if isinstance(sensitivity, str):
        return THRESHOLDS[sensitivity]
    return sensitivity, max(sensitivity * CRITICAL / WARNING, THRESHOLDS["high"][1])


@inlined
def tail_bits(share: float, tail_index: float) -> float:
    """The score of a reading at this share of its limit."""
    if share < 1.0:
        # Falls to 0 at the centre: as the square for a Gaussian tail, slowly for a heavy one.
        weight = max(tail_index, 0.5 * _GAUSSIAN_TAIL_INDEX) * share
        return WARNING * share * weight / (weight + _GAUSSIAN_TAIL_INDEX * (1.0 - share))
    bits = WARNING + math.log2(min(share, 1e300)) / tail_index
    # No series has the history to vouch for longer odds, so only their order is kept.
    return bits if bits < CRITICAL else CRITICAL + 8.0 * math.log1p((bits - CRITICAL) / 8.0)
