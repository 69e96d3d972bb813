"""Kernels for the mixture of KT histograms: learning from values, and the law of the next one."""

import math

import numpy as np

from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.kt import kt_mass, kt_probability
from bitspike_core.universal.cell_table import CellTable, has_room, is_complete, slot_of
from bitspike_core.universal.partition import (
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

_ROWS_IN_CACHE = 128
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


@inlined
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


@kernel
def _count(
    cells: Record, table: CellTable, atom_counts: Floats, tally: Ints, keys: Floats, masses: Floats
) -> int:
    """Count each row, writing its mass at every level. Stops where the table is full."""
    depth = cells["depth"]
    for row in range(len(keys)):
        key = int(keys[row])
        if key < 0:
            for level in range(masses.shape[1]):
                masses[row, level] = kt_mass(atom_counts[-1 - key], 1.0)
            atom_counts[-1 - key] += 1
        if key <= 0:
            continue
        if table[slot_of(table, depth, key)]["inverse_share"] == 0:
            if not has_room(table, depth, tally[USED_SLOTS]):
                return row
            tally[USED_SLOTS] += _open_cells(cells, table, key)
        if is_complete(table, depth):  # the same as below, but the compiler keeps the test inside
            for level in range(masses.shape[1]):
                masses[row, level] = _count_in(table[np.uint64(key >> (depth - level))])
        else:
            for level in range(masses.shape[1]):
                masses[row, level] = _count_in(table[slot_of(table, depth, key >> (depth - level))])
    return len(keys)


@kernel
def _reweigh(levels: Floats, tally: Ints, masses: Floats, keys: Floats) -> None:
    """Multiply each level's weight by its predictions, and replace each key by the row's odds."""
    before = _total_weight(levels)
    seen = float(tally[SEEN])
    for row in range(len(keys)):
        if keys[row] == 0:
            continue
        in_range = True
        for level in range(levels.shape[1]):
            chance = masses[row, level] / kt_mass(seen, levels[CELLS, level])
            levels[MANTISSA, level] = mantissa = levels[MANTISSA, level] * chance
            in_range &= (mantissa < _MANTISSA_RANGE) & (mantissa > 1 / _MANTISSA_RANGE)
        if not in_range:
            before = math.ldexp(before, -rescale(levels))
        after = _total_weight(levels)
        keys[row] = before / after
        before = after
        seen += 1
    tally[SEEN] = seen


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
    masses = np.empty((min(len(values), _ROWS_IN_CACHE), levels.shape[1]))
    for start in range(0, len(values), _ROWS_IN_CACHE):
        block, figures = (
            values[start : start + _ROWS_IN_CACHE],
            bits[start : start + _ROWS_IN_CACHE],
        )
        for row in range(len(block)):
            atom = atom_of(atoms, block[row])
            if atom >= 0 or math.isnan(block[row]):
                figures[row] = -1 - atom
            else:
                leaf = leaf_of(cells, position_of(cells, block[row]))
                figures[row] = (1 << cells["depth"]) + leaf
        done = _count(cells, table, atom_counts, tally, figures, masses)
        _reweigh(levels, tally, masses, figures[:done])
        for row in range(done):
            value = block[row]
            if atom_of(atoms, value) >= 0:
                figures[row] = math.log2(figures[row])
            elif not math.isnan(value):
                figures[row] = value_bits(cells, value, position_of(cells, value), figures[row])
        if done < len(block):
            return start + done
    return len(values)


@kernel
def code_lengths(
    partition: Partition,
    table: CellTable,
    levels: Floats,
    atoms: Floats,
    atom_counts: Floats,
    tally: Ints,
    values: Floats,
    bits: Floats,
) -> None:
    """What `learn` would charge for each value as the next one, to the last digit."""
    cells = partition[0]
    depth = cells["depth"]
    masses, odds = np.empty((1, depth + 1)), np.empty(1)
    for row in range(len(values)):
        value, bits[row] = values[row], 0.0
        if math.isnan(value):
            continue
        atom, position = atom_of(atoms, value), position_of(cells, value)
        leaf = leaf_of(cells, position)
        for level in range(depth + 1):
            if atom >= 0:
                masses[0, level] = kt_mass(atom_counts[atom], 1.0)
                continue
            cell = leaf >> (depth - level)
            entry = table[slot_of(table, depth, (1 << level) + cell)]
            inverse_share = entry["inverse_share"] or 1 / cell_share(cells, level, cell)
            masses[0, level] = kt_mass(entry["count"], 1.0) * inverse_share
        odds[0] = 1.0
        _reweigh(levels.copy(), tally.copy(), masses, odds)
        bits[row] = math.log2(odds[0]) if atom >= 0 else value_bits(cells, value, position, odds[0])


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
