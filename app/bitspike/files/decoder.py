"""Records to batches. A column's role is settled by its first values, and then kept."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.files import roles
from bitspike.files.dates import Dates, as_date, count_from, shown_order, to_seconds
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.labels import Labels
from bitspike.files.layout import Layout
from bitspike.files.numbers import Numbers, shown_mark, take_apart
from bitspike.files.options import ReadOptions
from bitspike.files.points import read_points
from bitspike.files.records import Records
from bitspike.files.report import ColumnReport, Report
from bitspike.files.spellings import MISSING_LABELS, tidy
from bitspike.model import timestamps
from bitspike.model.batch import Batch, Column
from bitspike.model.config import FieldConfig
from bitspike.model.fields.category import label_of
from bitspike.model.inputs import to_column
from bitspike_core.arrays import Floats

NUMBER_TYPES = ("real", "integer", "counter")

_NUMBERS, _LABELS = FieldConfig(type="real"), FieldConfig(type="category")


@dataclass(slots=True)
class _Column:
    report: ColumnReport
    field: str
    read: Callable[[list[Any]], Column] | None = None
    reader: Numbers | Dates | Labels | None = None
    inferred: bool = False


class Decoder:
    """`ahead` gives the records being decoded and those after them, without using them up."""

    def __init__(
        self,
        report: Report,
        options: ReadOptions,
        fields: Mapping[str, FieldConfig],
        labels: Mapping[str, Sequence[str]],
        ignore: list[str],
        layout: Layout,
        ahead: Callable[[], Iterator[Records]],
    ) -> None:
        self._report, self._options, self._fields = report, options, fields
        self._labels, self._ignore, self._layout, self._ahead = labels, ignore, layout, ahead
        self._is_csv = report.format == "csv"
        self._columns: dict[str, _Column] = {}
        self._time: str | None = None
        self._clock: str | None = None
        self._marks: dict[int, str | None] = {}
        self._missing = {text.strip() for text in options.missing}
        self._missing_numbers = []
        for text in self._missing:
            with suppress(ValueError):
                self._missing_numbers.append(float(text))

    def decode(self, records: Records) -> Batch:
        """Raises InvalidInput with the column's name, and a row counted within `records`."""
        size = len(records.lines)
        cells = {name: self._blanked(column) for name, column in records.cells.items()}
        if not cells.keys() <= self._columns.keys():
            self.add_columns(cells)
        if self._time in cells and self._clock in cells:
            moments = zip(cells[self._time], cells[self._clock], strict=True)
            joined = [day and f"{as_date(str(day))} {clock or ''}" for day, clock in moments]
            cells[self._time] = self._blanked(joined)
        batch = Batch(size, {})
        for name, column in self._columns.items():
            if column.report.role == "ignored" or name == self._clock:
                continue
            values = self._read(column, cells[name]) if name in cells else None
            if column.report.role != "ignored":
                column.report.missing += size if values is None else _count_missing(values)
            if values is not None and name == self._time:
                batch.timestamps = np.asarray(values)
            elif values is not None:
                batch.columns[column.field] = values
        return batch

    def _blanked(self, cells: list[Any]) -> list[Any]:
        if not self._missing:
            return cells
        blank = "" if self._is_csv else None
        return [blank if str(cell).strip() in self._missing else cell for cell in cells]

    def add_columns(self, cells: dict[str, list[Any]]) -> None:
        """Give roles by the options and the stream's fields. The rest wait for their values."""
        first = not self._columns
        new = [name for name in cells if name not in self._columns]
        names = roles.Names(new)
        field_of = self._match_fields(names)
        # A key of JSON rows may be yet to appear.
        find = names.require if self._is_csv else names.find
        ignored = {*map(find, names.split(self._options.ignore)), *map(names.find, self._ignore)}
        labelled = set(map(find, names.split(self._options.category)))
        if first:
            taken = ignored | labelled | field_of.keys()
            samples = {name: roles.sample_of(cells[name]) for name in new if name not in taken}
            self._choose_time(names, cells, samples)
        for name in new:
            report = ColumnReport(name, missing=self._report.rows)
            self._columns[name] = column = _Column(report, field_of.get(name, name))
            self._report.columns.append(report)
            if name in (self._time, self._clock):
                column.report.role = "time"
            elif name in ignored:
                column.report.role, column.report.missing = "ignored", 0
            elif name in field_of:
                self._take_as(column, self._fields[column.field], cells[name])
            elif name in labelled:
                self._take_as(column, _LABELS, cells[name])
                column.read = column.read if self._is_csv else _json_labels
            elif name in self._layout.unnamed and name == new[0]:
                column.report.role, column.report.detail = "ignored", "row names"

    def _match_fields(self, names: roles.Names) -> dict[str, str]:
        matches = ((names.find(field), field) for field in self._fields)
        return {
            name: field
            for name, field in matches
            if name == field or (name is not None and name not in self._fields and self._is_csv)
        }

    def _choose_time(
        self, names: roles.Names, cells: dict[str, list[Any]], samples: dict[str, list[Any]]
    ) -> None:
        if self._options.time is None:
            self._time = roles.find_time(samples)
        else:
            day, *clock = names.split([self._options.time]) or [""]
            self._time = names.require(day)
            self._clock = names.require(",".join(clock)) if clock else None
        if self._time is not None and self._clock is None:
            self._clock = roles.find_clock(self._time, cells[self._time], samples)

    def _read(self, column: _Column, cells: list[Any]) -> Column | None:
        try:
            if column.read is None:
                self._infer(column, cells)
            if column.read is None:
                return None
            values = column.read(cells)
        except InvalidInput as error:
            name = column.report.name
            refusal = error if isinstance(error, InvalidFile) else InvalidFile(error.detail)
            refusal.row, refusal.field = error.row, name
            if column.inferred and not refusal.fixes and error.row is not None:
                refusal.fixes = _fixes(name, str(cells[error.row]).strip(), name == self._time)
            raise refusal from None
        if column.reader is not None:
            column.report.detail = column.reader.detail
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
            self._take_as_time(column, sample)
        elif roles.holds_dates(sample):
            column.report.role, column.report.missing = "ignored", 0
            column.report.detail = "dates that are not the time"
        elif self._is_csv:
            column.inferred = roles.holds_numbers(sample)
            self._take_as(column, _NUMBERS if column.inferred else _LABELS, cells)
        else:
            self._take_as(column, _LABELS if isinstance(sample[0], str | bool) else _NUMBERS, cells)

    def _sample_ahead(self, name: str, cells: list[Any]) -> list[Any]:
        """For a column of None, ? or -, which are labels unless it turns out to hold numbers."""
        if not self._is_csv:
            return [cell for cell in cells if cell is not None][:1]
        if not (unsure := set(map(tidy, set(cells))) - MISSING_LABELS):
            return []
        later = (roles.sample_of(self._blanked(rest.cells[name])) for rest in self._ahead())
        return next(filter(None, later), [text for text in unsure if text.lower() == "none"])

    def _take_as(self, column: _Column, config: FieldConfig, cells: list[Any]) -> None:
        column.report.role = config.type
        if not self._is_csv:
            column.read = to_column
        elif config.type in NUMBER_TYPES:
            column.reader = self._numbers(column.report.name, roles.sample_of(cells))
            column.read = partial(self._read_in_unit, column, column.reader, config.unit)
        elif config.type == "category":
            column.reader = Labels(cells, config.values, self._labels.get(column.field, ()))
            column.read = column.reader.read
        else:
            column.read = _read_texts if config.type == "text" else read_points

    def _read_in_unit(
        self, column: _Column, reader: Numbers, wanted: str | None, cells: list[str]
    ) -> Floats:
        if unit := reader.unit or self._layout.units.get(column.report.name):
            if wanted not in (None, unit):
                reason = f"the numbers are in {quote(unit)}, but the field's unit is {wanted!r}"
                raise InvalidFile(f"{reason}; convert them, or use another stream", row=0)
            self._report.units[column.field] = unit
        return reader.read(cells)

    def _take_as_time(self, column: _Column, sample: list[Any]) -> None:
        name, texts = column.report.name, list(map(str, sample))
        read: Callable[[list[str]], Floats]
        if roles.holds_numbers(texts):
            numbers = self._numbers(name, texts)
            usual = [text for text in texts if roles.holds_numbers([text])]
            column.report.detail = count = count_from(name, numbers.read(usual))
            read = partial(_read_counted_time, numbers, count)
        else:
            column.inferred = self._options.time is None
            column.reader = Dates(self._options.dates, partial(self._find_order, name))
            read = column.reader.read
        column.read = read if self._is_csv else lambda cells: read(_as_texts(cells))

    def _find_order(self, name: str) -> str | None:
        later = (_as_texts(rest.cells.get(name, [])) for rest in self._ahead())
        return shown_order(chain.from_iterable(map(dict.fromkeys, later)))

    def _numbers(self, name: str, sample: list[str]) -> Numbers:
        mark = {"point": ".", "comma": ",", None: None}[self._options.decimal]
        return Numbers(sample, mark if self._is_csv else ".", partial(self._find_mark, name))

    def _find_mark(self, name: str, text: str) -> str | None:
        """For a column like 1,234 or 1.234: what the other columns, or later rows, show."""
        for rest in self._ahead():
            if mark := shown_mark(rest.cells[name]) or self._table_mark(rest):
                return mark
            # Where the decimal mark is a comma, spreadsheets put semicolons between cells.
            if "," not in text and self._report.separator != ";":
                return "."
        return None

    def _table_mark(self, records: Records) -> str | None:
        """The mark on which all the columns that show one agree."""
        line = records.lines[0]
        if line not in self._marks:
            samples = filter(roles.holds_numbers, map(roles.sample_of, records.cells.values()))
            marks = set(map(shown_mark, samples)) - {None}
            self._marks[line] = marks.pop() if len(marks) == 1 else None
        return self._marks[line]


def _fixes(name: str, cell: str, is_time: bool) -> tuple[tuple[str, str], ...]:
    """A number or a time that is written another way is no spelling of a missing value."""
    is_value = take_apart(cell) or (is_time and any(map(str.isdigit, cell)))
    missing = () if is_value or len(cell) > 60 else (("missing", cell),)
    return (*missing, ("ignore" if is_time else "category", name))


def _count_missing(values: Column) -> int:
    return values.count(None) if isinstance(values, list) else int(np.isnan(values).sum())


def _as_texts(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def _json_labels(cells: list[Any]) -> Column:
    return [label_of(cell) if isinstance(cell, int | float) else cell for cell in cells]


def _read_texts(cells: list[str]) -> Column:
    return [None if text in MISSING_LABELS else text for text in map(tidy, cells)]


def _read_counted_time(numbers: Numbers, count: str, cells: list[str]) -> Floats:
    return timestamps.to_seconds(to_seconds(numbers.read(cells), count), len(cells))
