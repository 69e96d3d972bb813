"""Sorting derived streams, such as histograms: each is assembled, and its rows join a group."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bitspike.errors import BitspikeError
from bitspike.service.arrivals import Arrivals, Assembled, Derived
from bitspike.service.sorting import Group, Outcome, Sorting
from bitspike.service.table import unscored_rows
from bitspike.service.write_series import WriteSeries
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import ROWS, TIMESTAMP
from bitspike_core.table.rows import ARRIVED

_NO_SAMPLES = np.empty(0)


@dataclass(slots=True)
class _Gathered:
    streams: list[int] = field(default_factory=list)
    """Each one's id, slot, shape and count of rows, end to end."""
    numbers: list[float] = field(default_factory=list)
    """Each row's time and values, likewise."""


def sort_derived(sorting: Sorting, requests: Sequence[Arrivals], plain: Container[int]) -> None:
    """A stream among `plain` has plain samples in this round too."""
    by_stream: dict[int, list[tuple[Outcome, Derived]]] = defaultdict(list)
    for outcome, request in zip(sorting.outcomes, requests, strict=True):
        for derived in request.derived:
            by_stream[derived.id].append((outcome, derived))
    by_width: dict[int, _Gathered] = defaultdict(_Gathered)
    for stream, arrivals in by_stream.items():
        try:
            if stream not in plain and _take(sorting, stream, arrivals, by_width):
                continue
        except BitspikeError:
            pass  # The command will meet it again, and say so.
        for outcome, derived in arrivals:
            source = derived.source
            outcome.others.append(
                WriteSeries(source.name, source, _NO_SAMPLES, _NO_SAMPLES, derived)
            )
    for width, gathered in by_width.items():
        table = np.array(gathered.numbers).reshape(-1, 1 + width)
        ids, slots, shapes, counts = np.array(gathered.streams).reshape(-1, 4).T.copy()
        figures: Floats = sorting.catalogue.figures[slots]
        for member in np.flatnonzero(slots < 0).tolist():
            figures[member] = np.frombuffer(sorting.heads[ids.item(member)].figures)
        rows = unscored_rows(table[:, 0], table[:, 1:])
        rows[:, ARRIVED] = sorting.now
        sorting.groups.append(Group(ids, slots, shapes, figures, counts, rows))


def _take(
    sorting: Sorting,
    stream: int,
    arrivals: list[tuple[Outcome, Derived]],
    by_width: dict[int, _Gathered],
) -> bool:
    """Whether the table can. If not, nothing has changed."""
    catalogue, first = sorting.catalogue, arrivals[0][1]
    slot = catalogue.slot_of.get(stream, -1)
    unfinished = stored = catalogue.heads[slot].unfinished
    assembled = []
    for _, derived in arrivals:
        if derived.stamp != first.stamp or (derived.ended and (slot < 0 or len(arrivals) > 1)):
            return False
        assembled.append(rows := derived.assemble(unfinished))
        unfinished = rows.unfinished
    times, columns, _, skipped = assembled[0] if len(assembled) == 1 else _joined(assembled)

    has_rows = catalogue.figures.item(slot, ROWS) > 0
    if catalogue.facts["stamp"].item(slot) == first.stamp:
        shape = sorting.shapes.by_number[catalogue.facts["shape"].item(slot)]
    elif found := sorting.shape_of(slot, first.source, () if has_rows else _joining(columns)):
        shape = found
    else:
        return False
    lines = [columns.get(name) or [np.nan] * len(times) for name in shape.names]
    if times:
        latest = catalogue.figures.item(slot, TIMESTAMP) if has_rows else -np.inf
        if not lines or any(earlier >= later for earlier, later in pairwise([latest, *times])):
            return False
        if not columns.keys() <= shape.name_set and not shape.name_set.issuperset(
            _joining(columns)
        ):
            return False
        if shape.is_bounded and not shape.accepts(np.array(lines).T):
            return False

    if not has_rows and (times or slot < 0):
        sorting.renew_head(stream, slot, first.source, shape)
        slot = -1
    if times:
        gathered = by_width[len(lines)]
        gathered.streams += (stream, slot, shape.number, len(times))
        gathered.numbers += [number for row in zip(times, *lines, strict=True) for number in row]
    if unfinished is not None and unfinished != stored:
        sorting.unfinished[stream] = unfinished
    if skipped:
        sorting.skip(stream, slot, Counter(skipped), arrivals[0][0])
    for (outcome, derived), rows in zip(arrivals, assembled, strict=True):
        outcome.ingested.accepted += len(rows.times)
        if derived.ended:
            outcome.ended.append(stream)
    return True


def _joined(assembled: list[Assembled]) -> Assembled:
    names = dict.fromkeys(name for rows in assembled for name in rows.columns)
    columns = {
        name: [x for rows in assembled for x in rows.columns.get(name, [np.nan] * len(rows.times))]
        for name in names
    }
    times = [time for rows in assembled for time in rows.times]
    skipped = [reason for rows in assembled for reason in rows.skipped]
    return Assembled(times, columns, assembled[-1].unfinished, skipped)


def _joining(columns: dict[str, list[float]]) -> tuple[str, ...]:
    """The fields that have a value, in the order that a stream would add them."""
    firsts = [
        (next((row for row, value in enumerate(column) if value == value), None), name)
        for name, column in columns.items()
    ]
    return tuple(name for _, name in sorted(first for first in firsts if first[0] is not None))
