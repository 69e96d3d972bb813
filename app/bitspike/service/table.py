"""The models of a worker's series, as one array of records. Each field has a *place* in it.

A catalogue remembers a stream's places, and `owners` tells whether they are still its own.
"""

import asyncio
import time

import numpy as np
from numpy.typing import NDArray

from bitspike.model.snapshot import save_state
from bitspike.model.zones import zone_of
from bitspike.service.shapes import Shape
from bitspike.shards.catalogue import TABLE_FIELDS
from bitspike_core.adaptive.series import SERIES
from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.calendar.wall import UTC
from bitspike_core.table.rows import FIELD_SIZE, FIRST_FIELD, MARKS, TIME, row_size
from bitspike_core.table.scoring import COUNTER_SIZE, NO_COUNTER, score_streams
from bitspike_core.trace import LONE_LINES

ROUND_STREAMS = 5000
UNSURE = -1
"""In `learned`, while a model may be ahead of what is committed."""

_IDLE_SECONDS = 600


class Table:
    def __init__(self, budget: int) -> None:
        self._limit = budget // SERIES.itemsize
        # A round always fits. Memory that is never written is never resident.
        capacity = self._limit + TABLE_FIELDS * ROUND_STREAMS
        self.models = np.zeros((capacity, SERIES.itemsize), np.uint8)
        self.counters = np.zeros((capacity, COUNTER_SIZE))
        self._zones = np.empty((0, UTC.shape[1]))
        """Every zone that a shape has brought, end to end."""
        self._spans: dict[object, tuple[int, int]] = {}
        self._zone_spans = np.zeros((capacity, 2), np.int64)
        self.owners = np.zeros(capacity, np.int64)
        """The stream's epoch plus the field's number; 0 for a free place."""
        self.learned = np.zeros(capacity, np.int64)
        """How many of its stream's rows each model has been given."""
        self.lock = asyncio.Lock()
        """Held by the round that is loading or scoring, so that its places stay its own."""
        self.unreadable: set[int] = set()
        """Epochs whose snapshot or entries are damaged."""
        self.evictions = 0
        self._used_at = np.zeros(capacity)
        self._touched = 0

    @property
    def nbytes(self) -> int:
        return self._touched * int(SERIES.itemsize)

    @property
    def places_used(self) -> int:
        return int(np.count_nonzero(self.owners[: self._touched]))

    def owned(self, places: Ints, epochs: Ints) -> NDArray[np.bool_]:
        """For each field of each stream, whether the place is still its own."""
        return self.owners[places] == owners_for(epochs, places.shape[1])  # type: ignore[no-any-return]

    def use(self, places: Ints) -> None:
        self._used_at[places] = time.monotonic()

    def take(self, owners: Ints, spared_since: float) -> Ints:
        """A place for each owner. Places that were used since then are not evicted."""
        places = np.flatnonzero(self.owners[: self._touched] == 0)[: len(owners)]
        lacking = len(owners) - len(places)
        if (excess := min(self._touched + lacking - self._limit, lacking)) > 0:
            used_at = self._used_at[: self._touched]
            spare = np.flatnonzero((used_at < spared_since) & (self.owners[: self._touched] != 0))
            # Series come round in turn, so but for idle ones, the last used is needed last.
            is_idle = used_at[spare] < spared_since - _IDLE_SECONDS
            evicted = spare[np.argsort(np.where(is_idle, -np.inf, -used_at[spare]))[:excess]]
            places, self.evictions = np.append(places, evicted), self.evictions + len(evicted)
        fresh = np.arange(self._touched, self._touched + len(owners) - len(places))
        places, self._touched = np.append(places, fresh), self._touched + len(fresh)
        self.owners[places], self.learned[places] = owners, UNSURE
        self.use(places)
        return places

    def free_all_but(self, owners: Ints) -> None:
        """Free the places of streams that were deleted, or whose epoch has passed."""
        touched = self.owners[: self._touched]
        touched[~np.isin(touched, owners) & (self.learned[: self._touched] != UNSURE)] = 0

    def restore(self, places: list[int], shape: Shape, state: State | None) -> None:
        """A field that the state lacks has learned nothing."""
        if shape.calendar not in self._spans:
            start = len(self._zones)
            self._zones = np.vstack([self._zones, zone_of(*shape.calendar)])
            self._spans[shape.calendar] = start, len(self._zones)
        self._zone_spans[places] = self._spans[shape.calendar]
        learned = {name: each for name, _, each in state["fields"]["fields"]} if state else {}
        for index, (place, name) in enumerate(zip(places, shape.names, strict=True)):
            if (field := learned.get(name)) is None:
                self.models[place], self.counters[place] = (
                    shape.blanks[index],
                    shape.counters[index],
                )
            else:
                self.models[place] = field["series"].view(np.uint8)
                self.counters[place] = NO_COUNTER if field["counter"] is None else field["counter"]

    def snapshot(self, places: list[int], shape: Shape, n: int) -> bytes:
        """As `Stream.learned` has it, so that either can go on from the other's."""
        fields = []
        for place, (name, kind) in zip(places, shape.fields, strict=True):
            counter = self.counters[place] if kind == "counter" else None
            series = self.models[place].view(SERIES)
            fields.append([name, kind, {"counter": counter, "pair_cells": None, "series": series}])
        return save_state({"n": n, "fields": {"fields": fields, "relations": None}})

    def score(self, places: Ints, figures: Floats, counts: Ints, rows: Floats) -> Floats:
        """Returns the traces of the rows that changed an incident."""
        alarms = np.empty((len(rows), places.shape[1], LONE_LINES))
        zones = self._zones, self._zone_spans
        score_streams(self.models, self.counters, *zones, places, figures, counts, rows, alarms)
        return alarms


def owners_for(epochs: Ints, width: int) -> Ints:
    return epochs[:, None] + np.arange(width)


def unscored_rows(times: Floats, values: Floats) -> Floats:
    """`values` has a column for each field."""
    rows = np.empty((len(times), row_size(values.shape[1])))
    rows[:, TIME], rows[:, MARKS] = times, 0
    values_in(rows, values.shape[1])[:] = values
    return rows


def values_in(rows: Floats, width: int) -> Floats:
    return rows[:, FIRST_FIELD : FIRST_FIELD + FIELD_SIZE * width : FIELD_SIZE]
