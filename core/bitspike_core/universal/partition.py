"""The paper's histogram sequence (section 4) and the measure eta on it, all by arithmetic.

The levels form a binary tree. Its 2^depth finest cells, the leaves, are numbered from the left, and
leaf i lies in cell i >> (depth - k) of level k. A position is a value in standard units:
(value - center) / scale, or the fraction of the range for a dyadic partition. The unit interval
from j to j + 1 holds 2^(depth - j - 2) equal leaves, and so does its mirror image.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.universal.domain import Domain

Partition = NDArray[np.void]
"""One record, which kernels take out of its array."""

_PARTITION = np.dtype(
    [
        *[(name, np.float64) for name in ("center", "scale", "least", "greatest")],
        *[(name, np.float64) for name in ("low", "high")],  # the bounds, as positions
        ("mass", np.float64),  # eta of the whole domain
        ("unit_bits", np.float64),  # the constant part of a value's cost under eta
        *[(name, np.int64) for name in ("depth", "first_leaf", "last_leaf")],
        *[(name, np.bool_) for name in ("integer", "dyadic", "flat")],  # flat: eta is Lebesgue
    ],
    align=True,
)

# These keep every figure finite. Each matters only at ratios of 1e30 or more.
_FAR = 1e100
_FURTHEST_BOUND = 1e150
_LEAST_INTEGER_SCALE = 1e-30
_LEAST_SHARE = 2.0**-600


def partition_of(domain: Domain, depth: int) -> Partition:
    """Levels 0 to `depth` of a domain that is placed."""
    partition = np.zeros(1, _PARTITION)
    cells = partition[0]
    cells["depth"], cells["least"], cells["greatest"] = depth, domain.least, domain.greatest
    cells["integer"], cells["dyadic"] = domain.integer, domain.dyadic
    cells["flat"] = not domain.integer and -math.inf < domain.least < domain.greatest < math.inf
    if not domain.dyadic:
        cells["center"], cells["scale"] = domain.center, domain.scale
    _derive(partition)
    return partition


@kernel
def _derive(partition: Partition) -> None:
    cells = partition[0]
    if cells["integer"]:
        cells["scale"] = max(cells["scale"], _LEAST_INTEGER_SCALE)
    cells["low"] = limit_position(cells, cells["least"])
    cells["high"] = limit_position(cells, cells["greatest"])
    cells["last_leaf"] = _leaf_at(cells, cells["high"])
    first = _leaf_at(cells, cells["low"])
    # Among the reals a cut on the minimum makes no cell of its own.
    if not cells["integer"] and edge(cells, first + 1) == cells["low"]:
        first += 1
    cells["first_leaf"] = min(first, cells["last_leaf"])
    cells["mass"] = _mass(cells, -math.inf, math.inf)
    if cells["flat"]:
        cells["unit_bits"] = _log2_distance(cells["greatest"], cells["least"])
    else:
        cells["unit_bits"] = math.log2(cells["scale"]) + math.log2(max(cells["mass"], 5e-324))


@kernel
def limit_position(cells: Record, bound: float) -> float:
    """The position of an interval's end, kept where products of two cannot overflow."""
    if math.isinf(bound):
        return bound
    return min(max(position_of(cells, bound), -_FURTHEST_BOUND), _FURTHEST_BOUND)


@inlined
def atom_of(atoms: Floats, value: float) -> int:
    """The value's place among the atoms, or -1."""
    found = -1
    for place in range(len(atoms)):
        if atoms[place] == value:
            found = place
    return found


@inlined
def position_of(cells: Record, value: float) -> float:
    origin: float = cells["least"] if cells["dyadic"] else cells["center"]
    unit: float = cells["greatest"] - origin if cells["dyadic"] else cells["scale"]
    distance = value - origin
    if math.isinf(distance) or math.isinf(unit):
        unit = cells["greatest"] / 2 - origin / 2 if cells["dyadic"] else unit / 2
        distance = value / 2 - origin / 2
    position = distance / unit
    # Underflow must not move a value across the middle cut.
    return 5e-324 if position == 0 and distance > 0 else position


@inlined
def _leaf_at(cells: Record, position: float) -> int:
    leaves: int = 1 << cells["depth"]
    if cells["dyadic"]:
        return int(min(max(position * leaves, 0.0), leaves - 1.0))
    half = leaves >> 1
    distance = min(abs(position), cells["depth"] - 0.5)
    unit = int(distance)
    steps = (distance - unit) * (half >> unit) * 0.5
    from_middle = half - (half >> unit) + int(steps)
    # Cells are (a, b], so to the right of the middle a value on a cut falls inwards.
    is_right = int(position > 0)
    from_middle = max(from_middle - (is_right & (int(steps) == steps)), 0)
    return max(half + (from_middle ^ (is_right - 1)), 0)  # no branch: the side is unpredictable


@inlined
def leaf_of(cells: Record, position: float) -> int:
    first: int = cells["first_leaf"]
    last: int = cells["last_leaf"]
    return min(max(_leaf_at(cells, position), first), last)


