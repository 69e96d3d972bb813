"""A table's columns: those named as Prometheus prints a series, and the others."""

import json
import re
from contextlib import suppress

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.replay.pages import SeriesNumbers
from bitspike.replay.sorter import Sorter
from bitspike.service.patterns import METRIC_LABEL

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ITEM = re.compile(rf'\s*(?:([^\s=,{{}}"]+|{_QUOTED})\s*=\s*)?({_QUOTED})\s*(?:,|(?=}}))')
_SERIES = re.compile(rf'([^\s{{}}"]*)\s*\{{((?:{_ITEM.pattern})*+\s*\}})')


def labels_in(name: str) -> dict[str, str] | None:
    """Of `up{job="a"}`, `{__name__="up"}` or `{"my.metric", "my.label"="a"}`, with the name."""
    if (parts := _SERIES.fullmatch(name)) is None:
        return None
    labels = {METRIC_LABEL: parts[1]}
    for label, text in _ITEM.findall(parts[2]):
        labels[_unquoted(label) or METRIC_LABEL] = _unquoted(text)
    return labels if labels[METRIC_LABEL] else None


def _unquoted(text: str) -> str:
    if not text.startswith('"'):
        return text
    with suppress(ValueError):
        return str(json.loads(text, strict=False)).encode().decode()
    return text[1:-1]


class Columns:
    def __init__(self, roster: SeriesNumbers, sorter: Sorter) -> None:
        self._roster, self._sorter = roster, sorter
        self._numbers: dict[str, int | None] = {}

    def without_series(self, rows: Batch) -> Batch:
        """The series' samples go to the sorter. An empty cell is no sample."""
        others = {}
        times = np.full(rows.size, np.nan) if rows.timestamps is None else rows.timestamps
        for name, column in rows.columns.items():
            if (number := self._number(name)) is None:
                others[name] = column
                continue
            if isinstance(column, list):
                raise InvalidInput("a series' values must be numbers", row=0, field=name)
            present = np.flatnonzero(~np.isnan(column))
            if len(untimed := present[np.isnan(times[present])]):
                reason = "a series' sample needs a time; --time names the column of those"
                raise InvalidInput(reason, row=untimed.item(0), field=name)
            self._sorter.add(number, times[present], column[present])
        return Batch(rows.size, others, rows.timestamps)

    def _number(self, name: str) -> int | None:
        if name not in self._numbers:
            labels = labels_in(name)
            self._numbers[name] = None if labels is None else self._roster.number(labels)
        return self._numbers[name]
