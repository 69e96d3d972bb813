"""When a model object is saved, and how many of its stream's entries are kept behind that."""

from bitspike.shards.head import Head, Span

MAX_HISTORY_BYTES = 128 << 20
_KEPT_REPLIES = 32
"""A retry that comes within this many requests finds its reply, however large the batches are."""

_ROWS_PER_ENTRY = 16
"""Reading an entry back costs about as much as replaying this many rows."""
_LEAST_BACKLOG = 3072
_MOST_BACKLOG_BYTES = 8 << 20
_NO_SPANS = (Span(0),)


def with_entry(spans: tuple[Span, ...], size: int, has_reply: bool) -> tuple[Span, ...]:
    *earlier, last = spans or _NO_SPANS
    replies = last.has_replies or has_reply
    return *earlier, Span(last.first_row, last.entries + 1, last.size + size, replies)


def is_snapshot_due(head: Head, unsaved_rows: int) -> bool:
    """Streams that began together differ in their ids, so they are not all saved at once."""
    last = (head.spans or _NO_SPANS)[-1]
    backlog = unsaved_rows + _ROWS_PER_ENTRY * last.entries
    return backlog >= _LEAST_BACKLOG + head.id % _LEAST_BACKLOG or last.size >= _MOST_BACKLOG_BYTES


def spans_to_keep(spans: tuple[Span, ...], n: int, history: int) -> tuple[Span, ...]:
    """The newest, and as many before it as hold the history and the latest replies."""
    entries = rows = size = 0
    for kept, span in enumerate(reversed(spans)):
        wanted = rows < history or (span.has_replies and entries < _KEPT_REPLIES)
        if kept and (not wanted or size >= MAX_HISTORY_BYTES):
            return spans[-kept:]
        entries, rows, size = entries + span.entries, n - span.first_row, size + span.size
    return spans or _NO_SPANS
