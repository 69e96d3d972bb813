"""What a worker's rounds share, whichever shard they are for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bitspike.errors import TooLarge
from bitspike.model.config import StreamConfig
from bitspike.service.cache import StreamCache
from bitspike.service.mutes import Mutes
from bitspike.service.settings import Settings
from bitspike.service.shapes import Shapes
from bitspike.service.table import Table
from bitspike.shards.journal import Journal

_OBJECTS_SHARE = 8
"""Model objects may always have one part in this many of the cache."""


class Resources:
    def __init__(self, settings: Settings, journals: Sequence[Journal], mutes: Mutes) -> None:
        self.default_config = StreamConfig(**settings.stream_defaults)
        self.mutes = mutes
        self.shapes = Shapes()
        self.budget = settings.cache_bytes
        self.table = Table(self.budget - self.budget // _OBJECTS_SHARE)
        self.objects = StreamCache()
        self.threads = ThreadPoolExecutor(2, "model")
        self.promised = 0
        """Streams that rounds under way are about to create."""
        self._journals = journals
        self._max_streams = settings.max_streams

    def check_room(self) -> None:
        """For one more stream."""
        count = sum([len(journal.catalogue.slot_of) for journal in self._journals])
        if count + self.promised >= self._max_streams:
            raise TooLarge(f"this server is limited to {self._max_streams:,} streams")

    def objects_budget(self) -> int:
        return max(self.budget - self.table.nbytes, self.budget // _OBJECTS_SHARE)
