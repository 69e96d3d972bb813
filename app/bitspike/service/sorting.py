"""Sorting a round's samples into those that the table scores, and commands for the rest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from bitspike.errors import BitspikeError
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Arrivals, Assembled, Derived, Ingested, Source
from bitspike.service.names import check_name
from bitspike.service.resources import Resources
from bitspike.service.shapes import Shape
from bitspike.service.table import unscored_rows
from bitspike.service.write_series import WriteSeries
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.head import Head
from bitspike.shards.journal import new_token
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.figures import ROWS, TIMESTAMP

_NOTHING = np.empty(0)


@dataclass(slots=True)
class Group:
    """Streams of one width, each with rows. `slots` has -1 for one whose head is new."""

    ids: Ints
    slots: Ints
    shapes: Ints
    counts: Ints
    rows: Floats


@dataclass(slots=True)
class Outcome:
    """For one request."""

    ingested: Ingested = field(default_factory=Ingested)
    others: list[WriteSeries] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)


class Sorting:
    def __init__(
        self, resources: Resources, catalogue: Catalogue, requests: Sequence[Arrivals], now: float
    ) -> None:
        self.outcomes = [Outcome() for _ in requests]
        self.groups: list[Group] = []
        self.heads: dict[int, Head] = {}
        """Those that are new, or that have new fields."""
        self.created = 0
        self.carries: dict[int, bytes] = {}
        self._resources, self._catalogue, self._now = resources, catalogue, now
        self._room = resources.room()
        has_plain = any(len(request.ids) for request in requests)
        plain = self._sort_plain(requests) if has_plain else np.empty(0, np.int64)
        if any(request.derived for request in requests):
            self._sort_derived(requests, set(plain.tolist()))

    def _shape_of(self, slot: int, source: Source, joining: tuple[str, ...]) -> Shape | None:
        """None unless the stream is, or can be made, as the source asks and as the table needs."""
        shapes, catalogue = self._resources.shapes, self._catalogue
        if slot < 0:
            return shapes.find(source.config, (), joining) if self.created < self._room else None
        head = catalogue.heads[slot]
        is_asked = (head.name, head.labels, head.source) == source[:3]
        if (
            not is_asked
            or head.silent
            or head.damage
            or head.epoch in self._resources.table.unreadable
        ):
            return None
        if not catalogue.figures[slot, ROWS]:
            return shapes.find(head.config, head.fields, joining)
        if (shape := shapes.find(head.config, head.fields)) is not None:
            catalogue.facts["stamp"][slot], catalogue.facts["shape"][slot] = (
                source.stamp,
                shape.number,
            )
        return shape

    def _renew_head(self, stream: int, slot: int, source: Source, shape: Shape) -> None:
        """For a stream that has no rows yet."""
        if slot < 0:
            name, labels, config, _ = source
            head = Head(stream, check_name(name), labels, self._now, new_token(), config, config)
            self.created += 1
        else:
            head = self._catalogue.heads[slot]
        figures = shape.first_figures if slot < 0 else self._catalogue.figures[slot].tobytes()
        self.heads[stream] = replace(head, fields=shape.fields, figures=figures)

    def _sort_plain(self, requests: Sequence[Arrivals]) -> Ints:
        """Returns the ids of all the streams that these samples are for."""
        catalogue, shapes = self._catalogue, self._resources.shapes
        ids, stamps, times, values = (
            np.concatenate([getattr(request, column) for request in requests])
            for column in ("ids", "stamps", "times", "values")
        )
        order = np.argsort(ids)
        is_first = np.diff(ids[order], prepend=-1) != 0
        if not is_first.all():
            order = np.lexsort((times, ids))
        ids, stamps, times, values = ids[order], stamps[order], times[order], values[order]
        starts, stream_of = np.flatnonzero(is_first), is_first.cumsum() - 1
        edges = np.append(starts, len(ids))
        request_edges = np.cumsum([len(request.ids) for request in requests])
        request_of = np.searchsorted(request_edges, order, "right")

        def source_of(sample: int) -> Source:
            sources = requests[request_of[sample]].sources
            return sources[order[sample] - request_edges[request_of[sample]] + len(sources)]  # type: ignore[no-any-return]

        slots = catalogue.slots(ids[starts])
        numbers = catalogue.facts["shape"][slots].astype(np.int64)
        before = np.concatenate(([np.nan], times[:-1]))
        before[starts] = np.where(slots < 0, np.nan, catalogue.figures[slots, TIMESTAMP])
        is_end = values != values
        is_resent = (times == before) & ~is_end
        is_odd = (times < before) | (stamps != stamps[starts][stream_of])
        is_odd[:-1] |= is_end[:-1] & ~is_first[1:]
        is_new = ~(is_end | is_resent)
        counts = np.add.reduceat(is_new, starts, dtype=np.int64)
        apart = np.logical_or.reduceat(is_odd, starts)

        def is_legal(stream: int) -> bool:
            shape, own = shapes.by_number[numbers[stream]], slice(*edges[stream : stream + 2])
            return not shape.is_bounded or shape.accepts(values[own, None])

        is_known = catalogue.facts["stamp"][slots] == stamps[starts]
        for stream in np.flatnonzero(~is_known & ~apart).tolist():
            slot, source = slots.item(stream), source_of(starts[stream])
            shape = self._shape_of(slot, source, (LONE_FIELD,))
            if shape is not None:
                numbers[stream] = shape.number
            if shape is None or not (shapes.is_lone[shape.number] and is_legal(stream)):
                apart[stream] = True
            elif counts[stream] and not catalogue.figures[slot, ROWS]:
                try:
                    self._renew_head(ids.item(starts[stream]), slot, source, shape)
                    slots[stream] = -1
                except BitspikeError:
                    apart[stream] = True
        apart |= is_known & ~shapes.is_lone[numbers]
        for number in shapes.bounded:
            members = is_known & ~apart & (numbers == number)
            if not shapes.by_number[number].accepts(values[members[stream_of], None]):
                for stream in np.flatnonzero(members).tolist():
                    apart[stream] = not is_legal(stream)

        others = defaultdict(list)
        for sample in np.flatnonzero(apart[stream_of]).tolist():
            others[request_of[sample], stamps[sample]].append(sample)
        for (request, _), samples in others.items():
            source = source_of(samples[0])
            command = WriteSeries(source.name, source, times[samples], values[samples])
            self.outcomes[request].others.append(command)
        taken = ~apart[stream_of]
        for request, outcome in enumerate(self.outcomes):
            own = taken & (request_of == request)
            outcome.ingested.accepted = int(np.count_nonzero(own & is_new))
            outcome.ingested.resent = int(np.count_nonzero(own & is_resent))
            outcome.ended = ids[own & is_end].tolist()
        if (kept := ~apart & (counts > 0)).any():
            rows = unscored_rows(times[taken & is_new], values[taken & is_new, None])
            self.groups.append(
                Group(ids[starts][kept], slots[kept], numbers[kept], counts[kept], rows)
            )
        return ids[starts]

    def _sort_derived(self, requests: Sequence[Arrivals], plain: set[int]) -> None:
        by_stream: dict[int, list[tuple[Outcome, Derived]]] = defaultdict(list)
        for outcome, request in zip(self.outcomes, requests, strict=True):
            for derived in request.derived:
                by_stream[derived.id].append((outcome, derived))
        # By width: each stream's id, slot, shape and count; and each row's time and values.
        taken: dict[int, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        for stream, arrivals in by_stream.items():
            try:
                if stream not in plain and self._take_derived(stream, arrivals, taken):
                    continue
            except BitspikeError:
                pass  # The command will meet it again, and say so.
            for outcome, each in arrivals:
                name = each.source.name
                outcome.others.append(WriteSeries(name, each.source, _NOTHING, _NOTHING, each))
        for width, (streams, numbers) in taken.items():
            table = np.array(numbers).reshape(-1, 1 + width)
            ids, slots, shapes, counts = np.array(streams).reshape(-1, 4).T.copy()
            rows = unscored_rows(table[:, 0], table[:, 1:])
            self.groups.append(Group(ids, slots, shapes, counts, rows))

    def _take_derived(
        self,
        stream: int,
        arrivals: list[tuple[Outcome, Derived]],
        taken: dict[int, tuple[list[int], list[float]]],
    ) -> bool:
        catalogue, first = self._catalogue, arrivals[0][1]
        slot = catalogue.slot_of.get(stream, -1)
        carry = stored = catalogue.heads[slot].carry
        assembled = []
        for _, derived in arrivals:
            if derived.stamp != first.stamp or (derived.ended and (slot < 0 or len(arrivals) > 1)):
                return False
            assembled.append(rows := derived.assemble(carry))
            carry = rows.carry
        times = [time for rows in assembled for time in rows.times]
        columns = assembled[0].columns if len(assembled) == 1 else _joined(assembled)
        has_rows, shape = catalogue.figures.item(slot, ROWS) > 0, None
        if catalogue.facts["stamp"].item(slot) == first.stamp:
            shape = self._resources.shapes.by_number[catalogue.facts["shape"].item(slot)]
        shape = shape or self._shape_of(slot, first.source, () if has_rows else _joining(columns))
        if shape is None:
            return False
        numbers: list[float] = []
        if times:
            latest = catalogue.figures.item(slot, TIMESTAMP) if has_rows else -np.inf
            if not shape.names or any(a >= b for a, b in pairwise([latest, *times])):
                return False
            if list(columns) != shape.names and not set(_joining(columns)) <= set(shape.names):
                return False
            lines = [columns.get(name) or [np.nan] * len(times) for name in shape.names]
            if shape.is_bounded and not shape.accepts(np.array(lines).T):
                return False
            numbers = [number for row in zip(times, *lines, strict=True) for number in row]
        if not has_rows and (times or slot < 0):
            self._renew_head(stream, slot, first.source, shape)
            slot = -1
        if times:
            streams, all_numbers = taken[len(shape.names)]
            streams += (stream, slot, shape.number, len(times))
            all_numbers += numbers
        if carry != stored and carry is not None:
            self.carries[stream] = carry
        for (outcome, derived), rows in zip(arrivals, assembled, strict=True):
            outcome.ingested.accepted += len(rows.times)
            if derived.ended:
                outcome.ended.append(stream)
        return True


def _joined(assembled: list[Assembled]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for rows in assembled for name in rows.columns)
    return {
        name: [x for rows in assembled for x in rows.columns.get(name, [np.nan] * len(rows.times))]
        for name in names
    }


def _joining(columns: dict[str, list[float]]) -> tuple[str, ...]:
    """The fields that have a value, in the order that a stream would add them."""
    firsts = [
        (next((row for row, value in enumerate(column) if value == value), None), name)
        for name, column in columns.items()
    ]
    return tuple(name for _, name in sorted(first for first in firsts if first[0] is not None))
