"""The length of a whole series with given splits, under a richer noise than the search can afford.

The noise may remember several rows and have heavy tails. Both are fitted anew for each set of
splits, so a reading with few splits is not held to the noise that suits one with many.
"""

import math

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel

_MOST_LAGS = 3
_FREEDOMS = (50.0, 7.0, 3.0)
"""The degrees of freedom of Student's t, from nearly Gaussian to heavy."""
_VAST = 40.0
"""The heaviest tail seldom reaches the cube root of this times the rows. Past that it steepens."""
_FEW_ROWS = 3.0
_PASSES = 4
_USUAL_JUMP, _WANDERING_JUMP = 1.5, 12.0
"""In spreads of the whitened noise: for noise with no memory, and at most."""
_SLOPE_PRICE = 1.5
_MEETING_PRICE = 0.75
_BITS_PER_SQUARE = 0.5 / math.log(2)


@inlined
def _stating_bits(estimate: float, variance: float, usual_square: float) -> float:
    """As finely as its variance warrants, under a Cauchy law."""
    usual_square += variance
    return 0.5 * math.log2(math.pi / 2 * usual_square / variance) + math.log2(
        1.0 + estimate**2 / usual_square
    )


@kernel
def _fit_memory(noise: Floats, weights: Floats, reaches: Ints, fitted: int, filters: Floats) -> int:
    """Burg's method, for as many lags as pay. `filters[k]` whitens a row that can use k of them."""
    size, forward, backward = len(noise), noise.copy(), noise.copy()
    for lag in range(1, _MOST_LAGS + 1):
        shared, total = 0.0, 1e-300
        for row in range(lag, size):
            if reaches[row] >= lag:
                shared += weights[row] * forward[row] * backward[row - 1]
                total += weights[row] * (forward[row] ** 2 + backward[row - 1] ** 2)
        carry = min(max(2.0 * shared / total, -1.0 + 1e-9), 1.0 - 1e-9)
        if -size * math.log2(1.0 - carry**2) < math.log2(size):
            return lag - 1
        if lag == 1:
            # Kendall's correction for what the fitted levels and slopes hide.
            hidden = (fitted * (1.0 + carry) + 2.0 * carry) / size
            carry += min(hidden, 0.75 * (1.0 - carry))
        for row in range(size - 1, lag - 1, -1):
            backward[row] = backward[row - 1] - carry * forward[row]
            forward[row] -= carry * backward[row - 1]
        for back in range(lag + 1):
            filters[lag, back] = filters[lag - 1, back] - carry * filters[lag - 1, lag - back]
        for fewer in range(lag):
            for back in range(fewer + 1):
                filters[fewer, back] *= math.sqrt(1.0 - carry**2)
    return _MOST_LAGS


