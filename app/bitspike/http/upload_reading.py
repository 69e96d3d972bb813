"""An uploaded file as a table, within the server's limits."""

import io
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import psutil

from bitspike.errors import BitspikeError, TooLarge
from bitspike.files.reader import Reader, Table, read_table
from bitspike.service.limits import MAX_BODY_BYTES, MAX_ROWS, MAX_VALUES

_PARQUET_MEMORY = 1 << 30
_OUT_OF_MEMORY = 3


def read_upload(content: bytes, reading: dict[str, Any]) -> Table:
    """`reading` holds the arguments of `Reader`."""
    reader = Reader(io.BytesIO(content), **reading, max_size=MAX_BODY_BYTES)
    return read_table(reader, MAX_ROWS, MAX_VALUES)


def read_confined(content: bytes, reading: dict[str, Any]) -> Table:
    """Parquet is read in a process of its own, since pyarrow's memory cannot be capped.

    The reader counts each batch, but only once it is unpacked, and one page may hold gigabytes.
    """
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((content, reading)),
        stdout=subprocess.PIPE,
        # pyarrow's own allocator reserves addresses that it may never use.
        env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # At Ctrl-C, the server finishes its requests.
        check=False,
    )
    if child.returncode in (_OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL):
        limit = f"{_PARQUET_MEMORY >> 20:,} MiB"
        raise TooLarge(f"the file cannot be read in {limit} of memory; send it in parts")
    child.check_returncode()
    outcome: Table | BitspikeError = pickle.loads(child.stdout)
    if isinstance(outcome, BitspikeError):
        raise outcome
    return outcome


def _read_within_limit(content: bytes, reading: dict[str, Any]) -> Table | BitspikeError:
    try:
        import_module("bitspike.files.parquet")
        if hasattr(psutil, "RLIMIT_AS"):
            limit = psutil.Process().memory_info().vms + _PARQUET_MEMORY
            with suppress(ValueError, psutil.AccessDenied):  # The server's own limit is lower.
                psutil.Process().rlimit(psutil.RLIMIT_AS, (limit, limit))
        return read_upload(content, reading)
    except BitspikeError as error:
        return error


if __name__ == "__main__":
    try:
        pickle.dump(_read_within_limit(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
