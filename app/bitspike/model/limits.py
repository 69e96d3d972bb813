"""The sizes past which a stream refuses input."""

MAX_FIELDS = 256
NUMBER_TYPES = ("real", "integer", "counter")
RELATED_TYPES = (*NUMBER_TYPES, "category")
MAX_RELATED_FIELDS = 64
"""Pairs are kept among a stream's first fields only, since their number grows as the square."""
MAX_NAME_LENGTH = 256
MAX_LABEL_LENGTH = 16_384
MAX_HISTORY_ROWS = 1_000_000
