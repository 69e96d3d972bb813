"""The sizes past which a server refuses a request."""

from bitspike.errors import TooLarge

MAX_BODY_BYTES = 64 << 20
"""For rows, before and after decompression."""
MAX_SMALL_BODY_BYTES = 1 << 20
"""For every other body, such as a config."""
MAX_HELD_BODY_BYTES = 160 << 20
"""For all of a worker's requests together."""
MAX_ROWS = 1_000_000
MAX_COLUMNS = 4096
"""Ignored ones included."""
MAX_VALUES = 4_000_000


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"a request has at most {MAX_COLUMNS:,} columns, not {columns:,}")
    if rows > MAX_ROWS or rows * columns > MAX_VALUES:
        raise TooLarge(
            f"a request has at most {MAX_ROWS:,} rows and {MAX_VALUES:,} values, unlike "
            f"{rows:,} rows of {columns:,} fields: send them in several batches"
        )
