import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import false_discovery_control

from bitspike_core.dependence.bets import Bets
from bitspike_core.dependence.selection import discovery_threshold, pair_fields, spanning_forest


def wealth(ranks):
    bets = Bets(2)
    bets.observe(ranks)
    return 2 ** bets.evidence_bits().item(), 2 ** bets.evidence_bits(recent=True).item()


@given(st.integers(0, 2**32), st.integers(0, 300), st.floats(0.05, 1))
def test_the_next_block_is_a_fair_bet_after_any_past(seed, blocks, noise):
    rng = np.random.default_rng(seed)
    past = (rng.random(4 * blocks) + noise * rng.random((2, 4 * blocks))) / (1 + noise)
    if (4 * blocks + 4) % 512 == 0:
        past = past[:, 4:]  # The recent window would move.
    x, y = rng.random((2, 4))
    outcomes = [wealth(np.c_[past, [x, order]]) for order in itertools.permutations(y)]
    assert np.mean(outcomes, axis=0) == pytest.approx(wealth(past), rel=1e-5)


def test_a_pair_sees_only_its_own_complete_rows():
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random((4, 900)) < 0.3, np.nan, rng.random((4, 900)))
    bets = Bets(4)
    bets.observe(ranks)
    for number, fields in enumerate(pair_fields(4)):
        complete = ranks[fields][:, ~np.isnan(ranks[fields]).any(axis=0)]
        assert bets.rows[number] == complete.shape[1]
        assert 2 ** bets.evidence_bits()[number] == pytest.approx(wealth(complete)[0])


def test_evidence_stays_finite_when_an_exact_relation_reverses():
    x = np.random.default_rng(0).random(100_000)
    bets = Bets(2)
    for y in (x, 1 - x):
        bets.observe(np.array([x, y]))
        assert 10_000 < bets.evidence_bits().item() < math.inf
        assert 100 < bets.evidence_bits(recent=True).item() < math.inf


@given(st.lists(st.floats(-10, 15), min_size=1, max_size=40), st.floats(0.001, 0.5))
def test_verdicts_are_benjamini_hochberg_on_inverse_wealth(evidence, alpha):
    evidence = np.array(evidence) + 1e-7 * math.pi
    reference = false_discovery_control(np.minimum(2**-evidence, 1)) <= alpha
    assert list(evidence >= discovery_threshold(evidence, alpha)) == list(reference)


@given(st.integers(0, 2**32), st.integers(2, 12))
def test_the_forest_is_the_heaviest(seed, fields):
    rng = np.random.default_rng(seed)
    ends = pair_fields(fields)
    weights, pairs = 1 + rng.random(len(ends)), np.flatnonzero(rng.random(len(ends)) < 0.4)
    graph = np.zeros((fields, fields))
    graph[*ends[pairs].T] = -weights[pairs]
    chosen = spanning_forest(pairs, weights[pairs], fields)
    assert weights[chosen].sum() == pytest.approx(-minimum_spanning_tree(graph).sum())
