"""The paper's measure as it is written: every cut listed, closed forms, exact cells."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise, product

from scipy.special import logsumexp


def cuts(domain, level):
    if domain.dyadic:
        span = Fraction(domain.maximum) - Fraction(domain.minimum)
        return [Fraction(domain.minimum) + span * i / 2**level for i in range(1, 2**level)]
    center, scale = Fraction(domain.center), Fraction(domain.scale)
    found = [center] if level else []
    for k in range(1, level):
        middles = [(a + b) / 2 for a, b in pairwise(found)]
        found = sorted([center - k * scale, *found, *middles, center + k * scale])
    return found


def cells(domain, level):
    """Each cell's ends: its first and last integer, or its two cuts."""
    if not domain.integer:
        inside = [cut for cut in cuts(domain, level) if domain.least < cut < domain.greatest]
        return list(pairwise([domain.least, *inside, domain.greatest]))
    ends = [-math.inf, *map(math.floor, cuts(domain, level)), math.inf]
    met = [(max(a + 1, domain.least), min(b, domain.greatest)) for a, b in pairwise(ends)]
    return [(first, last) for first, last in met if first <= last]


def cell_of(domain, level_cells, x):
    if domain.dyadic:
        return next(cell for cell in reversed(level_cells) if cell[0] <= x)
    return next(cell for cell in level_cells if x <= cell[1])


def share_of_cell(domain, cell, x):
    """eta'(x) / eta(cell)."""
    low, high = map(float, cell)
    center, scale = domain.center, domain.scale
    if domain.integer:
        middle = math.floor(center)

        def mass_through(h):
            if h < middle:
                return scale / (scale + middle - h)
            return scale / (scale + 1) + 1 - scale / (scale + h - middle + 1)

        distance = abs(x - middle)
        own = scale / ((scale + distance) * (scale + distance + 1))
        return own / (mass_through(high) - mass_through(low - 1))
    if domain.minimum is not None and domain.maximum is not None:
        return 1 / (high - low)
    angle = math.atan((high - center) / scale) - math.atan((low - center) / scale)
    return 1 / (scale * (1 + ((x - center) / scale) ** 2) * angle)


def histogram(domain, level, values):
    """Each value's cell, the number of cells, and ln of the values' density given their cells."""
    level_cells = cells(domain, level)
    homes = {x: x if x in domain.atoms else cell_of(domain, level_cells, x) for x in set(values)}
    found = [homes[x] for x in values]
    log_within = sum(
        math.log(share_of_cell(domain, cell, x))
        for cell, x in zip(found, values, strict=True)
        if x not in domain.atoms
    )
    return found, len(level_cells) + len(domain.atoms), log_within


def log_kt(symbols, size):
    numerator = sum(math.lgamma(c + 0.5) - math.lgamma(0.5) for c in Counter(symbols).values())
    return numerator + math.lgamma(size / 2) - math.lgamma(len(symbols) + size / 2)


def total_bits(domain, depth, values, weights=None):
    weights = weights or [1] * (depth + 1)
    levels = [histogram(domain, level, values) for level in range(depth + 1)]
    logs = [log_kt(found, size) + within for found, size, within in levels]
    return -logsumexp(logs, b=[weight / sum(weights) for weight in weights]) / math.log(2)


def histograms(domain, depth, values):
    return [histogram(domain, level, values) for level in range(depth + 1)]


def joint_bits(variables):
    """Each variable is a list of histograms, one for each of its levels."""
    logs = []
    for levels in product(*variables):
        found, sizes, within = zip(*levels, strict=True)
        logs.append(log_kt(list(zip(*found, strict=True)), math.prod(sizes)) + sum(within))
    return -logsumexp(logs, b=1 / len(logs)) / math.log(2)


def pair_bits(domain_x, domain_y, depth, x, y):
    return joint_bits([histograms(domain_x, depth, x), histograms(domain_y, depth, y)])
