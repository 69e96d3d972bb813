import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import shapes
from bitspike import Stream


def observed(columns, config=None):
    stream = Stream(config)
    stream.observe(columns)
    return stream


def runs(draw, count):
    rng = np.random.default_rng(0)
    return [dict(zip("xy", draw(rng, 1000), strict=True)) for _ in range(count)]


@pytest.mark.parametrize("name", shapes.INDEPENDENT)
def test_independent_fields_are_rarely_ever_dependent(name):
    ever = [shapes.ever_dependent(run)[0, 0] for run in runs(shapes.INDEPENDENT[name], 100)]
    assert sum(ever) <= 10


@pytest.mark.parametrize("name", shapes.DEPENDENT)
@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_dependence_of_any_shape_is_found(name, model):
    streams = [observed(run, {"model": model}) for run in runs(shapes.DEPENDENT[name], 40)]
    pairs = [stream.independence()[0] for stream in streams]
    # The universal model's verdict is the paper's, and the bets' evidence stands beside it.
    found = sum(p.dependent if model == "adaptive" else 2**p.evidence_bits >= 20 for p in pairs)
    assert found >= (24 if "rare" in name else 36)


@pytest.mark.parametrize("correlation", [0, 0.3, -0.6, 0.9])
def test_information_and_correlation_match_the_gaussian(correlation):
    x, y = shapes.correlated(correlation)(np.random.default_rng(0), 10_000)
    (pair,) = observed({"x": x, "y": np.exp(y)}).independence()
    true = -0.5 * math.log2(1 - correlation**2)
    assert pair.mutual_information_bits == pytest.approx(true, rel=0.12, abs=0.01)
    assert pair.correlation == pytest.approx(correlation, abs=0.04)


def test_copied_labels_share_their_whole_entropy():
    labels = shapes.labels(np.random.default_rng(0).integers(3, size=3000))
    (pair,) = observed({"x": labels, "y": labels}).independence()
    assert pair.mutual_information_bits == pytest.approx(math.log2(3), abs=0.02)


def test_recent_verdicts_follow_a_relation_that_starts_and_ends():
    rng, stream, verdicts = np.random.default_rng(0), Stream(), []
    for correlation, rows in [(0, 10_000), (0.8, 400), (0.8, 3000), (0, 1100)]:
        x, y = shapes.correlated(correlation)(rng, rows)
        (pair,) = stream.observe({"x": x, "y": y}).independence
        verdicts.append((pair.dependent, pair.recently_dependent))
    assert verdicts == [(False, False), (True, True), (True, True), (True, False)]


def test_one_true_pair_stands_out_among_64_fields():
    rng = np.random.default_rng(0)
    columns = {f"f{number:02}": rng.normal(size=1000) for number in range(70)}
    columns["f63"] += columns["f05"]
    stream = Stream()
    reply = stream.observe(columns).independence
    pairs = stream.independence()
    assert (len(pairs), reply) == (2016, pairs[:10])
    assert [(pair.x, pair.y) for pair in pairs if pair.dependent] == [("f05", "f63")]


def test_fields_that_go_missing_together_are_not_dependent():
    rng = np.random.default_rng(0)
    gaps = np.where(rng.random(2000) < 0.4, np.nan, 0)
    x, y, noise = rng.normal(size=(3, 2000)) + gaps
    pairs = observed({"x": x, "y": y, "z": x + noise}).independence()
    assert [(pair.x, pair.y) for pair in pairs if pair.dependent] == [("x", "z")]
    assert {pair.n for pair in pairs} == {np.count_nonzero(gaps == 0)}


@given(st.lists(st.integers(1, 1299), max_size=5, unique=True))
def test_any_split_and_restart_gives_the_same_results(cuts):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1300)
    y = np.where(np.arange(1300) > 1100, -x, x) + 0.05 * rng.normal(size=1300)
    y[rng.random(1300) < 0.1] = np.nan
    columns = {"x": x, "y": y, "late": [None] * 300 + shapes.labels(x[300:] > 0)}
    whole, split, scores = Stream(), Stream(), []
    reference = whole.observe(columns)
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 1300], strict=True):
        scores += list(
            split.observe({name: own[start:stop] for name, own in columns.items()}).score
        )
        split = Stream.restore(split.snapshot())
    assert any(incident.causes[0].view == "relation" for incident in reference.incidents)
    assert scores == list(reference.score)
    assert (split.independence(), split.forest()) == (whole.independence(), whole.forest())


def test_the_forest_recovers_mixed_trees_and_is_empty_without_them():
    rng, scores, stray = np.random.default_rng(0), [], 0
    for _ in range(10):
        columns, edges = shapes.mixed_tree(rng, 4000)
        forest = observed(columns).forest()
        scores.append(shapes.edge_f1(forest.edges, edges))
        assert forest.joint_bits < forest.independent_bits
        apart = {name: rng.permutation(column).tolist() for name, column in columns.items()}
        stray += len(observed(apart).forest().edges)
    assert np.mean(scores) >= 0.95
    assert stray == 0


def test_a_forest_of_two_fields_has_the_pairs_code_length():
    x, y = shapes.correlated(0.9)(np.random.default_rng(0), 1000)
    stream = observed({"x": x, "y": y})
    (pair,), forest = stream.independence(), stream.forest()
    assert forest.joint_bits == pytest.approx(pair.bits_xy)
    assert forest.independent_bits == pytest.approx(pair.bits_x + pair.bits_y)
