"""The Krichevsky-Trofimov estimator (the paper's Appendix A), which the measures count with."""

import math

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel


@inlined
def kt_mass(count: float, cells: float) -> float:
    """The weight of `cells` cells that hold `count` values; a probability is a ratio of two."""
    return count + 0.5 * cells


@inlined
def kt_probability(count: float, total: float, cells: float) -> float:
    """The chance that the next value falls in one of `cells` cells, which holds `count`."""
    return kt_mass(count, 1.0) / kt_mass(total, cells)


@kernel
def kt_log_measure(counts: Floats, cells: float) -> float:
    """ln Q of any sequence with these counts. Empty cells may be left out of `counts`."""
    total = 0.0
    log_measure = 0.0
    for count in counts:
        if count > 0:
            total += count
            log_measure += math.lgamma(kt_mass(count, 1.0)) - math.lgamma(0.5)
    return log_measure + math.lgamma(kt_mass(0.0, cells)) - math.lgamma(kt_mass(total, cells))
