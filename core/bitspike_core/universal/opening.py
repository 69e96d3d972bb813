"""A field's first values, from which its center and scale are learned."""

import math

import numpy as np

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.compiled import kernel
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.partition import atom_of

_KEPT_REPEATS = 16
_KEPT, _CONSTANT = 0, 1


class Opening:
    """Keeps `length` values, a power of two, counted from the first that differs from the start."""

    def __init__(self, domain: Domain, length: int) -> None:
        self._domain = domain
        self._atoms = np.array(domain.atoms, dtype=float)
        self._length = length
        self._values = np.zeros(_KEPT_REPEATS + length)
        self._tally = np.zeros(2, dtype=np.int64)

    def gather(self, values: Floats) -> int:
        """Keep values up to the next milestone; return the rows read, or 0 if it is further on.

        The milestones are the first value, then 1, 2, 4, ... values after the constant start.
        """
        return _gather(values, self._atoms, self._values, self._tally)

    @property
    def sample(self) -> Floats:
        return self._values[: self._tally[_KEPT]]

    @property
    def is_complete(self) -> bool:
        return bool(self._tally[_KEPT] - self._tally[_CONSTANT] == self._length)

    def placed(self) -> Domain:
        return self._domain.placed_on(self.sample)

    def state(self) -> State:
        return {"sample": self.sample, "tally": self._tally}

    def restore(self, state: State) -> None:
        self._tally[:] = state["tally"]
        self.sample[:] = state["sample"]


@kernel
def _gather(values: Floats, atoms: Floats, kept: Floats, tally: Ints) -> int:
    for row in range(len(values)):
        value = values[row]
        if math.isnan(value) or atom_of(atoms, value) >= 0:
            continue
        size = tally[_KEPT]
        is_constant = size == tally[_CONSTANT] and (size == 0 or value == kept[0])
        if is_constant and size == _KEPT_REPEATS:
            continue
        kept[size] = value
        tally[_KEPT] += 1
        tally[_CONSTANT] += is_constant
        varied = tally[_KEPT] - tally[_CONSTANT]
        if size == 0 or (varied > 0 and varied & (varied - 1) == 0):
            return row + 1
    return 0
