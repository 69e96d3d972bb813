"""Records to batches. A column's role is settled by its first values, and then kept."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.files.cells import MISSING_LABELS, sample_of, tidy
from bitspike.files.dates import SECONDS_PER_DAY, CountedTimes, Dates, read_clocks, shown_order
from bitspike.files.errors import InvalidFile, quote
from bitspike.files.labels import Labels
from bitspike.files.layout import Layout
from bitspike.files.numbers import Numbers, holds_numbers, read_points, shown_mark, take_apart
from bitspike.files.options import ReadOptions
from bitspike.files.records import Records
from bitspike.files.report import ColumnReport, Report
from bitspike.files.roles import Names, choose_time, holds_dates
from bitspike.model.batch import Batch, Column
from bitspike.model.config import FieldConfig
from bitspike.model.fields.text import label_of
from bitspike.model.inputs import to_column

NUMBER_TYPES = ("real", "integer", "counter")

_Read = Callable[[list[Any]], Column]
_UNDECLARED = FieldConfig(type="real")


@dataclass
class Decoder:
    """`ahead` gives the records being decoded, then later ones that may settle a doubt."""

    report: Report
    options: ReadOptions
    fields: Mapping[str, FieldConfig]
    labels: Mapping[str, Sequence[str]]
    ignore: list[str]
    layout: Layout
    ahead: Callable[[], Iterator[Records]]

    def __post_init__(self) -> None:
        self._is_text = not self.layout.is_typed
        self._readers: dict[str, _Read | None] = {}
        self._field_of: dict[str, str] = {}
        self._time: str | None = None
        self._clock: str | None = None
        self._table_marks: dict[int, set[str | None]] = {}
        self._missing = {text.strip() for text in self.options.missing}
        self._missing_numbers = []
        for text in self._missing:
            with suppress(ValueError):
                self._missing_numbers.append(float(text))

    def decode(self, records: Records) -> Batch:
        """Raises InvalidInput with the column's name, and a row counted within `records`."""
        size, columns = len(records.lines), dict[str | None, Any]()
        cells = {name: self._blanked(column) for name, column in records.cells.items()}
        if not cells.keys() <= self._readers.keys():
            self.add_columns(cells)
        if self._time in cells and self._clock in cells:
            moments = zip(cells[self._time], cells[self._clock], strict=True)
            cells[self._clock] = [day and clock for day, clock in moments]
        for column in self.report.columns:
            values = self._read(column, cells[column.name]) if column.name in cells else None
            if values is not None:
                columns[column.name] = values
            missing = size if values is None else _count_missing(values)
            column.missing = 0 if column.role == "ignored" else column.missing + missing
        times, clocks = columns.pop(self._time, None), columns.pop(self._clock, None)
        if times is not None and clocks is not None:
            if len(rows := np.flatnonzero(times % SECONDS_PER_DAY > 0)):
                reason = f"this has a time of day, and so has {self._clock!r}"
                raise InvalidFile(reason, row=int(rows[0]), field=self._time)
            times += clocks
        return Batch(size, {self._field(str(name)): one for name, one in columns.items()}, times)

    def _field(self, name: str) -> str:
        return self._field_of.get(name, name)

    def _blanked(self, cells: list[Any]) -> list[Any]:
        if not self._missing:
            return cells
        blank = "" if self._is_text else None
        return [blank if str(cell).strip() in self._missing else cell for cell in cells]

    def add_columns(self, cells: dict[str, list[Any]]) -> None:
        """Give roles by the options and the stream's fields. The rest wait for their values."""
        names = Names(new := [name for name in cells if name not in self._readers])
        self._field_of |= {
            name: field
            for field in self.fields
            if (name := names.find(field)) is not None
            and (name == field or (self._is_text and name not in self.fields))
        }
        # A key of JSON rows may be yet to appear.
        find = names.find if self.report.format == "ndjson" else names.require
        ignored = [*map(find, names.split(self.options.ignore)), *map(names.find, self.ignore)]
        roles = dict.fromkeys(map(find, names.split(self.options.category)), "category")
        roles |= {name: self.fields[field].type for name, field in self._field_of.items()}
        roles |= dict.fromkeys(ignored, "ignored")
        if not self._readers:
            self._time, self._clock = choose_time(self.options.time, cells, roles)
        roles |= {self._time: "time", self._clock: "time"}
        for name in new:
            column = ColumnReport(name, roles.get(name, "empty"), self.report.rows)
            if name == self.layout.row_names and name not in roles:
                column.role, column.detail = "ignored", "row names"
            elif column.role == "category" and not self._is_text and name not in self._field_of:
                self._readers[name] = _typed_labels
            self._readers.setdefault(name)
            self.report.columns.append(column)

    def _read(self, column: ColumnReport, cells: list[Any]) -> Column | None:
        name, is_time = column.name, column.role == "time"
        if is_time and not self._is_text:
            cells = _as_texts(cells)
        try:
            read = self._readers[name] = self._readers[name] or self._reader(column, cells)
            if read is None:
                return None
            values = read(cells)
        except InvalidInput as error:
            refusal = error if isinstance(error, InvalidFile) else InvalidFile(error.detail)
            refusal.row, refusal.field = error.row, name
            is_guess = self.options.time is None if is_time else name not in self._field_of
            if is_guess and not refusal.fixes and error.row is not None:
                refusal.fixes = _fixes(name, cells[error.row].strip(), is_time)
            raise refusal from None
        column.detail = getattr(read, "detail", "")
        if self._missing_numbers and name != self._clock and not isinstance(values, list):
            values[np.isin(values, self._missing_numbers)] = np.nan
        return values

    def _reader(self, column: ColumnReport, cells: list[Any]) -> _Read | None:
        """Also gives the column its role. None if it is ignored, or has had no value yet."""
        name, field = column.name, self._field(column.name)
        if column.role == "ignored" or name == self._clock:
            return read_clocks if name == self._clock else None
        sample, config = sample_of(cells), self.fields.get(field, _UNDECLARED)
        if column.role in ("empty", "time") and not (sample := sample or self._later(name, cells)):
            return None
        if column.role == "time":
            return self._time_reader(name, sample)
        if column.role == "empty" and holds_dates(sample):
            column.role, column.detail = "ignored", "dates that are not the time"
            return None
        if column.role == "empty":
            is_real = holds_numbers(sample) if self._is_text else type(sample[0]) not in (str, bool)
            column.role = "real" if is_real else "category"
        if not self._is_text:
            return to_column
        if column.role == "category":
            return Labels(cells, config.values, self.labels.get(field, ()))
        if column.role not in NUMBER_TYPES:
            return _read_texts if column.role == "text" else read_points
        read = self._numbers(name, sample)
        if unit := read.unit or self.layout.units.get(name):
            if config.unit not in (None, unit):
                reason = (
                    f"the numbers are in {quote(unit)}, but the field's unit is {config.unit!r}"
                )
                raise InvalidFile(f"{reason}; convert them, or use another stream", row=0)
            self.report.units[field] = unit
        return read

    def _later(self, name: str, cells: list[Any]) -> list[Any]:
        """For a column of None, ? or -, which are labels unless it turns out to hold numbers."""
        if not self._is_text:
            return [cell for cell in cells if cell is not None and name != self._time][:1]
        if not (unsure := set(map(tidy, set(cells))) - MISSING_LABELS):
            return []
        later = (sample_of(self._blanked(records.cells[name])) for records in self.ahead())
        return next(filter(None, later), [text for text in unsure if text.lower() == "none"])

    def _time_reader(self, name: str, sample: list[str]) -> _Read:
        if not holds_numbers(sample):
            return Dates(self.options.dates, partial(self._find_order, name))
        read = self._numbers(name, sample)
        are_dates = "date" in name.lower() or self._clock is not None
        return CountedTimes(are_dates, read, read([one for one in sample if take_apart(one)]))

    def _find_order(self, name: str) -> str | None:
        later = (_as_texts(records.cells.get(name, [])) for records in self.ahead())
        return shown_order(chain.from_iterable(map(dict.fromkeys, later)))

    def _numbers(self, name: str, sample: list[str]) -> Numbers:
        mark = {"point": ".", "comma": ",", None: None}[self.options.decimal]
        return Numbers(sample, mark if self._is_text else ".", partial(self._find_mark, name))

    def _find_mark(self, name: str, text: str) -> str | None:
        """For a column like 1,234 or 1.234: what later rows show, or all the other columns."""
        for records in self.ahead():
            if mark := shown_mark(records.cells[name]):
                return mark
            if (line := records.lines[0]) not in self._table_marks:
                samples = filter(holds_numbers, map(sample_of, records.cells.values()))
                self._table_marks[line] = set(map(shown_mark, samples)) - {None}
            if len(self._table_marks[line]) == 1:
                return next(iter(self._table_marks[line]))
            # Where the decimal mark is a comma, spreadsheets put semicolons between cells.
            if "," not in text and self.layout.separator != ";":
                return "."
        return None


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
