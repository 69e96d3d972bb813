"""How much must depart in a job before it pages: more than what departs there when all is well."""

import math

from msgspec import Struct

WARNING_SHARE = 0.6
"""Of the bar."""

_LEAST = 0.9
_CHANCE = 0.3
_MARGIN = 1.5
_HALF_LIFE = 3 * 86_400.0
_HOUR = 3600.0


class Bar(Struct):
    """For one job, and either all its lines or those that measure harm."""

    lines: int = 0
    record: float = 0.0
    """The most that a group has weighed there without a fault."""
    set_at: float = 0.0

    def _record_at(self, time: float) -> float:
        return self.record * math.exp2(-max(time - self.set_at, 0.0) / _HALF_LIFE)

    def height(self, time: float, age: float, instances: int) -> float:
        """Until a job has a past, an instance with many lines is taken to be noisy."""
        chance = _CHANCE * math.sqrt(self.lines / max(instances, 1)) / (1 + age / _HOUR) ** 0.25
        return max(_LEAST, chance, _MARGIN * self._record_at(time))

    def learn(self, time: float, weight: float) -> None:
        if weight > self._record_at(time):
            self.record, self.set_at = weight, time
