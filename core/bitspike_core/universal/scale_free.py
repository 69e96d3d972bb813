"""The law of a real field's first value, when nothing is known of its scale.

Either side of the center is as likely, and t = log2 of the distance has the density
1 / (2 (1 + |t|)^2). So a value of any size costs about its logarithm, and little more.
"""

import math

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.universal.domain import Domain


def _on_whole_line(values: Floats, center: float) -> tuple[Floats, Floats]:
    halves = values / 2 - center / 2
    # The center itself, where the density is unbounded, pays as if it were at distance 1.
    exponents = np.log2(np.where(halves == 0, 0.5, np.abs(halves))) + 1
    bits = exponents + 2 * np.log2(1 + np.abs(exponents)) + math.log2(4 * math.log(2))
    nearer = 0.5 + np.sign(exponents) * (0.5 - 0.5 / (1 + np.abs(exponents)))
    return bits, 0.5 + np.sign(halves) * nearer / 2


def scale_free_law(domain: Domain, values: Floats) -> tuple[Floats, Floats]:
    """The code lengths and the distribution function, within the domain's bounds."""
    center = domain.center or 0.0
    bits, cumulative = _on_whole_line(values, center)
    low, high = _on_whole_line(np.array([domain.least, domain.greatest]), center)[1]
    return bits + math.log2(high - low), (cumulative - low) / (high - low)
