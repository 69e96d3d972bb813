"""The universal model's verdicts, forest and network, against the paper's formulas by force."""

import math
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest

from bitspike import Stream, compare_networks, conditional_independence, learn_network, relate
from bitspike_core.universal.domain import Domain
from tests.universal import naive

DEPTH, ROWS, NAMES = 3, 250, "abcd"
PLACED = {"center": 0, "scale": 1}
FIELDS = {
    "a": {"type": "real", **PLACED},
    "b": {"type": "real", **PLACED},
    "c": {"type": "integer", **PLACED},
    "d": {"type": "category", "values": ["low", "high"]},
}


class Case:
    def __init__(self, seed, prior):
        rng = np.random.default_rng(seed)
        a, b, c, d = rng.normal(size=(4, ROWS))
        pulls = rng.choice([0, 0.7, 2], 4)
        b = (b + pulls[0] * a) / 2
        c = np.round((c + pulls[1] * a + pulls[2] * b) / 2).astype(int)
        d = np.where(d + pulls[3] * c > 0, "high", "low")
        self.table = {"a": a.tolist(), "b": b.tolist(), "c": c.tolist(), "d": d.tolist()}
        self.config = {"model": "universal", "fields": FIELDS, "pair_levels": DEPTH}
        self.config["prior_independent"] = prior
        self.edge_bits = math.log2(prior / (1 - prior))
        levels = {"d": [(self.table["d"], 2, 0.0)]}
        for name in "abc":
            domain = Domain(integer=name == "c", center=0.0, scale=1.0)
            levels[name] = naive.histograms(domain, DEPTH, self.table[name])
        self.bits = cache(lambda names: naive.joint_bits([levels[own] for own in names]))

    def saving(self, child, parents):
        """log2 of g(child, parents) / g(child) g(parents)."""
        if not parents:
            return 0.0
        given, both = ("".join(sorted(own)) for own in (parents, [child, *parents]))
        return self.bits(child) + self.bits(given) - self.bits(both)

    def criterion(self, edges):
        families = [(child, [a for a, b in edges if b == child]) for child in NAMES]
        return sum(self.saving(*family) for family in families) - self.edge_bits * len(edges)


@pytest.fixture(scope="module", params=range(6))
def case(request):
    return Case(request.param, 0.9 if request.param % 2 else 0.5)


def subsets(items):
    return (own for size in range(len(items) + 1) for own in combinations(items, size))


def answers(case):
    """The pairs and the forest of a stream, and of a table."""
    stream, table = Stream(case.config), relate(case.table, config=case.config)
    stream.observe(case.table)
    return (stream.independence(), stream.forest()), (table.pairs, table.forest)


def test_a_pair_is_dependent_where_that_is_the_likelier(case):
    for pairs, _ in answers(case):
        assert len(pairs) == 6
        for pair in pairs:
            factor = case.saving(pair.x, [pair.y])
            assert pair.log2_bayes_factor == pytest.approx(factor, abs=1e-7)
            assert pair.dependent == (factor > case.edge_bits)


def test_the_forest_is_the_best_of_all_forests(case):
    forests = [
        edges
        for edges in subsets(list(combinations(NAMES, 2)))
        if len(edges) < max(len({end for edge in edges for end in edge}), 1)
    ]
    best = max(forests, key=lambda edges: sum(case.saving(*own) - case.edge_bits for own in edges))
    length = sum(map(case.bits, NAMES)) - sum(case.saving(*edge) for edge in best)
    for _, forest in answers(case):
        assert {tuple(sorted(edge)) for edge in forest.edges} == set(best)
        assert forest.joint_bits == pytest.approx(length)


def test_the_network_is_the_best_of_all_networks(case):
    orders = permutations(NAMES)
    networks = {frozenset(own) for order in orders for own in subsets([*combinations(order, 2)])}
    found = learn_network(case.table, config=case.config)
    assert len(networks) == 543
    assert found.saving_bits == pytest.approx(max(map(case.criterion, networks)), abs=1e-4)
    assert found.saving_bits == pytest.approx(case.criterion(found.edges), abs=1e-4)


def test_candidates_and_conditional_tests_use_the_same_measure(case):
    edges = [("a", "c"), ("b", "c"), ("c", "d")]
    (ranked,) = compare_networks(case.table, {"own": edges}, config=case.config)
    assert ranked.saving_bits == pytest.approx(case.criterion(edges), abs=1e-4)
    test = conditional_independence(case.table, "a", "c", "b", config=case.config)
    factor = case.bits("ab") + case.bits("bc") - case.bits("abc") - case.bits("b")
    assert test.log2_bayes_factor == pytest.approx(factor, abs=1e-4)
    assert (test.dependent, test.p_value) == (factor > case.edge_bits, None)
