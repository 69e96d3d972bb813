"""A stream's fields and the relations among them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bitspike.errors import Conflict, InvalidConfig, InvalidInput
from bitspike.model.batch import Batch, Column
from bitspike.model.blame import Witness
from bitspike.model.config import StreamConfig
from bitspike.model.fields.base import Field
from bitspike.model.fields.choice import field_config, infer_type, make_field
from bitspike.model.limits import (
    MAX_FIELDS,
    MAX_NAME_LENGTH,
    MAX_RELATED_FIELDS,
    NUMBER_TYPES,
    RELATED_TYPES,
)
from bitspike.model.relations import Relations
from bitspike_core.alerts.crowd import FEWEST_FIELDS, judge_crowd, new_crowd
from bitspike_core.alerts.rows import combine_fields
from bitspike_core.arrays import Floats, State
from bitspike_core.records import Records
from bitspike_core.trace import LONE_LINES, RELATED_LINES, SCORE

_TOO_MANY_FIELDS = f"a stream has at most {MAX_FIELDS} fields; ignore some"
_RELATION = SCORE + 1
"""Where a row's totals hold its broken-relation score, and then that edge's two fields."""


def _first_present(column: Column) -> int | None:
    if isinstance(column, list):
        return next((row for row, value in enumerate(column) if value is not None), None)
    present = column == column
    return int(present.argmax()) if present.any() else None


class FieldSet:
    """Declared fields come first, then the others by the row and the name they appeared with."""

    def __init__(self, config: StreamConfig) -> None:
        self.config = config
        self.by_name: dict[str, Field] = {}
        self.relations: Relations | None = None
        self._related: list[Field] = []
        self._unrelated: list[Field] = []
        self._crowd: Records | None = None
        self._ready = False
        for name, declared in config.fields.items():
            self.add(make_field(name, declared.type, config))

    def add(self, field: Field) -> None:
        self.by_name[field.name] = field
        has_room = self.config.pairs and len(self._related) < MAX_RELATED_FIELDS
        if field.config.type not in RELATED_TYPES or not has_room:
            self._unrelated.append(field)
            return
        if len(self._related) == 1:
            self.relations = Relations(self.config)
            self.relations.add_field(self._related[0])
        self._related.append(field)
        if self.relations is not None:
            self.relations.add_field(field)

    def check(self, batch: Batch) -> tuple[dict[str, Column], list[tuple[int, Field]]]:
        """The columns as their fields take them, and each new field with its first row."""
        columns = {}
        newcomers: list[tuple[int, Field]] = []
        for name, column in batch.columns.items():
            field = self.by_name.get(name)
            if field is None:
                if name in self.config.ignore or (row := _first_present(column)) is None:
                    continue
                if len(self.by_name) + len(newcomers) == MAX_FIELDS:
                    raise InvalidInput(_TOO_MANY_FIELDS, row=row, field=name[:MAX_NAME_LENGTH])
                field = self._infer(name, column[row], row)
                newcomers.append((row, field))
            columns[name] = field.check(column)
        if newcomers:
            newcomers.sort(key=lambda newcomer: (newcomer[0], newcomer[1].name))
        return columns, newcomers

    def _infer(self, name: str, value: Any, row: int) -> Field:
        if not 0 < len(name) <= MAX_NAME_LENGTH or name.encode(errors="ignore").decode() != name:
            detail = f"a field's name is 1 to {MAX_NAME_LENGTH} characters, unlike {name!a:.60}"
            raise InvalidInput(detail, row=row)
        return make_field(name, infer_type(name, value, row), self.config)

    def observe(
        self, columns: dict[str, Column], size: int, times: Floats, first_row: int, muted: bool
    ) -> tuple[dict[str, Floats], Floats, Floats]:
        """Each field's trace by name, the same in one array, and the totals of whole rows."""
        if len(self.by_name) == 1 == len(columns) and not muted:
            ((name, values),) = columns.items()
            if name in self.by_name:
                traces = np.empty((1, LONE_LINES, size))
                trace = traces[0]
                self.by_name[name].observe(values, times, first_row, trace)
                return {name: trace}, traces, trace
        fields = self._related + self._unrelated
        relations = None if muted else self.relations
        traces = np.empty((len(fields), RELATED_LINES if relations else LONE_LINES, size))
        for field, trace in zip(fields, traces, strict=True):
            column = columns.get(field.name)
            if column is None:
                trace[: SCORE + 1], trace[SCORE + 1 :] = 0, np.nan
            elif muted:
                field.score(column, times, trace)
            else:
                field.observe(column, times, first_row, trace)
        totals = np.zeros((_RELATION + 3, size))
        if relations is not None:
            totals[_RELATION:] = relations.observe(traces[: len(self._related)])
        combine_fields(traces, totals[_RELATION], totals)
        if len(fields) >= FEWEST_FIELDS:
            self._crowd = new_crowd() if self._crowd is None else self._crowd
            judge_crowd(self._crowd, traces, totals, not muted)
        named = {field.name: trace for field, trace in zip(fields, traces, strict=True)}
        return {name: named[name] for name in self.by_name}, traces, totals

    def witnesses(
        self, columns: dict[str, Column], traces: dict[str, Floats], totals: Floats
    ) -> Callable[[int], Witness]:
        """For the rows of this batch."""

        def witness(row: int) -> Witness:
            fields = [field for name, field in self.by_name.items() if name in columns]
            relation = None
            if self.relations is not None and totals[_RELATION, row] > 0:
                bits, x, y = totals[_RELATION:, row].tolist()
                relation = (bits, self._related[int(x)].name, self._related[int(y)].name)
            values = [columns[field.name][row] for field in fields]
            lines = np.array([traces[field.name][:, row] for field in fields])
            return Witness(fields, values, lines, relation)

        return witness

    def warm_up(self) -> float:
        """A stream is ready once any of its fields can alert."""
        if self._ready:
            return 1.0
        progress = max((field.warm_up for field in self.by_name.values()), default=0.0)
        self._ready = progress >= 1
        return progress

    def configure(self, config: StreamConfig) -> None:
        """Fields may be declared or ignored. A change to any other model raises Conflict."""
        kept = {
            name: field for name, field in self.by_name.items() if not self._drops(field, config)
        }
        if not self._fits(config, kept):
            raise Conflict("this config changes the model, which needs a reset of the stream")
        declared = {name: one.type for name, one in config.fields.items() if name not in kept}
        if len(kept) + len(declared) > MAX_FIELDS:
            raise InvalidConfig(_TOO_MANY_FIELDS)
        newcomers = [make_field(name, kind, config) for name, kind in declared.items()]

        self.config = config
        for field in self._related[:]:
            if field.name not in kept or not config.pairs:
                self._unrelate(field)
        others = [field for field in kept.values() if field not in self._related]
        self.by_name, self._unrelated, self._ready = kept, [], False
        for field in others + newcomers:
            self.add(field)
        for name, field in self.by_name.items():
            field.configure(field_config(name, field.config.type, config), config)
        if self.relations is not None:
            self.relations.config = config

    def _drops(self, field: Field, config: StreamConfig) -> bool:
        """An undeclared field can be ignored, or start again if it was taken for labels."""
        if field.name in self.config.fields:
            return False
        if declared := config.fields.get(field.name):
            return field.config.type == "category" and declared.type in NUMBER_TYPES
        return field.name in config.ignore

    def _fits(self, config: StreamConfig, kept: dict[str, Field]) -> bool:
        """Whether the kept fields, as they are, could have been made under this config."""
        before = {name: field.config for name, field in kept.items()}
        after = {name: config.fields.get(name, before[name]) for name in kept}
        present = self.config.model_copy(update={"fields": before})
        # An upload declares a field just to record its unit, which a new config need not repeat.
        dropped = (one for name, one in self.config.fields.items() if name not in config.fields)
        is_still_declared = all(
            one.model_dump(exclude_defaults=True).keys() == {"unit"} for one in dropped
        )
        return is_still_declared and present.same_model(config.model_copy(update={"fields": after}))

    def _unrelate(self, field: Field) -> None:
        self._related.remove(field)
        if self.relations is not None and self.config.pairs and len(self._related) > 1:
            self.relations.remove_field(field)
        else:
            self.relations = None

    def state(self) -> State:
        fields = [[name, field.config.type, field.state()] for name, field in self.by_name.items()]
        state = {"fields": fields, "relations": self.relations and self.relations.state()}
        return state if self._crowd is None else state | {"crowd": self._crowd}

    def restore(self, state: State) -> None:
        self.by_name, self.relations, self._related, self._unrelated = {}, None, [], []
        self._ready, self._crowd = False, state.get("crowd")
        for name, kind, learned in state["fields"]:
            field = make_field(name, kind, self.config)
            field.restore(learned)
            field.configure(field.config, self.config)
            self.add(field)
        if self.relations is not None:
            self.relations.restore(state["relations"])
