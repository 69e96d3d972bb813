"""One expert: the paper's mixture of KT histograms, on a standardised value.

The real line is squashed into (0, 1) by the distribution function of eta, whose density is
1 / (2 (1 + |z|)^2), and level k cuts that interval into 2^k equal cells (the paper's Example 1).
"""

import numpy as np

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.kt import kt_mass
from bitspike_core.records import layout

DEPTH = 7
CELLS = 1 << DEPTH
LEVELS = DEPTH + 1

EXPERT = layout(
    weights=("f8", LEVELS),
    shares=("f8", LEVELS),  # scratch: each level's mass for the value being coded
    counts=("f4", 2 * CELLS),  # a heap: the root is at 1, and level k starts at 2^k
)

_LEVEL_CELLS = 2.0 ** np.arange(LEVELS)
_LEAST_WEIGHT = 1e-4
COUNT_LIMIT = 2.0**23
"""Single precision counts exactly up to twice this."""


@inlined
def _position(z: float) -> float:
    """Where z falls, in finest cells from the middle."""
    return 0.5 * CELLS * z / (1.0 + abs(z))


@inlined
def _leaf(position: float) -> int:
    return CELLS + min(int(position + 0.5 * CELLS), CELLS - 1)


@inlined
def _add_mass_below(expert: Record, position: float, sign: float) -> None:
    """Add each level's KT mass to the left of `position` to its share."""
    leaf = _leaf(position)
    fraction = position / CELLS + 0.5
    left = 0.0
    for level in range(LEVELS):
        node = leaf >> (DEPTH - level)
        left += expert.counts[node & ~1] * (node & 1)
        cells = fraction * _LEVEL_CELLS[level]
        inside = cells - (node - (1 << level))
        expert.shares[level] += sign * kt_mass(left + inside * expert.counts[node], cells)


@inlined
def code(expert: Record, z: float, half_width: float) -> float:
    """The probability of the interval around z. The expert then learns z."""
    total = float(expert.counts[1])
    lower, upper = z - half_width, z + half_width
    start, stop = _position(lower), _position(upper)
    leaf = _leaf(start)
    if leaf == _leaf(stop):
        # Far out, the two positions are too close to subtract.
        width = half_width / ((1.0 + abs(lower)) * (1.0 + abs(upper)))
        for level in range(LEVELS):
            count = expert.counts[leaf >> (DEPTH - level)]
            expert.shares[level] = kt_mass(count, 1.0) * _LEVEL_CELLS[level] * width
    else:
        for level in range(LEVELS):
            expert.shares[level] = 0.0
        _add_mass_below(expert, stop, 1.0)
        _add_mass_below(expert, start, -1.0)
        leaf = _leaf(_position(z))
    probability = 0.0
    for level in range(LEVELS):
        expert.shares[level] *= expert.weights[level] / kt_mass(total, _LEVEL_CELLS[level])
    for level in range(LEVELS):
        probability += expert.shares[level]
    if probability > 1e-300:
        # No level dies, so one that earns its keep later can still take over.
        floor = _LEAST_WEIGHT / (total + 1.0)
        keep = (1.0 - LEVELS * floor) / probability
        for level in range(LEVELS):
            expert.weights[level] = expert.shares[level] * keep + floor
    for level in range(LEVELS):
        expert.counts[leaf >> level] += np.float32(1.0)
    return max(probability, 0.0)


@kernel
def forget(expert: Record) -> None:
    """Halve the counts, in whole numbers so that each node stays the sum of its two children."""
    for node in range(CELLS, 2 * CELLS):
        expert.counts[node] = np.floor(0.5 * expert.counts[node])
    for node in range(CELLS - 1, 0, -1):
        expert.counts[node] = expert.counts[2 * node] + expert.counts[2 * node + 1]


@kernel
def cdf(expert: Record, z: float) -> float:
    for level in range(LEVELS):
        expert.shares[level] = 0.0
    _add_mass_below(expert, _position(z), 1.0)
    below = 0.0
    for level in range(LEVELS):
        mass = kt_mass(expert.counts[1], _LEVEL_CELLS[level])
        below += expert.weights[level] * expert.shares[level] / mass
    return below


@kernel
def counted_quantile(expert: Record, share: float) -> float:
    """The z below which this share of the counted values fell, to within a finest cell."""
    wanted = share * expert.counts[1]
    node = 1
    while node < CELLS:
        node *= 2
        if wanted > expert.counts[node]:
            wanted -= expert.counts[node]
            node += 1
    squashed = (node - 1.5 * CELLS + 0.5) / (0.5 * CELLS)
    return float(squashed / (1.0 - abs(squashed)))
