"""Whether two sorted arrays share an element."""

from bitspike_core.arrays import Ints
from bitspike_core.compiled import kernel


@kernel
def overlap(first: Ints, second: Ints) -> bool:
    """One walk through both, with no branch that depends on their order."""
    one = other = 0
    while one < len(first) and other < len(second):
        if first[one] == second[other]:
            return True
        is_less = first[one] < second[other]
        one, other = one + is_less, other + 1 - is_less
    return False
