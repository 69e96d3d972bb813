"""Dividing a request's derived streams, since the service assembles them on the event loop."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import pairwise
from math import inf
from operator import itemgetter

from bitspike.protocols.assembly import Assembly
from bitspike.protocols.routing import count_samples

_SAMPLES = 4096


def in_batches(assemblies: Collection[Assembly]) -> list[list[Assembly]]:
    """At least one. Each has a stream at most once, and a stream's slices are in order of time."""
    batches: list[list[Assembly]] = [[]]
    size = 0
    for assembly in assemblies:
        if assembly.size > _SAMPLES:
            batches += ([each] for each in _slices(assembly))
            size = _SAMPLES
        elif (size := size + assembly.size) > _SAMPLES:
            batches.append([assembly])
            size = assembly.size
        else:
            batches[-1].append(assembly)
    return batches


def _slices(whole: Assembly) -> Iterator[Assembly]:
    times = sorted(item[0] for _, items, _ in whole.arrivals for item in items)
    step = max(len(times) * _SAMPLES // whole.size, 1)
    edges = [*sorted(set(times[::step])), inf]
    for edge in pairwise(edges):
        part = Assembly(whole.route, whole.terms)
        part.ended = whole.ended and edge[1] == inf
        for route, items, starts in whole.arrivals:
            start, stop = (bisect_left(items, each, key=itemgetter(0)) for each in edge)
            if start < stop:
                part.arrivals.append((route, items[start:stop], starts))
                part.size += count_samples(route, items[start:stop])
        yield part
