"""A fault in a file, with its place and the option that settles it."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from bitspike.errors import BitspikeError, InvalidInput

_LONGEST_QUOTE = 60


class InvalidFile(InvalidInput):
    """`fixes` are options with their values, any one of which would let the file be read."""

    def __init__(
        self,
        reason: str,
        *,
        line: int | None = None,
        row: int | None = None,
        field: str | None = None,
        fixes: tuple[tuple[str, str], ...] = (),
    ) -> None:
        super().__init__(reason, row=row, field=field)
        self.reason = reason
        self.line = line
        self.fixes = fixes
        self.describe()

    def describe(self, as_query: bool = False) -> None:
        """Write `detail`, with options spelled as the user's interface takes them."""
        places = [] if self.line is None else [f"line {self.line}"]
        if self.field is not None:
            places.append(f"column {self.field!r}")
        self.detail = f"{', '.join(places)}: {self.reason}" if places else self.reason
        if self.fixes:
            options = " or ".join(
                f"?{urlencode({name: value})}" if as_query else f"--{name} {shlex.quote(value)}"
                for name, value in self.fixes
            )
            self.detail += f" (try {options})"

    def __str__(self) -> str:
        return self.detail


class NoTable(InvalidFile):
    """No option can make the file readable."""


@contextmanager
def reading_as(format: str) -> Iterator[None]:
    """Around a library that has no error of its own for a damaged file."""
    try:
        yield
    except (BitspikeError, MemoryError):
        raise
    except Exception as error:
        raise NoTable(f"the file cannot be read as {format}: {error!s:.200}") from error


def quote(text: str) -> str:
    """A user's text, short and with its control characters spelled out."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
