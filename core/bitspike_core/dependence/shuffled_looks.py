"""Bets on a shuffled sample of a stream whose rows are in no order, and so may come sorted.

Neighbouring rows of a sorted table are alike, which blinds the bets on the rows as they come.
"""

import math

import numpy as np

from bitspike_core.arrays import Floats, State
from bitspike_core.dependence.bets import Bets

_SAMPLE_ROWS = 1024
_LOOKS_PER_DOUBLING = 4
_FIRST_LOOK = 32
SHARE = 1 / 32
"""Of the starting wealth, for all the looks together."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class ShuffledLooks:
    """Looks are at fixed row numbers, so that results do not depend on batches."""

    def __init__(self) -> None:
        self._rows = 0
        self._lines: Floats = np.zeros((1, 0))
        """Each kept row's number, then each field's value."""
        self._look: tuple[int, Bets] | None = None

    def add_field(self) -> None:
        self._lines = np.pad(self._lines, ((0, 1), (0, 0)), constant_values=np.nan)
        self._look = None

    def remove_field(self, field: int) -> None:
        self._lines, self._look = np.delete(self._lines, 1 + field, axis=0), None

    def observe(self, values: Floats) -> None:
        """A (fields, rows) array, with NaN for missing."""
        before, numbers = self._last_look, self._rows + np.arange(values.shape[1])
        self._rows += values.shape[1]
        if (is_new_look := self._last_look != before) or self._keeps(numbers).any():
            added = np.vstack([numbers, values])[:, self._keeps(numbers)]
            kept = self._lines[:, self._keeps(self._lines[0])] if is_new_look else self._lines
            self._lines = np.hstack([kept, added])

    @property
    def _last_look(self) -> int:
        step = max(2 ** (self._rows.bit_length() - 1) // _LOOKS_PER_DOUBLING, _FIRST_LOOK // 4)
        return int(self._rows - self._rows % step) if self._rows >= _FIRST_LOOK else 0

    def _keeps(self, numbers: Floats) -> Floats:
        """Evenly spread by the golden ratio, which matches no cycle in the rows."""
        places = numbers.astype(np.uint64) * _GOLDEN / 2.0**64
        return np.asarray(places * self._last_look <= _SAMPLE_ROWS)

    def bets(self) -> Bets:
        """Played afresh on the ranks of the sample, as it stood at the last look."""
        if self._look is None or self._look[0] != self._last_look:
            values = self._lines[1:, self._lines[0] < self._last_look]
            order = np.random.default_rng(0).permutation(values.shape[1])
            # Ties fall in the shuffled order in each field, so they need draws of their own.
            ties = np.random.default_rng(1).random(values.shape)
            ranks = np.lexsort((ties, values[:, order])).argsort() + 0.5
            present = ~np.isnan(values[:, order])
            ranks /= np.maximum(present.sum(axis=1, keepdims=True), 1)
            self._look = self._last_look, Bets(len(values))
            self._look[1].observe(np.where(present, ranks, np.nan))
        return self._look[1]

    def evidence_bits(self) -> Floats:
        """Each doubling d of the rows, from 0, stakes 1 / (d + 1)(d + 2) of the looks' share."""
        doubling = max(self._last_look.bit_length() - _FIRST_LOOK.bit_length(), 0)
        stake = SHARE / (_LOOKS_PER_DOUBLING * (doubling + 1) * (doubling + 2))
        return self.bets().evidence_bits() + math.log2(stake)

    def state(self) -> State:
        return {"rows": self._rows, "lines": self._lines}

    def restore(self, state: State) -> None:
        self._rows, self._lines, self._look = state["rows"], state["lines"], None
