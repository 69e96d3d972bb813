"""Samples as the metric protocols hand them to a service."""

import math
from dataclasses import dataclass

import numpy as np

from bitspike import StreamConfig
from bitspike.service.arrivals import Arrivals, Assembled, Basis, Source
from bitspike.shards.head import config_text

END = math.nan


def source(name="s", basis=Basis.RULE, **config):
    return Source(name, {"job": "api"}, config_text(StreamConfig(**config)), basis)


def arrivals(*series, derived=()):
    """Each series is a source, its times and its values, which are 1 if left out."""
    samples = [
        (own, time, value)
        for own, times, *values in series
        for time, value in zip(times, *values or [[1.0] * len(times)], strict=True)
    ]
    sources = np.fromiter((own for own, _, _ in samples), object, len(samples))
    ids, stamps = (np.array([getattr(own, key) for own in sources], int) for key in ("id", "stamp"))
    times, values = (np.array([sample[at] for sample in samples], float) for at in (1, 2))
    return Arrivals(sources, ids, stamps, times, values, derived)


@dataclass
class Rows:
    """A derived stream whose `Unfinished` counts its requests."""

    source: Source
    times: list
    columns: dict
    ended: bool = False

    def __post_init__(self):
        self.id, self.stamp = self.source.id, self.source.stamp

    def assemble(self, unfinished):
        self.unfinished = unfinished
        return Assembled(self.times, self.columns, (unfinished or b"") + b".")
