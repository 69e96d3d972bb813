"""When a stream's model is saved, and how much of its log is kept behind that."""

from msgspec import Struct

from bitspike.service.records import Unsealer

MAX_LOG_BYTES = 128 << 20
_KEPT_REPLIES = 32
"""A retry that comes within this many requests finds its reply, however large the batches are."""

_ROWS_PER_ENTRY = 16
"""Reading an entry back costs about as much as replaying this many rows."""
_LEAST_BACKLOG = 3072
_MOST_BACKLOG_BYTES = 8 << 20


class Span(Struct, array_like=True, gc=False):
    """The entries between two snapshots. A log is trimmed by whole spans."""

    first_position: int
    entries: int = 0
    rows: int = 0
    size: int = 0
    has_replies: bool = False

    def is_due(self, stagger: int) -> bool:
        """Streams that began together differ in `stagger`, so they are not all saved at once."""
        backlog = self.rows + _ROWS_PER_ENTRY * self.entries
        limit = _LEAST_BACKLOG + stagger % _LEAST_BACKLOG
        return backlog >= limit or self.size >= _MOST_BACKLOG_BYTES


class Checkpoint(Struct, array_like=True):
    config: str
    """As JSON with every default spelled out, for a stream that has no `model` yet."""
    model: bytes
    spans: list[Span]
    source_config: str | None
    """What a metric protocol last asked for."""


unseal_checkpoint = Unsealer(Checkpoint, "the snapshot")


def spans_to_keep(spans: list[Span], history: int) -> list[Span]:
    """The newest, and as many before it as hold the history and the latest replies."""
    entries = rows = size = 0
    for kept, span in enumerate(reversed(spans)):
        wanted = rows < history or (span.has_replies and entries < _KEPT_REPLIES)
        if kept and (not wanted or size >= MAX_LOG_BYTES):
            return spans[-kept:]
        entries, rows, size = entries + span.entries, rows + span.rows, size + span.size
    return spans
