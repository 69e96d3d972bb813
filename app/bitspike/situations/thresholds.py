"""How much must depart in a job before it pages: more than what departs there when all is well."""

import math

from msgspec import Struct

WARNING_SHARE = 0.6
"""Of the threshold."""

_LEAST = 0.9
_CHANCE = 0.2
_MARGIN = 1.3
_HALF_LIFE = 3 * 86_400.0
_HOUR = 3600.0
_MOST_RECORDS = 32


class Threshold(Struct):
    """For one job, and either all its lines or those that measure harm."""

    lines: int = 0
    records: list[tuple[float, float]] = []
    """When a group there weighed more than any other lately, without a fault, and how much."""

    def record_at(self, time: float) -> float:
        earlier = (pair for pair in self.records if pair[0] <= time)
        return max(
            (weight * math.exp2((at - time) / _HALF_LIFE) for at, weight in earlier), default=0
        )

    def height(self, time: float, age: float, instances: int) -> float:
        """Until a job has a past, an instance with many lines is taken to be noisy."""
        chance = _CHANCE * math.sqrt(self.lines / max(instances, 1)) / (1 + age / _HOUR) ** 0.25
        return max(_LEAST, chance, _MARGIN * self.record_at(time))

    def learn(self, time: float, weight: float) -> None:
        if weight > max(self.record_at(time), _LEAST / _MARGIN):
            self.records = sorted([*self.records, (time, weight)])[-_MOST_RECORDS:]

    def unlearn(self, since: float) -> None:
        """What came after this was the start of a fault."""
        self.records = [pair for pair in self.records if pair[0] < since]
