"""The same rows, however Python holds them, make the same batch."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bitspike import InvalidInput, Stream
from bitspike.model.batch import as_list
from bitspike.model.inputs import to_batch

COLUMNS = {"x": [1.0, None, 3.0], "zone": ["a", "b", None], "up": [True, None, False]}
NOON = 1_704_110_400.0
DATES = pd.date_range("2024-01-01 12:00", periods=3, freq="h")


def plain(batch):
    return {name: as_list(column) for name, column in batch.columns.items()}


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        [{"x": 1, "zone": "a", "up": True}, {"zone": "b"}, {"x": np.float32(3), "up": np.False_}],
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"zone": "category"}),
        pl.DataFrame(COLUMNS),
    ],
)
def test_tables(data):
    assert plain(to_batch(data)) == COLUMNS


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 3],
        (Decimal(1), float("nan"), np.int8(3)),
        iter([1.0, None, 3.0]),
        np.array([1, 0, np.nan, 0, 3], np.float32)[::2],
        np.ma.masked_equal([1, 2, 3], 2),
        pd.Series([1, None, 3], name="latency"),
    ],
)
def test_values(data):
    assert plain(to_batch(data)) == {"value": [1, None, 3]}


@pytest.mark.parametrize("value", [2.5, 2, np.float64(2), np.array(2.0), "up", True, None])
def test_one_value(value):
    assert plain(to_batch(value)) == {"value": [value]}


def test_large_identifiers_are_not_rounded():
    stream = Stream({"fields": {"value": {"type": "category"}}})
    stream.observe(np.array([2**60, 2**60 + 1]))
    assert stream.summary()["fields"]["value"]["labels"] == 2


def test_the_callers_array_is_neither_changed_nor_kept():
    values, stream = np.arange(5.0), Stream()
    stream.observe(values)
    assert values.tolist() == [0, 1, 2, 3, 4]
    values[:] = 9
    assert stream.retained().columns["value"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "stamp",
    [
        NOON,
        int(NOON),
        "2024-01-01T12:00:00Z",
        "2024-01-01t13:00:00+01:00",
        "2024-01-01 12:00:00",
        datetime(2024, 1, 1, 12, tzinfo=UTC),
        np.datetime64("2024-01-01T12:00"),
        pd.Timestamp("2024-01-01 07:00", tz="America/New_York"),
    ],
)
def test_timestamps(stamp):
    assert to_batch(1.0, stamp).timestamps.tolist() == [NOON]
    assert to_batch([1.0], [stamp]).timestamps.tolist() == [NOON]


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (pd.DataFrame({"value": [1, 2, 3]}, index=DATES), None),
        (pd.Series([1, 2, 3], index=DATES.tz_localize("UTC")), None),
        (pd.DataFrame({"when": DATES, "value": [1, 2, 3]}), None),
        (pl.DataFrame({"when": DATES.to_numpy(), "value": [1, 2, 3]}), None),
        (pd.DataFrame({"when": NOON + 3600 * np.arange(3), "value": [1, 2, 3]}), "when"),
    ],
)
def test_a_frames_own_times(frame, named):
    batch = to_batch(frame, named)
    assert plain(batch) == {"value": [1, 2, 3]}
    assert batch.timestamps.tolist() == [NOON, NOON + 3600, NOON + 7200]


@pytest.mark.parametrize(
    ("data", "times", "reason"),
    [
        ({"x": [1, 2], "y": [1]}, None, "has 1 values, but 'x' has 2"),
        ([1, 2], [NOON], "1 timestamps for 2 rows"),
        ([1], [NOON * 1000], "seconds, not ms"),
        ([1], ["yesterday"], "RFC 3339"),
        ([{"x": 1}, 2], None, "row 1"),
    ],
)
def test_bad_shapes_and_times_name_their_cause(data, times, reason):
    with pytest.raises(InvalidInput, match=reason):
        to_batch(data, times)
