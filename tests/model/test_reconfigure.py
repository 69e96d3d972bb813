"""An error's advice can be followed on a live stream."""

import numpy as np
import pytest

from bitspike import InvalidInput, Stream
from bitspike.errors import Conflict, InvalidConfig
from bitspike.packing import pack
from tests.alerts.sources import noise


@pytest.mark.parametrize(
    ("value", "advice", "config"),
    [
        ({"a": 1}, "ignore the field", {"ignore": ["extra"]}),
        ([1, 2], "declare the field as a vector", {"fields": {"extra": {"type": "vector"}}}),
    ],
)
def test_a_nested_field_can_be_ignored_or_declared(value, advice, config):
    stream, undisturbed = Stream(), Stream()
    for one in (stream, undisturbed):
        one.observe({"load": noise(100)})
    with pytest.raises(InvalidInput, match=advice):
        stream.observe([{"load": 1.0, "extra": value}])
    stream.reconfigure(config)
    scores = Stream.restore(stream.snapshot()).observe([{"load": 1.0, "extra": value}])
    assert (scores.n, scores.bits[0]) == (101, undisturbed.observe({"load": 1.0}).bits[0])


@pytest.mark.parametrize("kind", ["real", "category"])
@pytest.mark.parametrize("first_was_taken", [True, False])
def test_numbers_after_a_first_label_can_be_declared(kind, first_was_taken):
    stream, first = Stream(), [{"load": 1.0, "size": "n/a"}]
    stream.observe(first if first_was_taken else {"load": 1.0})
    with pytest.raises(InvalidInput, match=f"declare the field as .*{kind}"):
        stream.observe([*first, {"size": 5}])
    stream.reconfigure({"fields": {"size": {"type": kind}}})
    stream.observe({"load": noise(50), "size": np.arange(50)})
    assert (stream.n, stream.retained().size, stream.field("size").config.type) == (51, 51, kind)
    assert stream.entropy("size")["n"] == 50 + (first_was_taken and kind == "category")


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize("others", [1, 3])
def test_the_other_fields_go_on_as_if_an_ignored_one_had_never_come(model, others):
    columns = {f"x{index}": noise(1500) + 0.1 * noise(1500, index + 1) for index in range(others)}
    columns["id"] = [str(row % 7) for row in range(1500)]
    columns["x0"][1020] += 2.5
    config = {"model": model, "ignore": ["id"]}
    stream, never = Stream({"model": model}), Stream(config)
    for one in (stream, never):
        one.observe({name: column[:1000] for name, column in columns.items()})
    stream.reconfigure(config)
    assert "id" not in stream.retained().columns
    later = {name: column[1000:] for name, column in columns.items()}
    reference = never.observe(later)
    for scores in (stream.score(later), stream.observe(later)):
        assert scores.independence == reference.independence
        np.testing.assert_equal([scores.bits, scores.score], [reference.bits, reference.score])


def test_a_field_beyond_the_related_ones_takes_the_place_of_an_ignored_one():
    stream, row = Stream(), {f"x{index:02}": 1.0 for index in range(66)}
    stream.observe(row)
    stream.reconfigure({"ignore": ["x00"]})
    restored = Stream.restore(stream.snapshot())
    for one in (stream, restored):
        one.observe(row)
    assert pack(stream.learned()) == pack(restored.learned())
    assert {pair.y for pair in stream.independence()} == {f"x{index:02}" for index in range(2, 65)}


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"fields": {}}, Conflict),
        ({"fields": {"zone": {"type": "real"}}}, Conflict),
        ({"fields": {"zone": {"type": "category"}, "load": {"type": "category"}}}, Conflict),
        (
            {"fields": {"zone": {"type": "category"}, "x": {"type": "text", "metric": "angular"}}},
            InvalidConfig,
        ),
    ],
)
def test_a_refused_config_changes_nothing(change, error):
    stream = Stream({"fields": {"zone": {"type": "category"}}})
    stream.observe({"zone": "a", "load": 1.0, "id": "b"})
    before = stream.snapshot()
    with pytest.raises(error):
        stream.reconfigure(change | {"ignore": ["id"]})
    assert stream.snapshot() == before
