"""Claims behave as sets do, whether they hold single ids or arrays."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitspike.shards.claims import Claims

PARTS = st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 60), max_size=6)), max_size=3)


def build(parts):
    claims = Claims()
    for is_array, ids in parts:
        claims.add(Claims.of(np.array(ids, np.int64)) if is_array else Claims(*ids))
    return claims, {id for _, ids in parts for id in ids}


@given(PARTS, PARTS)
def test_they_meet_when_their_sets_do(first, second):
    (one, ours), (other, theirs) = build(first), build(second)
    assert one.meets(other) == bool(ours & theirs)
    assert set(one.among(np.array([*theirs], np.int64)).tolist()) == ours & theirs
    assert np.frombuffer(one.tobytes(), np.int64).tolist() == sorted(ours)
