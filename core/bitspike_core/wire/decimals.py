"""Decimal numbers as the nearest double, which is what `float` gives.

The method is that of Lemire, "Number Parsing at a Gigabyte per Second": multiply by the first 128
bits of the power of ten, and give up if the bits that were cut off could change the rounding.
"""

import math
from fractions import Fraction

import numpy as np

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import inlined, kernel
from bitspike_core.wire.words import ONE, ZERO, Word, as_double, leading_zeros, wide_product

_MAX_DIGITS = 19
"""As many as a word always holds."""
_LEAST, _GREATEST = -307, 288
"""Between these powers of ten, no word's product is subnormal or infinite."""
_TEN = np.uint64(10)
_MINUS, _PLUS, _POINT, _DIGIT_0, _SMALL_E, _CAPITAL_E = b"-+.0eE"


def _first_bits(power: int) -> tuple[int, int, int]:
    """The high word, the low word, and the exponent of the first bit as a double stores it."""
    exponent = math.floor(power * math.log2(10))
    bits = math.floor(Fraction(10) ** power * Fraction(2) ** (127 - exponent))
    return bits >> 64, bits % 2**64, exponent + 1023


_POWERS = np.array([_first_bits(power) for power in range(_LEAST, _GREATEST + 1)], np.uint64)


@kernel
def scaled(digits: Word, power: int) -> float:
    """`digits * 10**power`, or NaN if it is extreme or about halfway between two doubles."""
    if digits == ZERO or power == 0:
        return float(digits)
    if not _LEAST <= power <= _GREATEST:
        return math.nan
    row, shift = power - _LEAST, leading_zeros(digits)
    digits <<= np.uint64(shift)
    high, low = wide_product(digits, _POWERS[row, 0])
    carried = wide_product(digits, _POWERS[row, 1])[0]
    low += carried
    high += np.uint64(low < carried)

    spare = np.uint64(10) + (high >> np.uint64(63))
    half = ONE << (spare - ONE)
    rest = high & (half + half - ONE)
    # The true product is less than two units of `low` greater.
    if (rest == half and low == ZERO) or (rest == half - ONE and ~low <= ONE):
        return math.nan
    significand = np.int64(high >> spare) + (rest >= half)
    exponent = np.int64(_POWERS[row, 2]) + np.int64(spare) + 52 - shift
    # The significand's first bit adds one to the exponent, or two if rounding carried.
    return float(as_double((exponent << 52) + significand))


@inlined
def read_digits(body: Bytes, at: int, digits: Word) -> tuple[Word, int]:
    """Appends the digits at `at`, wrapping on overflow, and returns where they stop."""
    while at < len(body):
        digit = np.uint64(np.int64(body[np.uint64(at)]) - _DIGIT_0)
        if digit >= _TEN:
            break
        digits, at = digits * _TEN + digit, at + 1
    return digits, at


@kernel
def read_decimal(body: Bytes, start: int) -> tuple[float, int, bool]:
    """The value (NaN if left to `float`), where it stops, and whether it is spelled as an integer.

    If there is no number, it stops at `start`.
    """
    end = len(body)
    first = start + (start < end and body[start] == _MINUS)
    digits, whole = read_digits(body, first, ZERO)
    at, count, power = whole, whole - first, 0
    if at < end and body[at] == _POINT:
        digits, at = read_digits(body, at + 1, digits)
        power = whole + 1 - at
        count -= power
    if count == 0:
        return math.nan, start, False
    significant = first
    while count > _MAX_DIGITS and body[significant] in (_DIGIT_0, _POINT):
        count -= body[significant] == _DIGIT_0
        significant += 1

    is_in_reach = count <= _MAX_DIGITS
    if at + 1 < end and body[at] in (_SMALL_E, _CAPITAL_E):
        sign = body[at + 1]
        begin = at + 1 + (sign in (_MINUS, _PLUS))
        exponent, stop = read_digits(body, begin, ZERO)
        if stop > begin:
            is_in_reach &= stop - begin < 9
            power += int(np.int64(exponent)) * (-1 if sign == _MINUS else 1)
            at = stop
    value = scaled(digits, power) if is_in_reach else math.nan
    return -value if first > start else value, at, at == whole
