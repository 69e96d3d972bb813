"""Rows to be related: checked and typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from bitspike.errors import InvalidInput, NotFound
from bitspike.model.batch import Batch, Column
from bitspike.model.config import StreamConfig
from bitspike.model.field_set import FieldSet
from bitspike.model.fields.base import Field
from bitspike.model.fields.choice import make_field
from bitspike.model.limits import MAX_RELATED_FIELDS, RELATED_TYPES
from bitspike.model.stream import Stream
from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.variable import Variable
from bitspike_core.draws import seed_of
from bitspike_core.trace import OBSERVED, RELATED_LINES

Config: TypeAlias = StreamConfig | Mapping[str, Any] | None


class Coded(NamedTuple):
    """A fresh field after it has seen a column, and its trace."""

    field: Field
    trace: Floats


def take(column: Column, rows: Ints) -> Column:
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]


def as_numbers(column: Column) -> Floats:
    """Labels are numbered as they first appear."""
    if not isinstance(column, list):
        return column
    numbers: dict[Any, float] = {
        label: number for number, label in enumerate(dict.fromkeys(column))
    }
    numbers[None] = np.nan
    return np.fromiter(map(numbers.__getitem__, column), float, len(column))


def declared_config(stream: Stream) -> StreamConfig:
    """The stream's config, with the types that it has inferred."""
    fields = {name: field.config for name, field in stream.fields.items()}
    return stream.config.model_copy(update={"fields": fields})


@dataclass(frozen=True)
class Sample:
    """Numbers and labels only. The config declares each column, in order."""

    batch: Batch
    config: StreamConfig
    order: str = "as they came"
    """For a person: how the rows were put in order, and why."""
    other: "Sample | None" = None
    """Where that is ambiguous, the same rows read the other way."""
    variables: dict[str, Variable] = field(default_factory=dict, repr=False)
    """Those of this batch that have been prepared so far."""

    @classmethod
    def of_rows(
        cls, batch: Batch, config: StreamConfig, names: Sequence[str] | None = None
    ) -> Self:
        """The named fields, or all that can be related, with the rows as they are."""
        if names is not None:
            chosen = {name: batch.columns[name] for name in names if name in batch.columns}
            batch = Batch(batch.size, chosen, batch.timestamps)
        columns, newcomers = FieldSet(config).check(batch)
        known = config.fields | {field.name: field.config for _, field in newcomers}
        if names is None:
            names = [name for name in columns if known[name].type in RELATED_TYPES]
        for name in names:
            if name not in columns:
                raise NotFound("no such field among the rows", field=name)
            if known[name].type not in RELATED_TYPES:
                raise InvalidInput(f"a {known[name].type} field cannot be related", field=name)
        if len(set(names)) < len(names):
            raise InvalidInput("a field is named twice")
        if len(names) > MAX_RELATED_FIELDS:
            detail = f"at most {MAX_RELATED_FIELDS} fields can be related, not {len(names)}"
            raise InvalidInput(f"{detail}; choose some")
        rows = Batch(batch.size, {name: columns[name] for name in names}, batch.timestamps)
        return cls(
            rows, config.model_copy(update={"fields": {name: known[name] for name in names}})
        )

    @property
    def names(self) -> list[str]:
        return list(self.config.fields)

    def is_label(self, name: str) -> bool:
        return self.config.fields[name].type == "category"

    def coded(self, name: str, first_row: int = 0) -> Coded:
        """`first_row` seeds the draws that break the ties of ranks."""
        fresh = make_field(name, self.config.fields[name].type, self.config)
        trace, times = np.empty((RELATED_LINES, self.batch.size)), self.batch.timestamps
        seconds = np.array(() if times is None else times)
        fresh.observe(self.batch.columns[name], seconds, first_row, trace)
        return Coded(fresh, trace)

    def values(self, name: str) -> Column:
        """A counter gives its rates."""
        if self.config.fields[name].type == "counter":
            return self.coded(name).trace[OBSERVED].copy()  # type: ignore[no-any-return]
        return self.batch.columns[name]

    def numbers(self, name: str) -> Floats:
        return as_numbers(self.values(name))

    def variable(self, name: str) -> Variable:
        if name not in self.variables:
            self.variables[name] = Variable(self.numbers(name), self.is_label(name), seed_of(name))
        return self.variables[name]
