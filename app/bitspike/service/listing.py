"""Finding streams in the catalogues, and incidents in the store."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from bitspike.service.name_index import index_of
from bitspike.service.search import Search
from bitspike.service.states import State, in_state
from bitspike.service.summary import all_active_at
from bitspike.shards.catalogue import Catalogue
from bitspike_core.arrays import Ints
from bitspike_core.table.figures import surprises

Order: TypeAlias = Literal["name", "surprise", "recent", "notable"]
"""`notable` is `surprise`, but by name among streams that have had no high score."""

_NOTABLE_SCORE = 16


class Filter(NamedTuple):
    search: Search
    state: State | None = None


def slots_matching(catalogue: Catalogue, search: Search) -> Ints:
    """In the order of their names."""
    return index_of(catalogue).matching(search, catalogue.heads)


def find_streams(
    catalogues: Sequence[Catalogue], wanted: str | Filter, order: Order, page: slice, now: float
) -> tuple[list[tuple[Catalogue, int]], int]:
    """A page of the streams that a search finds, and how many those are."""
    search, state = Filter(Search(wanted)) if isinstance(wanted, str) else wanted
    ranked, total = [], 0
    for catalogue in catalogues:
        slots = slots_matching(catalogue, search)
        if state is not None:
            slots = slots[in_state(catalogue, state, now)[slots]]
        total += len(slots)
        keys = [key[slots] for key in _keys(catalogue, order, now)]
        best = np.lexsort(keys[::-1])[: page.stop] if keys else slice(page.stop)
        if len(catalogues) == 1:
            return [(catalogue, slot) for slot in slots[best][page].tolist()], total
        ranked.append(_named(catalogue, slots[best].tolist(), [key[best].tolist() for key in keys]))
    merged = islice(heapq.merge(*ranked), page.start, page.stop)
    return [found[-2:] for found in merged], total


def _keys(catalogue: Catalogue, order: Order, now: float) -> list[Any]:
    """What decides before the name does. The least comes first."""
    if order == "name":
        return []
    if order == "recent":
        return [-all_active_at(catalogue)]
    least = _NOTABLE_SCORE if order == "notable" else 0
    return [catalogue.facts["severity"] == 0, -np.maximum(surprises(catalogue.figures, now), least)]


def _named(catalogue: Catalogue, slots: list[int], keys: list[list[Any]]) -> Iterator[Any]:
    name_keys = index_of(catalogue).keys
    for slot, *key in zip(slots, *keys, strict=True):
        yield *key, name_keys[slot], catalogue.heads[slot].name, catalogue, slot
