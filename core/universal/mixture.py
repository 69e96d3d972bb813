"""Kernels for the mixture of KT histograms: learning from values, and the law of the next one."""

import math

import numpy as np

from bitspike.core.arrays import Floats, Ints
from bitspike.core.compiled import kernel
from bitspike.core.kt import kt_mass, kt_probability
from bitspike.core.universal.cell_table import CellTable, has_room, slot_of
from bitspike.core.universal.partition import (
    Partition,
    atom_of,
    cell_share,
    cells_through,
    edge,
    leaf_of,
    position_of,
    share_between,
    value_bits,
)

# The lines of `levels`. A level can fall thousands of bits behind and later lead, so its weight is
# MANTISSA * 2^EXPONENT. FACTOR is 2^EXPONENT, or 0 where that is too small to matter.
MANTISSA, EXPONENT, FACTOR, CELLS = range(4)
LEVEL_LINES = 4
SEEN, USED_SLOTS = range(2)

_MANTISSA_RANGE = 2.0**300
_LEAST_EXPONENT = -700


@kernel
def rescale(levels: Floats) -> int:
    """Bring every mantissa near 1 and the greatest exponent to 0; return how far that moved."""
    greatest = -math.inf
    for level in range(levels.shape[1]):
        levels[MANTISSA, level], exponent = math.frexp(levels[MANTISSA, level])
        levels[EXPONENT, level] += exponent
        greatest = max(greatest, levels[EXPONENT, level])
    for level in range(levels.shape[1]):
        levels[EXPONENT, level] -= greatest
        behind = levels[EXPONENT, level]
        levels[FACTOR, level] = math.ldexp(1.0, int(behind)) if behind > _LEAST_EXPONENT else 0.0
    return int(greatest)


@kernel
def _total_weight(levels: Floats) -> float:
    total = 0.0
    for level in range(levels.shape[1]):
        total += levels[MANTISSA, level] * levels[FACTOR, level]
    return total


@kernel
def learn(
    partition: Partition,
    table: CellTable,
    levels: Floats,
    atoms: Floats,
    atom_counts: Floats,
    tally: Ints,
    values: Floats,
    bits: Floats,
) -> int:
    """Code, then count, each value. Returns the rows done, which is fewer if the table fills."""
    cells = partition[0]
    depth = cells["depth"]
    before = _total_weight(levels)
    for row in range(len(values)):
        value = values[row]
        if math.isnan(value):
            bits[row] = 0.0
            continue
        if not has_room(table, depth, tally[USED_SLOTS]):
            return row
        seen = float(tally[SEEN])
        tally[SEEN] += 1
        position = position_of(cells, value)
        atom = atom_of(atoms, value)
        if atom >= 0:
            for level in range(depth + 1):
                levels[MANTISSA, level] *= kt_mass(atom_counts[atom], 1.0)
            atom_counts[atom] += 1
        else:
            finest_key = (1 << depth) + leaf_of(cells, position)
            for level in range(depth + 1):
                key = finest_key >> (depth - level)
                entry = table[slot_of(table, depth, key)]
                if entry["inverse_share"] == 0:
                    tally[USED_SLOTS] += entry["key"] == 0
                    entry["key"] = key
                    entry["inverse_share"] = 1 / cell_share(cells, level, key - (1 << level))
                levels[MANTISSA, level] *= kt_mass(entry["count"], 1.0) * entry["inverse_share"]
                entry["count"] += 1
        after = 0.0
        in_range = True
        for level in range(levels.shape[1]):
            mantissa = levels[MANTISSA, level] / kt_mass(seen, levels[CELLS, level])
            levels[MANTISSA, level] = mantissa
            after += mantissa * levels[FACTOR, level]
            in_range &= (mantissa < _MANTISSA_RANGE) & (mantissa > 1 / _MANTISSA_RANGE)
        if not in_range:
            before = math.ldexp(before, -rescale(levels))
            after = _total_weight(levels)
        odds = before / after
        bits[row] = math.log2(odds) if atom >= 0 else value_bits(cells, value, position, odds)
        before = after
    return len(values)


@kernel
def continuous_law(
    partition: Partition,
    table: CellTable,
    weights: Floats,
    sizes: Floats,
    seen: float,
    values: Floats,
    densities: Floats,
    cumulative: Floats,
) -> None:
    """The density and distribution function, without the atoms, at values within the bounds."""
    cells = partition[0]
    depth = cells["depth"]
    for row in range(len(values)):
        value = values[row]
        position = position_of(cells, value)
        leaf = leaf_of(cells, position)
        count_on_left = likelihood = total = 0.0
        for level in range(depth + 1):
            cell = leaf >> (depth - level)
            key = (1 << level) + cell
            if cell & 1:
                count_on_left += table[slot_of(table, depth, key - 1)]["count"]
            on_left = kt_mass(count_on_left, cells_through(cells, level, value) - 1)
            count = table[slot_of(table, depth, key)]["count"]
            chance = kt_probability(count, seen, sizes[level])
            share = cell_share(cells, level, cell)
            covered = share_between(cells, edge(cells, cell << (depth - level)), position) / share
            likelihood += weights[level] * chance / share
            total += weights[level] * (on_left / kt_mass(seen, sizes[level]) + chance * covered)
        densities[row] = np.exp2(-value_bits(cells, value, position, 1 / likelihood))
        cumulative[row] = total
