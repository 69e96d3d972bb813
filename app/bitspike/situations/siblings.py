"""A series' siblings: those that differ from it only in their instance."""

from bisect import bisect_left

from bitspike.service.names import metric_of
from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.head import Head
from bitspike.situations.identity import kin_labels


def siblings_of(head: Head, catalogues: list[Catalogue]) -> list[str]:
    """In the order of their names."""
    if METRIC_LABEL not in head.labels:
        return []
    start, wanted, names = metric_of(head.name) + "{", set(kin_labels(head.labels)), []
    for catalogue in catalogues:
        slots, heads = catalogue.by_name().tolist(), catalogue.heads
        first, stop = (
            bisect_left(slots, name, key=lambda slot, heads=heads: heads[slot].name)  # type: ignore[misc]
            for name in (start, start[:-1] + "|")
        )
        for other in (heads[slot] for slot in slots[first:stop]):
            is_near = other.id != head.id and other.labels.items() >= wanted
            if is_near and len(kin_labels(other.labels)) == len(wanted):
                names.append(other.name)
    return sorted(names)
