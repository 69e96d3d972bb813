"""The one way that kernels are compiled and cached."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_CORE_IMPORT = re.compile(r"^from (bitspike_core[\w.]*) import", re.MULTILINE)


@cache
def _fingerprint(module: str) -> str:
    source = inspect.getsource(import_module(module))
    imported = "".join(map(_fingerprint, _CORE_IMPORT.findall(source)))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def _compile(function: Function, suffix: str = "", **options: object) -> Function:
    # numba notices edits to a kernel's own file only, so the folder is named after its imports too.
    configured = numba.config.CACHE_DIR
    root = Path(configured or platformdirs.user_cache_dir("bitspike"))
    numba.config.CACHE_DIR = str(root / (_fingerprint(function.__module__) + suffix))
    try:
        return cast(
            Function,
            numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function),
        )
    finally:
        numba.config.CACHE_DIR = configured


def kernel(function: Function) -> Function:
    """Compile on first use. No fastmath: results must not depend on the processor."""
    return _compile(function, nogil=True, _nrt=True)


class _Step:
    """Kernels get it without the wrapper that Python needs, which holds a second copy of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _numba_type_(self) -> Any:
        options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
        # numba's cache does not tell options apart. Its types hold a function only weakly.
        self._for_kernels = _compile(self._function, "-steps", **options)
        return numba.typeof(self._for_kernels)

    @cached_property
    def _for_python(self) -> Callable[..., Any]:
        return _compile(self._function, _nrt=False)

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)


def inlined(function: Function) -> Function:
    """A small step of a hot loop, which the compiler must copy into its callers.

    It cannot make arrays, and so counts no references, which would cost more than most steps do.
    """
    return cast(Function, _Step(function))
