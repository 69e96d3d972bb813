"""What a stream may be called, and the number that stands for its name."""

import hashlib
import re

from bitspike.errors import InvalidInput, NotFound

MAX_STREAM_NAME_LENGTH = 1024

_LEGAL = re.compile(rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_STREAM_NAME_LENGTH}}}")


def check_name(name: str) -> str:
    # Clients remove "." and ".." from a URL's path, so those could never be read back.
    if not _LEGAL.fullmatch(name) or name in (".", ".."):
        raise InvalidInput(
            f"a stream's name is 1 to {MAX_STREAM_NAME_LENGTH} characters with no control "
            f"character, and not '.' or '..', unlike {name!a:.60}"
        )
    return name


def id_of(name: str) -> int:
    """The same in every worker. It is even, and fits a signed 64-bit integer."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 2 << 1


def metric_of(series: str) -> str:
    """A series' name ends with its labels."""
    return series.partition("{")[0]


def no_such_stream(name: str) -> NotFound:
    return NotFound(f"there is no stream named {name!r}")
