"""Tables with no time column: which are shuffled, and which are series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz

from benchmarks import shapes, tables
from bitspike import Stream, compare_networks, conditional_independence, learn_network, relate
from bitspike_core.dependence import order_codes
from bitspike_core.dependence.row_order import read_order
from bitspike_core.dependence.variable import Variable


def verdicts(draw, rows, runs):
    rng = np.random.default_rng(0)
    drawn = (dict(zip("xy", draw(rng, rows), strict=True)) for _ in range(runs))
    return [conditional_independence(table, "x", "y") for table in drawn]


def flowers():
    """Three kinds in turn. Length and width rise together within each, and fall across them."""
    rng = np.random.default_rng(0)
    size, *noise = rng.normal(size=(4, 150))
    means = np.repeat([[0, 6, 0], [5, 1, 6], [7, 2, 9]], 50, axis=0)
    return pd.DataFrame(
        means + (size + 0.7 * np.array(noise)).T, columns=["length", "width", "petal"]
    )


def figures(found):
    pairs = [(pair.x, pair.y, pair.dependent, pair.p_value) for pair in found.pairs]
    return pairs, found.forest.edges, found.network.arcs


@pytest.mark.parametrize("name", tables.ARRANGED)
@pytest.mark.parametrize("rows", [100, 1000])
def test_an_arrangement_hides_no_dependence(name, rows):
    found = verdicts(tables.ARRANGED[name], rows, 10)
    assert all(test.dependent and test.order.startswith("shuffled") for test in found)


@pytest.mark.parametrize("name", tables.ARRANGED)
def test_a_short_arrangement_that_is_missed_shows_the_other_verdict(name):
    found = verdicts(tables.ARRANGED[name], 50, 20)
    assert sum(test.dependent for test in found) >= 15
    assert all(test.dependent or test.other_order.option == "shuffle=true" for test in found)


@pytest.mark.parametrize("name", tables.SERIES)
@pytest.mark.parametrize("rows", [50, 100, 400])
def test_undated_series_are_not_dependent(name, rows):
    assert sum(test.dependent for test in verdicts(tables.SERIES[name], rows, 30)) <= 4


@pytest.mark.parametrize(("change", "is_series"), [(40, False), (43, True)])
def test_lasting_labels_are_an_arrangement_where_they_change_together(change, is_series):
    rows = np.arange(100)
    table = {"x": shapes.labels(rows // 40), "y": shapes.labels(rows >= change)}
    assert relate(table).order.startswith("as given") == is_series


@given(st.integers(0, 2**32), st.integers(0, 120), st.floats(0, 0.95))
def test_any_columns_with_gaps_get_a_reading(seed, rows, missing):
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(3, rows)) * (rng.random((3, rows)) < rng.random((3, 1)) ** 2)
    columns = np.round(steps.cumsum(axis=1), rng.integers(3))
    columns[rng.random((3, rows)) < missing * rng.random((3, 1))] = np.nan
    variables = {str(n): Variable(own, rng.random() < 0.3, n) for n, own in enumerate(columns)}
    assert read_order(variables).column in {*variables, None}


@pytest.mark.parametrize(("persistence", "noise"), [(0.5, 0.0), (0.998, 100.0)])
def test_a_series_length_is_its_gaussian_likelihood(persistence, noise):
    line = np.random.default_rng(0).normal(size=150)
    spread = toeplitz(persistence ** np.arange(150)) / (1 - persistence**2) + noise * np.eye(150)
    reference = 150 * np.log(line @ np.linalg.solve(spread, line) / 150)
    reference += np.linalg.slogdet(spread)[1]
    computed = order_codes._filtered_nats(line, np.array([persistence]), np.array([noise]))
    assert computed == pytest.approx(reference / 2)


def test_a_table_in_blocks_gets_the_shuffled_tables_answer():
    found = relate(flowers())
    assert figures(found) == figures(relate(flowers().sample(frac=1, random_state=0)))
    (pair,) = relate(flowers()[["length", "width"]]).pairs
    assert pair.dependent
    assert (
        pair.correlation
        < 0
        < relate(flowers(), fields=[pair.x, pair.y], shuffle=False).pairs[0].correlation
    )


def test_couples_within_blocks_are_no_series():
    x, y = tables.blocks(3)(np.random.default_rng(0), 300)
    assert relate({"x": x, "y": y + np.tile([-1.5, 1.5], 150)}).order.startswith("shuffled")


@settings(max_examples=15)
@given(st.permutations(range(40)))
def test_a_shuffled_tables_answer_is_the_same_in_any_order(order):
    table = flowers()[::3][:40].round().assign(kind=shapes.labels(np.arange(40) % 3))
    assert figures(relate(table.iloc[order], shuffle=True)) == figures(relate(table, shuffle=True))


def test_an_ambiguous_order_shows_both_verdicts_until_it_is_settled():
    table = dict(zip("xy", tables.blocks(3)(np.random.default_rng(0), 300), strict=True))
    (pair,), (as_series,) = relate(table).pairs, relate(table, shuffle=False).pairs
    other = pair.other_order
    assert (pair.dependent, other.dependent, other.option) == (True, False, "shuffle=false")
    assert other.p_value == as_series.p_value
    assert as_series.other_order is relate(table, shuffle=True).pairs[0].other_order is None
    assert conditional_independence(table, "x", "y").other_order == other


def test_every_answer_reports_its_order():
    table = flowers()
    answers = (
        learn_network(table),
        conditional_independence(table, "length", "width", "petal"),
        *compare_networks(table, {"none": []}),
    )
    assert {answer.order for answer in answers} == {relate(table).order}


@pytest.mark.parametrize("batch", [1000, 7])
def test_an_unordered_stream_finds_dependence_in_sorted_rows(batch):
    x, y = shapes.correlated(0.8)(np.random.default_rng(0), 1000)
    x, y = np.sort(x), y[np.argsort(x)]
    whole, stream = Stream({"ordered": False}), Stream({"ordered": False})
    whole.observe({"x": x, "y": y})
    for start in range(0, 1000, batch):
        stream.observe({"x": x[start : start + batch], "y": y[start : start + batch]})
    (pair,) = Stream.restore(stream.snapshot()).independence()
    assert [pair] == whole.independence()
    assert pair.dependent
    assert pair.correlation == pytest.approx(0.8, abs=0.06)
    assert len(stream.forest().edges) == len(learn_network(stream).edges) == 1


def test_an_unordered_stream_finds_none_in_sorted_independent_rows():
    rng, found = np.random.default_rng(0), 0
    for x, y in rng.normal(size=(40, 2, 500)):
        (pair,) = Stream({"ordered": False}).observe({"x": np.sort(x), "y": y}).independence
        found += pair.dependent
    assert found <= 2
