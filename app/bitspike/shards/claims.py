"""Sets of claims, whether of one stream or of thousands."""

from itertools import product, starmap

import numpy as np

from bitspike_core.arrays import Ints
from bitspike_core.table.overlap import overlap

_NONE = np.empty(0, np.int64)


class Claims:
    """A request's thousands stay a sorted array, since a set costs as much to fill as to score."""

    __slots__ = ("_arrays", "_singles", "size")

    def __init__(self, *singles: int) -> None:
        self._singles = set(singles)
        self._arrays: list[Ints] = []
        self.size = len(singles)
        """A claim that came twice counts twice."""

    @classmethod
    def of(cls, ids: Ints) -> "Claims":
        claims = cls()
        if len(ids):
            claims._arrays, claims.size = [np.sort(ids)], len(ids)
        return claims

    def first(self) -> int:
        return min(self._singles) if self._singles else self._arrays[0].item(0)

    def add(self, other: "Claims") -> None:
        self._singles |= other._singles
        self._arrays += other._arrays
        self.size += other.size

    def meets(self, other: "Claims") -> bool:
        if not self._singles.isdisjoint(other._singles):
            return True
        if not (self._arrays or other._arrays):
            return False
        return any(starmap(overlap, product(self._sorted(), other._sorted())))

    def among(self, ids: Ints) -> Ints:
        """Those of the ids that are claimed here."""
        found = [ids[own.take(own.searchsorted(ids), mode="clip") == ids] for own in self._sorted()]
        return found[0] if len(found) == 1 else np.concatenate([_NONE, *found])

    def tobytes(self) -> bytes:
        """Each once, and in order."""
        ids = np.sort(np.concatenate([self._few(), *self._arrays]))
        return bytes(ids[np.diff(ids, prepend=-1) != 0].tobytes())

    def _sorted(self) -> list[Ints]:
        return [*self._arrays, np.sort(self._few())] if self._singles else self._arrays

    def _few(self) -> Ints:
        return np.fromiter(self._singles, np.int64, len(self._singles))


class Hold:
    """The claims of one round, and those of them that another worker has changed meanwhile."""

    __slots__ = ("claims", "spoiled")

    def __init__(self) -> None:
        self.claims = Claims()
        self.spoiled: set[int] = set()

    def note(self, claims: bytes) -> None:
        self.spoiled.update(self.claims.among(np.frombuffer(claims, np.int64)).tolist())
