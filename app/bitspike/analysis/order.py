"""A table's rows, in an order that the tests can trust."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bitspike.analysis.sample import Config, Sample, declared_config, take
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch, Column
from bitspike.model.config import FieldConfig, StreamConfig, parse_config
from bitspike.model.inputs import to_batch
from bitspike.model.stream import Stream
from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.row_order import Pattern, read_order

_SORTED = "they are sorted by {!r}"
_BLOCKS = "{!r} comes in blocks or follows a trend"
_WHY_SHUFFLED = {
    Pattern.NONE: "no column follows the rows before it",
    **dict.fromkeys((Pattern.ROW_NUMBER, Pattern.SORTED, Pattern.GROUPED), _SORTED),
    **dict.fromkeys((Pattern.STEPWISE, Pattern.MOVING), _BLOCKS),
}
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def sample_of(
    data: Any,
    timestamps: Any = None,
    config: Config = None,
    names: Sequence[str] | None = None,
    shuffle: bool | None = None,
) -> Sample:
    """A stream's retained rows, or a table's rows in the order that suits them."""
    if isinstance(data, Sample):
        return data
    if isinstance(data, Stream):
        retained = data.retained()
        if data.n and not retained.size:
            advice = "a snapshot holds none, so observe more rows or pass the table itself"
            raise InvalidInput(f"this takes whole rows, and the stream retains none: {advice}")
        return stream_sample(retained, declared_config(data), names, shuffle)
    sample = Sample.of_rows(to_batch(_named(data), timestamps), parse_config(config), names)
    times = sample.batch.timestamps
    if shuffle is False:
        return replace(sample, order="as given, as asked")
    if shuffle or not sample.config.ordered:
        return _shuffled(sample, "as asked")
    # Rows that a server took at once share their time of arrival, which gives them no order.
    if times is not None and len(np.unique(times[~np.isnan(times)])) > 1:
        if not (np.diff(times[~np.isnan(times)]) < 0).any():
            return replace(sample, order="in order of time")
        rows = _shuffle_of(sample.batch)
        return _reordered(
            sample, rows[np.argsort(times[rows], kind="stable")], "put in order of time"
        )
    if any(field.type == "counter" for field in sample.config.fields.values()):
        return replace(sample, order="as given, since a counter needs them so")
    return _as_they_seem(sample)


def _named(data: Any) -> Any:
    """The columns of a 2-D array, or of a list of lists, are called 0, 1, and so on."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return dict(enumerate(data.T))
    if isinstance(data, list) and data and all(isinstance(row, list | tuple) for row in data):
        return [dict(enumerate(row)) for row in data]
    return data


def stream_sample(
    rows: Batch,
    config: StreamConfig,
    names: Sequence[str] | None = None,
    shuffle: bool | None = None,
) -> Sample:
    sample = Sample.of_rows(rows, config, names)
    if shuffle is None and not config.ordered:
        return _shuffled(sample, "since the stream is not ordered")
    return _shuffled(sample, "as asked") if shuffle else sample


def _as_they_seem(sample: Sample) -> Sample:
    """With no times, the columns must say what the order is."""
    reading = read_order({name: sample.variable(name) for name in sample.names})
    if sample.config.model == "universal" and reading.pattern is Pattern.NONE:
        return replace(sample, order="as given")
    if reading.is_series:
        why = "moves like a series" if reading.is_clear else "could be a series"
        series = replace(sample, order=f"as given, since {reading.column!r} {why}")
        return series if reading.is_clear else replace(series, other=_shuffled(sample, ""))
    why = _WHY_SHUFFLED[reading.pattern].format(reading.column)
    shuffled = _shuffled(sample, f"since {why}, and there is no time column")
    return shuffled if reading.is_clear else replace(shuffled, other=sample)


def _sortable(column: Column) -> Floats:
    if not isinstance(column, list):
        return np.where(np.isnan(column), np.inf, column + 0.0)
    numbers = {label: number for number, label in enumerate(sorted(set(column), key=repr))}
    return np.fromiter(map(numbers.__getitem__, column), float, len(column))


def _shuffle_of(batch: Batch) -> Ints:
    """One that puts the same rows in the same order, however they came."""
    hashes = np.zeros(batch.size, np.uint64)
    for name in sorted(batch.columns):
        hashes = (hashes ^ _sortable(batch.columns[name]).view(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return np.random.default_rng(0).permutation(np.argsort(hashes))


def _shuffled(sample: Sample, why: str) -> Sample:
    # A counter's rates are what is related, and they must be taken before its rows are parted.
    fields = {
        name: FieldConfig() if field.type == "counter" else field
        for name, field in sample.config.fields.items()
    }
    batch = Batch(sample.batch.size, {name: sample.values(name) for name in fields})
    config = sample.config.model_copy(update={"ordered": False, "fields": fields})
    return _reordered(Sample(batch, config), _shuffle_of(batch), f"shuffled, {why}")


def _reordered(sample: Sample, rows: Ints, order: str) -> Sample:
    columns = {name: take(column, rows) for name, column in sample.batch.columns.items()}
    times = sample.batch.timestamps
    batch = Batch(len(rows), columns, None if times is None else times[rows])
    return Sample(batch, sample.config, order)
