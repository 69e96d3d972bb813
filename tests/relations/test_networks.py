import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_t

from benchmarks import shapes
from bitspike import (
    InvalidInput,
    Stream,
    compare_networks,
    conditional_independence,
    joint_bits,
    learn_network,
    relate,
)
from bitspike.errors import NotFound
from bitspike_core.dependence import regression_code
from bitspike_core.dependence.ordering import best_parents
from bitspike_core.dependence.structure import edges_of, settled_edges


def skeleton(network):
    return {"".join(sorted(edge)) for edge in network.edges}


def noises(count, rows=2000):
    return np.random.default_rng(0).normal(size=(count, rows))


def exclusive_or(rows=500):
    a, b = np.random.default_rng(0).integers(2, size=(2, rows))
    return {"a": shapes.labels(a), "b": shapes.labels(b), "c": shapes.labels(a ^ b)}


def colliders(edges):
    joined = set(map(frozenset, edges))
    return {
        (a, b, child)
        for (a, child), (b, other) in itertools.permutations(edges, 2)
        if child == other and frozenset((a, b)) not in joined
    }


@given(st.sets(st.sampled_from(list(itertools.combinations(range(5), 2)))))
def test_settled_edges_are_those_of_every_equivalent_network(edges):
    turned = (
        {tuple(sorted(edge, key=order.index)) for edge in edges}
        for order in itertools.permutations(range(5))
    )
    reference = set.intersection(*(own for own in turned if colliders(own) == colliders(edges)))
    parents = [frozenset(a for a, b in edges if b == child) for child in range(5)]
    assert settled_edges(parents) == reference


@given(st.integers(0, 2**32))
def test_the_search_finds_the_best_order_of_five(seed):
    rng = np.random.default_rng(seed)
    sets = [frozenset(own) for size in (1, 2) for own in itertools.combinations(range(5), size)]
    scored = [
        {frozenset(): 0.0} | {own: rng.normal() for own in sets if child not in own}
        for child in range(5)
    ]
    reference = max(
        sum(
            max(score for own, score in scored[child].items() if own <= set(order[:place]))
            for place, child in enumerate(order)
        )
        for order in itertools.permutations(range(5))
    )
    order = np.arange(5)
    parents = best_parents(scored, order)
    assert sum(scored[child][own] for child, own in enumerate(parents)) == pytest.approx(reference)
    assert all(list(order).index(a) < list(order).index(b) for a, b in edges_of(parents))


def test_a_regressions_length_is_its_student_t_evidence():
    x, y = noises(2, 30)
    terms = np.c_[np.ones(30), x, y]
    spread = np.eye(30) + terms[:, :2] @ terms[:, :2].T / regression_code._RIDGE
    freedom = regression_code._PRIOR_ROWS
    law = multivariate_t(shape=spread * regression_code._PRIOR_SQUARES / freedom, df=freedom)
    computed = regression_code._marginal_bits((terms.T @ terms)[None], np.arange(3), 1.0)
    assert computed == pytest.approx(-law.logpdf(y) / math.log(2))


def test_a_mixed_network_is_recovered_with_what_directions_it_can_have():
    a, b, c, d, e, f = noises(6)
    kind = a > 0.3
    c = 2 * kind + b + 0.5 * c
    columns = {
        "a": shapes.labels(kind),
        "b": b,
        "c": c,
        "d": np.sin(c) + 0.3 * d,
        "e": e,
        "f": e + f,
    }
    columns["b"] = np.where(np.arange(2000) % 50, b, np.nan)
    network = learn_network(columns)
    assert set(network.edges) - set(network.undirected) == {("a", "c"), ("b", "c"), ("c", "d")}
    assert [set(edge) for edge in network.undirected] == [{"e", "f"}]


