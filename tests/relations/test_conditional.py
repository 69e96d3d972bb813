import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import shapes, tables
from bitspike import conditional_independence


def found(name, correlation, runs):
    rng = np.random.default_rng(0)
    drawn = (tables.confounded(name, rng, 1000, correlation) for _ in range(runs))
    return sum(conditional_independence(own, "x", "y", list(own)[2:]).dependent for own in drawn)


@pytest.mark.parametrize("name", tables.CONFOUNDERS)
def test_a_confounder_of_any_shape_is_allowed_for(name):
    assert found(name, 0, 10) <= 2
    assert found(name, 0.3, 2) == 2


@pytest.mark.parametrize("name", ["exp(z), noise 0.05", "z squared, noise 0.1"])
def test_a_steep_confounder_keeps_the_stated_alpha(name):
    assert found(name, 0, 60) <= 6


@pytest.mark.parametrize("given_kind", [np.asarray, lambda z: shapes.labels(z > 0)])
def test_a_relation_that_changes_its_sign_is_found(given_kind):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 600))
    table = {"x": x, "y": np.sign(z) * x + 1.5 * noise, "z": given_kind(z)}
    assert conditional_independence(table, "x", "y", "z").p_value < 1e-3


def test_labels_with_a_common_cause_keep_the_stated_alpha():
    rng, false = np.random.default_rng(0), 0
    for _ in range(200):
        z = rng.integers(6, size=300)
        x, y = (shapes.labels((z + rng.geometric(0.6, 300)) % 4) for _ in "xy")
        table = {"x": x, "y": y, "z": shapes.labels(z)}
        false += conditional_independence(table, "x", "y", "z", shuffle=False).dependent
    assert false <= 15


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.none() | st.integers(0, 3) | st.floats(-1e9, 1e9)] * 4), max_size=40)
)
def test_any_numbers_give_a_p_value(rows):
    table = dict(zip("xyuv", zip((0, 1, 2, 3), *rows, strict=True), strict=True))
    test = conditional_independence(table, "x", "y", ["u", "v"])
    assert 0 < test.p_value <= 1
    assert test.dependent == (test.p_value <= 0.05)
