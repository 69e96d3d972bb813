"""Sorts one request's samples into the columns and the assemblies that the service takes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitspike.protocols.assembly import Assembly, Terms
from bitspike.protocols.batches import in_batches
from bitspike.protocols.router import EXCLUDED, PART, PLAIN, WHOLE, Router
from bitspike.protocols.samples import DELTAS, Delta, Samples
from bitspike.service.arrivals import Arrivals, Derived
from bitspike_core.arrays import Floats, Ints


class Plan:
    def __init__(self, samples: Samples, numbers: Ints, router: Router, terms: Terms) -> None:
        """`numbers` are the router's. What is left out is counted in `samples`."""
        while len(router.undecided(samples, numbers)):
            for _ in router.decide(samples, numbers):
                pass
        self._samples, self._routes, self._terms = samples, router.routes, terms
        self._entries = router.entries.take(numbers)
        self.assemblies: dict[int, Assembly] = {}

        roles = self._entries["role"] * samples.kept
        plain: Any = slice(None)
        if not (roles == PLAIN).all():
            plain = np.flatnonzero(roles == PLAIN)
            samples.skip(np.flatnonzero(roles == EXCLUDED), "excluded")
            if len(rows := np.flatnonzero(roles == WHOLE)):
                self._gather_points(rows)
            if len(rows := np.flatnonzero(roles == PART)):
                self._gather_pieces(rows)
        self.batches = in_batches(self.assemblies.values())
        self.arrivals = Arrivals(
            router.sources.take(numbers[plain]),
            self._entries["id"][plain].copy(),
            self._entries["stamp"][plain].copy(),
            samples.points["time"][plain].copy(),
            samples.points["value"][plain].copy(),
            self.batches[0],
        )
        """The plain samples, with the first batch."""

    def rows_of(self, ids: set[int], batch: list[Assembly]) -> Ints:
        """The samples that go to these streams with this batch."""
        streams, times = self._entries["id"], self._samples.points["time"]
        own = self._samples.kept & np.isin(streams, list(ids))
        for each in batch:
            if each.id in ids and each is not self.assemblies[each.id]:
                first = min(items[0][0] for _, items, _ in each.arrivals)
                last = max(items[-1][0] for _, items, _ in each.arrivals)
                own &= (streams != each.id) | ((times >= first) & (times <= last))
        return np.flatnonzero(own)

    def _gather_points(self, rows: Ints) -> None:
        points, histograms = self._samples.points, self._samples.histograms
        rows = rows[np.lexsort((points["time"][rows], self._entries["route"][rows]))]
        times, values = points["time"][rows].tolist(), points["value"][rows].tolist()
        if histograms:
            values = list(map(histograms.get, rows.tolist(), values))
        starts, indices = points["start"][rows], self._entries["route"][rows]
        has_start = (
            (starts > 0) & (starts < points["time"][rows]) & ~np.isnan(points["value"][rows])
        )
        for at in np.flatnonzero(has_start).tolist():
            if self._routes[indices.item(at)].kind in DELTAS:
                values[at] = Delta(starts.item(at), values[at])
        self._gather(rows, list(zip(times, values, strict=True)), np.arange(len(rows) + 1))

    def _gather_pieces(self, rows: Ints) -> None:
        points, entries = self._samples.points, self._entries
        columns = entries["part"][rows], points["time"][rows], entries["route"][rows]
        order = np.lexsort(columns)
        rows, (parts, times, indices) = rows[order], (column[order] for column in columns)
        is_first = _changes(indices) | _changes(times)
        if not (is_new := is_first | _changes(parts)).all():
            self._samples.skip(rows[~is_new], "resent")
            rows, is_first = rows[is_new], is_first[is_new]
            parts, times = parts[is_new], times[is_new]
        edges = np.append(np.flatnonzero(is_first), len(rows))
        part_list, values = parts.tolist(), points["value"][rows].tolist()
        spans = zip(times[is_first].tolist(), pairwise(edges.tolist()), strict=True)
        pieces = [
            (time, part_list[start:stop], values[start:stop]) for time, (start, stop) in spans
        ]
        self._gather(rows, pieces, edges)

    def _gather(self, rows: Ints, items: list[Any], edges: Ints) -> None:
        """`rows` are in order of route and time, and item i holds those between edges i and i+1."""
        points, indices = self._samples.points, self._entries["route"][rows]
        first_items = np.append(np.flatnonzero(_changes(indices[edges[:-1]])), len(items))
        first_rows = edges[first_items]
        runs = [indices[first_rows[:-1]], first_items[:-1], first_items[1:]]
        runs += [first_rows[:-1], first_rows[1:]]
        # Members keep the request's order, since the order of a sum shows in its last digits.
        order = np.argsort(np.minimum.reduceat(rows, first_rows[:-1]))
        starts = points["start"][rows].tolist() if points["start"].any() else None
        routes, assemblies = self._routes, self.assemblies
        for index, first, last, start, stop in zip(*np.array(runs)[:, order].tolist(), strict=True):
            route = routes[index]
            assembly = assemblies.get(route.id)
            if assembly is None:
                assembly = assemblies[route.id] = Assembly(route, self._terms)
            began = sorted(set(starts[start:stop])) if starts and route.kind not in DELTAS else ()
            assembly.arrivals.append((route, items[first:last], began))
            assembly.size += stop - start
        self._mark_ended(rows, indices, points["value"][rows])

    def _mark_ended(self, rows: Ints, indices: Ints, values: Floats) -> None:
        """An aggregate outlives its members, so only idleness closes its incident."""
        if not np.isnan(values).any():
            return
        series = zip(indices.tolist(), self._entries["part"][rows].tolist(), strict=True)
        for (index, _), is_over in dict(zip(series, np.isnan(values), strict=True)).items():
            route = self._routes[index]
            if is_over and not route.aggregate:
                self.assemblies[route.id].ended = True


def derived_alone(derived: Sequence[Derived]) -> Arrivals:
    ids, numbers = np.empty(0, np.int64), np.empty(0)
    return Arrivals(np.empty(0, object), ids, ids, numbers, numbers, derived)


def _changes(column: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an element is the first, or differs from the one before."""
    changes = np.ones(len(column), bool)
    np.not_equal(column[1:], column[:-1], out=changes[1:])
    return changes
