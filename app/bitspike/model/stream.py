"""A stream: score each row, then learn it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bitspike.errors import InvalidConfig, InvalidInput, NotFound
from bitspike.model.batch import Batch, Column
from bitspike.model.config import StreamConfig, parse_config
from bitspike.model.field_set import FieldSet
from bitspike.model.fields.base import Field
from bitspike.model.incidents import Event, Incident
from bitspike.model.inputs import to_batch, to_column
from bitspike.model.limits import NUMBER_TYPES
from bitspike.model.relations import Forest, Pairs, Relations
from bitspike.model.retained import RetainedRows
from bitspike.model.scores import Scores, join_scores
from bitspike.model.snapshot import load_state, save_state
from bitspike.model.states import copy_state, state_bytes
from bitspike.model.watch import Watch, time_of
from bitspike_core.alerts.incidents import TOTAL_BITS, watch_rows
from bitspike_core.arrays import Floats, State

_NO_TIMES = np.empty(0)
_PAIRS_IN_REPLY = 10


class Stream:
    """With `retain`, the last `history` rows are kept for questions that need whole rows."""

    def __init__(
        self, config: StreamConfig | Mapping[str, Any] | None = None, *, retain: bool = True
    ) -> None:
        self.config = parse_config(config)
        self.n = 0
        self._fields = FieldSet(self.config)
        self._watch = Watch(self.config)
        self._retained = RetainedRows() if retain else None

    def observe(self, data: Any, timestamps: Any = None) -> Scores:
        """Score rows, then learn them. Invalid input raises InvalidInput and changes nothing.

        `data` is a value, a row, a sequence of either, a dict of columns or a data frame.
        `timestamps` are Unix seconds, RFC 3339 strings, datetimes, or the name of a frame's column.
        """
        return self.observe_batch(to_batch(data, timestamps))

    def score(self, data: Any, timestamps: Any = None) -> Scores:
        """What `observe` would answer, changing nothing."""
        return self.copy().observe(data, timestamps)

    def observe_batch(
        self, batch: Batch, muted: NDArray[np.bool_] | None = None, pairs: bool = True
    ) -> Scores:
        """Muted rows are scored, but neither learned nor alerted on."""
        columns, newcomers = self._fields.check(batch)
        times = _NO_TIMES if batch.timestamps is None else batch.timestamps
        if not times.flags.carray:
            times = times.copy()
        if newcomers or muted is not None:
            scores = self._observe_in_parts(Batch(batch.size, columns), times, newcomers, muted)
        else:
            scores = self._observe_part(columns, batch.size, times, False)
        if pairs and self._fields.relations is not None:
            scores.independence = self._fields.relations.pairs(_PAIRS_IN_REPLY)
        if self._retained is not None and batch.size:
            kept = batch if len(columns) == len(batch.columns) else self.usable(batch)
            self._retained.add(kept, self.config.history)
        return scores

    def usable(self, rows: Batch) -> Batch:
        """Earlier rows as the present fields take them: a field may since have been retyped."""
        columns = {name: column for name, column in rows.columns.items() if name in self.fields}
        for name, column in columns.items():
            if isinstance(column, list) and self.fields[name].config.type in NUMBER_TYPES:
                columns[name] = to_column(
                    one if type(one) in (int, float) else None for one in column
                )
        return Batch(rows.size, columns, rows.timestamps)

    def _observe_in_parts(
        self,
        batch: Batch,
        times: Floats,
        newcomers: list[tuple[int, Field]],
        muted: NDArray[np.bool_] | None,
    ) -> Scores:
        """A field joins at its first value, so that results do not depend on where batches end."""
        muted = np.zeros(batch.size, bool) if muted is None else muted
        switches = (np.flatnonzero(np.diff(muted)) + 1).tolist()
        cuts = sorted({0, *switches, *(row for row, _ in newcomers)})
        parts = []
        for start, stop in pairwise([*cuts, batch.size]):
            for row, field in newcomers:
                if row == start:
                    self._fields.add(field)
            columns = batch.rows(start, stop).columns
            is_muted = bool(muted[start:stop].any())
            parts.append(self._observe_part(columns, stop - start, times[start:stop], is_muted))
        return join_scores(parts)

    def _observe_part(
        self, columns: dict[str, Column], size: int, times: Floats, muted: bool
    ) -> Scores:
        fields, watch, first_row = self._fields, self._watch, self.n
        events = []
        if watch.silent and size:
            events = watch.close(first_row, time_of(times, 0), "recovered")
        traces, stacked, totals = fields.observe(columns, size, times, first_row, muted)
        marks = np.empty((2, size), np.uint8)
        before = watch.levels.item(TOTAL_BITS)
        if watch_rows(watch.levels, stacked, totals, times, first_row, muted, marks):
            events += watch.follow(
                marks, totals, times, first_row, fields.witnesses(columns, traces, totals)
            )
        self.n = n = first_row + size
        total = watch.levels.item(TOTAL_BITS)
        return Scores(
            self.config.model, n, total, fields.warm_up(), before, totals, marks, traces, events, []
        )

    @property
    def total_bits(self) -> float:
        """The running -log2 g^n."""
        return self._watch.levels.item(TOTAL_BITS)

    @property
    def warm_up(self) -> float:
        """From 0 to 1: how near the stream is to being able to alert."""
        return self._fields.warm_up()

    @property
    def ready(self) -> bool:
        return self.warm_up >= 1

    @property
    def fields(self) -> dict[str, Field]:
        return self._fields.by_name

    @property
    def relations(self) -> Relations | None:
        """None until there are two fields to relate."""
        return self._fields.relations

    @property
    def incident(self) -> Incident | None:
        """The open incident."""
        return self._watch.incident

    def field(self, name: str | None = None) -> Field:
        """The name may be left out where there is only one field."""
        known = ", ".join(map(repr, self.fields)) or "none"
        if name is None and len(self.fields) == 1:
            return next(iter(self.fields.values()))
        if name is None:
            raise InvalidInput(f"name a field; the stream has {known}")
        if name not in self.fields:
            raise NotFound(f"no such field; the stream has {known}", field=name)
        return self.fields[name]

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.config.model,
            "n": self.n,
            "total_bits": self.total_bits,
            "ready": self.ready,
            "warm_up": self.warm_up,
            "fields": {
                name: {"type": field.config.type, "ready": field.warm_up >= 1} | field.summary()
                for name, field in self.fields.items()
            },
        }

    def density(self, field: str | None = None, points: int = 200) -> dict[str, Any]:
        """The law of a field's next value."""
        chosen = self.field(field)
        return {"field": chosen.name, "type": chosen.config.type} | chosen.density(points)

    def independence(self, limit: int | None = None) -> Pairs:
        """Every pair of fields, the most dependent first."""
        return Pairs() if self.relations is None else self.relations.pairs(limit)

    def forest(self) -> Forest:
        """The Bayesian Chow-Liu forest of the fields."""
        return Forest([], 0, 0, []) if self.relations is None else self.relations.forest()

    def retained(self) -> Batch:
        """The last `history` rows. They are no part of a snapshot."""
        if self._retained is None:
            return Batch(0, {})
        return self.usable(self._retained.last(self.config.history))

    def reconfigure(self, config: StreamConfig | Mapping[str, Any]) -> None:
        """Change live settings, or declare or ignore fields. Anything else raises Conflict."""
        config = parse_config(config)
        self._fields.configure(config)
        self.config = config
        self._watch.configure(config)

    def share_watch(self, watch: Watch) -> None:
        """From now on, keep the total and the incident there."""
        self._watch = watch

    def open_silence(self, at: float, seconds: float) -> list[Event]:
        """An incident that the next row resolves."""
        return self._watch.open_silence(self.n, at, seconds)

    def learned(self) -> State:
        """The row count and the fields' models. The arrays are the stream's own, not copies."""
        return {"n": self.n, "fields": self._fields.state()}

    def resume(self, state: State) -> None:
        """Take over what `learned` gave, arrays and all, under this stream's config."""
        self.n = state["n"]
        self._fields.restore(state["fields"])

    def _state(self) -> State:
        return self.learned() | {"watch": self._watch.state()}

    def _restore(self, state: State) -> Self:
        self.resume(state)
        self._watch.restore(state["watch"])
        return self

    def copy(self) -> Self:
        twin = type(self)(self.config)._restore(copy_state(self._state()))
        twin._retained = self._retained and self._retained.copy()
        return twin

    def snapshot(self) -> bytes:
        """The model, with its config's defaults spelled out."""
        if any(callable(field.metric) for field in self.config.fields.values()):
            raise InvalidConfig("a stream whose metric is a function cannot be saved")
        return save_state(self._state() | {"config": self.config.model_dump()})

    @classmethod
    def restore(cls, snapshot: bytes, *, retain: bool = True) -> Self:
        state = load_state(snapshot)
        return cls(state["config"], retain=retain)._restore(state)

    @property
    def nbytes(self) -> int:
        """Roughly the memory that the model holds."""
        return state_bytes(self._state())
