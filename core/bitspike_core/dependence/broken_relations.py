"""Watching the strongest relations for rows that break them."""

import math

import numpy as np

from bitspike_core.arrays import Bytes, Floats, State
from bitspike_core.compiled import kernel
from bitspike_core.dependence.empty_boxes import ABSENT, EDGE, SIDE, fit_edges, score_rows
from bitspike_core.dependence.selection import pair_fields, spanning_forest
from bitspike_core.trace import CELL, RANK

_REFERENCE_ROWS = 4096
_REFIT_EVERY = 256
"""Twice as many rows once the reference is full, since it then changes slowly."""
_LEAST_EVIDENCE_BITS = 40
"""A weaker relation leaves no empty boxes, and watching it would only dilute the others' scores."""


class BrokenRelations:
    """Edges are refitted at fixed row numbers, so that results do not depend on batches."""

    def __init__(self) -> None:
        self._rows = 0
        self._is_label: Bytes = np.zeros(0, np.uint8)
        self._reference: Bytes = np.zeros((0, _REFERENCE_ROWS), np.uint8)
        self._edges: Bytes = np.zeros(0, np.uint8)

    def add_field(self, *, is_label: bool) -> None:
        self._is_label = np.append(self._is_label, np.uint8(is_label))
        self._reference = np.pad(self._reference, ((0, 1), (0, 0)), constant_values=ABSENT)

    def remove_field(self, field: int) -> None:
        self._is_label = np.delete(self._is_label, field)
        self._reference = np.delete(self._reference, field, axis=0)
        edges = self._edges.view(EDGE)
        edges = edges[(edges["fields"] != field).all(axis=1)]
        edges["fields"] -= edges["fields"] > field
        self._edges = edges.view(np.uint8)

    @property
    def rows_until_refit(self) -> int:
        every = _REFIT_EVERY * (1 + (self._rows >= _REFERENCE_ROWS))
        return every - self._rows % every

    def observe(self, traces: Floats, start: int, found: Floats) -> None:
        """Take the rows from `start`, up to the next refit, raising their scores in `found`."""
        stop = min(start + self.rows_until_refit, traces.shape[2])
        slot = self._rows % _REFERENCE_ROWS
        _place(traces, start, stop, self._is_label, self._reference, slot)
        score_rows(self._edges, self._reference, slot, found, start, stop)
        self._rows += stop - start

    def refit(self, evidence_bits: Floats) -> None:
        """Watch the forest of the pairs with the most evidence."""
        fields = len(self._is_label)
        strong = np.flatnonzero(evidence_bits >= _LEAST_EVIDENCE_BITS)
        forest = pair_fields(fields)[spanning_forest(strong, evidence_bits[strong], fields)]
        in_order = np.roll(self._reference, -self._rows, axis=1)[:, -self._rows :]
        self._edges = fit_edges(in_order, forest, self._is_label)

    def state(self) -> State:
        return {"rows": self._rows, "reference": self._reference, "edges": self._edges.view(EDGE)}

    def restore(self, state: State) -> None:
        self._rows, self._reference = state["rows"], state["reference"]
        self._edges = state["edges"].view(np.uint8)


@kernel
def _place(traces: Floats, start: int, stop: int, is_label: Bytes, cells: Bytes, slot: int) -> None:
    """A label's cell is its own; a number's comes from its rank."""
    for field in range(len(cells)):
        line, scale = (CELL, 1) if is_label[field] else (RANK, SIDE)
        for row in range(start, stop):
            place = traces[field, line, row] * scale
            cells[field, slot + row - start] = ABSENT if math.isnan(place) else min(place, SIDE - 1)
