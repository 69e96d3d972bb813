"""About a thousand of a stream's rows, spread evenly over all of them."""

import numpy as np

from bitspike_core.arrays import Floats, State

_SAMPLE_ROWS = 1024
LOOKS_PER_DOUBLING = 4
FIRST_LOOK = 32
_GOLDEN, _WHOLE = 0x9E3779B97F4A7C15, 2**64
_FEW_ROWS = 8
_MEMORY_ERRORS = 3.0


class RowSample:
    """It is read as it stood at fixed row numbers, its looks, so that batches change nothing."""

    def __init__(self) -> None:
        self._rows = 0
        self._lines: Floats = np.zeros((1, 0))
        """Each kept row's number, then each field's value."""
        self._information: dict[tuple[int, int], float] = {}

    def add_field(self) -> None:
        self._lines = np.pad(self._lines, ((0, 1), (0, 0)), constant_values=np.nan)

    def remove_field(self, field: int) -> None:
        self._lines, self._information = np.delete(self._lines, 1 + field, axis=0), {}

    def observe(self, traces: Floats, lines: list[int]) -> None:
        """From a (fields, lines, rows) array, with the line that holds each field's values."""
        before, first = self.last_look, self._rows
        self._rows += traces.shape[2]
        if (look := self.last_look) != before:
            self._lines, self._information = self._lines[:, self._keeps(self._lines[0])], {}
        if traces.shape[2] <= _FEW_ROWS:  # Far quicker than numpy, for one row at a time.
            places = (number * _GOLDEN % _WHOLE / _WHOLE for number in range(first, self._rows))
            if all(place * look > _SAMPLE_ROWS + 1 for place in places):
                return
        rows = self._keeps(np.arange(first, self._rows)).nonzero()[0]
        added = np.empty((len(self._lines), len(rows)))
        added[0], added[1:] = first + rows, traces[:, :, rows][range(len(lines)), lines]
        self._lines = np.concatenate((self._lines, added), axis=1)

    @property
    def last_look(self) -> int:
        if self._rows < FIRST_LOOK:
            return 0
        return self._rows - self._rows % ((1 << self._rows.bit_length() - 1) // LOOKS_PER_DOUBLING)

    def _keeps(self, numbers: Floats) -> Floats:
        """By the golden ratio, which matches no cycle in the rows."""
        places = numbers.astype(np.uint64) * np.uint64(_GOLDEN) / float(_WHOLE)
        return np.asarray(places * self.last_look <= _SAMPLE_ROWS)

    def values(self) -> Floats:
        """A (fields, rows) array, with NaN for missing."""
        return self._lines[1:, self._lines[0] < self.last_look]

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
        return {"rows": self._rows, "lines": self._lines}

    def restore(self, state: State) -> None:
        self._rows, self._lines, self._information = state["rows"], state["lines"], {}


def _follows_itself(values: Floats) -> bool:
    """Whether neighbours' ranks are correlated. Too few values to tell count as that."""
    if len(values) < FIRST_LOOK:
        return True
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    ranks -= ranks.mean()
    return bool(abs(ranks[1:] @ ranks[:-1]) > _MEMORY_ERRORS * (ranks @ ranks) / len(ranks) ** 0.5)