@kernel
def _fit_lines(
    values: Floats,
    positions: Ints,
    bounds: Ints,
    reaches: Ints,
    filters: Floats,
    weights: Floats,
    noise: Floats,
    errors: Floats,
) -> tuple[float, float, int]:
    """Each segment's line, as a jump and a bend from the last.

    Returns their bits, how many of those are spared if the spreads differ, and how many levels and
    slopes were fitted. `noise` gets what the lines leave, and `errors` the same whitened.
    """
    level = slope = slope_variance = bits = spared = 0.0
    fitted, most = 0, len(filters) - 1
    usual_jump = min(_USUAL_JUMP / filters[0, 0] ** 2, _WANDERING_JUMP)
    steps, ramps = np.empty(len(values)), np.empty(len(values))
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        level += slope * (positions[start] - positions[bounds[max(segment - 1, 0)]])
        mass = shared = run = lift = rise = precision = 0.0
        for row in range(start, stop):
            noise[row] = values[row] - level - slope * (positions[row] - positions[start])
            lags, error, step, ramp = min(reaches[row], most), 0.0, 0.0, 0.0
            for back in range(lags + 1):
                error += filters[lags, back] * noise[row - back]
                if row - back >= start:
                    step += filters[lags, back]
                    ramp += filters[lags, back] * (positions[row - back] - positions[start])
            errors[row], steps[row], ramps[row], weight = error, step, ramp, weights[row]
            mass, shared = mass + weight * step * step, shared + weight * step * ramp
            lift, rise = lift + weight * step * error, rise + weight * ramp * error
            run, precision = run + weight * ramp * ramp, precision + weight
        variance = 1.0 / max(run - shared * shared / mass, 1e-12 * run)
        own = (rise - shared * lift / mass) * variance

        # The slope stays as it was, or ends, or is stated anew: whichever is shortest.
        trust = slope_variance / (slope_variance + variance)
        kept = _BITS_PER_SQUARE * own**2 / (slope_variance + variance)
        kept += 0.5 * math.log2(1.0 + slope_variance / variance)
        ended = _BITS_PER_SQUARE * (slope + own) ** 2 / variance + _SLOPE_PRICE
        stated = _stating_bits(own, variance, variance * (stop - start)) + _SLOPE_PRICE
        if stated < min(kept, ended):
            bend, slope_variance, fitted = own, variance, fitted + 1
        elif ended < kept:
            bend, slope_variance = -slope, 0.0
        else:
            bend, slope_variance = trust * own, trust * variance
        # The errors will pay for what the chosen slope misses.
        bits += min(kept, ended, stated) - _BITS_PER_SQUARE * (own - bend) ** 2 / variance

        jump = (lift - shared * bend) / mass
        if segment:
            usual = usual_jump**2 * (stop - start) / precision
            leap = _stating_bits(jump, 1.0 / mass, usual)
            # A jump that is lost in the noise is no change, so its share goes to larger ones.
            leap += math.log2(0.5 + 0.5 * usual / (jump**2 + 1.0 / mass))
            # At a change of slope or spread alone, lines meet as nearly as their ends are known.
            apart = 2.0 * (1.0 / mass + (shared / mass) ** 2 * slope_variance)
            meeting = min(leap, _BITS_PER_SQUARE * jump**2 / apart) + _MEETING_PRICE
            if min(stated, ended) < kept:
                leap = meeting
            bits, spared = bits + leap, spared + max(leap - meeting - _SLOPE_PRICE, 0.0)
        else:
            bits += 0.5 * math.log2(mass)
        for row in range(start, stop):
            noise[row] -= jump + bend * (positions[row] - positions[start])
            errors[row] -= jump * steps[row] + bend * ramps[row]
        level, slope, fitted = level + jump, slope + bend, fitted + 1
    return bits, spared, fitted


@inlined
def _reweigh(errors: Floats, bounds: Ints, floor: float, tail: float, weights: Floats) -> None:
    """By each segment's spread; and, with a `tail`, less for an error that is far out."""
    for segment in range(len(bounds) - 1):
        start, stop, total = bounds[segment], bounds[segment + 1], 0.0
        for row in range(start, stop):
            total += abs(errors[row])
        square = (1.1 * total / (stop - start - 1)) ** 2 + floor
        for row in range(start, stop):
            weights[row] = (1.0 + tail) / (square + tail * errors[row] ** 2)


@inlined
def _student_bits(errors: Floats, bounds: Ints, floor: float, freedom: float) -> float:
    """With a spread for each segment, stated by its ratio to the last."""
    constant = math.lgamma(freedom / 2) - math.lgamma((freedom + 1.0) / 2)
    bits, last = len(errors) * constant / math.log(2), 0.0
    usual = 0.0
    for error in errors:
        usual += abs(error) / len(errors)
    usual *= usual
    vast = (_VAST * len(errors)) ** (2 / 3)
    for segment in range(len(bounds) - 1):
        start, stop, total = bounds[segment], bounds[segment + 1], 0.0
        for row in range(start, stop):
            total += abs(errors[row])
        square = (total / (stop - start)) ** 2 + floor
        for _ in range(3):
            total = mass = 0.0
            for row in range(start, stop):
                weight = 1.0 / (freedom * square + errors[row] ** 2 + floor)
                total, mass = total + weight * (errors[row] ** 2 + floor), mass + weight
            square = total / mass
        # A few rows are often quiet by chance, or because a spike was smoothed away.
        square += usual * (_FEW_ROWS / (stop - start)) ** 2
        logs, product = 0.0, 1.0
        for row in range(start, stop):
            ratio = (errors[row] ** 2 + floor) / square
            product *= (1.0 + ratio / freedom) * max(ratio / vast, 1.0)
            if product > 1e100:
                logs, product = logs + math.log2(product), 1.0
        bits += (freedom + 1.0) / 2 * (logs + math.log2(product))
        bits += (stop - start) / 2 * math.log2(freedom * square) + math.log2(2 * (stop - start)) / 2
        bits += abs(math.log2(square / last)) / 2 if segment else 0.0
        last = square
    return bits


