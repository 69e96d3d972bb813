"""The decimal grid on which values are coded, found from the values before them."""

import math

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.kt import kt_probability
from bitspike_core.records import layout

GRID = layout(
    declared="f8",  # a fixed resolution, or 0
    seen="f8",  # the coarsest power of ten, up to 1, that recent values lie on
    finest="f8",  # the power of ten below which values are just rounded
    coarser_run="f8",  # values in a row that would fit a grid ten times coarser
    escapes="f8",
    step="f8",  # the resolution of the value being coded
)

LARGEST_VALUE = 1e140
"""Beyond this, squares overflow. Such values are spelled out, and learned as this one."""

_FINEST_SHARE = 2.0**-12
_SMALLEST_STEP = 1e-140
_COARSEN_AFTER = 64


@inlined
def _lies_on(value: float, step: float) -> bool:
    steps = abs(value) / step
    # The slack forgives the error of binary fractions, as in 0.1 + 0.2.
    return steps > 1e15 or abs(steps - math.floor(steps + 0.5)) <= 1e-13 * steps


@kernel
def follow_spread(grid: Record, spread: float, magnitude: float) -> None:
    """Keep the finest grid near 2^-12 of the spread, moving it seldom: each move shifts `bits`."""
    wanted = max(spread * _FINEST_SHARE, magnitude * 1e-12, _SMALLEST_STEP)
    if not 0.1 * grid.finest < wanted < 10.0 * grid.finest:
        grid.finest = 10.0 ** math.floor(math.log10(wanted) + 0.5)


@inlined
def choose_step(grid: Record, value: float, count: float) -> float:
    """Set `grid.step` for this value, and return the probability paid for that choice."""
    if grid.declared > 0.0:
        grid.step = grid.declared
        return 1.0
    coarse = grid.seen > 1.5 * grid.finest
    escape = kt_probability(grid.escapes, count, 2.0) if coarse else 0.0
    paid = 1.0 - escape
    if _lies_on(value, grid.seen):
        fits_coarser = grid.seen < 0.5 and _lies_on(value, 10.0 * grid.seen)
        grid.coarser_run = grid.coarser_run + 1.0 if fits_coarser else 0.0
    else:
        grid.coarser_run = 0.0
        if coarse:
            grid.escapes += 1.0
            paid = escape
        while grid.seen > _SMALLEST_STEP and not _lies_on(value, grid.seen):
            grid.seen = 10.0 ** math.floor(math.log10(grid.seen) - 0.5)
            if grid.seen > 1.5 * grid.finest:
                paid *= 0.5  # one bit for each digit: stop here, or go on
    grid.step = max(grid.seen, grid.finest)
    if grid.coarser_run >= _COARSEN_AFTER:
        # One odd value must not cost every later row its digits.
        grid.seen = 10.0 ** math.floor(math.log10(grid.seen) + 1.5)
        grid.coarser_run = _COARSEN_AFTER - 2.0
    return paid


@kernel
def first_value_bits(grid: Record, value: float) -> float:
    """A scale-free code for a value with no past: its sign, its size in steps, then its digits."""
    bits = 0.0
    step = grid.declared
    if step == 0.0:
        decade = math.floor(math.log10(max(abs(value), _SMALLEST_STEP))) if value else 0
        bits = math.log2((abs(decade) + 1.0) * (abs(decade) + 2.0)) + 1.0
        follow_spread(grid, 10.0 ** (decade + 0.5), 0.0)
        bits -= math.log2(choose_step(grid, value, 0.0))
        step = grid.step
    grid.step = step
    length = math.floor(math.log2(math.floor(abs(value) / step + 0.5) + 1.0))
    return bits + 1.0 + math.log2((length + 1.0) * (length + 2.0)) + length
