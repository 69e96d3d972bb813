"""Ratios and tails of the gamma function, where scipy's plain forms cancel or stop."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gamma, gammaincc, gammaln, zeta

from bitspike_core.arrays import Floats


def trigamma(x: Floats) -> Floats:
    return np.asarray(zeta(2, x))


def log_rising(start: ArrayLike, steps: ArrayLike) -> Floats:
    """ln Gamma(start + steps) / Gamma(start), for steps of either sign."""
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
