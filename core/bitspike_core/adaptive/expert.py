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

# The cells form a heap: the root is node 1, and level k starts at 2^k. `counts[0]` is the total,
# and `counts[node]` is how many of that node's values fell in its left half.
LASTING_EXPERT = layout(weights=("f8", LEVELS), counts=("i4", CELLS))
FORGETTING_EXPERT = layout(weights=("f8", LEVELS), counts=("i2", CELLS))

_LEVEL_CELLS = 2.0 ** np.arange(LEVELS)
_LEAST_WEIGHT = 1e-4


@inlined
def _position(z: float) -> float:
    """Where z falls, in finest cells from the middle."""
    return 0.5 * CELLS * z / (1.0 + abs(z))


@inlined
def _leaf(position: float) -> int:
    return CELLS + min(int(position + 0.5 * CELLS), CELLS - 1)


@inlined
def _descend(expert: Record, node: int, count: int) -> tuple[int, int]:
    """From its parent's count, a node's own, and that of any sibling to its left."""
    on_left = np.int64(expert.counts[np.uint64(node >> 1)])
    passed = on_left & -(node & 1)
    return int(count - on_left if node & 1 else on_left), int(passed)


@inlined
def _add_mass_below(expert: Record, position: float, sign: float, masses: Record) -> None:
    """Add each level's KT mass to the left of `position`."""
    leaf = _leaf(position)
    fraction = position / CELLS + 0.5
    count, left = int(expert.counts[0]), 0
    for level in range(LEVELS):
        node = leaf >> (DEPTH - level)
        if level:
            count, passed = _descend(expert, node, count)
            left += passed
        cells = fraction * _LEVEL_CELLS[level]
        inside = cells - (node - (1 << level))
        masses[level] += sign * kt_mass(left + inside * count, cells)


@inlined
def code(expert: Record, z: float, half_width: float, shares: Record) -> float:
    """The probability of the interval around z. The expert then learns z.

    `shares` is scratch, for each level's part in that probability.
    """
    total = float(expert.counts[0])
    lower, upper = z - half_width, z + half_width
    start, stop = _position(lower), _position(upper)
    leaf = _leaf(start)
    if leaf == _leaf(stop):
        # Far out, the two positions are too close to subtract.
        width = half_width / ((1.0 + abs(lower)) * (1.0 + abs(upper)))
        count = int(expert.counts[0])
        for level in range(LEVELS):
            if level:
                count, _ = _descend(expert, leaf >> (DEPTH - level), count)
            shares[level] = kt_mass(float(count), 1.0) * _LEVEL_CELLS[level] * width
    else:
        for level in range(LEVELS):
            shares[level] = 0.0
        _add_mass_below(expert, stop, 1.0, shares)
        _add_mass_below(expert, start, -1.0, shares)
        leaf = _leaf(_position(z))
    probability = 0.0
    for level in range(LEVELS):
        shares[level] *= expert.weights[level] / kt_mass(total, _LEVEL_CELLS[level])
    for level in range(LEVELS):
        probability += shares[level]
    if probability > 1e-300:
        # No level dies, so one that earns its keep later can still take over.
        floor = _LEAST_WEIGHT / (total + 1.0)
        keep = (1.0 - LEVELS * floor) / probability
        for level in range(LEVELS):
            expert.weights[level] = shares[level] * keep + floor
    expert.counts[0] += 1
    for level in range(DEPTH):
        expert.counts[np.uint64(leaf >> (level + 1))] += ~(leaf >> level) & 1
    return max(probability, 0.0)


@kernel
def forget(expert: Record) -> None:
    """Halve the finest cells' counts, in whole numbers, and add them up again."""
    heap = np.empty(2 * CELLS, np.int64)
    heap[1] = expert.counts[0]
    for node in range(2, 2 * CELLS):
        heap[node], _ = _descend(expert, node, heap[node >> 1])
    for node in range(CELLS, 2 * CELLS):
        heap[node] >>= 1
    for node in range(CELLS - 1, 0, -1):
        heap[node] = heap[2 * node] + heap[2 * node + 1]
        expert.counts[node] = heap[2 * node]
    expert.counts[0] = heap[1]


@inlined
def cdf(expert: Record, z: float, masses: Record) -> float:
    """`masses` is scratch."""
    for level in range(LEVELS):
        masses[level] = 0.0
    _add_mass_below(expert, _position(z), 1.0, masses)
    below = 0.0
    for level in range(LEVELS):
        mass = kt_mass(float(expert.counts[0]), _LEVEL_CELLS[level])
        below += expert.weights[level] * masses[level] / mass
    return below


@kernel
def counted_quantile(expert: Record, share: float) -> float:
    """The z below which this share of the counted values fell, to within a finest cell."""
    wanted = share * expert.counts[0]
    node = 1
    while node < CELLS:
        on_left = expert.counts[node]
        node *= 2
        if wanted > on_left:
            wanted -= on_left
            node += 1
    squashed = (node - 1.5 * CELLS + 0.5) / (0.5 * CELLS)
    return float(squashed / (1.0 - abs(squashed)))
