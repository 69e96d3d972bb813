"""Messages for the person at the terminal."""

import sys

# Control characters would let a file's text move the cursor or retitle the window.
_SPELLED_OUT = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}


def printable(text: str) -> str:
    return text.translate(_SPELLED_OUT)


def say(line: str) -> None:
    """One line on standard error, which leaves standard output to results."""
    print(printable(line), file=sys.stderr)
