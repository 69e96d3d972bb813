"""Whether numbers are legal for a field."""

import math

from bitspike_core.arrays import Floats
from bitspike_core.compiled import kernel


@kernel
def first_illegal(values: Floats, least: float, greatest: float, whole: bool) -> int:
    """The first row that is infinite, out of range or not whole, or else -1. NaN is missing."""
    for row in range(len(values)):
        value = values[row]
        if value < least or value > greatest or math.isinf(value) or (whole and value % 1.0 > 0.0):
            return row
    return -1