@inlined
def _shock_bits(errors: Floats, shocks: Ints, floor: float) -> float:
    """States the errors at these rows, and leaves 0 in their place."""
    total = bits = 0.0
    for error in errors:
        total += abs(error)
    for row in shocks:
        total -= abs(errors[row])
    square = (1.25 * total / len(errors)) ** 2 + floor
    for row in shocks:
        bits += _stating_bits(errors[row], square, _WANDERING_JUMP**2 * square)
        errors[row] = 0.0
    return bits


@kernel
def _length(
    values: Floats,
    positions: Ints,
    reaches: Ints,
    floor: float,
    bounds: Ints,
    shocks: Ints,
    benefit: float,
) -> tuple[float, int]:
    size, whole = len(values), np.empty(2, np.int64)
    whole[0], whole[1] = 0, size
    noise, errors, weights = np.empty(size), np.empty(size), np.empty(size)
    for row in range(size):
        weights[row] = 1.0 / floor
    bits, spared, fitted, lags = 0.0, 0.0, 0, 0
    for done in range(_PASSES):
        filters = np.zeros((_MOST_LAGS + 1, _MOST_LAGS + 1))
        filters[0, 0] = 1.0
        if done:
            # Burg's method overstates the carry if large errors count less.
            _reweigh(errors, bounds, floor, 0.0, weights)
            lags = _fit_memory(noise, weights, reaches, fitted, filters)
            _reweigh(errors, bounds, floor, 1.0 / 5, weights)
        bits, spared, fitted = _fit_lines(
            values, positions, bounds, reaches, filters[: lags + 1], weights, noise, errors
        )
    for row in range(size):
        if reaches[row] < lags:
            bits -= math.log2(filters[reaches[row], 0])
    bits, least = bits + _shock_bits(errors, shocks, floor), math.inf
    for rank, freedom in enumerate(_FREEDOMS):
        least = min(least, _student_bits(errors, whole, floor, freedom) - benefit * rank / 2)
        if len(bounds) > 2:
            least = min(least, _student_bits(errors, bounds, floor, freedom) - spared)
    return bits + least + lags * math.log2(size) / 2, lags


class Evidence:
    """For series at these positions. Its lengths leave out the splits' rows, and a constant."""

    def __init__(self, positions: Ints, floor: float) -> None:
        gaps, rows = np.diff(positions), np.arange(len(positions))
        # Only the nearest lag reaches across missing rows.
        resumed = np.maximum.accumulate(np.append(0, rows[1:] * (gaps > np.median(gaps))))
        self._rows = positions, (rows - resumed).clip(rows.clip(max=1)), floor

    def bits(self, values: Floats, bounds: Ints, benefit: float = 0.0) -> tuple[float, int]:
        """And how many rows the noise remembers. `benefit` is taken off for the heaviest tails."""
        return _length(values, *self._rows, bounds, bounds[:0], benefit)

    def shocked_bits(self, values: Floats, bounds: Ints) -> float:
        """If each split is a shock that the noise's memory plays out over the next rows."""
        return _length(values, *self._rows, bounds[[0, -1]], bounds[1:-1], 0.0)[0]
