"""Passing rows through a stream's model, under the server's mute windows and limits."""

from bitspike.errors import TooLarge
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.scores import Scores
from bitspike.model.stream import Stream
from bitspike.service.draft import Draft
from bitspike.service.entries import Mask
from bitspike.service.limits import check_size
from bitspike.service.mutes import Mutes
from bitspike.service.names import check_name


class Learner:
    def __init__(self, mutes: Mutes, max_streams: int) -> None:
        self.stream_count = 0
        """As last read from the store, with this worker's changes since."""
        self._mutes = mutes
        self._max_streams = max_streams

    def create(self, draft: Draft, stream: Stream, labels: dict[str, str]) -> None:
        check_name(draft.live.name)
        if self.stream_count >= self._max_streams:
            raise TooLarge(f"this server is limited to {self._max_streams:,} streams")
        self.stream_count += 1
        draft.create(stream, labels)

    def learn(
        self, draft: Draft, batch: Batch, config: StreamConfig, labels: dict[str, str], pairs: bool
    ) -> tuple[Mask | None, Scores]:
        """An absent stream is made from `config` and `labels`, unless the rows are refused."""
        if draft.exists:
            stream, summary = draft.open()
            return self._observe(draft, stream, batch, summary.labels, pairs)
        stream = Stream(config, retain=False)
        results = self._observe(draft, stream, batch, labels, pairs)
        self.create(draft, stream, labels)
        return results

    def score(self, draft: Draft, batch: Batch) -> Scores:
        stream, summary = draft.open()
        return self._observe(draft, stream.copy(), batch, summary.labels, True)[1]

    def _observe(
        self, draft: Draft, stream: Stream, batch: Batch, labels: dict[str, str], pairs: bool
    ) -> tuple[Mask | None, Scores]:
        if batch.size > 1:
            # A field that the batch lacks still takes room in the results.
            check_size(batch.size, len(stream.fields.keys() | batch.columns.keys()))
        muted = self._mutes.rows(draft.live.name, labels, batch, draft.now)
        return muted, stream.observe_batch(batch, muted, pairs)
