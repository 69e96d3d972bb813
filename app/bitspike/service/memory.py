"""Keeping a worker's memory near to what it uses."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune_allocator() -> None:
    """By default glibc keeps up to 64 MB of freed memory for each thread."""
    if _LIBC is not None:
        _LIBC.mallopt(_ARENA_MAX, 1)
        _LIBC.mallopt(_MMAP_THRESHOLD, 4 << 20)
        _LIBC.mallopt(_TRIM_THRESHOLD, 8 << 20)


def return_free_memory() -> None:
    if _LIBC is not None:
        _LIBC.malloc_trim(0)
