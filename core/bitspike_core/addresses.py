"""Calling a large kernel by its address, since numba compiles a callee again into each caller."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic


def by_address(callee: Any, signature: Any) -> tuple[Callable[[], int], Callable[..., Any]]:
    """What gives the address in this process, and `call(address, arguments)` for use in kernels."""
    result_type, types = signature.return_type, signature.args

    @cache
    def address() -> int:
        compiled = callee.get_compile_result(signature)
        assert compiled.signature == signature
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))

    def emit(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        convention = context.call_conv
        pointer_type = convention.get_function_type(result_type, types).as_pointer()
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), called.args[1], types, strict=True)
        values = [context.cast(builder, *each) for each in given]
        pointer = builder.inttoptr(arguments[0], pointer_type)
        status, result = convention.call_function(builder, pointer, result_type, types, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    @intrinsic  # type: ignore[untyped-decorator]
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        conversions = {typing.can_convert(*pair) for pair in zip(arguments, types, strict=True)}
        if conversions <= {Conversion.exact, Conversion.promote, Conversion.safe}:
            return result_type(address, arguments), emit
        return None

    return address, call
