"""What any release stored is read correctly, or refused."""

import json
import zlib

import cramjam
import numpy as np
import pytest

from bitspike import Stream
from bitspike.errors import DamagedState
from bitspike.model.layouts import record_places
from bitspike.model.snapshot import MODEL_VERSION, load_state, save_state
from bitspike.packing import pack, unpack
from bitspike_core.records import members_of, records_of
from tests.model.saved_streams import (
    AGES,
    CASES,
    FORMATS,
    LATER_SPIKE,
    later_results,
    taught,
)
from tests.model.stored_form import RECORDED, stored_form


def test_no_layout_or_default_changes_without_a_new_model_version():
    assert stored_form() == json.loads(RECORDED.read_text())


@pytest.mark.parametrize("version", range(1, MODEL_VERSION))
@pytest.mark.parametrize(("model", "fields", "age"), CASES)
def test_an_earlier_snapshot_goes_on_as_its_release_would_have(version, model, fields, age):
    with np.load(FORMATS / f"model-{version}" / f"{model}-{fields}-{age}.npz") as file:
        reference = dict(file)
    stream = Stream.restore(reference.pop("snapshot").tobytes())
    assert stream.n == AGES[age]
    assert stream.ready == (stream.incident is not None) == (age != "newborn")
    computed = later_results(stream, fields, age)
    assert (
        np.flatnonzero(computed["alerts"]).tolist() == np.flatnonzero(reference["alerts"]).tolist()
    )
    assert computed["alerts"][LATER_SPIKE] >= reference["alerts"][LATER_SPIKE] > 0
    if model == "universal":
        for name in ("bits", "total_bits"):
            np.testing.assert_allclose(computed[name], reference[name], rtol=1e-13, err_msg=name)
    else:
        # The calendar is another, and may do better.
        assert computed["bits"][:20] == pytest.approx(reference["bits"][:20], abs=0.05)
        assert -0.1 < computed["bits"].mean() - reference["bits"].mean() < 0.01
    for name in ("score", "field_scores"):
        drift = np.abs(computed[name] - reference[name]).mean()
        assert drift < (1 if age == "mature" else 2)


def rewritten(snapshot, change, only=None):
    """As a release with other layouts, but the same version, would have saved it."""
    state = load_state(snapshot)
    for part, key in record_places(state):
        if only in (None, key):
            part[key] = records_of(change(members_of(part[key])))
    return save_state(state)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_members_in_another_order_are_restored_by_name(model):
    snapshot = taught(model, "all", "mature").snapshot()
    swapped = rewritten(snapshot, lambda members: dict(reversed(members.items())))
    assert swapped != snapshot
    assert save_state(load_state(swapped)) == snapshot


def last_member(change):
    def changed(members):
        path, member = members.popitem()
        return members | change(path, member)

    return changed


@pytest.mark.parametrize("key", ["ranker", "detector", "memory", "pairs", "edges"])
@pytest.mark.parametrize(
    "change",
    [
        lambda path, member: {},
        lambda path, member: {path: member, "extra": member},
        lambda path, member: {"renamed": member},
        lambda path, member: {path: member.view(f"V{member.itemsize}")},
        lambda path, member: {path: member[..., 1:]},
    ],
    ids=["missing", "extra", "renamed", "retyped", "reshaped"],
)
def test_any_other_layout_is_refused(key, change):
    snapshot = rewritten(taught("universal", "all", "mature").snapshot(), last_member(change), key)
    with pytest.raises(DamagedState, match=f"{key} differs"):
        Stream.restore(snapshot)


def test_a_state_with_no_config_or_watch_migrates():
    snapshot = np.load(FORMATS / "model-1" / "adaptive-one-mature.npz")["snapshot"].tobytes()
    state = unpack(memoryview(cramjam.zstd.decompress(snapshot[14:])))
    body = bytes(cramjam.zstd.compress(pack({"n": state["n"], "fields": state["fields"]})))
    bare = load_state(snapshot[:10] + zlib.crc32(body).to_bytes(4, "little") + body)
    assert pack(bare) == pack(Stream.restore(snapshot).learned())


def test_scratch_is_not_stored():
    stream = taught("adaptive", "one", "young")
    before = stream.snapshot()
    stream.field().series.record["mixture"]["shares"] = 7
    assert stream.snapshot() == before
