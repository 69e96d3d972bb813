"""Users' strings in labels and text fields."""

from bitspike.model.limits import MAX_LABEL_LENGTH

_LONGEST_QUOTE = 60


def check_text(text: str) -> str | None:
    """What is wrong with the string, if anything."""
    if len(text) > MAX_LABEL_LENGTH:
        return f"{len(text):,} characters are more than the limit of {MAX_LABEL_LENGTH:,}"
    try:
        text.encode()
    except UnicodeEncodeError:
        return f"{quoted(text)} is not valid Unicode"
    return None


def quoted(text: str) -> str:
    """Short, and with control characters escaped."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def label_of(value: str | bool | int | float) -> str:
    """As JSON writes it, so that 200, 200.0 and "200" are one label."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
