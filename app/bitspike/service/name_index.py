"""A catalogue's streams in the order that a person expects, and which of them a search finds.

Open pages ask the same again every few seconds, so only names that are new are looked at again.
"""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bitspike.service.search import Search
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.head import Head
from bitspike_core.arrays import Ints

_NUMBER = re.compile("([0-9]+)")
_REMEMBERED_SEARCHES = 32
_UNTRIED = -1


def sort_keys(names: Sequence[str]) -> list[str]:
    """By which web-2 comes before web-10. No name holds a line feed."""
    parts = _NUMBER.split("\n".join(names))
    keys = {digits: _number_key(digits.lstrip("0")) for digits in set(parts[1::2])}
    parts[1::2] = map(keys.__getitem__, parts[1::2])
    return "".join(parts).split("\n") if names else []


def _number_key(digits: str) -> str:
    return f"0{chr(ord('0') + len(digits))}{digits}"


class NameIndex:
    def __init__(self) -> None:
        self.keys: list[str] = []
        """By slot."""
        self._names: list[str] = []
        self._listed: Ints | None = None
        self._order = np.zeros(0, np.int64)
        self._found: dict[object, NDArray[np.int8]] = {}

    def follow(self, catalogue: Catalogue) -> None:
        if (listed := catalogue.by_name()) is self._listed:
            return
        names = [head.name for head in catalogue.heads]
        if room := [""] * (len(names) - len(self._names)):
            self._names, self.keys = self._names + room, self.keys + room
            untried = np.full(len(room), _UNTRIED, np.int8)
            self._found = {key: np.append(found, untried) for key, found in self._found.items()}
        changed = [slot for slot, name in enumerate(names) if name != self._names[slot]]
        for slot, key in zip(changed, sort_keys([names[slot] for slot in changed]), strict=True):
            self.keys[slot] = key
        for found in self._found.values():
            found[changed] = _UNTRIED
        self._order = np.array(sorted(listed.tolist(), key=self.keys.__getitem__), np.int64)
        self._names, self._listed = names, listed

    def matching(self, search: Search, heads: Sequence[Head]) -> Ints:
        if not search:
            return self._order
        if (found := self._found.pop(search.key, None)) is None:
            found = np.full(len(self._names), _UNTRIED, np.int8)
        self._found[search.key] = found
        if len(self._found) > _REMEMBERED_SEARCHES:
            del self._found[next(iter(self._found))]
        untried = np.sort(self._order[found[self._order] == _UNTRIED])
        tried = map(heads.__getitem__, untried.tolist())
        found[untried] = [search.matches_stream(head.name, head.labels) for head in tried]
        return self._order[found[self._order] > 0]


_indexes: WeakKeyDictionary[Catalogue, NameIndex] = WeakKeyDictionary()


def index_of(catalogue: Catalogue) -> NameIndex:
    index = _indexes.setdefault(catalogue, NameIndex())
    index.follow(catalogue)
    return index
