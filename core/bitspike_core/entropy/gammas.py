"""Ratios and tails of the gamma function, where scipy's plain forms cancel or stop."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gamma, gammaincc, gammaln

from bitspike_core.arrays import Floats

_STEPS, _BERNOULLI = 10, (-691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6, 1)
_CANCELS_FROM = 2e6
"""Below this, a plain difference of logarithms is precise enough, and three times as fast."""


def trigamma(x: Floats) -> Floats:
    """For x of 1 or more: ten steps up, and then Stirling's series. scipy's is far slower."""
    inverse = 1 / (x + _STEPS)
    series = np.polyval(_BERNOULLI, inverse * inverse) * inverse + inverse * inverse / 2
    return np.asarray(series + sum(1 / (x + step) ** 2 for step in range(_STEPS)))


def log_rising(start: ArrayLike, steps: ArrayLike) -> Floats:
    """ln Gamma(start + steps) / Gamma(start), for steps of either sign."""
    if np.max(start, initial=0) < _CANCELS_FROM:
        return np.asarray(gammaln(np.add(start, steps)) - gammaln(start))
    size = np.maximum(np.abs(steps), 1e-300)
    ratios = gammaln(size) - betaln(np.add(start, np.minimum(steps, 0)), size)
    return np.asarray(np.sign(steps) * ratios)


def upper_gamma(power: Floats, start: Floats) -> Floats:
    """The integral of t^(power - 1) e^-t from `start` on, for a power from -2 to 100."""
    whole = np.round(power)
    power = np.where((whole <= 0) & (np.abs(power - whole) < 1e-5), whole + 1e-5, power)
    steps = np.maximum(np.ceil(-power), 0)
    tail = gamma(power + steps) * gammaincc(power + steps, start)
    for step in (1, 0):
        lower = (tail - start ** (power + step) * np.exp(-start)) / (power + step)
        tail = np.where(steps > step, lower, tail)
    return np.asarray(tail)


def upper_gammas(power: Floats, start: Floats, count: int) -> Floats:
    """Of this power and the next ones, a whole step apart, along a new last axis."""
    tails = [upper_gamma(power, start), upper_gamma(power + 1, start)]
    edge = start**power * np.exp(-start)
    for step in range(1, count - 1):
        edge = edge * start
        tails.append((power + step) * tails[-1] + edge)
    return np.stack(tails[:count], axis=-1)
