"""How a field's finest cells group at each level of the paper's measure on pairs."""

from functools import cache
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


@cache
def halving_tree(cells: int) -> CellTree:
    """Equal cells, a power of two of them, that merge in twos down to one."""
    levels = np.arange(cells.bit_length())
    parents = np.tile(np.arange(cells) // 2, (len(levels), 1))
    return CellTree(2**levels, parents, np.repeat(-1.0 * levels[:, None], cells, axis=1))


def single_level(cells: int) -> CellTree:
    return CellTree(np.array([cells]), np.zeros((1, cells), dtype=np.int64), np.zeros((1, cells)))
