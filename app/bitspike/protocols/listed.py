"""Samples that were read before, and so come with a list of their series."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import orjson

from bitspike.protocols.samples import Samples, SeriesName
from bitspike_core.arrays import Floats, Ints
from bitspike_core.wire.keys import Keys
from bitspike_core.wire.points import ENDED, POINT, READ


def keys_of(series: Iterable[SeriesName]) -> Keys:
    digests = (hashlib.blake2b(orjson.dumps(each[:3]), digest_size=16) for each in series)
    return np.frombuffer(b"".join(each.digest() for each in digests), np.uint64).reshape(-1, 2)


class Listed(Samples):
    def __init__(
        self,
        series: Sequence[SeriesName],
        keys: Keys,
        samples: tuple[Ints, Floats, Floats],
        now: float,
    ) -> None:
        """`samples` are each one's place in `series` and `keys`, its time, and its value."""
        self._series, (numbers, times, values) = series, samples
        points = np.zeros(len(numbers), POINT)
        points["key"], points["place"][:, 0] = keys[numbers], numbers
        points["time"], points["value"] = times, values
        points["state"] = np.where(np.isnan(values), ENDED, READ)
        super().__init__(points, now)

    def describe(self, row: int) -> SeriesName:
        return self._series[self.place(row)[0]]

    def _explain(self, row: int) -> str:
        raise AssertionError("these samples were read before")

    def release(self) -> None:
        """Nothing was parsed."""
