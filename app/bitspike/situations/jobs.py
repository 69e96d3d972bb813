"""What is known of each job as a whole: its thresholds, its newcomers and its versions."""

import math
from collections.abc import Mapping

from msgspec import Struct, field

from bitspike.situations.identity import VERSION_LABELS
from bitspike.situations.thresholds import Threshold
from bitspike_core.situations.kins import WEEK

SURGE_SECONDS = 900.0
"""A replacement may start this long before the instance that it replaces stops."""
_MOST_VERSIONS = 64


class JobProfile(Struct):
    threshold: Threshold = field(default_factory=Threshold)
    harm_threshold: Threshold = field(default_factory=Threshold)
    instances: int = 0
    """That are reporting."""
    newcomers: list[float] = []
    """When instances joined that have yet to replace one."""
    grew_at: float = -math.inf
    versions: dict[str, float] = {}
    """When each was first seen, by `label=value`."""

    def note_versions(self, labels: Mapping[str, str], time: float) -> None:
        for label in VERSION_LABELS.intersection(labels):
            self.versions.setdefault(f"{label}={labels[label]}", time)
        while len(self.versions) > _MOST_VERSIONS:
            del self.versions[next(iter(self.versions))]

    def _settle_newcomers(self, time: float) -> None:
        while self.newcomers and self.newcomers[0] < time - SURGE_SECONDS:
            self.grew_at = self.newcomers.pop(0)

    def add_newcomer(self, time: float) -> None:
        self._settle_newcomers(time)
        self.newcomers.append(time)

    def take_newcomer(self, time: float) -> bool:
        """Whether there is one for an instance that stopped at this time."""
        self._settle_newcomers(time)
        return bool(self.newcomers and self.newcomers.pop(0))

    def is_elastic(self, time: float) -> bool:
        """A job that has lately grown may also shrink."""
        return time - self.grew_at < WEEK
