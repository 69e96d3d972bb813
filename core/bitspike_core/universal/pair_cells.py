"""A number field's cells in the paper's measure on pairs (Theorem 3)."""

import math
from dataclasses import replace

import numpy as np

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.compiled import kernel
from bitspike_core.universal.cell_tree import CellTree
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.opening import Opening
from bitspike_core.universal.partition import (
    Partition,
    atom_of,
    leaf_of,
    list_cells,
    partition_of,
    position_of,
    value_bits,
)

# Joint counts cannot be rebuilt on other cells, so the opening's rows are lost: keep it short.
_OPENING_LENGTH = 16


class PairCells:
    """Numbers the cells of level `depth`: the atoms first, then from left to right."""

    def __init__(self, domain: Domain, depth: int) -> None:
        self.capacity = 2**depth + len(domain.atoms)
        self._domain = domain
        self._depth = depth
        self._atoms = np.array(domain.atoms, dtype=float)
        self._opening = Opening(domain, _OPENING_LENGTH)
        self._tree: CellTree | None = None
        if domain.is_placed:
            self._fix(domain)

    def observe(self, values: Floats, cells: Floats, cell_bits: Floats) -> None:
        """Write each value's cell and its cost given that cell; NaN until the cells are fixed."""
        while self._tree is None:
            rows = self._opening.gather(values)
            cells[: rows or None] = cell_bits[: rows or None] = np.nan
            if not rows:
                return
            values, cells, cell_bits = values[rows:], cells[rows:], cell_bits[rows:]
            if self._opening.is_complete:
                self._fix(self._opening.placed())
        _assign(self._partition, self._atoms, self._numbers, self._shares, values, cells, cell_bits)

    def tree(self) -> CellTree | None:
        return self._tree

    def state(self) -> State:
        if self._tree is None:
            return {"opening": self._opening.state()}
        return {"center": self._domain.center, "scale": self._domain.scale}

    def restore(self, state: State) -> None:
        if "opening" in state:
            self._tree = None
            self._opening.restore(state["opening"])
        else:
            self._fix(replace(self._domain, center=state["center"], scale=state["scale"]))

    def _fix(self, domain: Domain) -> None:
        depth, atoms = self._depth, len(self._atoms)
        self._domain = domain
        self._partition = partition_of(domain, depth)
        is_legal = np.zeros(2**depth, dtype=np.int64)
        shares = np.ones((depth + 1, 2**depth))
        list_cells(self._partition, is_legal, shares)
        self._numbers = atoms + np.cumsum(is_legal) - 1
        self._shares = shares[depth].copy()

        sizes = np.zeros(depth + 1, dtype=np.int64)
        parents = np.tile(np.arange(self.capacity), (depth + 1, 1))
        log2_masses = np.zeros((depth + 1, self.capacity))
        cells = np.flatnonzero(is_legal)
        for level in range(depth, -1, -1):
            sizes[level] = end = atoms + len(cells)
            log2_masses[level, atoms:end] = np.log2(shares[level, cells])
            cells, places = np.unique(cells >> 1, return_inverse=True)
            parents[level, atoms:end] = atoms + places
        self._tree = CellTree(sizes, parents, log2_masses)


@kernel
def _assign(
    partition: Partition,
    atoms: Floats,
    numbers: Ints,
    shares: Floats,
    values: Floats,
    cells: Floats,
    cell_bits: Floats,
) -> None:
    layout = partition[0]
    for row in range(len(values)):
        value = values[row]
        atom = atom_of(atoms, value)
        if math.isnan(value):
            cells[row] = cell_bits[row] = math.nan
        elif atom >= 0:
            cells[row], cell_bits[row] = atom, 0.0
        else:
            position = position_of(layout, value)
            leaf = leaf_of(layout, position)
            cells[row] = numbers[leaf]
            cell_bits[row] = value_bits(layout, value, position, shares[leaf])
