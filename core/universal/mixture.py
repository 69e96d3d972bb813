"""Kernels for the mixture of KT histograms: learning from values, and the law of the next one."""

import math

import numpy as np

from bitspike.core.arrays import Floats, Ints, Record
from bitspike.core.compiled import inlined, kernel
from bitspike.core.kt import kt_mass, kt_probability
from bitspike.core.universal.cell_table import CellTable, has_room, is_complete, slot_of
from bitspike.core.universal.partition import (
    Partition,
    atom_of,
    cell_share,
    cells_through,
    edge,
    leaf_of,
    limit_position,
    position_of,
    share_between,
    value_bits,
)

# The lines of `levels`. A level can fall thousands of bits behind and later lead, so its weight is
# MANTISSA * 2^EXPONENT. FACTOR is 2^EXPONENT, or 0 where that is too small to matter.
MANTISSA, EXPONENT, FACTOR, CELLS = range(4)
LEVEL_LINES = 4
SEEN, USED_SLOTS = range(2)

_Sums = tuple[float, float, float]
"""The total weight, the least mantissa and the greatest."""

_ROWS_IN_CACHE = 512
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
def _open_cells(cells: Record, table: CellTable, finest_key: int) -> int:
    """Prepare a leaf and the cells above it to be counted in; return how many were new."""
    depth = cells["depth"]
    added = 0
    for level in range(depth, -1, -1):
        key = finest_key >> (depth - level)
        entry = table[slot_of(table, depth, key)]
        if entry["inverse_share"] != 0:
            break
        added += entry["key"] == 0
        entry["key"] = key
        entry["inverse_share"] = 1 / cell_share(cells, level, key - (1 << level))
    return added


@inlined
def _count_in(entry: Record) -> float:
    """Count a value in a cell; return the cell's KT mass before that, per share of eta."""
    count = entry["count"]
    entry["count"] = count + 1
    return float(kt_mass(count, 1.0) * entry["inverse_share"])


@inlined
def _reweigh(levels: Floats, level: int, mass: float, seen: float, sums: _Sums) -> _Sums:
    """Multiply a level's weight by its prediction, and add it to the sums over levels."""
    mantissa = levels[MANTISSA, level] * (mass / kt_mass(seen, levels[CELLS, level]))
    levels[MANTISSA, level] = mantissa
    total, least, greatest = sums
    return total + mantissa * levels[FACTOR, level], min(least, mantissa), max(greatest, mantissa)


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
    """Code, then count, each value. Returns the rows done, which is fewer if the table fills.

    Short passes run much faster than one long one, since the processor can overlap their rows.
    Between them `bits` holds each row's finest key (-1 - its atom; 0 if missing), then its odds.
    """
    cells = partition[0]
    depth = cells["depth"]
    level_count = levels.shape[1]
    before = _total_weight(levels)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        stop = min(start + _ROWS_IN_CACHE, len(values))
        for row in range(np.uint64(start), np.uint64(stop)):
            value = values[row]
            atom = atom_of(atoms, value)
            if atom >= 0 or math.isnan(value):
                bits[row] = -1 - atom
            else:
                bits[row] = (1 << depth) + leaf_of(cells, position_of(cells, value))

        done = stop
        for row in range(start, stop):
            key = int(bits[row])
            if key > 0 and table[slot_of(table, depth, key)]["inverse_share"] == 0:
                if not has_room(table, depth, tally[USED_SLOTS]):
                    done = row
                    break
                tally[USED_SLOTS] += _open_cells(cells, table, key)

        for row in range(np.uint64(start), np.uint64(done)):
            key = int(bits[row])
            if key == 0:
                continue
            seen = float(tally[SEEN])
            tally[SEEN] += 1
            sums = (0.0, 1.0, 1.0)
            if key < 0:
                for level in range(level_count):
                    sums = _reweigh(levels, level, kt_mass(atom_counts[-1 - key], 1.0), seen, sums)
                atom_counts[-1 - key] += 1
            elif is_complete(table, depth):
                for level in range(level_count):
                    mass = _count_in(table[np.uint64(key >> (depth - level))])
                    sums = _reweigh(levels, level, mass, seen, sums)
            else:
                for level in range(level_count):
                    mass = _count_in(table[slot_of(table, depth, key >> (depth - level))])
                    sums = _reweigh(levels, level, mass, seen, sums)
            after, least, greatest = sums
            if greatest > _MANTISSA_RANGE or least < 1 / _MANTISSA_RANGE:
                before = math.ldexp(before, -rescale(levels))
                after = _total_weight(levels)
            bits[row] = before / after
            before = after

        for row in range(np.uint64(start), np.uint64(done)):
            value = values[row]
            if atom_of(atoms, value) >= 0:
                bits[row] = math.log2(bits[row])
            elif not math.isnan(value):
                bits[row] = value_bits(cells, value, position_of(cells, value), bits[row])
        if done < stop:
            return done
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
            start = edge(cells, cell << (depth - level))
            covered = min(share_between(cells, start, limit_position(cells, value)) / share, 1.0)
            likelihood += weights[level] * chance / share
            total += weights[level] * (on_left / kt_mass(seen, sizes[level]) + chance * covered)
        densities[row] = np.exp2(-value_bits(cells, value, position, 1 / likelihood))
        cumulative[row] = total
