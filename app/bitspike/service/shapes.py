"""The kinds of stream that the table can hold: up to three numbers, adaptive, with no pairs."""

from collections.abc import Callable

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.blame import Witness
from bitspike.model.fields.adaptive import AdaptiveField
from bitspike.model.fields.choice import make_field
from bitspike.model.inputs import LONE_FIELD
from bitspike.model.watch import Watch
from bitspike.shards.head import Fields, config_of
from bitspike_core.arrays import Floats
from bitspike_core.table.facts import TABLE_FIELDS
from bitspike_core.table.figures import first_figures
from bitspike_core.table.scoring import NO_COUNTER

_MOST_SHAPES = 1024
"""Configs set by hand can all differ. Streams past this many keep model objects."""


class Shape:
    def __init__(self, number: int, config: str, fields: list[AdaptiveField]) -> None:
        self.number = number
        self.config = config
        self.fields: Fields = tuple((field.name, field.config.type) for field in fields)
        self.names = [field.name for field in fields]
        self.name_set = frozenset(self.names)
        self.is_counter = self.fields == ((LONE_FIELD, "counter"),)
        self.blanks = [field.series.memory for field in fields]
        self.calendar = (config_of(config).timezone, tuple(config_of(config).holidays))
        counters = [field.state()["counter"] for field in fields]
        self.counters = [NO_COUNTER if counter is None else counter for counter in counters]
        self.first_figures = first_figures(Watch(config_of(config)).levels).tobytes()
        self.is_bounded = any(
            field.config.type == "integer" or (field.config.min, field.config.max) != (None, None)
            for field in fields
        )
        self._fields = fields

    def accepts(self, values: Floats) -> bool:
        """`values` has a column for each field."""
        try:
            for field, column in zip(self._fields, values.T, strict=True):
                field.check(column)
        except InvalidInput:
            return False
        return True

    def witnesses(self, values: Floats, traces: Floats) -> Callable[[int], Witness]:
        """For rows with these values and traces, as `Watch.follow` takes it."""
        return lambda row: Witness(self._fields, values[row].tolist(), traces[row])


class Shapes:
    def __init__(self) -> None:
        self.by_number: list[Shape] = []
        self.kinds = np.full(_MOST_SHAPES, -1, np.int8)
        """By number, as `check_samples` takes them."""
        self._known: dict[tuple[str, Fields, tuple[str, ...]], Shape | None] = {}

    def find(self, config: str, fields: Fields, joining: tuple[str, ...] = ()) -> Shape | None:
        """With the declared fields, then `fields`, then any others of `joining`."""
        key = (config, fields, joining)
        if key not in self._known and len(self._known) < _MOST_SHAPES:
            self._known[key] = self._make(*key)
        return self._known.get(key)

    def _make(self, text: str, fields: Fields, joining: tuple[str, ...]) -> Shape | None:
        config = config_of(text)
        types = dict(fields) or {name: field.type for name, field in config.fields.items()}
        types |= {name: "real" for name in joining if name not in types}
        if config.ignore or len(types) > (1 if config.pairs else TABLE_FIELDS):
            return None
        made = [make_field(name, kind, config) for name, kind in types.items()]
        numbers = [field for field in made if isinstance(field, AdaptiveField)]
        if len(numbers) < len(made):
            return None
        shape = Shape(len(self.by_number), text, numbers)
        self.by_number.append(shape)
        if shape.names == [LONE_FIELD] and not shape.is_bounded:
            self.kinds[shape.number] = shape.is_counter
        return shape
