"""Bets on a shuffled sample of a stream whose rows are in no order, and so may come sorted.

Neighbouring rows of a sorted table are alike, which blinds the bets on the rows as they come.
"""

import math

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.dependence.bets import Bets
from bitspike_core.dependence.row_sample import FIRST_LOOK, LOOKS_PER_DOUBLING, RowSample

SHARE = 1 / 32
"""Of the starting wealth, for all the looks together."""


class ShuffledLooks:
    """Make a new one when the sample's fields change."""

    def __init__(self, sample: RowSample) -> None:
        self._sample = sample
        self._played: tuple[int, Bets] | None = None

    def bets(self) -> Bets:
        """Played afresh on the ranks of the sample, as it stood at the last look."""
        if self._played is None or self._played[0] != self._sample.last_look:
            values = self._sample.values()
            order = np.random.default_rng(0).permutation(values.shape[1])
            # Ties fall in the shuffled order in each field, so they need draws of their own.
            ties = np.random.default_rng(1).random(values.shape)
            ranks = np.lexsort((ties, values[:, order])).argsort() + 0.5
            present = ~np.isnan(values[:, order])
            ranks /= np.maximum(present.sum(axis=1, keepdims=True), 1)
            bets = Bets(len(values))
            bets.observe(np.where(present, ranks, np.nan))
            self._played = self._sample.last_look, bets
        return self._played[1]

    def evidence_bits(self) -> Floats:
        """Each doubling d of the rows, from 0, stakes 1 / (d + 1)(d + 2) of the looks' share."""
        doubling = max(self._sample.last_look.bit_length() - FIRST_LOOK.bit_length(), 0)
        stake = SHARE / (LOOKS_PER_DOUBLING * (doubling + 1) * (doubling + 2))
        return self.bets().evidence_bits() + math.log2(stake)
