import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bitspike import InvalidInput, Stream
from bitspike.packing import pack, unpack
from bitspike_core.labels import KEPT_LABELS, LabelModel, spelling_bits
from bitspike_core.trace import BITS, CELL, CELL_BITS, RANK, RELATED_LINES, SCORE
from tests.universal.naive import log_kt

DECLARED = {"fields": {"value": {"type": "category"}}}


def trace_of(model, labels, first_row=0):
    trace = np.empty((RELATED_LINES, len(labels)))
    model.observe(labels, first_row, trace)
    return trace


def named(numbers):
    return [f"label {number}" for number in numbers]


def sticky(rng, n):
    return named(np.cumsum(rng.random(n) < 0.02) % 4)


@given(st.lists(st.sampled_from("abc"), max_size=50))
def test_listed_labels_get_plain_kt(labels):
    bits = trace_of(LabelModel("abcd", 0, False), labels)[BITS]
    assert bits.sum() == pytest.approx(-log_kt(labels, 4) / math.log(2))


@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.booleans(), st.booleans())
def test_chances_sum_to_one_and_are_what_the_next_label_pays(labels, listed, drifts):
    *past, label = labels
    model = LabelModel("abcdefg" if listed else None, 0, drifts)
    trace_of(model, past)
    chances = dict(zip([*model.labels, None], model.chances(), strict=True))
    assert sum(chances.values()) == pytest.approx(1)
    chance = chances.get(label, chances[None] * 2 ** -spelling_bits(label))
    assert trace_of(model, [label])[BITS, 0] == pytest.approx(-math.log2(chance))


def test_spelling_satisfies_krafts_inequality():
    texts = ["".join(map(chr, codes)) for n in range(3) for codes in product(range(256), repeat=n)]
    assert 0.5 < sum(2 ** -spelling_bits(text) for text in texts) < 1


def test_cell_bits_are_a_law_within_the_shared_cell():
    labels = named(range(100))
    model = LabelModel(labels, 0, False)
    trace_of(model, named(np.random.default_rng(0).integers(100, size=500)))
    saved, masses = pack(model.state()), np.zeros(64)
    for label in labels:
        model.restore(unpack(saved))
        trace = trace_of(model, [label])[:, 0]
        masses[int(trace[CELL])] += 2 ** -trace[CELL_BITS]
    np.testing.assert_allclose(masses, 1)


def test_the_adaptive_model_follows_runs_and_costs_little_without_them():
    rng = np.random.default_rng(1)
    runs, shuffled = sticky(rng, 5000), named(rng.integers(4, size=5000))
    costs = {
        drifts: [trace_of(LabelModel(None, 0, drifts), x)[BITS].sum() for x in (runs, shuffled)]
        for drifts in (True, False)
    }
    assert costs[True][0] < 0.15 * costs[False][0]
    assert costs[True][1] < costs[False][1] + 2 * math.log2(5000)


def test_ranks_are_uniform_and_forget_runs():
    ranks = trace_of(LabelModel(None, 7, True), sticky(np.random.default_rng(2), 5000))[RANK]
    assert stats.kstest(ranks, "uniform").statistic < 0.03
    assert abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) < 0.05


def test_ranks_carry_dependence():
    labels = named(np.random.default_rng(3).integers(3, size=2000))
    first, second = (trace_of(LabelModel(None, seed, True), labels)[RANK] for seed in (1, 2))
    assert np.corrcoef(first, second)[0, 1] > 0.8


@pytest.mark.parametrize("exponent", [1.2, 2, 4])
def test_scores_are_rarer_than_they_claim(exponent):
    labels = named(np.random.default_rng(4).zipf(exponent, 60_000))
    scores = trace_of(LabelModel(None, 0, True), labels)[SCORE]
    for bits in (2, 6, 10):
        assert np.mean(scores >= bits) < 1.5 * 2.0**-bits


