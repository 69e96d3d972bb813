"""Python's usual ways of holding data, decoded to a batch that shares no memory with them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch, Column
from bitspike.model.fields.text import label_of
from bitspike.model.timestamps import to_seconds

LONE_FIELD = "value"
"""The field that bare values belong to."""

_NUMBER_TYPES = {float, int, type(None)}
_PLAIN_TYPES = {str, bool, int, type(None)}
_EXACT_INTEGERS = 2.0**53


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, Decimal):
        value = float(value)
    # pandas marks gaps with NaN, NaT or NA, and the last refuses to be compared.
    missing = type(value).__name__ == "NAType" or value != value
    return None if missing else value


def _category_labels(categorical: Any) -> Column:
    """A pandas Categorical holds labels, be they numbers or intervals. Its code -1 is missing."""
    names = map(_plain, categorical.categories)
    labels = [*map(label_of, names), None]
    return [labels[code] for code in categorical.codes.tolist()]


def to_column(values: Any) -> Column:
    """Numbers as an array, unless that would round an integer, which may be an identifier."""
    if getattr(getattr(values, "dtype", None), "name", None) == "category":
        return _category_labels(getattr(values, "array", values))
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(values, np.ndarray):
        if values.ndim == 1 and values.dtype.kind == "f":
            return values.astype(np.float64, order="C")
        if values.ndim == 1 and values.dtype.kind in "iu":
            numbers = values.astype(np.float64, order="C")
            if not (np.abs(numbers) >= _EXACT_INTEGERS).any():
                return numbers
        values = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    values = list(values)
    types = set(map(type, values))
    if not types <= _NUMBER_TYPES and not types <= _PLAIN_TYPES:
        values = [_plain(value) for value in values]
        types = set(map(type, values))
    if not types <= _NUMBER_TYPES:
        return list(values)
    try:
        numbers = np.array(values, np.float64)
    except OverflowError:
        return [_plain(value) for value in values]
    if int in types and (np.abs(numbers) >= _EXACT_INTEGERS).any():
        return [_plain(value) for value in values]
    return numbers


def from_columns(columns: Mapping[Any, Any], timestamps: Any = None) -> Batch:
    decoded = {str(name): to_column(values) for name, values in columns.items()}
    size = len(next(iter(decoded.values()), ()))
    for name, column in decoded.items():
        if len(column) != size:
            detail = f"has {len(column)} values, but {next(iter(decoded))!r} has {size}"
            raise InvalidInput(detail, field=name)
    return Batch(size, decoded, None if timestamps is None else to_seconds(timestamps, size))


def from_rows(rows: Sequence[Any], timestamps: Any = None) -> Batch:
    names: dict[Any, Any] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, dict | Mapping):
            raise InvalidInput(f"a row maps field names to values, unlike {row!r:.60}", row=index)
        names.update(row)
    if len(names) * len(rows) > 64 * sum(map(len, rows)) + 1_000_000:
        detail = f"these rows name {len(names)} fields, nearly all absent from any one row"
        raise InvalidInput(detail)
    columns = {str(name): to_column([row.get(name) for row in rows]) for name in names}
    times = None if timestamps is None else to_seconds(timestamps, len(rows))
    return Batch(len(rows), columns, times)


def _holds_dates(values: Any) -> bool:
    return len(values) > 0 and isinstance(next(iter(values)), date)


def _periods_as_dates(values: Any) -> Any:
    """A pandas period stands at its start."""
    is_periods = str(getattr(values, "dtype", "")).startswith("period[")
    return values.array.to_timestamp().to_numpy("M8[us]").tolist() if is_periods else values


def dates_as_seconds(values: Any) -> Any:
    """Any other values stay as they are."""
    values = _periods_as_dates(values)
    if getattr(getattr(values, "dtype", None), "kind", None) == "M" or _holds_dates(values):
        return to_seconds(values, len(values))
    return values


def _dated_index(data: Any) -> Any:
    index = _periods_as_dates(getattr(data, "index", ()))
    return index if _holds_dates(index) else None


def _from_frame(frame: Any, timestamps: Any) -> Batch:
    """Times come from a named column, or else an index of dates or a lone column of them.

    Any other dates become Unix seconds.
    """
    columns = {name: _periods_as_dates(frame[name]) for name in frame.columns}
    if len(columns) < len(frame.columns):
        raise InvalidInput("the data frame has two columns of the same name")
    dated = [name for name, values in columns.items() if _holds_dates(values)]
    if isinstance(timestamps, str) and timestamps in columns:
        timestamps = columns.pop(timestamps)
    elif timestamps is None:
        timestamps = _dated_index(frame)
        if timestamps is None and len(dated) == 1:
            timestamps = columns.pop(dated[0])
    columns |= {name: dates_as_seconds(columns[name]) for name in dated if name in columns}
    return from_columns(columns, timestamps)


def _is_many(data: Any) -> bool:
    return isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping)


def to_batch(data: Any, timestamps: Any = None) -> Batch:
    """A value, a row, a sequence of either, a dict of columns, or a data frame or series."""
    if type(data) is float:
        times = None if timestamps is None else to_seconds(timestamps, 1)
        return Batch(1, {LONE_FIELD: np.array((data,))}, times)
    if isinstance(data, Batch):
        return data
    if hasattr(data, "columns"):
        return _from_frame(data, timestamps)
    if isinstance(data, Mapping):
        if data and all(map(_is_many, data.values())):
            return from_columns(data, timestamps)
        return from_rows([data], timestamps)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return from_columns({name: data[name] for name in data.dtype.names}, timestamps)
    if not _is_many(data) or getattr(data, "ndim", 1) == 0:
        data = [data]
    elif hasattr(data, "to_numpy"):
        timestamps = _dated_index(data) if timestamps is None else timestamps
    elif not isinstance(data, np.ndarray):
        data = list(data)
        if data and isinstance(data[0], Mapping):
            return from_rows(data, timestamps)
    return from_columns({LONE_FIELD: data}, timestamps)
