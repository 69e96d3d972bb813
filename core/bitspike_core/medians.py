"""Robust summaries of a few values."""

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel


@inlined
def _sort(values: Floats) -> None:
    """Insertion sort: the arrays are short, and numpy's sort takes seconds to compile."""
    for index in range(1, len(values)):
        value, place = values[index], index
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value


@kernel
def median_and_spread(values: Floats) -> tuple[float, float]:
    """The median, and the median distance from it among values that differ from it.

    `values` is left holding the distances, in rising order.
    """
    _sort(values)
    median = values[len(values) // 2]
    ties = 0
    for index in range(len(values)):
        values[index] = abs(values[index] - median)
        ties += values[index] == 0.0
    _sort(values)
    return median, values[min((len(values) + ties - 1) // 2, len(values) - 1)]