@settings(max_examples=8)
@given(st.lists(st.integers(0, 30_000), max_size=4))
def test_batches_and_restarts_change_nothing_even_when_labels_are_forgotten(stops):
    numbers = np.random.default_rng(5).zipf(1.05, 30_000)
    labels = [None if number % 11 == 0 else f"{number}" * 5 for number in numbers]
    whole, model, parts = LabelModel(None, 0, True), LabelModel(None, 0, True), []
    reference = trace_of(whole, labels)
    for start, stop in pairwise([0, *sorted(stops), len(labels)]):
        parts.append(trace_of(model, labels[start:stop], start))
        saved = pack(model.state())
        trace_of(model, ["to be rolled back"])
        model.restore(unpack(saved))
    assert whole.forgotten[0] > 0
    assert whole.chances().sum() == pytest.approx(1)
    np.testing.assert_array_equal(np.hstack(parts), reference)


def test_state_is_bounded_and_keeps_a_late_common_label():
    labels = [f"{row:0200}" if row < 50_000 or row % 10 else "common" for row in range(110_000)]
    stream = Stream()
    scores = stream.observe(labels)
    summary = stream.summary()["fields"]["value"]
    assert np.isfinite(scores.bits).all()
    assert not scores.incidents
    assert summary["labels"] <= 1.5 * KEPT_LABELS
    assert summary["commonest"]["common"] == 6000
    assert len(stream.snapshot()) < 1_500_000


def test_coin_flips_cost_a_bit_each_and_never_alert():
    scores = Stream().observe((np.random.default_rng(6).random(1000) < 0.5).tolist())
    assert np.mean(scores.bits[10:]) == pytest.approx(1, abs=0.02)
    assert not scores.incidents


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize("values", [None, named(range(4))])
def test_an_unseen_label_opens_an_incident_that_names_it(model, values):
    stream = Stream({"model": model, "fields": {"value": {"type": "category", "values": values}}})
    assert not stream.observe(named(np.random.default_rng(7).integers(3, size=5000))).incidents
    (incident,) = stream.observe("label 3").incidents
    assert incident.explanation == "value was 'label 3', a label never seen before."


def errors_at(chances, seed):
    return np.where(np.random.default_rng(seed).random(len(chances)) < chances, "error", "ok")


def opened(scores):
    return [event.incident for event in scores.events if event.kind == "opened"]


@pytest.mark.parametrize("share", [0.4, 1])
def test_a_label_that_stays_common_is_one_incident(share):
    stream = Stream()
    (incident,) = opened(stream.observe(errors_at(np.repeat([0.01, share], 10_000), 8)))
    assert incident.explanation == "value was 'error' far more often than usual."
    assert 10_000 < incident.opened_row < 10_050
    assert stream.incident is None


def test_each_outage_alerts_but_ordinary_runs_do_not():
    outages = errors_at(np.tile(np.repeat([0.01, 0.9, 0.01], [900, 30, 70]), 10), 9)
    assert len(opened(Stream().observe(outages))) == 10
    assert not opened(Stream().observe(sticky(np.random.default_rng(10), 20_000)))
    assert not opened(Stream({"ordered": False}).observe(outages))


def test_an_id_that_is_retried_does_not_alert():
    repeats = np.where(np.arange(5000) % 1000 == 999, 6, 1)
    assert not Stream().observe(named(np.repeat(np.arange(5000), repeats))).incidents


def test_a_declared_category_reads_numbers_as_labels():
    stream = Stream(DECLARED)
    stream.observe([200, 404])
    stream.observe(["200", 200.0, None, True, "true", 1, 2**70 + 1])
    counts = {"200": 3, "true": 2, "404": 1, "1": 1, str(2**70 + 1): 1}
    assert stream.summary()["fields"]["value"]["commonest"] == counts


@pytest.mark.parametrize(
    ("config", "bad", "cause"),
    [
        (None, 200, "declare the field"),
        (None, "\ud800", "not valid Unicode"),
        (None, "x" * 20_000, "more than the limit"),
        (DECLARED, ["a"], "a label is"),
        (DECLARED, math.inf, "a label is"),
        ({"fields": {"value": {"type": "category", "values": ["a"]}}}, "b", "'b' is not among"),
    ],
    ids=["number", "surrogate", "long", "list", "infinite", "unlisted"],
)
def test_a_bad_label_is_refused_by_row(config, bad, cause):
    stream = Stream(config)
    stream.observe("a")
    before = stream.snapshot()
    with pytest.raises(InvalidInput, match=f"row 1, field 'value': .*{cause}"):
        stream.observe({"value": ["a", bad]})
    assert stream.snapshot() == before
