"""Weighted quantiles for each step ahead: of past errors, and of the experts' own forecasts."""

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel


@kernel
def kindred_quantiles(
    errors: Floats,
    shares: Floats,
    heights: Floats,
    wanted: Floats,
    levels: Floats,
    counted: Floats,
    quantiles: Floats,
) -> None:
    """For each `wanted` height, quantiles of the errors, of which those made near it count most."""
    for step, height in enumerate(wanted):
        for case in range(len(errors)):
            counted[case] = shares[case] / (1.0 + (heights[case] - height) ** 2)
        total = 0.0
        for case in range(len(errors)):
            counted[case], total = total + 0.5 * counted[case], total + counted[case]
        above = 0
        for column, level in enumerate(levels):
            while above < len(errors) - 1 and counted[above] < level * total:
                above += 1
            below = max(above - 1, 0)
            part = (level * total - counted[below]) / (counted[above] - counted[below] + 1e-300)
            part = min(max(part, 0.0), 1.0)
            quantiles[step, column] = errors[below] + part * (errors[above] - errors[below])


@kernel
def opinion_quantiles(
    points: Floats, weights: Floats, levels: Floats, order: Ints, quantiles: Floats
) -> None:
    """`points` has a row for each expert. `order` lists them, and changes little between steps."""
    for step in range(points.shape[1]):
        for rank in range(1, len(order)):
            expert, place = order[rank], rank
            while place and points[order[place - 1], step] > points[expert, step]:
                order[place], place = order[place - 1], place - 1
            order[place] = expert
        rank, total = 0, weights[order[0]]
        for column, level in enumerate(levels):
            while rank < len(order) - 1 and total < level:
                rank += 1
                total += weights[order[rank]]
            quantiles[step, column] = points[order[rank], step]
