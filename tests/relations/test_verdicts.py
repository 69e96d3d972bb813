"""A table's test of two columns: its level, its power, and that its figures agree."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import shapes, tables
from bitspike import Stream, relate
from bitspike.analysis.sample import as_numbers
from bitspike_core.dependence.p_values import step_up_threshold
from bitspike_core.dependence.pair_test import pair_evidence, permutation_moments
from bitspike_core.dependence.shapes import orthonormal
from bitspike_core.dependence.variable import Variable


def p_value(x, y):
    first, second = (Variable(as_numbers(own), isinstance(own, list), 0) for own in (x, y))
    return 2 ** -pair_evidence(first, second)


def p_values(draw, rows, runs):
    rng = np.random.default_rng(0)
    return np.array([p_value(*draw(rng, rows)) for _ in range(runs)])


def test_the_moments_are_those_of_every_permutation():
    x, y = (orthonormal(np.random.default_rng(size).lognormal(size=(7, size))) for size in (2, 3))
    totals = [((x.T @ y[list(order)]) ** 2).sum() for order in permutations(range(7))]
    leverages = tuple(((own**2).sum(axis=1) ** 2).sum() for own in (x, y))
    computed = permutation_moments(7, (2, 3), leverages)
    assert computed == pytest.approx((np.mean(totals), np.var(totals)))


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=20))
def test_many_verdicts_are_benjamini_and_hochbergs(chances):
    evidence, adjusted = -np.log2(chances), stats.false_discovery_control(chances)
    assert list(evidence >= step_up_threshold(evidence, 0.0501)) == list(adjusted <= 0.0501)


@pytest.mark.parametrize("name", tables.UNRELATED)
def test_independent_columns_are_rarely_dependent(name):
    found = p_values(tables.UNRELATED[name], 50, 600)
    assert np.mean(found < 0.05) <= 0.065
    assert np.mean(found < 0.005) <= 0.012


@pytest.mark.parametrize(
    ("name", "rows", "least"),
    [
        ("Correlation 0.5", 50, 0.9),
        ("Correlation 0.3", 100, 0.75),
        ("Weak parabola, uniform x", 100, 0.55),
    ],
)
def test_small_tables_have_power(name, rows, least):
    assert np.mean(p_values(tables.RELATED[name], rows, 200) < 0.05) >= least


@pytest.mark.parametrize("name", [name for name in shapes.DEPENDENT if "walks" not in name])
def test_any_shape_is_found(name):
    assert np.mean(p_values(shapes.DEPENDENT[name], 1000, 10) < 0.05) >= 0.9


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-99, 99)), min_size=1, max_size=40))
def test_a_p_value_ignores_scales_signs_and_which_column_is_first(rows):
    x, y = np.array(rows, float).T
    found = p_value(x, y)
    assert 0 < found <= 1
    assert p_value(y**3, -np.exp(x)) == pytest.approx(found, rel=1e-3)


def test_pairs_forest_and_network_agree_on_fifty_rows():
    rng, agreed = np.random.default_rng(0), 0
    for _ in range(10):
        x, y = shapes.correlated(0.87)(rng, 50)
        found = relate({"x": x, "y": y} | dict(zip("abcde", rng.normal(size=(5, 50)), strict=True)))
        dependent = {frozenset((pair.x, pair.y)) for pair in found.pairs if pair.dependent}
        for graph in (found.forest, found.network):
            assert frozenset("xy") in set(map(frozenset, graph.edges)) <= dependent
        agreed += len(dependent) == 1
    assert agreed >= 8


def ratings(rng, n):
    return [np.round(3 + own).clip(1, 5) for own in shapes.correlated(0.35)(rng, n)]


@pytest.mark.parametrize("draw", [shapes.correlated(0.3), ratings, shapes.correlated(0)])
@pytest.mark.parametrize("rows", [100, 1000])
def test_the_chance_of_independence_agrees_with_the_verdict(draw, rows):
    rng = np.random.default_rng(0)
    for _ in range(10):
        columns = dict(zip("xy", draw(rng, rows), strict=True))
        for pair in (*Stream().observe(columns).independence, *relate(columns).pairs):
            assert pair.p_independent < 0.5 if pair.dependent else pair.p_independent > 0.01
            assert pair.bits_x + pair.bits_y - pair.bits_xy == pytest.approx(pair.log2_bayes_factor)
