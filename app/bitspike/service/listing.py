"""Finding streams in the catalogues."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np

from bitspike.service.summary import all_active_at
from bitspike.shards.catalogue import Catalogue
from bitspike_core.table.figures import surprises

Order: TypeAlias = Literal["name", "surprise", "recent", "notable"]
"""`notable` is `surprise`, but by name among streams that have had no high score."""

_NOTABLE_SCORE = 16


def find_streams(
    catalogues: Sequence[Catalogue], search: str, order: Order, page: slice, now: float
) -> tuple[list[tuple[Catalogue, int]], int]:
    """A page of the streams whose names hold every word of `search`, and how many those are."""
    ranked, total = [], 0
    for catalogue in catalogues:
        slots, heads = catalogue.by_name(), catalogue.heads
        for word in search.casefold().split():
            slots = slots[[word in heads[slot].name.casefold() for slot in slots.tolist()]]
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
    for slot, *key in zip(slots, *keys, strict=True):
        yield *key, catalogue.heads[slot].name, catalogue, slot
