"""The models of a worker's series, as one array of records. Each field has a *place* in it.

A catalogue remembers a stream's places, and `tenants` tells whether they are still its own.
"""

import asyncio
import threading
import time

import numpy as np

from bitspike.model.snapshot import save_state
from bitspike.model.zones import zone_of
from bitspike.service.shapes import Shape
from bitspike_core.adaptive.series import SERIES, model_address
from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.calendar.wall import UTC
from bitspike_core.table.facts import TABLE_FIELDS, Facts
from bitspike_core.table.figures import FIGURES, ROWS
from bitspike_core.table.places import TENANT, UNSURE, hold_places
from bitspike_core.table.rows import FIELD_SIZE, FIRST_FIELD, MARKS, TIME, row_size
from bitspike_core.table.scoring import COUNTER_SIZE, NO_COUNTER, Models, new_scratch, score_streams
from bitspike_core.trace import LONE_LINES

ROUND_STREAMS = 5000
_PLACES_IN_ROUNDS = TABLE_FIELDS * ROUND_STREAMS
"""Rounds may hold this many together, even where that passes the budget."""
_IDLE_SECONDS = 600


class Table:
    def __init__(self, budget: int) -> None:
        self._limit = budget // SERIES.itemsize
        capacity = self._limit + _PLACES_IN_ROUNDS
        self.models = np.zeros((TABLE_FIELDS, SERIES.itemsize), np.uint8)
        self.counters = np.zeros((capacity, COUNTER_SIZE))
        self._zones = np.empty((0, UTC.shape[1]))
        """Every zone that a shape has brought, end to end."""
        self._zones_lock = threading.Lock()
        self._spans: dict[object, tuple[int, int]] = {}
        self._zone_spans = np.zeros((capacity, 2), np.int64)
        self.tenants = np.zeros(capacity, TENANT)
        self.unreadable: set[int] = set()
        """Epochs whose snapshot or entries are damaged."""
        self.evictions = 0
        self._touched = self._promised = self._needed = 0
        self._released = asyncio.Event()

    @property
    def nbytes(self) -> int:
        return self._touched * int(SERIES.itemsize)

    @property
    def places_used(self) -> int:
        return int(np.count_nonzero(self.tenants["owner"][: self._touched]))

    async def reserve(self, places: int) -> None:
        """Returns once `take` has room for this many. The models move only between rounds."""
        while True:
            in_rounds = min(self._promised + places, _PLACES_IN_ROUNDS)
            self._needed = max(self._needed, min(self._touched + in_rounds, len(self.tenants)))
            is_small = self._needed > len(self.models)
            if is_small and not self._promised:
                await self._grow()
            elif is_small or self._promised + places > _PLACES_IN_ROUNDS:
                self._released.clear()
                await self._released.wait()
            else:
                self._promised += places
                return

    async def _grow(self) -> None:
        """Fourfold, so that the copy stays within the budget. What is unwritten is not resident."""
        capacity = len(self.tenants)
        while capacity // 4 >= self._needed:
            capacity //= 4
        larger, used = np.zeros((capacity, SERIES.itemsize), np.uint8), slice(self._touched)
        self._promised += _PLACES_IN_ROUNDS
        try:
            await asyncio.to_thread(np.copyto, larger[used], self.models[used])
            self.models = larger
        finally:
            self.release(_PLACES_IN_ROUNDS)

    def release(self, places: int) -> None:
        self._promised -= places
        self._released.set()

    def hold(self, facts: Facts, slots: Ints, keys: Ints, width: int) -> tuple[Ints, Ints]:
        """Keep streams' models from eviction. Returns what `hold_places` fills in."""
        places, learned = np.empty((len(slots), width), np.int64), np.empty(len(slots), np.int64)
        hold_places(self.tenants, facts, slots, keys, time.monotonic(), places, learned)
        return places, learned

    def take(self, owners: Ints) -> Ints:
        """A place for each owner, held."""
        tenants, now = self.tenants[: self._touched], time.monotonic()
        places = np.flatnonzero(tenants["owner"] == 0)[: len(owners)]
        lacking = len(owners) - len(places)
        if (excess := min(self._touched + lacking - self._limit, lacking)) > 0:
            spare = np.flatnonzero((tenants["learned"] != UNSURE) & (tenants["owner"] != 0))
            # Series come round in turn, so but for idle ones, the last used is needed last.
            used_at = tenants["used_at"][spare]
            order = np.argsort(np.where(used_at < now - _IDLE_SECONDS, -np.inf, -used_at))
            evicted = spare[order[:excess]]
            places, self.evictions = np.append(places, evicted), self.evictions + len(evicted)
        fresh = np.arange(self._touched, self._touched + len(owners) - len(places))
        places, self._touched = np.append(places, fresh), self._touched + len(fresh)
        self.tenants[places] = (0, UNSURE, now)
        self.tenants["owner"][places] = owners
        return places

    def free_all_but(self, owners: Ints) -> None:
        """Free the places of streams that were deleted, or whose epoch has passed."""
        tenants = self.tenants[: self._touched]
        tenants["owner"][~np.isin(tenants["owner"], owners) & (tenants["learned"] != UNSURE)] = 0

    def _span_of(self, shape: Shape) -> tuple[int, int]:
        with self._zones_lock:
            if shape.calendar not in self._spans:
                start = len(self._zones)
                self._zones = np.vstack([self._zones, zone_of(*shape.calendar)])
                self._spans[shape.calendar] = start, len(self._zones)
            return self._spans[shape.calendar]

    def restore(self, places: list[int], shape: Shape, state: State | None) -> None:
        """A field that the state lacks has learned nothing."""
        self._zone_spans[places] = self._span_of(shape)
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

    def score(
        self,
        places: Ints,
        figures: Floats,
        behind: Ints,
        missed: Floats,
        counts: Ints,
        rows: Floats,
    ) -> Floats:
        """As `score_streams`. Returns the traces of the rows that changed an incident."""
        alarms = np.empty((len(rows), places.shape[1], LONE_LINES))
        models = Models(self.models, self.counters, self._zones, self._zone_spans, model_address())
        scratch = new_scratch(places.shape[1])
        score_streams(models, places, figures, behind, missed, counts, rows, alarms, scratch)
        return alarms

    def replay(self, places: Ints, first_row: int, rows: Floats) -> None:
        """One stream's models learn rows whose results and incidents were settled before."""
        figures, behind = np.zeros((1, FIGURES)), np.array([len(rows)])
        figures[0, ROWS] = first_row + len(rows)
        self.score(places, figures, behind, rows, np.zeros_like(behind), rows[:0])


def owners_for(keys: Ints, width: int) -> Ints:
    """A stream's key is its epoch, mixed with its catalogue's generation."""
    return keys[:, None] + np.arange(width)


def unscored_rows(times: Floats, values: Floats) -> Floats:
    """`values` has a column for each field."""
    rows = np.empty((len(times), row_size(values.shape[1])))
    rows[:, TIME], rows[:, MARKS] = times, 0
    values_in(rows, values.shape[1])[:] = values
    return rows


def values_in(rows: Floats, width: int) -> Floats:
    return rows[:, FIRST_FIELD : FIRST_FIELD + FIELD_SIZE * width : FIELD_SIZE]
