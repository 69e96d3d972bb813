"""Lossless packing of matrices of doubles, for blocks too small for a general compressor.

Each column becomes integers: its values in units of a power of ten if they are all short decimals,
and otherwise their bits. Those, or their differences if that is narrower, are written in just as
many bits as their range needs. A block fills whole 64-bit words, so blocks join end to end.
"""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.compiled import inlined, kernel

_Words: TypeAlias = NDArray[np.uint64]

_POWERS = 10.0 ** np.arange(14)
_RAW, _REPEAT = 14, 15
"""A column's mode is one of these, or else its count of decimals. A repeat is of its neighbour."""
_MODE_BITS, _WIDTH_BITS = 4, 7
_LARGEST_DECIMAL = 2.0**51
_HEADER_WORDS = 3
_NO_STOPS = np.empty(0, np.int64)


@inlined
def _put(words: _Words, at: int, number: int, width: int) -> int:
    if width:
        shift, bits = np.uint64(at & 63), np.uint64(number)
        words[at >> 6] |= bits << shift
        if (at & 63) + width > 64:
            words[(at >> 6) + 1] = bits >> (np.uint64(64) - shift)
    return at + width


@inlined
def _get(words: _Words, at: int, width: int) -> int:
    if not width:
        return 0
    shift = np.uint64(at & 63)
    bits = words[at >> 6] >> shift
    if (at & 63) + width > 64:
        bits |= words[(at >> 6) + 1] << (np.uint64(64) - shift)
    spare = np.uint64(64 - width)
    return np.int64(bits << spare >> spare)  # type: ignore[return-value]


@inlined
def _width(number: int) -> int:
    """Read as unsigned."""
    if number < 0:
        return 64
    width = 0
    for step in (32, 16, 8, 4, 2, 1):
        if number >> step:
            number, width = number >> step, width + step
    return width + number


@inlined
def _put_number(words: _Words, at: int, number: int) -> int:
    folded = (number << 1) ^ (number >> 63)
    width = _width(folded)
    return _put(words, _put(words, at, width, _WIDTH_BITS), folded, width)


@inlined
def _get_number(words: _Words, at: int) -> tuple[int, int]:
    width = _get(words, at, _WIDTH_BITS)
    folded = _get(words, at + _WIDTH_BITS, width)
    return ((folded >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(folded & 1), at + _WIDTH_BITS + width


@inlined
def _is_repeat(bits: Ints, column: int) -> bool:
    row = 0
    while column and row < len(bits) and bits[row, column] == bits[row, column - 1]:
        row += 1
    return row == len(bits)


@inlined
def _is_constant(bits: Ints, column: int) -> bool:
    row = 1
    while row < len(bits) and bits[row, column] == bits[0, column]:
        row += 1
    return row == len(bits)


@inlined
def _to_integers(block: Floats, bits: Ints, column: int, integers: Ints) -> int:
    """Returns the mode."""
    for decimals in range(len(_POWERS)):
        power = _POWERS[decimals]
        for row in range(len(block)):
            value = block[row, column]
            whole = np.rint(value * power)
            is_minus_zero = whole == 0.0 and bits[row, column] != 0
            if not abs(whole) < _LARGEST_DECIMAL or whole / power != value or is_minus_zero:
                break
            integers[row] = int(whole)
        else:
            return decimals
    for row in range(len(block)):
        integers[row] = bits[row, column]
    return _RAW


@inlined
def _put_integers(words: _Words, at: int, integers: Ints, count: int) -> int:
    at = _put_number(words, at, integers[0])
    if count == 1:
        return at
    least = most = integers[1]
    least_step = most_step = integers[1] - integers[0]
    for row in range(2, count):
        number, step = integers[row], integers[row] - integers[row - 1]
        least, most = min(least, number), max(most, number)
        least_step, most_step = min(least_step, step), max(most_step, step)
    by_steps = int(_width(most_step - least_step) <= _width(most - least))
    if by_steps:
        least, most = least_step, most_step
    width = _width(most - least)
    at = _put_number(words, _put(words, at, 2 * width + by_steps, _WIDTH_BITS + 1), least)
    for row in range(1, count):
        at = _put(words, at, integers[row] - by_steps * integers[row - 1] - least, width)
    return at


@kernel
def _pack(matrix: Floats, stops: Ints) -> tuple[Bytes, Ints]:
    """The blocks, and where each ends. With no stops, all the rows are one block."""
    stops = stops if len(stops) else np.full(1, len(matrix))
    words = np.zeros(matrix.size + len(stops) * (matrix.shape[1] + 1) * _HEADER_WORDS, np.uint64)
    bits, integers, ends = matrix.view(np.int64), np.empty(len(matrix), np.int64), stops.copy()
    start = at = 0
    for number, stop in enumerate(stops):
        at = _put_number(words, at, stop - start)
        for column in range(matrix.shape[1]):
            if _is_repeat(bits[start:stop], column):
                at = _put(words, at, _REPEAT, _MODE_BITS)
                continue
            # A constant column's first two rows give the same bits as all of them would.
            end = min(start + 2, stop) if _is_constant(bits[start:stop], column) else stop
            mode = _to_integers(matrix[start:end], bits[start:end], column, integers)
            at = _put_integers(words, _put(words, at, mode, _MODE_BITS), integers, end - start)
        start, at = stop, (at + 63) & ~63
        ends[number] = at >> 3
    return words.view(np.uint8)[: at >> 3], ends


@kernel
def _unpack(words: _Words, matrix: Floats) -> None:
    bits = matrix.view(np.int64)
    start = at = 0
    while start < len(matrix):
        count, at = _get_number(words, at)
        for column in range(matrix.shape[1]):
            mode, at = _get(words, at, _MODE_BITS), at + _MODE_BITS
            if mode == _REPEAT:
                for row in range(start, start + count):
                    bits[row, column] = bits[row, column - 1]
                continue
            number, at = _get_number(words, at)
            form = least = 0
            if count > 1:
                form = _get(words, at, _WIDTH_BITS + 1)
                least, at = _get_number(words, at + _WIDTH_BITS + 1)
            for row in range(start, start + count):
                if row > start:
                    number = (form & 1) * number + least + _get(words, at, form >> 1)
                    at += form >> 1
                if mode == _RAW:
                    bits[row, column] = number
                else:
                    matrix[row, column] = number / _POWERS[mode]
        start, at = start + count, (at + 63) & ~63


def pack_blocks(matrix: Floats, stops: Ints) -> list[bytes]:
    """A block for the rows up to each of `stops`, which rise strictly."""
    packed, ends = _pack(matrix, stops)
    content = packed.tobytes()
    return [content[start:end] for start, end in pairwise([0, *ends.tolist()])]


def pack_block(matrix: Floats) -> bytes:
    return _pack(matrix, _NO_STOPS)[0].tobytes() if len(matrix) else b""


def unpack_blocks(content: bytes, rows: int, columns: int) -> Floats:
    """`content` is one block or several, of exactly this many rows together."""
    matrix = np.empty((rows, columns))
    _unpack(np.frombuffer(content, np.uint64), matrix)
    return matrix
