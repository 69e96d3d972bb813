"""Sorts one request's samples into a write for each stream."""

from collections import defaultdict
from operator import itemgetter

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.inputs import LONE_FIELD
from bitspike.protocols.assembly import Assembly
from bitspike.protocols.routing import Route, Router
from bitspike.protocols.samples import Point, Samples, is_stale
from bitspike.service.sources import Series, Source


class Plan:
    def __init__(self, samples: Samples, router: Router, wait: float) -> None:
        """Takes the points out of `samples`, and counts there those that it leaves out."""
        self.assemblies: dict[str, Assembly] = {}
        self.sizes: dict[str, int] = defaultdict(int)
        """How many samples go to each stream."""
        plain: list[tuple[Source, list[Point]]] = []
        by_key, samples.points = samples.points, {}
        for key, points in by_key.items():
            try:
                route = router.route(key, samples.describe)
            except InvalidInput as error:
                samples.refuse(str(error), len(points))
                continue
            if route is None:
                samples.skipped["excluded"] += len(points)
                continue
            if len(points) > 1:
                points.sort(key=itemgetter(0))
            self.sizes[route.source.name] += len(points)
            if route.derived:
                self._gather(route, points, wait)
            else:
                plain.append((route.source, points))
        self.writes = _plain_writes(plain) + list(map(_derived_write, self.assemblies.values()))

    def _gather(self, route: Route, points: list[Point], wait: float) -> None:
        name = route.source.name
        if name not in self.assemblies:
            self.assemblies[name] = Assembly(route, wait)
        self.assemblies[name].arrivals.append((route, points))


def _plain_writes(plain: list[tuple[Source, list[Point]]]) -> list[Series]:
    """The batches are views of two arrays, since most hold a single row."""
    times = np.array([time for _, points in plain for time, _ in points])
    values = np.array([value for _, points in plain for _, value in points])
    has_markers = np.isnan(values).any()
    writes, stop = [], 0
    for source, points in plain:
        start, stop = stop, stop + len(points)
        kept_times, kept = times[start:stop], values[start:stop]
        if has_markers and any(is_stale(value) for _, value in points):
            kept_times, kept = kept_times[~np.isnan(kept)], kept[~np.isnan(kept)]
        batch = Batch(len(kept), {LONE_FIELD: kept}, kept_times) if len(kept) else None
        writes.append(Series(source, batch, stale=is_stale(points[-1][1])))
    return writes


def _derived_write(assembly: Assembly) -> Series:
    """An aggregate outlives its members, so only idleness closes its incident."""
    route = assembly.route
    ended = any(is_stale(points[-1][1]) for _, points in assembly.arrivals)
    return Series(route.source, assemble=assembly, stale=ended and not route.aggregate)
