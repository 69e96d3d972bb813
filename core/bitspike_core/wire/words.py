"""Arithmetic on unsigned 64-bit words. numba widens a mix of signed and unsigned to a float."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Word: TypeAlias = Any

ZERO, ONE = np.uint64(0), np.uint64(1)
SIGNED_ZERO: Any = np.int64(0)
"""For a literal 0, numba would compile a second copy of each kernel that it is passed to."""


def _wide_product(_typing: Any, _left: Any, _right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(each, wide) for each in arguments))
        halves = [builder.lshr(product, wide(64)), product]
        words = [builder.trunc(half, narrow) for half in halves]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), generate


def _leading_zeros(_typing: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _as_double(_typing: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), generate


wide_product = intrinsic(_wide_product)
"""The high and the low word of a product."""
leading_zeros = intrinsic(_leading_zeros)
as_double = intrinsic(_as_double)
"""The double that has these bits."""
