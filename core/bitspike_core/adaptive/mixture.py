"""The switching mixture of experts: a probability for each value's cell."""

import math

import numpy as np

from bitspike_core.adaptive.expert import (
    FORGETTING_EXPERT,
    LASTING_EXPERT,
    LEVELS,
    cdf,
    code,
    counted_quantile,
    forget,
)
from bitspike_core.adaptive.forecast import CONSTANT, EXPERTS
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import SCRATCH, clip, layout

MIXTURE = layout(
    size="i8",  # how many of the experts take part
    weights=("f8", EXPERTS),
    shares=(SCRATCH, EXPERTS),  # each expert's probability of the value just coded
    band=("f4", (EXPERTS, 3)),  # each expert's low, middle and high z
    level_shares=(SCRATCH, LEVELS),
    constant=LASTING_EXPERT,
    others=(FORGETTING_EXPERT, EXPERTS - 1),
)

_BAND_SHARES = np.array([0.005, 0.5, 0.995])
_REMEMBERED_ROWS, _LASTING_ROWS = 4096, 2**23
_SPELLED_OUT = 2.0**-32
_LEAST_PROBABILITY = _SPELLED_OUT * 2.0**-64
_LARGEST_Z = 1e100


@inlined
def _standardise(forecast: Record, expert: int, value: float, step: float) -> tuple[float, float]:
    """The value's z, and half a step in the same unit."""
    per_unit = 1.0 / (forecast.scale[expert] + 0.5 * step)
    z = clip((value - forecast.location[expert]) * per_unit, _LARGEST_Z)
    return z, 0.5 * step * per_unit


@inlined
def code_length(probability: float) -> float:
    """In bits. A little probability is set aside to spell out any 64-bit value, however wild."""
    return -math.log2(max(probability * (1.0 - _SPELLED_OUT), _LEAST_PROBABILITY))


@inlined
def mix(mixture: Record, forecast: Record, value: float, step: float) -> float:
    """The probability of the cell of width `step` around the value, which is then learned."""
    probability = 0.0
    for expert in range(mixture.size):
        z, half_width = _standardise(forecast, expert, value, step)
        if expert == CONSTANT:
            own = code(mixture.constant, z, half_width, mixture.level_shares)
        else:
            own = code(mixture.others[expert - 1], z, half_width, mixture.level_shares)
        mixture.shares[expert] = own
        probability += mixture.weights[expert] * own
    if probability > 1e-300:
        # Switching at rate 1/t costs log n bits in all against any one expert.
        switch = 1.0 / (forecast.count + 1.0)
        keep, share = (1.0 - switch) / probability, switch / mixture.size
        for expert in range(mixture.size):
            weight = mixture.weights[expert] * mixture.shares[expert]
            mixture.weights[expert] = weight * keep + share
    return probability


@kernel
def mixture_cdf(
    mixture: Record, forecast: Record, value: float, step: float, least: float
) -> float:
    """The chance of a value below this one, among the experts that weigh more than `least`."""
    below = total = 0.0
    for expert in range(mixture.size):
        weight = mixture.weights[expert]
        if weight > least:
            z, _ = _standardise(forecast, expert, value, step)
            if expert == CONSTANT:
                below += weight * cdf(mixture.constant, z, mixture.level_shares)
            else:
                below += weight * cdf(mixture.others[expert - 1], z, mixture.level_shares)
            total += weight
    return below / total


@inlined
def expected_band(mixture: Record, forecast: Record, step: float) -> tuple[float, float, float]:
    """The 0.5%, 50% and 99.5% points of the leading experts, averaged by weight."""
    low = middle = high = total = 0.0
    for expert in range(mixture.size):
        weight = mixture.weights[expert]
        if weight > 0.9 / EXPERTS:
            location, scale = forecast.location[expert], forecast.scale[expert] + 0.5 * step
            low += weight * (location + scale * mixture.band[expert, 0])
            middle += weight * (location + scale * mixture.band[expert, 1])
            high += weight * (location + scale * mixture.band[expert, 2])
            total += weight
    return low / total, middle / total, high / total


@inlined
def _maintain_expert(expert: Record, most_rows: int, band: Record) -> None:
    total = expert.counts[0]
    if total >= most_rows:
        forget(expert)
    # Few values say little about the tails, so the band starts wide.
    widening = 1.0 + 16.0 / (total + 1.0)
    middle = counted_quantile(expert, 0.5)
    for point in range(3):
        z = counted_quantile(expert, _BAND_SHARES[point])
        band[point] = middle + (z - middle) * widening


@kernel
def maintain(mixture: Record) -> None:
    """Let the experts forget, and refresh their bands."""
    _maintain_expert(mixture.constant, _LASTING_ROWS, mixture.band[CONSTANT])
    for expert in range(1, mixture.size):
        _maintain_expert(mixture.others[expert - 1], _REMEMBERED_ROWS, mixture.band[expert])
