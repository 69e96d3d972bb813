"""What a stream may be called."""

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


def no_such_stream(name: str) -> NotFound:
    return NotFound(f"there is no stream named {name!r}")
