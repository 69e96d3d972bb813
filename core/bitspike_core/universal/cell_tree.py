"""How a field's finest cells group at each level of the paper's measure on pairs."""

from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints


class CellTree(NamedTuple):
    """Line k of each array is level k, from the coarsest; its first `sizes[k]` entries count."""

    sizes: Ints
    parents: Ints
    """Each cell's number one level up, which is never greater than its own."""
    log2_masses: Floats
    """Each cell's eta, in any one unit."""


def single_level(cells: int) -> CellTree:
    return CellTree(np.array([cells]), np.zeros((1, cells), dtype=np.int64), np.zeros((1, cells)))
