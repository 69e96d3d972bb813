"""About a thousand of a stream's rows, spread evenly over all of them."""

import numpy as np

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.compiled import inlined, kernel

_SAMPLE_ROWS = 1024
LOOKS_PER_DOUBLING = 4
FIRST_LOOK = 32
_CAPACITY = _SAMPLE_ROWS + _SAMPLE_ROWS // LOOKS_PER_DOUBLING + 64
"""With the rows since the last look, and room for their spread being not quite even."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MEMORY_ERRORS = 3.0


class RowSample:
    """It is read as it stood at fixed row numbers, its looks, so that batches change nothing."""

    def __init__(self) -> None:
        self._rows = 0
        self._count = 0
        self._lines: Floats = np.zeros((1, _CAPACITY))
        """Each kept row's number, then each field's value."""
        self._information: dict[tuple[int, int], float] = {}

    def add_field(self) -> None:
        self._lines = np.pad(self._lines, ((0, 1), (0, 0)), constant_values=np.nan)

    def remove_field(self, field: int) -> None:
        self._lines, self._information = np.delete(self._lines, 1 + field, axis=0), {}

    def observe(self, traces: Floats, value_lines: Ints) -> None:
        """From a (fields, lines, rows) array, with the line that holds each field's values."""
        first = self._rows
        self._rows += traces.shape[2]
        if (look := self.last_look) > first:
            self._count, self._information = _thin(self._lines, self._count, look), {}
        self._count = _add(self._lines, self._count, look, traces, value_lines, first)

    @property
    def last_look(self) -> int:
        if self._rows < FIRST_LOOK:
            return 0
        return self._rows - self._rows % ((1 << self._rows.bit_length() - 1) // LOOKS_PER_DOUBLING)

    def values(self) -> Floats:
        """A (fields, rows) array, with NaN for missing."""
        return self._lines[1:, : np.searchsorted(self._lines[0, : self._count], self.last_look)]

    def information(self, x: int, y: int, are_labels: tuple[bool, bool], ordered: bool) -> float:
        """In bits a row; 0 for two fields of a series that both follow their own past."""
        # Here, since scipy takes 0.2 s to load.
        from bitspike_core.dependence.information import mutual_information_bits

        if (x, y) not in self._information:
            both = self.values()[[x, y]]
            first, second = both[:, ~np.isnan(both).any(axis=0)]
            is_drift = ordered and _follows_itself(first) and _follows_itself(second)
            bits = 0.0 if is_drift else mutual_information_bits(first, second, are_labels)
            self._information[x, y] = bits
        return self._information[x, y]

    def state(self) -> State:
        return {"rows": self._rows, "lines": self._lines[:, : self._count].copy()}

    def restore(self, state: State) -> None:
        self._rows, self._count, self._information = state["rows"], state["lines"].shape[1], {}
        self._lines = np.pad(state["lines"], ((0, 0), (0, _CAPACITY - self._count)))


@inlined
def _is_kept(number: int, look: int) -> bool:
    """By the golden ratio, which matches no cycle in the rows."""
    return bool(np.uint64(number) * _GOLDEN / 2.0**64 * look <= _SAMPLE_ROWS)


@kernel
def _thin(lines: Floats, count: int, look: int) -> int:
    kept = 0
    for place in range(count):
        if _is_kept(int(lines[0, place]), look):
            for line in range(len(lines)):
                lines[line, kept] = lines[line, place]
            kept += 1
    return kept


@kernel
def _add(lines: Floats, count: int, look: int, traces: Floats, chosen: Ints, first: int) -> int:
    for row in range(traces.shape[2]):
        if count < _CAPACITY and _is_kept(first + row, look):
            lines[0, count] = first + row
            for field in range(len(chosen)):
                lines[1 + field, count] = traces[field, chosen[field], row]
            count += 1
    return count


def _follows_itself(values: Floats) -> bool:
    """Whether neighbours' ranks are correlated. Too few values to tell count as that."""
    if len(values) < FIRST_LOOK:
        return True
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    ranks -= ranks.mean()
    return bool(abs(ranks[1:] @ ranks[:-1]) > _MEMORY_ERRORS * (ranks @ ranks) / len(ranks) ** 0.5)
