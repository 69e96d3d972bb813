import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import shapes
from benchmarks.informative import SOURCES
from bitspike import InvalidInput, Stream, mutual_information, relate
from bitspike_core.dependence.information import mutual_information_bits

STRONG = ["20 labels that fix a number", "Sine, 4 periods, noise 0.2", "Gaussian, correlation 0.99"]


@pytest.mark.parametrize("name", [name for name in SOURCES if "8 periods" not in name])
def test_a_thousand_rows_come_near_the_truth(name):
    (draw, truth), rng = SOURCES[name], np.random.default_rng(0)
    found = [mutual_information(*draw(rng, 1000)) for _ in range(10)]
    assert np.mean(found) == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize("name", STRONG)
def test_pairs_report_strong_relations_in_full(name):
    draw, truth = SOURCES[name]
    columns = dict(zip("xy", draw(np.random.default_rng(0), 1000), strict=True))
    for (pair,) in (relate(columns).pairs, Stream().observe(columns).independence):
        assert type(pair.mutual_information_bits) is float
        assert pair.mutual_information_bits == pytest.approx(truth, abs=0.15)


def test_a_live_pairs_information_leaves_out_shared_drift():
    rng = np.random.default_rng(0)
    x, y = np.array(shapes.curve(np.square, 0.3)(rng, 1000)) + 0.05 * np.arange(1000)
    (pair,) = Stream().observe({"x": x, "y": y}).independence
    assert pair.dependent
    assert pair.mutual_information_bits < 0.6 < 3 < mutual_information(x, y)


def test_the_forest_prefers_a_tight_wave_to_a_loose_line():
    rng = np.random.default_rng(0)
    x, (a, b) = rng.uniform(-1, 1, 1000), rng.normal(size=(2, 1000))
    wave = np.sin(4 * np.pi * x)
    columns = {"x": x, "y": wave + 0.2 * a, "z": wave + 0.3 * b}
    stream = Stream()
    stream.observe(columns)
    for forest in (relate(columns).forest, stream.forest()):
        assert shapes.edge_f1(forest.edges, ["xy", "xz"]) == 1


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), min_size=1, max_size=60))
def test_it_ignores_row_order_and_rising_changes_of_scale(rows):
    x, y = np.array(rows, float).T
    found = mutual_information(x, y)
    assert 0 <= found < np.inf
    assert mutual_information(np.exp(x[::-1]), 3 * y[::-1] - 1) == found


def test_gaps_are_left_out_and_constants_tell_nothing():
    x, y = shapes.correlated(0.8)(np.random.default_rng(0), 200)
    assert mutual_information([*x, None, 1], [*y, 1, np.nan]) == mutual_information(x, y)
    assert mutual_information(x, ["same"] * 200) == 0


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [1], "has 1 values"),
        ([1, None], [None, 1], "no row has both"),
        ([], [], "no row has both"),
        ("abc", [1, 2, 3], "one sequence"),
        (np.ones((3, 2)), [1, 2, 3], "one sequence"),
    ],
)
def test_bad_input_is_refused(x, y, cause):
    with pytest.raises(InvalidInput, match=cause):
        mutual_information(x, y)


def test_counting_around_some_rows_gives_nearly_the_same():
    x, y = shapes.curve(lambda x: np.sin(12 * x), 0.2)(np.random.default_rng(0), 8000)
    every, some = (mutual_information_bits(x, y, (False, False), step) for step in (1, 4))
    assert 0 < abs(every - some) < 0.05