@pytest.mark.parametrize("rows", [0, 1, 20, 200, 3000])
def test_independent_columns_of_any_kind_get_no_edges(rows):
    rng = np.random.default_rng(0)
    columns = {
        "real": rng.normal(size=rows),
        "wild": rng.standard_cauchy(rows) * 1e300 / 1e6,
        "zeros": (rng.random(rows) < 0.2) * rng.lognormal(size=rows),
        "walk": rng.normal(size=rows).cumsum(),
        "other walk": rng.normal(size=rows).cumsum(),
        "constant": np.ones(rows),
        "label": shapes.labels(rng.integers(40, size=rows)),
        "id": shapes.labels(np.arange(rows)),
    }
    assert learn_network(columns).edges == []


def test_columns_that_only_echo_a_cause_are_not_joined():
    z, *noise = noises(5, 5000)
    columns = {"z": z, "a": abs(z) + 0.1 * noise[0], "b": abs(z) + 0.1 * noise[1]}
    columns |= {"c": (z > 0) + 0.3 * noise[2], "d": (z > 0) + 0.3 * noise[3]}
    assert skeleton(learn_network(columns)) == {"az", "bz", "cz", "dz"}
    assert not conditional_independence(columns, "a", "b", "z").dependent
    assert not conditional_independence(columns, "c", "d", "z").dependent


@pytest.mark.parametrize("curve", [np.exp, np.square, np.abs])
@pytest.mark.parametrize(("noise", "bystanders"), [(0.07, 0), (0.1, 0), (0.05, 15)])
def test_a_curved_common_cause_joins_no_effects(curve, noise, bystanders):
    rng, right = np.random.default_rng(0), 0
    for _ in range(runs := 3 if bystanders else 10):
        z, a, b, *others = rng.normal(size=(3 + bystanders, 1000))
        columns = {"z": z, "x": curve(z) + noise * a, "y": curve(z) + noise * b}
        right += skeleton(learn_network(columns | dict(enumerate(others)))) == {"xz", "yz"}
    assert right >= 0.9 * runs


@pytest.mark.parametrize("stairs", [np.sign, np.floor])
@pytest.mark.parametrize("rows", [300, 1000])
def test_a_staircase_joins_no_effects_though_each_reveals_the_step(stairs, rows):
    rng, right = np.random.default_rng(0), 0
    for z, a, b in rng.normal(size=(10, 3, rows)):
        columns = {"x": stairs(z) + 0.1 * a, "z": z, "y": stairs(z) + 0.1 * b}
        right += skeleton(learn_network(columns)) == {"xz", "yz"}
    assert right >= 9


def test_a_chain_through_a_staircase_stays_a_chain():
    z, a, b = noises(3, 1000)
    x = np.floor(z) + 0.1 * a
    assert skeleton(learn_network({"z": z, "x": x, "y": x + 0.1 * b})) == {"xz", "xy"}


def test_a_label_that_its_effects_reveal_keeps_its_edges():
    kind = np.random.default_rng(1).integers(3, size=340)
    means = np.array([[0, 0, 0], [0.2, 1, 0], [-3.5, 4, 3]])[kind].T
    columns = dict(zip("abc", means + noises(3, 340), strict=True))
    assert skeleton(learn_network(columns | {"k": shapes.labels(kind)})) == {"ak", "bk", "ck"}


def test_three_parents_that_tell_nothing_in_twos_are_found():
    a, b, c = np.random.default_rng(0).integers(2, size=(3, 600))
    assert len(learn_network({"a": a, "b": b, "c": c, "d": a ^ b ^ c}).edges) == 3


def test_a_restored_stream_says_that_it_has_no_rows():
    stream = Stream()
    stream.observe(exclusive_or())
    with pytest.raises(InvalidInput, match="a snapshot holds none"):
        learn_network(Stream.restore(stream.snapshot()))


def test_copies_of_a_column_make_a_tree():
    (x,) = noises(1)
    assert len(learn_network({"a": x, "b": x, "c": -x, "d": np.exp(x)}).edges) == 3


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("noise", [0, 0.005, 0.02])
def test_near_copies_make_a_tree(rows, noise):
    x, a, b = noises(3, rows)
    columns = {"x": x, "same": x, "twice": 2 * x + noise * a, "rounded": np.round(1.8 * x + 32, 2)}
    assert len(learn_network(columns | {"loose": x + b}).edges) == 4


