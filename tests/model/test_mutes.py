"""A muted row is scored as the next one, and costs about what any row does."""

import numpy as np
import pytest

from bitspike import Stream
from bitspike.model.inputs import to_batch
from bitspike.packing import pack
from bitspike_core.trace import LONE_LINES
from tests.model.saved_streams import CASES, rows, taught


def muted(stream, data, times=None):
    batch = to_batch(data, times)
    return stream.observe_batch(batch, np.ones(batch.size, bool))


@pytest.mark.parametrize(("model", "fields", "age"), CASES)
def test_each_muted_row_is_scored_as_the_next_and_none_is_learned(model, fields, age):
    stream = taught(model, fields, age)
    columns, times = rows(fields, age, 2740, 2755)
    columns.pop("counter", None)
    columns = {name: [*list(column)[:-1], None] for name, column in columns.items()}
    if fields == "all":
        columns["category"][3:6] = "new", "newer", "new"
    alone = [
        stream.score([{name: column[row] for name, column in columns.items()}], [time])
        for row, time in enumerate(times)
    ]
    before = pack(stream.learned()["fields"])
    scores = muted(stream, columns, times)
    assert pack(stream.learned()["fields"]) == before
    assert scores.bits.tolist() == [row.bits[0] for row in alone]
    for name in columns:
        reference = np.hstack([row.traces[name][:LONE_LINES] for row in alone])
        np.testing.assert_allclose(scores.traces[name], reference, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize(
    ("field", "values"),
    [
        ({"atoms": [0]}, [3.5, 0.0, None, -2.0]),
        ({"type": "category"}, ["a", None, "b"]),
        ({"type": "vector"}, [[1, 2], None, [3, 4]]),
    ],
)
def test_a_streams_first_rows_can_be_muted(model, field, values):
    stream = Stream({"model": model, "fields": {"x": field}})
    alone = [stream.score([{"x": value}]).bits[0] for value in values]
    assert muted(stream, {"x": values}).bits.tolist() == alone


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_muted_rows_never_save_or_restore_a_field(model, monkeypatch):
    """That would make each row cost as much as the field is large."""
    stream = taught(model, "all", "young")
    stream.observe({"category": [f"user {number}" for number in range(8000)]})
    for field in stream.fields.values():
        monkeypatch.setattr(field, "state", None)
        monkeypatch.setattr(field, "restore", None)
    assert muted(stream, *rows("all", "young", 150, 1150)).bits.all()
