import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bitspike_core.table.codec import pack_block, pack_blocks, unpack_blocks

ANY_BITS = st.integers(-(2**63), 2**63 - 1).map(lambda bits: np.int64(bits).view(float))
DECIMALS = st.tuples(st.integers(-(10**9), 10**9), st.integers(0, 6)).map(
    lambda parts: parts[0] / 10 ** parts[1]
)
EDGES = st.sampled_from([0.0, -0.0, np.nan, np.inf, 5e-324, 2.0**51, -(2.0**51) + 1, 0.1 + 0.2])


@st.composite
def matrices(draw):
    rows = draw(st.integers(1, 12))
    kinds = st.sampled_from([ANY_BITS, DECIMALS, EDGES, st.floats(), DECIMALS | EDGES])
    column = kinds.flatmap(lambda kind: st.lists(kind, min_size=rows, max_size=rows))
    columns = draw(st.lists(column, min_size=1, max_size=4))
    return np.array([*columns, columns[-1]]).T.copy()


@settings(max_examples=300)
@given(matrices(), st.sets(st.integers(1, 12)))
def test_blocks_joined_end_to_end_give_back_every_bit(matrix, cuts):
    stops = np.array(sorted({cut for cut in cuts if cut < len(matrix)} | {len(matrix)}))
    joined = b"".join(pack_blocks(matrix, stops))
    assert unpack_blocks(joined, *matrix.shape).tobytes() == matrix.tobytes()


def test_regular_times_and_short_decimals_take_about_a_byte_a_row():
    values = np.random.default_rng(0).normal(100, 2, 1000).round(1)
    times = (1_700_000_000_123 + 15_000 * np.arange(1000)) / 1000
    assert len(pack_block(np.column_stack([times, values, values, 0 * values]))) < 1100
