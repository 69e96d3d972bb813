"""One field's values, in the two forms that entropies and descriptions are computed from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch, as_list
from bitspike.model.config import StreamConfig
from bitspike.model.field_set import FieldSet
from bitspike.model.fields.base import Field
from bitspike.model.fields.category import CategoryField
from bitspike.model.fields.text import label_of
from bitspike_core.arrays import Floats

_BOOLEANS = ({"true", "false"}, {"yes", "no"})


@dataclass(frozen=True)
class Tally:
    """The labels that were seen, and how often."""

    labels: list[str]
    counts: Floats
    listed: int | None = None
    """The size of a closed list of labels."""
    forgotten_labels: int = 0
    forgotten_rows: int = 0

    @property
    def n(self) -> int:
        return int(self.counts.sum()) + self.forgotten_rows

    @property
    def alphabet_size(self) -> int | None:
        """Where it is known."""
        seen = {label.lower() for label in self.labels[:3]}
        is_few = 0 < len(self.labels) <= 2 and not self.forgotten_labels
        are_booleans = is_few and (seen == {"0", "1"} or any(map(seen.issubset, _BOOLEANS)))
        return self.listed or (2 if are_booleans else None)


Values: TypeAlias = Tally | Floats


def lifetime_tally(field: Field) -> Tally | None:
    """A copy of a category's counts over all its rows. Other fields keep none."""
    if not isinstance(field, CategoryField):
        return None
    labels, counts = field.model.labels, field.model.counts
    seen = np.flatnonzero(counts).tolist()
    listed = len(labels) if field.config.values else None
    names = [labels[number] for number in seen]
    return Tally(names, counts[seen].astype(float), listed, *field.model.forgotten)


def retained_values(field: Field, rows: Batch) -> Values:
    """Without the missing ones. A counter gives its increases, and anything but numbers labels."""
    column, kind = rows.columns.get(field.name, []), field.config.type
    if kind not in ("real", "integer", "counter"):
        counts = Counter(label_of(value) for value in as_list(column) if value is not None)
        listed = field.config.values and len(set(map(label_of, field.config.values)))
        return Tally(list(counts), np.fromiter(counts.values(), float), listed or None)
    numbers: Floats = np.array(column, dtype=float)
    numbers = numbers[~np.isnan(numbers)]
    if kind == "counter":
        with np.errstate(over="ignore"):
            increases = np.diff(numbers)
        numbers = increases[np.isfinite(increases) & (increases >= 0)]
    return numbers


def values_of(field: Field, retained: Callable[[], Batch]) -> Values:
    return lifetime_tally(field) or retained_values(field, retained())


def require_columns(table: Batch, names: Sequence[str]) -> None:
    for name in names:
        if name not in table.columns:
            known = ", ".join(map(repr, table.columns))
            raise InvalidInput(f"no such column among {known}", field=name)


def table_values(
    table: Batch, config: StreamConfig, names: Sequence[str] | None = None
) -> list[tuple[Field, Values]]:
    """Each column that has values, checked as a stream would check it, with its untaught field."""
    require_columns(table, names or ())
    found = []
    for name in names or table.columns:
        fields = FieldSet(config)
        columns, newcomers = fields.check(Batch(table.size, {name: table.columns[name]}))
        if columns:
            field = newcomers[0][1] if newcomers else fields.by_name[name]
            found.append((field, retained_values(field, Batch(table.size, columns))))
    return found
