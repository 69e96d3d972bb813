"""Sorting plain samples, with no work in Python for a known series whose samples simply go on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bitspike.errors import BitspikeError
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Arrivals, Source
from bitspike.service.kinds import are_counters
from bitspike.service.sorting import Group, Sorting
from bitspike.service.table import unscored_rows
from bitspike.service.timeline import are_leaps
from bitspike.service.write_series import WriteSeries
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.figures import FIGURES, INTERVAL, LAST_VALUE, ROWS, TIMESTAMP
from bitspike_core.table.moves import note_moves

_NO_FIGURES = np.zeros(FIGURES)
_NO_FIGURES[[LAST_VALUE, TIMESTAMP, INTERVAL]] = np.nan


def sort_plain(sorting: Sorting, requests: Sequence[Arrivals]) -> Ints:
    """Returns the ids of all the streams that the samples are for."""
    samples = _Samples(sorting, requests)
    samples.check_times()
    samples.check_shapes()
    samples.check_kinds()
    samples.make_heads()
    samples.hand_over()
    return samples.streams


class _Samples:
    """In the order of their streams' ids, and then of time."""

    def __init__(self, sorting: Sorting, requests: Sequence[Arrivals]) -> None:
        self._sorting, self._requests = sorting, requests
        ids, stamps, times, values = (
            np.concatenate([getattr(request, column) for request in requests])
            for column in ("ids", "stamps", "times", "values")
        )
        order = np.argsort(ids)
        is_first = np.diff(ids[order], prepend=-1) != 0
        if not is_first.all():
            order = np.lexsort((times, ids))
        self._order, self._ends = order, np.cumsum([len(request.ids) for request in requests])
        self._request_of = np.searchsorted(self._ends, order, "right")
        self._stamps, self._times, self._values = stamps[order], times[order], values[order]
        self._stream_of, self._starts = is_first.cumsum() - 1, np.flatnonzero(is_first)

        self.streams: Ints = ids[order[self._starts]]
        self._slots = slots = sorting.catalogue.slots(self.streams)
        self._facts = sorting.catalogue.facts.take(slots)
        self._figures = sorting.catalogue.figures.take(slots, axis=0)
        self._figures[slots < 0] = _NO_FIGURES

    def _source(self, sample: int) -> Source:
        request = self._request_of[sample]
        source: Source = self._requests[request].sources[self._order[sample] - self._ends[request]]
        return source

    def _previous(self, numbers: Floats, figure: int) -> Floats:
        """For each sample, the number of the one before it in its series."""
        previous = np.concatenate((numbers[:1], numbers[:-1]))
        previous[self._starts] = self._figures[:, figure]
        return previous

    def check_times(self) -> None:
        times, values, starts = self._times, self._values, self._starts
        before = self._previous(times, TIMESTAMP)
        is_finite, is_repeat = np.isfinite(values), times == before
        self._is_resent = is_repeat & (values == self._previous(values, LAST_VALUE)) & is_finite
        self._is_new = is_finite & ~self._is_resent
        is_odd = (times < before) | (is_repeat & self._is_new)
        is_odd |= are_leaps(
            times, before, self._previous(times - before, INTERVAL), self._sorting.now
        )
        if len(starts) < len(times):
            is_odd |= self._stamps != self._stamps[starts][self._stream_of]
            is_odd[:-1] |= np.isnan(values[:-1]) & (np.diff(self._stream_of) == 0)
        self._counts = np.add.reduceat(self._is_new, starts, dtype=np.int64)
        self._not_finite = np.add.reduceat(np.isinf(values), starts, dtype=np.int64)
        self._apart = np.logical_or.reduceat(is_odd, starts)
        """For each stream, whether it is left to a command."""

    def check_shapes(self) -> None:
        sorting, facts, apart = self._sorting, self._facts, self._apart
        for stream in np.flatnonzero(
            (facts["stamp"] != self._stamps[self._starts]) & ~apart
        ).tolist():
            slot, source = self._slots.item(stream), self._source(self._starts[stream])
            if (shape := sorting.shape_of(slot, source, (LONE_FIELD,))) is None:
                apart[stream] = True
                continue
            if slot < 0:
                facts["basis"][stream] = source.basis
                facts["is_asked_counter"][stream] = sorting.shapes.is_counter[shape.number]
            else:
                facts[stream] = sorting.catalogue.facts[slot]
            facts["shape"][stream] = shape.number
        apart |= ~sorting.shapes.is_lone[facts["shape"]]
        for number in sorting.shapes.bounded:
            shape, members = sorting.shapes.by_number[number], ~apart & (facts["shape"] == number)
            values = np.where(self._is_new, self._values, np.nan)[:, None]
            if not shape.accepts(values[members[self._stream_of]]):
                edges = np.append(self._starts, len(values))
                for stream in np.flatnonzero(members).tolist():
                    apart[stream] = not shape.accepts(values[edges[stream] : edges[stream + 1]])

    def check_kinds(self) -> None:
        figures, facts = self._figures, self._facts
        note_moves(figures, self._counts, self._values[self._is_new])
        figures[:, ROWS] += self._counts
        are = are_counters(figures, facts["is_asked_counter"], facts["basis"])
        figures[:, ROWS] -= self._counts
        self._apart |= (are != self._sorting.shapes.is_counter[facts["shape"]]) & (self._counts > 0)

    def make_heads(self) -> None:
        sorting, figures = self._sorting, self._figures
        is_first = (self._counts > 0) | ((self._not_finite > 0) & (self._slots < 0))
        for stream in np.flatnonzero(is_first & (figures[:, ROWS] == 0) & ~self._apart).tolist():
            id, slot = self.streams.item(stream), self._slots.item(stream)
            source = self._source(self._starts[stream])
            shape = sorting.shapes.by_number[self._facts["shape"][stream]]
            try:
                sorting.renew_head(id, slot, source, shape)
            except BitspikeError:
                self._apart[stream] = True  # The command will meet it again, and say so.
                continue
            moves = figures[stream, LAST_VALUE:TIMESTAMP].copy()
            figures[stream] = np.frombuffer(sorting.heads[id].figures)
            figures[stream, LAST_VALUE:TIMESTAMP], self._slots[stream] = moves, -1

    def hand_over(self) -> None:
        sorting, times, values = self._sorting, self._times, self._values
        taken, others = ~self._apart[self._stream_of], defaultdict(list)
        for sample in np.flatnonzero(~taken).tolist():
            others[self._request_of[sample], self._stamps[sample]].append(sample)
        for (request, _), samples in others.items():
            source = self._source(samples[0])
            command = WriteSeries(source.name, source, times[samples], values[samples])
            sorting.outcomes[request].others.append(command)
        for request, outcome in enumerate(sorting.outcomes):
            own = taken & (self._request_of == request)
            outcome.ingested.accepted = int(np.count_nonzero(own & self._is_new))
            outcome.ingested.resent = int(np.count_nonzero(own & self._is_resent))
            outcome.ended = self.streams[self._stream_of[own & np.isnan(values)]].tolist()
            if count := int(np.count_nonzero(own & np.isinf(values))):
                outcome.ingested.skipped["not_finite"] = count
        for stream in np.flatnonzero((self._not_finite > 0) & ~self._apart).tolist():
            outcome = sorting.outcomes[self._request_of[self._starts[stream]]]
            counts = {"not_finite": self._not_finite.item(stream)}
            sorting.skip(self.streams.item(stream), self._slots.item(stream), counts, outcome)
        if (kept := ~self._apart & (self._counts > 0)).any():
            rows = unscored_rows(times[taken & self._is_new], values[taken & self._is_new, None])
            columns = (self.streams, self._slots, self._facts["shape"], self._figures, self._counts)
            own_columns = columns if kept.all() else (column[kept] for column in columns)
            sorting.groups.append(Group(*own_columns, rows))  # type: ignore[call-arg]
