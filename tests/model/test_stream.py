"""Results depend on the config and the rows, and on nothing else."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bitspike
from bitspike import InvalidInput, Stream
from bitspike.errors import Conflict, DamagedState, InvalidConfig
from bitspike.model.inputs import to_batch
from bitspike.model.snapshot import load_state, save_state

ROWS = 700


def mixed_rows(seed):
    """Fields of each kind, some late, some with gaps, and some spikes."""
    random = np.random.default_rng(seed)
    base = random.normal(size=ROWS).cumsum()
    base[random.integers(100, ROWS, 3)] += 80
    rows = []
    for row, level in enumerate(base.tolist()):
        values = {"level": level, "hits": 5 * row + int(random.integers(5))}
        if row > 40:
            values["echo"] = round(level + random.normal(), 2) if random.random() < 0.9 else None
        if row > 90 and random.random() < 0.8:
            values["zone"] = str(random.choice(["a", "b", "c"]))
        rows.append(values)
    return rows


def outcome(parts):
    per_row = [
        [entry for part in parts for entry in list(getattr(part, name))]
        for name in ("bits", "score", "severity", "alert", "running_bits")
    ]
    events = [event for part in parts for event in part.events]
    return per_row, events, parts[-1].total_bits, parts[-1].independence


@given(
    st.sampled_from(["adaptive", "universal"]),
    st.booleans(),
    st.integers(0, 5),
    st.sets(st.integers(1, ROWS - 1), max_size=6),
)
def test_any_split_and_any_restart_give_identical_results(model, declared, seed, cuts):
    config = {"model": model, "fields": {"hits": {"type": "counter"}} if declared else {}}
    rows, times = mixed_rows(seed), 1.7e9 + 1800.0 * np.arange(ROWS)
    muted = (np.arange(ROWS) >= 85) & (np.arange(ROWS) < 95)
    whole = Stream(config).observe_batch(to_batch(rows, times), muted)
    stream, parts = Stream(config), []
    for start, stop in pairwise([0, *sorted(cuts), ROWS]):
        stream = Stream.restore(stream.snapshot())
        batch = to_batch(rows[start:stop], times[start:stop])
        parts.append(stream.observe_batch(batch, muted[start:stop]))
    assert outcome(parts) == outcome([whole])


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_one_row_at_a_time_equals_one_batch(model):
    rows, stream = mixed_rows(0), Stream({"model": model})
    parts = [stream.observe(dict(reversed(row.items()))) for row in rows]
    assert outcome(parts) == outcome([Stream({"model": model}).observe(rows)])


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_score_gives_what_observe_would_and_changes_nothing(model):
    rows, stream = mixed_rows(1), Stream({"model": model})
    stream.observe(rows[:60])
    before = stream.snapshot()
    scored = stream.score(rows[60:])
    assert stream.snapshot() == before
    assert stream.retained().size == 60
    assert outcome([scored]) == outcome([stream.observe(rows[60:])])


@pytest.mark.parametrize(
    ("bad", "field", "reason"),
    [
        ({"size": "big"}, "size", "not a number"),
        ({"size": True}, "size", "not a number"),
        ({"size": float("inf")}, "size", "not finite"),
        ({"size": 10**400}, "size", "too large"),
        ({"size": -1}, "size", "below the field's min"),
        ({"size": 1.5}, "size", "not a whole number"),
        ({"zone": 7}, "zone", "number among labels"),
        ({"fresh": {"a": 1}}, "fresh", "not a number, string or boolean"),
    ],
)
def test_a_bad_last_row_is_named_and_changes_nothing(bad, field, reason):
    stream = Stream({"fields": {"size": {"type": "integer", "min": 0}}})
    stream.observe([{"size": 1, "zone": "a"}] * 3)
    before = stream.snapshot()
    with pytest.raises(InvalidInput, match=reason) as raised:
        stream.observe([{"size": 2, "zone": "b", "other": 1.0}, bad])
    assert (raised.value.row, raised.value.field) == (1, field)
    assert stream.snapshot() == before


def test_missing_values_cost_nothing_and_are_not_zero():
    with_gaps = Stream().observe([5.0, None, 6.0, float("nan"), 5.5])
    assert with_gaps.n == 5
    assert with_gaps.bits[[1, 3]].tolist() == [0, 0]
    assert with_gaps.bits[::2].tolist() == Stream().observe([5.0, 6.0, 5.5]).bits.tolist()


def test_any_timestamps_keep_every_row():
    times = [1, 3, 2, 3, 3 + 7 * 86_400, -5, None, "2024-10-27T02:30:00+02:00"]
    scores = Stream().observe(np.arange(8.0), times)
    assert scores.n == 8
    assert np.isfinite(scores.bits).all()


def test_a_rows_bits_are_the_sum_of_its_fields():
    scores = Stream({"ignore": ["hits"]}).observe(mixed_rows(0))
    assert list(scores.field_bits) == ["level", "echo", "zone"]
    assert scores.bits == pytest.approx(sum(scores.field_bits.values()))
    assert scores.running_bits[-1] == scores.total_bits


def test_the_latest_rows_are_retained():
    stream = Stream({"history": 5})
    for batch in ([1.0, 2.0], np.arange(3.0, 20), 20.0):
        stream.observe(batch)
    assert stream.retained().columns["value"].tolist() == [16, 17, 18, 19, 20]


def test_too_many_fields_are_refused():
    with pytest.raises(InvalidInput, match="at most 256 fields"):
        Stream().observe({f"field {number}": 1.0 for number in range(257)})


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        ({"type": "category", "min": 0}, "takes no min"),
        ({"min": 2, "max": 1}, "less than max"),
        ({"partition": "dyadic", "min": 0}, "needs both"),
        ({"levels": 2, "weights": [1, 1]}, "3 weights"),
        ({"scael": 1}, "scael"),
    ],
)
def test_a_bad_config_names_its_field_and_fault(field, reason):
    with pytest.raises(InvalidConfig, match=reason) as raised:
        Stream({"fields": {"x": field}})
    assert raised.value.field == "x"


def test_a_damaged_or_newer_snapshot_is_refused():
    snapshot = Stream().snapshot()
    with pytest.raises(DamagedState, match="checksum"):
        Stream.restore(snapshot[:-1] + bytes([snapshot[-1] ^ 1]))
    with pytest.raises(DamagedState, match="format 9"):
        Stream.restore(snapshot[:8] + b"\x09" + snapshot[9:])


def test_every_export_exists():
    assert all(getattr(bitspike, name).__name__ == name for name in bitspike.__all__)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_pairs_can_be_turned_off_but_not_back_on(model):
    rows, config = mixed_rows(2), {"model": model, "pairs": False}
    related, switched, apart = Stream({"model": model}), Stream({"model": model}), Stream(config)
    for stream in (related, switched, apart):
        stream.observe(rows[:300])
    switched.reconfigure(config)
    expected = related.observe(rows[300:])
    assert expected.independence
    for stream in (switched, apart):
        scores = stream.observe(rows[300:])
        np.testing.assert_equal(scores.field_bits, expected.field_bits)
        assert scores.independence == stream.independence() == []
        assert len(stream.snapshot()) < len(related.snapshot())
        with pytest.raises(Conflict):
            stream.reconfigure({"model": model})


def test_what_was_learned_resumes_under_another_streams_alert_settings():
    values = np.append(np.random.default_rng(0).normal(size=300), 50)
    stream, both_ways, falls_only = Stream(), Stream(), Stream({"direction": "down"})
    stream.observe(values[:-1])
    for other in (both_ways, falls_only):
        other.resume(load_state(save_state(stream.learned())))
    assert both_ways.observe(50.0).score == stream.observe(50.0).score > 20
    assert (falls_only.observe(50.0).alert, falls_only.n) == ([None], 301)
