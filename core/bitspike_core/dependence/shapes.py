"""Functions of one variable, the plainest first. Two variables depend where some two correlate."""

import numpy as np
from scipy.special import ndtri

from bitspike_core.arrays import Floats, Ints

LINE, BEND, SLOW, EVERY = slice(0, 1), slice(1, 2), slice(0, 4), slice(None)
"""Which of a number's shapes a part of a test reads."""

_WAVES = 12
_OWN_LABELS = 16
"""The commonest labels have a shape each, and the others share as many again."""
_GREATEST_SCORE = 2.2
"""Lines are cut off here, which suits bounded variables and costs normal ones little."""


class Shapes:
    """Orthonormal columns, with the figures that their law under permutation depends on."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        squares = values**2
        self._overlaps = squares.T @ squares
        self.peaks = np.sqrt(squares.max(axis=0, initial=0))
        self.kurtoses = np.maximum(len(values) * self._overlaps.diagonal() - 3, 0)

    def squared_leverage(self, chosen: slice) -> float:
        """Summed over the rows, in the span of these shapes."""
        return float(self._overlaps[chosen, chosen].sum())


def number_shapes(ranks: Floats) -> Floats:
    """A line and a bend in the normal scores, then ever faster cosines of the ranks."""
    scores = ndtri(ranks)
    waves = np.cos(np.pi * np.arange(3, _WAVES + 1) * ranks[:, None])
    shapes = np.column_stack([scores.clip(-_GREATEST_SCORE, _GREATEST_SCORE), scores**2, waves])
    return shapes[:, : max(len(ranks) - 1, 0)]


def label_shapes(counts: Ints, seed: int) -> Floats:
    """Indicators, the rarest first, so that making them orthogonal leaves each nearly as it is.

    Labels are numbered by the row that they came in, so their numbers must not settle ties.
    """
    places = np.argsort(np.argsort(np.random.default_rng(seed).random(len(counts)) - counts))
    places = np.minimum(places, np.count_nonzero(counts > 1))  # Those seen once say nothing apart.
    places = np.where(places < _OWN_LABELS, places, _OWN_LABELS + places % _OWN_LABELS)
    return np.equal.outer(places, np.arange(places.max(initial=0), 0, -1)).astype(float)


def orthonormal(shapes: Floats, counts: Ints | None = None) -> Floats:
    """Gram and Schmidt's, from the constant on, where line i stands for `counts[i]` rows.

    A shape that adds nothing to those before it is left out.
    """
    if not shapes.size:
        return shapes[:, :0]
    weights = np.ones(len(shapes)) if counts is None else counts
    centred = shapes - weights @ shapes / weights.sum()
    products = (centred.T * weights) @ centred
    least = 1e-8 * products.diagonal() + 1e-18
    mixing = np.zeros((len(products), 0))
    for shape, own in enumerate(np.eye(len(products))):
        rest = own - mixing @ (products[shape] @ mixing)
        if (square := rest @ products @ rest) > least[shape]:
            mixing = np.column_stack([mixing, rest / np.sqrt(square)])
    return np.asarray(centred @ mixing)
