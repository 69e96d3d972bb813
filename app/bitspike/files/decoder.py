"""Records to batches. A column's role is settled by its first values, and then kept."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.files import roles
from bitspike.files.dates import CountedTimes, Dates, as_date, shown_order
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.labels import Labels
from bitspike.files.layout import Layout
from bitspike.files.lookahead import Lookahead
from bitspike.files.numbers import Numbers, take_apart
from bitspike.files.options import ReadOptions
from bitspike.files.points import read_points
from bitspike.files.records import Records
from bitspike.files.report import ColumnReport, Report
from bitspike.files.spellings import MISSING_LABELS, tidy
from bitspike.model.batch import Batch, Column
from bitspike.model.config import FieldConfig
from bitspike.model.fields.text import label_of
from bitspike.model.inputs import to_column

NUMBER_TYPES = ("real", "integer", "counter")

_NUMBERS, _LABELS = FieldConfig(type="real"), FieldConfig(type="category")


@dataclass(slots=True)
class _Column:
    report: ColumnReport
    field: str
    read: Callable[[list[Any]], Column] | None = None
    inferred: bool = False


@dataclass
class Decoder:
    report: Report
    options: ReadOptions
    fields: Mapping[str, FieldConfig]
    labels: Mapping[str, Sequence[str]]
    ignore: list[str]
    layout: Layout
    ahead: Lookahead

    def __post_init__(self) -> None:
        self._is_text = not self.layout.is_typed
        self._columns: dict[str, _Column] = {}
        self._time: str | None = None
        self._clock: str | None = None
        self._missing = {text.strip() for text in self.options.missing}
        self._missing_numbers = []
        for text in self._missing:
            with suppress(ValueError):
                self._missing_numbers.append(float(text))

    def decode(self, records: Records) -> Batch:
        """Raises InvalidInput with the column's name, and a row counted within `records`."""
        batch = Batch(len(records.lines), {})
        cells = {name: self._blanked(column) for name, column in records.cells.items()}
        if not cells.keys() <= self._columns.keys():
            self.add_columns(cells)
        if self._time in cells and self._clock in cells:
            moments = zip(cells[self._time], cells[self._clock], strict=True)
            joined = [day and f"{as_date(str(day))} {clock or ''}" for day, clock in moments]
            cells[self._time] = self._blanked(joined)
        for name, column in self._columns.items():
            if column.report.role == "ignored" or name == self._clock:
                continue
            values = self._read(column, cells[name]) if name in cells else None
            if column.report.role != "ignored":
                column.report.missing += batch.size if values is None else _count_missing(values)
            if values is not None and name == self._time:
                batch.timestamps = np.asarray(values)
            elif values is not None:
                batch.columns[column.field] = values
        return batch

    def _blanked(self, cells: list[Any]) -> list[Any]:
        if not self._missing:
            return cells
        blank = "" if self._is_text else None
        return [blank if str(cell).strip() in self._missing else cell for cell in cells]

    def add_columns(self, cells: dict[str, list[Any]]) -> None:
        """Give roles by the options and the stream's fields. The rest wait for their values."""
        new = [name for name in cells if name not in self._columns]
        names = roles.Names(new)
        field_of = {
            name: field
            for field in self.fields
            if (name := names.find(field)) is not None
            and (name == field or (self._is_text and name not in self.fields))
        }
        # A key of JSON rows may be yet to appear.
        find = names.find if self.report.format == "ndjson" else names.require
        ignored = {*map(find, names.split(self.options.ignore)), *map(names.find, self.ignore)}
        labelled = set(map(find, names.split(self.options.category)))
        if not self._columns:
            taken = ignored | labelled | field_of.keys()
            self._time, self._clock = roles.choose_time(self.options.time, cells, taken)
        for name in new:
            report = ColumnReport(name, missing=self.report.rows)
            self._columns[name] = column = _Column(report, field_of.get(name, name))
            self.report.columns.append(report)
            if name in (self._time, self._clock):
                report.role = "time"
            elif name in ignored:
                report.role, report.missing = "ignored", 0
            elif name in field_of:
                self._take_as(column, self.fields[column.field], cells[name])
            elif name in labelled:
                self._take_as(column, _LABELS, cells[name])
                column.read = column.read if self._is_text else _typed_labels
            elif name == self.layout.row_names:
                report.role, report.detail = "ignored", "row names"

    def _read(self, column: _Column, cells: list[Any]) -> Column | None:
        name = column.report.name
        try:
            if column.read is None:
                self._infer(column, cells)
            if column.read is None:
                return None
            if isinstance(column.read, Numbers):
                self._check_unit(column.field, column.read.unit or self.layout.units.get(name))
            is_typed_time = name == self._time and not self._is_text
            values = column.read(_as_texts(cells) if is_typed_time else cells)
        except InvalidInput as error:
            refusal = error if isinstance(error, InvalidFile) else InvalidFile(error.detail)
            refusal.row, refusal.field = error.row, name
            if column.inferred and not refusal.fixes and error.row is not None:
                refusal.fixes = _fixes(name, str(cells[error.row]).strip(), name == self._time)
            raise refusal from None
        column.report.detail = getattr(column.read, "detail", "")
        if self._missing_numbers and not isinstance(values, list):
            values[np.isin(values, self._missing_numbers)] = np.nan
        return values

    def _infer(self, column: _Column, cells: list[Any]) -> None:
        """Leaves the column without a role if it has no value yet."""
        name = column.report.name
        sample = roles.sample_of(cells) or self._sample_ahead(name, cells)
        if not sample:
            return
        if name == self._time:
            self._take_as_time(column, _as_texts(sample))
        elif roles.holds_dates(sample):
            column.report.role, column.report.missing = "ignored", 0
            column.report.detail = "dates that are not the time"
        elif self._is_text:
            column.inferred = roles.holds_numbers(sample)
            self._take_as(column, _NUMBERS if column.inferred else _LABELS, cells)
        else:
            self._take_as(column, _LABELS if isinstance(sample[0], str | bool) else _NUMBERS, cells)

    def _sample_ahead(self, name: str, cells: list[Any]) -> list[Any]:
        """For a column of None, ? or -, which are labels unless it turns out to hold numbers."""
        if not self._is_text:
            return [cell for cell in cells if cell is not None][:1]
        if not (unsure := set(map(tidy, set(cells))) - MISSING_LABELS):
            return []
        later = map(roles.sample_of, map(self._blanked, self.ahead.column(name)))
        return next(filter(None, later), [text for text in unsure if text.lower() == "none"])

    def _take_as(self, column: _Column, config: FieldConfig, cells: list[Any]) -> None:
        column.report.role = config.type
        if not self._is_text:
            column.read = to_column
        elif config.type in NUMBER_TYPES:
            column.read = self._numbers(column.report.name, roles.sample_of(cells))
        elif config.type == "category":
            column.read = Labels(cells, config.values, self.labels.get(column.field, ()))
        else:
            column.read = _read_texts if config.type == "text" else read_points

    def _take_as_time(self, column: _Column, sample: list[str]) -> None:
        name = column.report.name
        if roles.holds_numbers(sample):
            read = self._numbers(name, sample)
            usual = read([text for text in sample if roles.holds_numbers([text])])
            column.read = CountedTimes(name, read, usual)
        else:
            column.inferred = self.options.time is None
            column.read = Dates(self.options.dates, partial(self._find_order, name))

    def _find_order(self, name: str) -> str | None:
        later = map(_as_texts, self.ahead.column(name))
        return shown_order(chain.from_iterable(map(dict.fromkeys, later)))

    def _numbers(self, name: str, sample: list[str]) -> Numbers:
        mark = {"point": ".", "comma": ",", None: None}[self.options.decimal]
        return Numbers(
            sample, mark if self._is_text else ".", partial(self.ahead.decimal_mark, name)
        )

    def _check_unit(self, field: str, unit: str | None) -> None:
        wanted = self.fields.get(field, _NUMBERS).unit
        if unit and wanted not in (None, unit):
            reason = f"the numbers are in {quote(unit)}, but the field's unit is {wanted!r}"
            raise InvalidFile(f"{reason}; convert them, or use another stream", row=0)
        if unit:
            self.report.units[field] = unit


def _fixes(name: str, cell: str, is_time: bool) -> tuple[tuple[str, str], ...]:
    """A number or a time that is written another way is no spelling of a missing value."""
    is_value = take_apart(cell) or (is_time and any(map(str.isdigit, cell)))
    missing = () if is_value or len(cell) > 60 else (("missing", cell),)
    return (*missing, ("ignore" if is_time else "category", name))


def _count_missing(values: Column) -> int:
    return values.count(None) if isinstance(values, list) else int(np.isnan(values).sum())


def _as_texts(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def _typed_labels(cells: list[Any]) -> Column:
    return [label_of(cell) if isinstance(cell, int | float) else cell for cell in cells]


def _read_texts(cells: list[str]) -> Column:
    return [None if text in MISSING_LABELS else text for text in map(tidy, cells)]
