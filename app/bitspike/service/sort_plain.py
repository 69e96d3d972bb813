"""Sorting plain samples, with no work in Python for a known series whose samples simply go on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bitspike.errors import BitspikeError
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Arrivals, Source
from bitspike.service.sorting import Group, Outcome, Sorting
from bitspike.service.write_series import WriteSeries
from bitspike_core.arrays import Ints
from bitspike_core.table.figures import FIGURES, LAST_VALUE, ROWS, TIMESTAMP
from bitspike_core.table.moves import is_counter
from bitspike_core.table.rows import row_size
from bitspike_core.table.samples import (
    APART,
    END,
    NEW,
    NOT_FINITE,
    RESENT,
    SERIES_SAMPLES,
    check_samples,
    fill_rows,
)

_CODES = APART + 1
_MOVES = slice(LAST_VALUE, TIMESTAMP)


def sort_plain(sorting: Sorting, requests: Sequence[Arrivals]) -> Ints:
    """Returns the ids of all the streams that the samples are for."""
    samples = _Samples(sorting, requests)
    for member in np.flatnonzero(~samples.series["is_usual"]).tolist():
        if not samples.can_take(member):
            samples.leave_to_commands(member)
    samples.hand_over()
    return samples.ids


class _Samples:
    """In the order of their streams' ids, and then of time."""

    def __init__(self, sorting: Sorting, requests: Sequence[Arrivals]) -> None:
        self._sorting, self._requests, catalogue = sorting, requests, sorting.catalogue
        ids, stamps, times, values = (
            np.concatenate([getattr(request, column) for request in requests])
            for column in ("ids", "stamps", "times", "values")
        )
        self.ids: Ints = ids.take(order := ids.argsort())
        starts = np.arange(len(ids))
        if (is_repeat := self.ids[1:] == self.ids[:-1]).any():
            order, starts = np.lexsort((times, ids)), np.append(0, 1 + np.flatnonzero(~is_repeat))
            self.ids = self.ids[starts]
        self._order, self._ends = order, np.cumsum([len(request.ids) for request in requests])
        self._request_of = (
            np.arange(len(requests)).repeat(np.diff(self._ends, prepend=0)).take(order)
        )
        samples = stamps.take(order), times.take(order), values.take(order)
        self._stamps, self._times, self._values = samples

        self._slots = catalogue.slots(self.ids)
        self.series = np.empty(len(starts), SERIES_SAMPLES)
        self.series["start"] = starts
        self._figures, self._codes = np.empty((len(starts), FIGURES)), np.empty(len(ids), np.uint8)
        known, found = (
            (catalogue.facts, catalogue.figures),
            (self.series, self._figures, self._codes),
        )
        check_samples(*known, sorting.shapes.kinds, self._slots, samples, sorting.now, found)

    def _span(self, member: int) -> slice:
        starts = self.series["start"]
        return slice(
            starts[member], starts[member + 1] if member + 1 < len(starts) else len(self._codes)
        )

    def _source(self, sample: int) -> Source:
        request = self._request_of[sample]
        source: Source = self._requests[request].sources[self._order[sample] - self._ends[request]]
        return source

    def _outcome(self, sample: int) -> Outcome:
        return self._sorting.outcomes[self._request_of.item(sample)]

    def can_take(self, member: int) -> bool:
        """If so, this gives the series any head that it lacks, and notes what it skips."""
        start, count, number, is_odd, _ = self.series[member].item()
        if is_odd:
            return False
        sorting, slot, figures = self._sorting, self._slots.item(member), self._figures[member]
        facts, source = sorting.catalogue.facts[slot], self._source(start)
        if facts["stamp"] == self._stamps[start]:
            shape = sorting.shapes.by_number[number]
        elif found := sorting.shape_of(slot, source, (LONE_FIELD,)):
            shape = found
        else:
            return False
        if shape.names != [LONE_FIELD]:
            return False
        own, rows = self._span(member), figures.item(ROWS)
        codes = self._codes[own]
        if count:
            asked = bool(facts["is_asked_counter"]) if slot >= 0 else shape.is_counter
            basis = int(facts["basis"] if slot >= 0 else source.basis)
            if is_counter(figures, rows + count, asked, basis) != shape.is_counter:
                return False
            if shape.is_bounded and not shape.accepts(self._values[own][codes == NEW, None]):
                return False
        id, not_finite = self.ids.item(member), codes.tobytes().count(NOT_FINITE)
        if not rows and (count or (not_finite and slot < 0)):
            try:
                sorting.renew_head(id, slot, source, shape)
            except BitspikeError:
                return False  # The command will meet it again, and say so.
            moves = figures[_MOVES].copy()
            figures[:], self._slots[member] = np.frombuffer(sorting.heads[id].figures), -1
            figures[_MOVES] = moves
        if not_finite:
            sorting.skip(id, slot, {"not_finite": not_finite}, self._outcome(start))
        self.series["shape"][member] = shape.number
        return True

    def leave_to_commands(self, member: int) -> None:
        own, by_source = self._span(member), defaultdict(list)
        self._codes[own], self.series["count"][member] = APART, 0
        for sample in range(own.start, own.stop):
            by_source[self._request_of[sample], self._stamps[sample]].append(sample)
        for samples in by_source.values():
            source = self._source(samples[0])
            command = WriteSeries(source.name, source, self._times[samples], self._values[samples])
            self._outcome(samples[0]).others.append(command)

    def hand_over(self) -> None:
        sorting, codes = self._sorting, self._codes
        tallies = np.bincount(_CODES * self._request_of + codes, None, _CODES * len(self._requests))
        for outcome, tally in zip(
            sorting.outcomes, tallies.reshape(-1, _CODES).tolist(), strict=True
        ):
            outcome.ingested.accepted, outcome.ingested.resent = tally[NEW], tally[RESENT]
            if tally[NOT_FINITE]:
                outcome.ingested.skipped["not_finite"] = tally[NOT_FINITE]
        if tallies[END::_CODES].any():
            ends = np.flatnonzero(codes == END)
            members = self.series["start"].searchsorted(ends, "right") - 1
            for sample, id in zip(ends.tolist(), self.ids[members].tolist(), strict=True):
                self._outcome(sample).ended.append(id)
        if size := int(tallies[NEW::_CODES].sum()):
            rows, counts = np.empty((size, row_size(1))), self.series["count"].copy()
            fill_rows(codes, self._times, self._values, sorting.now, rows)
            kept = slice(None) if counts.all() else counts > 0
            ids, slots, shapes = self.ids[kept], self._slots[kept], self.series["shape"][kept]
            sorting.groups.append(
                Group(ids, slots, shapes, self._figures[kept], counts[kept], rows)
            )