@kernel
def edge(cells: Record, leaf: int) -> float:
    """The position of the cut on a leaf's left."""
    leaves: int = 1 << cells["depth"]
    if leaf == 0 or leaf == leaves:
        return math.inf if leaf else -math.inf
    if cells["dyadic"]:
        return leaf / leaves
    half = leaves >> 1
    further_out = half - abs(leaf - half)
    unit = 0
    while further_out <= half >> (unit + 1):
        unit += 1
    return math.copysign(unit + 2 - 2 * further_out / (half >> unit), leaf - half)


@kernel
def _last_integer(cells: Record, position: float) -> float:
    """The greatest integer at or before a position, by the same rounding as `position_of`."""
    integer: float = np.floor(cells["center"] + cells["scale"] * position)
    if position_of(cells, integer + 1) <= position:
        return integer + 1
    return integer - 1 if position_of(cells, integer) > position else integer


@kernel
def _integers_mass(scale: float, nearest: float, furthest: float) -> float:
    """The sum of s / ((s + j)(s + j + 1)) over j from `nearest` to `furthest`; it telescopes."""
    if not nearest <= furthest:
        return 0.0
    tail = 1 / (1 + nearest / scale)
    count = furthest - nearest + 1
    return tail if math.isinf(furthest) else tail / (1 + scale / count + nearest / count)


@kernel
def _mass(cells: Record, start: float, stop: float) -> float:
    """eta of the legal values between two positions, in units that `unit_bits` makes up for."""
    if cells["integer"]:
        middle, scale = np.floor(cells["center"]), cells["scale"]
        first = max(_last_integer(cells, start) + 1, cells["least"]) - middle
        last = min(_last_integer(cells, stop), cells["greatest"]) - middle
        right = _integers_mass(scale, max(first, 0.0), last)
        return right + _integers_mass(scale, max(-last, 1.0), -first)
    start, stop = max(start, cells["low"]), min(stop, cells["high"])
    if cells["flat"]:
        return stop - start
    if math.isinf(stop):
        return math.atan2(1.0, start)
    if math.isinf(start):
        return math.atan2(1.0, -stop)
    return math.atan2(stop - start, 1 + start * stop)


@kernel
def share_between(cells: Record, start: float, stop: float) -> float:
    """The fraction of the domain's eta that lies between two positions; never zero."""
    share: float = _mass(cells, start, stop) / cells["mass"]
    return min(max(share, _LEAST_SHARE), 1.0) if math.isfinite(share) else 1.0


@kernel
def cell_share(cells: Record, level: int, cell: int) -> float:
    below = cells["depth"] - level
    return share_between(cells, edge(cells, cell << below), edge(cells, (cell + 1) << below))


@kernel
def _log2_distance(x: float, y: float) -> float:
    return math.log2(abs(x / 2 - y / 2)) + 1 if math.isinf(x - y) else math.log2(abs(x - y))


@inlined
def value_bits(cells: Record, value: float, position: float, odds: float) -> float:
    """The cost of a value that is 1 / `odds` times as likely as under eta, scaled to total 1."""
    unit_bits: float = cells["unit_bits"]
    if cells["flat"]:
        return unit_bits + math.log2(odds)
    scale = cells["scale"]
    if abs(position) > _FAR:
        distance_bits = _log2_distance(value, cells["center"]) - math.log2(scale)
        return unit_bits + math.log2(odds) + 2 * distance_bits
    if cells["integer"]:
        distance = abs(value / 2 - np.floor(cells["center"]) / 2) / scale * 2
        return unit_bits + math.log2(odds * (1 + distance) * (1 + distance + 1 / scale))
    return unit_bits + math.log2(odds * (1 + position * position))


@kernel
def cells_through(cells: Record, level: int, value: float) -> float:
    """How many cells of a level hold a legal value no greater than this legal one."""
    below = cells["depth"] - level
    if not cells["integer"]:
        leaf = leaf_of(cells, position_of(cells, value))
        return float((leaf >> below) - (cells["first_leaf"] >> below) + 1)
    # Within one unit the cells are equal: either each holds an integer, or none holds two.
    count = 0.0
    first = cells["least"]
    for cut in range(1 - level, level + 1):
        last = value if cut == level else min(_last_integer(cells, float(cut)), value)
        if first <= last:
            spanned = 1 + (leaf_of(cells, position_of(cells, last)) >> below)
            spanned -= leaf_of(cells, position_of(cells, first)) >> below
            count += last - first + 1 if last - first + 1 < spanned else spanned
            first = last + 1
        if last == value:
            break
    return max(count, 1.0)


@kernel
def count_cells(partition: Partition, sizes: Floats) -> None:
    """The number of cells at each level, without atoms: the paper's m_k."""
    cells = partition[0]
    for level in range(len(sizes)):
        sizes[level] = cells_through(cells, level, cells["greatest"])


@kernel
def list_cells(partition: Partition, is_legal: Ints, shares: Floats) -> None:
    """For a shallow partition: which leaves hold a legal value, and every cell's share of eta."""
    cells = partition[0]
    for leaf in range(cells["first_leaf"], cells["last_leaf"] + 1):
        start, stop = edge(cells, leaf), edge(cells, leaf + 1)
        is_empty = cells["integer"] and _last_integer(cells, start) == _last_integer(cells, stop)
        is_legal[leaf] = not is_empty or leaf == cells["first_leaf"]
    for level in range(cells["depth"] + 1):
        for cell in range(1 << level):
            shares[level, cell] = cell_share(cells, level, cell)
