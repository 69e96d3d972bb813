"""Floats with fewer digits, which take less memory and compress better."""

import numpy as np

from bitspike_core.compiled import inlined


@inlined
def coarsened(value: float, precision: float) -> float:
    """The nearest multiple of a power of two near `precision`, so that the low bits are zero."""
    large = precision * 2.0**52
    return (value + large) - large


@inlined
def bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


@inlined
def float_of(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@inlined
def to_short(value: float) -> int:
    """The top half of a single-precision float: the same range, and 8 significant bits."""
    return (int(np.float32(value).view(np.uint32)) + 0x8000) >> 16


@inlined
def from_short(short: int) -> float:
    return float(np.uint32(np.int64(short) << 16).view(np.float32))
