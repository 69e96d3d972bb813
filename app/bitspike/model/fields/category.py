"""A field of labels."""

import math
from typing import Any

import numpy as np

from bitspike.model.batch import Column, as_list
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.base import Field
from bitspike.model.fields.text import check_text, label_of, quoted
from bitspike_core.arrays import Floats, State
from bitspike_core.draws import seed_of
from bitspike_core.labels import LabelModel
from bitspike_core.labels_coding import MOST_CELLS, VIEW_NAMES
from bitspike_core.trace import SCORE, VIEW
from bitspike_core.universal.cell_tree import CellTree, single_level

_WARM_UP_ROWS = 32
_LABELS_IN_SUMMARY = 10


class CategoryField(Field):
    views = VIEW_NAMES

    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        super().__init__(name, config, stream)
        self._listed = config.values and dict.fromkeys(map(label_of, config.values))
        listed = list(self._listed) if self._listed else None
        drifts = stream.model == "adaptive" and stream.ordered
        self.model = LabelModel(listed, seed_of(name), drifts)
        self.configure(config, stream)

    def configure(self, config: FieldConfig, stream: StreamConfig) -> None:
        super().configure(config, stream)
        self._takes_numbers = self.name in stream.fields

    def _label(self, value: Any, row: int) -> str | None:
        if value is None:
            return None
        if not isinstance(value, str | bool):
            if not isinstance(value, int | float) or abs(value) >= 1e300:
                raise self.refuse(row, "a label is a string, a boolean or a finite number")
            if not self._takes_numbers:
                advice = "send a string, or declare the field as real or as a category"
                raise self.refuse(row, f"{label_of(value)} is a number among labels; {advice}")
        return label_of(value)

    def check(self, column: Column) -> Column:
        labels = as_list(column)
        if not set(map(type, labels)) <= {str, type(None)}:
            labels = [self._label(value, row) for row, value in enumerate(labels)]
        for label in dict.fromkeys(labels):
            if label is None:
                continue
            if fault := check_text(label):
                raise self.refuse(labels.index(label), fault)
            if self._listed and label not in self._listed:
                detail = f"{quoted(label)} is not among the field's values"
                raise self.refuse(labels.index(label), detail)
        return labels

    def observe(self, column: Any, times: Floats, first_row: int, trace: Floats) -> None:
        self.model.observe(column, first_row, trace)

    def score(self, column: Any, times: Floats, trace: Floats) -> None:
        self.model.score(column, trace)

    @property
    def warm_up(self) -> float:
        return min(self.model.rows / _WARM_UP_ROWS, 1.0)

    @property
    def cell_capacity(self) -> int:
        return min(len(self._listed), MOST_CELLS) if self._listed else MOST_CELLS

    def cell_tree(self) -> CellTree | None:
        cells = min(len(self.model.counts), MOST_CELLS)
        return single_level(cells) if cells else None

    def explain(self, value: Any, row_trace: Floats) -> str:
        view = self.views[int(row_trace[VIEW])]
        if view == "surge":
            return f"{self.name} was {quoted(value)} far more often than usual"
        if view == "new label":
            return f"{self.name} was {quoted(value)}, a label never seen before"
        rows = math.floor(2 ** row_trace[SCORE])
        return f"{self.name} was {quoted(value)}, a label as rare as 1 in {rows:,}"

    def summary(self) -> dict[str, Any]:
        labels, counts = self.model.labels, self.model.counts
        commonest = np.argsort(-counts, kind="stable")[:_LABELS_IN_SUMMARY].tolist()
        return {
            "n": self.model.rows,
            "labels": int(np.count_nonzero(counts)),
            "forgotten_labels": self.model.forgotten[0],
            "commonest": {labels[number]: int(counts[number]) for number in commonest},
        }

    def density(self, points: int) -> dict[str, Any]:
        """The likeliest labels; `other` is the chance of any of the rest, or of a new one."""
        labels, chances = self.model.labels, self.model.chances()
        order = np.argsort(-chances[:-1], kind="stable")
        return {
            "labels": [labels[number] for number in order[:points].tolist()],
            "probabilities": chances[order[:points]].tolist(),
            "other": float(chances[order[points:]].sum() + chances[-1]),
        }

    def state(self) -> State:
        return self.model.state()

    def restore(self, state: State) -> None:
        self.model.restore(state)
