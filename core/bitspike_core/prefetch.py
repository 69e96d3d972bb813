"""Asking the processor for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitspike_core.compiled import inlined

CACHE_LINE = 64

_FOR_WRITING, _EVERY_CACHE_LEVEL, _DATA = 1, 3, 1


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_line(_typing: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, word = cgutils.voidptr_t, cgutils.int32_t
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        options = map(word, (_FOR_WRITING, _EVERY_CACHE_LEVEL, _DATA))
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), *options])

    return types.void(address), emit


@inlined
def prefetch(address: int, size: int) -> None:
    """A hint, which changes no result and cannot fault."""
    for line in range(address & -CACHE_LINE, address + size, CACHE_LINE):
        _prefetch_line(line)