def test_a_drifting_common_cause_explains_its_effects():
    steps, a, b = noises(3, 3000)
    z = shapes.remembering(steps, 0.95)
    stream = Stream()
    stream.observe({"z": z, "a": z + a, "b": z + b})
    assert skeleton(learn_network(stream)) == {"az", "bz"}
    assert conditional_independence(stream, "a", "b").dependent
    assert not conditional_independence(stream, "a", "b", ["z"]).dependent


def test_an_exclusive_or_is_hidden_from_pairs_and_found_given_the_third():
    found = relate(exclusive_or())
    test = conditional_independence(exclusive_or(), "a", "b", "c")
    assert not any(pair.dependent for pair in found.pairs)
    assert len(found.network.edges) == 2
    assert test.dependent
    assert test.saving_bits == pytest.approx(500, rel=0.05)
    assert test.p_value < 1e-30


def test_the_joint_measure_of_two_fields_is_the_pairs():
    x, y = shapes.correlated(0.8)(np.random.default_rng(0), 300)
    columns = {"x": x, "y": np.round(3 * y)}
    config = {"model": "universal", "fields": {"x": {"atoms": [x[50]]}, "y": {"type": "integer"}}}
    (pair,) = Stream(config).observe(columns).independence
    assert joint_bits(columns, config=config) == pytest.approx(pair.bits_xy, rel=1e-12)
    test = conditional_independence(columns, "x", "y", config=config)
    assert test.log2_bayes_factor == pytest.approx(pair.log2_bayes_factor)


def test_the_joint_measure_of_labels_is_sequential_kt():
    columns, seen, reference = exclusive_or(100), Counter(), 0
    for n, row in enumerate(zip(*columns.values(), strict=True)):
        reference -= math.log2((seen[row] + 0.5) / (n + 4))
        seen[row] += 1
    config = {"fields": {name: {"type": "category", "values": ["c0", "c1"]} for name in "abc"}}
    assert joint_bits(columns, config=config) == pytest.approx(reference)


def test_candidates_are_ranked_by_the_criterion():
    a, b, c = noises(3).cumsum(axis=0)
    chain = [("a", "b"), ("b", "c")]
    candidates = {"none": [], "full": [*chain, ("a", "c")], "chain": chain, "part": chain[:1]}
    ranked = compare_networks({"a": a, "b": b, "c": c}, candidates)
    assert [candidate.name for candidate in ranked] == ["chain", "full", "part", "none"]
    assert ranked[0].probability > 0.9
    assert sum(candidate.probability for candidate in ranked) == pytest.approx(1)
    assert ranked[-1].saving_bits == 0


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda rows: compare_networks(rows, {"m": [("a", "b"), ("b", "a")]}), "has a cycle"),
        (lambda rows: compare_networks(rows, {"m": [("a", "q")]}), "'q'.*unknown field"),
        (lambda rows: compare_networks(rows, {}), "from 1 to 100"),
        (lambda rows: conditional_independence(rows, "a", "b", "a"), "named twice"),
        (lambda rows: conditional_independence(rows, "a", "q"), "'q'.*no such field"),
        (lambda rows: relate(rows, fields=["a"]), "two columns"),
        (lambda _: relate({f"f{n}": [1.0, 2.0] for n in range(65)}), "at most 64"),
        (lambda _: relate({"a": [1.0, 2.0, math.inf], "b": [1.0, 2.0, 3.0]}), "row 2, field 'a'"),
        (lambda _: joint_bits(dict(zip("abcdef", noises(6), strict=True))), "fewer fields"),
    ],
)
def test_bad_questions_name_their_cause(question, message):
    with pytest.raises((InvalidInput, NotFound), match=message):
        question(exclusive_or())
