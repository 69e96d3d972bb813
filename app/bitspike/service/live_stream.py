"""A worker's copy of one stream."""

import pydantic_core

from bitspike.errors import DamagedState, InvalidInput
from bitspike.model.stream import Stream
from bitspike.service.checkpoints import Span, unseal_checkpoint
from bitspike.service.entries import Entry, join_alike, unseal_entry
from bitspike.service.summary import Summary, unseal_summary
from bitspike.store.contract import ABSENT, Loaded, Version

_OVERHEAD_BYTES = 10_000
"""The Python objects around a model's arrays."""
_FIRST_PACE = 1.5e-6


class LiveStream:
    """`stream` is None where the stream is absent, or where `damage` says why it cannot be read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.version: Version = ABSENT
        self.stream: Stream | None = None
        self.summary: Summary | None = None
        self.damage: DamagedState | None = None
        self.carry: bytes | None = None
        self.spans: list[Span] = []
        """The last one holds the entries after the snapshot."""
        self.source: object = None
        self.source_config: str | None = None
        self.nbytes = 0
        self.pace = _FIRST_PACE
        """Seconds that one unit of a job's weight last took."""
        self.wary_turns = 0
        """While this is positive, other workers are likely to have written."""
        self.was_cached = False
        self._measured: object = None

    def can_follow(self, loaded: Loaded) -> bool:
        """Whether these entries continue this copy, and not another stream of the same name."""
        if loaded.snapshot is not None or not loaded.entries:
            return True
        try:
            return unseal_entry(loaded.entries[0]).follows == self.version[1]
        except DamagedState:
            return False

    def catch_up(self, loaded: Loaded) -> None:
        self.version, self.carry, self.source = loaded.version, loaded.carry, None
        self.summary = self.damage = None
        if loaded.version == ABSENT:
            self.stream = self.source_config = None
            return
        try:
            self.summary = unseal_summary(loaded.summary)
            if loaded.snapshot is not None:
                self._restore(loaded.snapshot, loaded.version[0] - len(loaded.entries))
            self._replay(loaded.entries, self.summary.n)
        except (DamagedState, InvalidInput) as error:
            self.stream = None
            self.damage = DamagedState(f"stream {self.name!r} cannot be opened: {error}")

    def _restore(self, snapshot: bytes, position: int) -> None:
        checkpoint = unseal_checkpoint(snapshot)
        if checkpoint.model:
            self.stream = Stream.restore(checkpoint.model, retain=False)
        else:
            self.stream = Stream(pydantic_core.from_json(checkpoint.config), retain=False)
        self.spans = [*checkpoint.spans, Span(position + 1)]
        self.source_config = checkpoint.source_config

    def _replay(self, sealed: list[bytes], n: int) -> None:
        assert self.stream is not None
        entries = list(map(unseal_entry, sealed))
        for entry, content in zip(entries, sealed, strict=True):
            self.count_entry(entry, len(content))
        for entry in join_alike(entries):
            self.stream.observe_batch(entry.batch(), entry.muted_rows(), pairs=False)
        if self.stream.n != n:
            raise DamagedState(f"its snapshot and log hold {self.stream.n} of its {n} rows")

    def count_entry(self, entry: Entry, size: int) -> None:
        span = self.spans[-1]
        span.entries += 1
        span.rows += entry.size
        span.size += size
        if entry.reply:
            span.has_replies = True

    def weigh(self) -> None:
        """Weighing is slow, so it waits for a new field or snapshot, or for the rows to double."""
        if (stream := self.stream) is not None:
            shape = (stream.n.bit_length(), len(stream.fields), self.spans[-1].first_position)
            if shape != self._measured:
                self._measured, self.nbytes = shape, stream.nbytes + _OVERHEAD_BYTES
