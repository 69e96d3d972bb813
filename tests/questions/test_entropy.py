import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import digamma, entr, polygamma

from bitspike import InvalidInput, Stream
from bitspike.analysis.entropy import estimate_entropy
from bitspike_core.entropy.gammas import trigamma, upper_gammas
from tests.universal.test_reference import REFERENCE

some_counts = st.lists(st.integers(1, 40), max_size=10)
PITMAN_YOR = {"prior": "pitman-yor"}


def mean_bits(counts, **prior):
    return estimate_entropy(counts, **prior)["posterior_mean_bits"]


@pytest.mark.parametrize("case", REFERENCE["entropy"], ids=lambda case: str(case["counts"]))
def test_reference(case):
    stream = Stream({"fields": {"value": {"type": "category"}}})
    stream.observe([str(label) for label, n in enumerate(case["counts"]) for _ in range(n)])
    computed = stream.entropy(discount=case["discount"], concentration=case["concentration"])
    assert computed["posterior_mean_bits"] == pytest.approx(case["posterior_mean_bits"], rel=1e-9)


@given(some_counts, st.floats(0, 0.95), st.floats(0.01, 100))
def test_the_posterior_mean_is_a_martingale(counts, discount, concentration):
    prior = {"discount": discount, "concentration": concentration}
    total = sum(counts) + concentration
    expected = estimate_entropy(counts, **prior)["p_new_label"] * mean_bits([*counts, 1], **prior)
    for label, count in enumerate(counts):
        following = [*counts[:label], count + 1, *counts[label + 1 :]]
        expected += (count - discount) / total * mean_bits(following, **prior)
    assert expected == pytest.approx(mean_bits(counts, **prior), rel=1e-10)


def test_it_is_a_martingale_with_the_prior_integrated_out():
    counts = [1, 2, 2, 4]
    now = estimate_entropy(counts, **PITMAN_YOR)
    weight = integral(counts, lambda d, a: 1)
    expected = now["p_new_label"] * mean_bits([*counts, 1], **PITMAN_YOR)
    for label, count in enumerate(counts):
        chance = integral(counts, lambda d, a, count=count: (count - d) / (a + 9)) / weight
        following = [*counts[:label], count + 1, *counts[label + 1 :]]
        expected += chance * mean_bits(following, **PITMAN_YOR)
    assert expected == pytest.approx(now["posterior_mean_bits"], rel=1e-4)


def integral(counts, figure):
    """Over the prior of discount d and concentration a, with the likelihood as a plain product."""

    def integrand(a, d):
        prior = 6 * (1 - d) ** 5 * 5 / ((1 + a) * (5 + math.log1p(a)) ** 2)
        chance = math.prod(a + label * d for label in range(1, len(counts)))
        chance *= math.prod(row - d for count in counts for row in range(1, count))
        chance /= math.prod(a + row for row in range(1, sum(counts)))
        return prior * chance * figure(d, a)

    return integrate.dblquad(integrand, 0, 1, 0, np.inf, epsabs=1e-16, epsrel=1e-5)[0]


@pytest.mark.parametrize("counts", [[1, 2, 2, 4], [12], [1] * 8 + [2, 3]])
def test_the_mixture_equals_adaptive_quadrature(counts):
    def mean(d, a):
        seen = sum((count - d) * digamma(count - d + 1) for count in counts)
        total = a + sum(counts)
        return digamma(total + 1) - ((a + len(counts) * d) * digamma(1 - d) + seen) / total

    reference = integral(counts, mean) / integral(counts, lambda d, a: 1) / math.log(2)
    assert mean_bits(counts, **PITMAN_YOR) == pytest.approx(reference, rel=1e-3)


@pytest.mark.parametrize("counts", [[], [3], [1, 2, 2, 4], [50, 20, 1]])
def test_spread_and_simpson_index_match_draws_from_the_posterior(counts):
    rng, discount, concentration, draws = np.random.default_rng(0), 0.2, 2.0, 8000
    unseen = concentration + len(counts) * discount
    shares = rng.dirichlet([*(count - discount for count in counts), unseen], draws)
    breaks = rng.beta(1 - discount, unseen + discount * np.arange(1, 201), (draws, 200))
    sticks = breaks * np.cumprod(np.c_[np.ones(draws), 1 - breaks[:, :-1]], axis=1)
    laws = np.c_[shares[:, :-1], shares[:, -1:] * sticks]
    entropies = entr(laws).sum(axis=1) / math.log(2)
    computed = estimate_entropy(counts, discount=discount, concentration=concentration)
    low, high = computed["interval_bits"]
    assert computed["posterior_sd_bits"] == pytest.approx(entropies.std(), rel=0.03)
    assert computed["simpson_index"] == pytest.approx((laws**2).sum(axis=1).mean(), rel=0.02)
    assert np.mean((low < entropies) & (entropies < high)) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(
    "law", [stats.geom(0.02), stats.zipfian(1.3, 20_000)], ids=["geom", "zipf"]
)
def test_both_estimators_converge(law):
    chances = law.pmf(np.arange(1, 20_001))
    truth, rng = stats.entropy(chances, base=2), np.random.default_rng(1)
    for figure in ("plugin_bits", "posterior_mean_bits"):
        errors = [
            np.mean(
                [abs(estimate_entropy(rng.multinomial(n, chances))[figure] - truth) for _ in "abc"]
            )
            for n in (100, 10_000, 1_000_000)
        ]
        assert errors == sorted(errors, reverse=True)
        assert errors[-1] < 0.02


def test_the_posterior_halves_the_error_on_a_small_sample_of_a_rich_community():
    rng = np.random.default_rng(2)
    chances = rng.dirichlet(np.full(250, 0.4))
    found = [estimate_entropy(rng.multinomial(100, chances)) for _ in range(40)]
    plugin, posterior = (
        np.std([own[figure] for own in found], mean=stats.entropy(chances, base=2))
        for figure in ("plugin_bits", "posterior_mean_bits")
    )
    assert posterior < plugin / 2


@pytest.mark.parametrize("counts", [[], [1, 1, 1], [2, 1, 1]])
def test_too_few_repeats_are_said_so(counts):
    found = estimate_entropy(counts)
    assert found["posterior_mean_bits"] is None
    assert "Too few labels repeat" in found["note"]
    assert mean_bits(counts, concentration=5) > 0


@given(st.lists(st.integers(1, 2**53), min_size=1, max_size=8), st.none() | st.floats(0, 0.999999))
def test_figures_are_finite_and_in_order(counts, discount):
    found = estimate_entropy([*counts, 3], discount=discount)
    low, high = found["interval_bits"]
    assert 0 <= low <= high < math.inf
    assert 0 < found["posterior_mean_bits"] < math.inf
    assert 0 <= found["p_new_label"] <= 1


def test_a_closed_list_has_no_unseen_labels_beyond_it():
    stream = Stream({"fields": {"value": {"type": "category", "values": ["a", "b", "c"]}}})
    stream.observe(["a"] * 5 + ["b"] * 2)
    found = stream.entropy()
    assert found["alphabet_size"] == 3
    assert found["unseen_labels_interval"] == [1, 1]
    assert found["interval_bits"][1] <= math.log2(3)
    stream.observe("c")
    assert stream.entropy()["p_new_label"] == 0


def nsb_draws(counts, size, draws=60_000):
    """Sources from a prior that is flat in the mean entropy, each weighted by its likelihood."""
    rng, weights = np.random.default_rng(3), np.geomspace(1e-4, 1e5, 4000)
    means = digamma(size * weights + 1) - digamma(weights + 1)
    weight = np.interp(rng.uniform(0, math.log(size), draws), means, weights)[:, None]
    counts = np.pad(counts, (0, size - len(counts)))
    chances = stats.dirichlet_multinomial.pmf(counts, weight.repeat(size, 1), counts.sum())
    shares = rng.gamma(counts + weight)
    return shares / shares.sum(axis=1, keepdims=True), chances / chances.sum()


@pytest.mark.parametrize(("counts", "size"), [([5, 2], 3), ([9, 4, 3, 1, 1, 1], 20)])
def test_the_dirichlet_mixture_matches_draws_from_nsb(counts, size):
    shares, weights = nsb_draws(counts, size)
    entropies = entr(shares).sum(axis=1) / math.log(2)
    found = estimate_entropy(counts, prior="dirichlet", alphabet_size=size, orders=[0.5, 2])
    assert found["posterior_mean_bits"] == pytest.approx(weights @ entropies, rel=0.01)
    assert found["posterior_sd_bits"] ** 2 == pytest.approx(
        np.cov(entropies, aweights=weights), rel=0.05
    )
    for renyi in found["renyi"]:
        order = renyi["order"]
        drawn = np.log2((shares**order).sum(axis=1)) / (1 - order)
        median = np.quantile(drawn, 0.5, weights=weights, method="inverted_cdf")
        assert renyi["bits"] == pytest.approx(median, abs=0.08)


@pytest.mark.parametrize(
    ("weights", "prior"),
    [
        (np.ones(1000), "uniform"),
        (1 / np.arange(1, 10_001), "power-law"),
        (0.98 ** np.arange(2000), None),
    ],
    ids=["uniform", "zipf", "geometric"],
)
def test_the_intervals_hold_the_truth(weights, prior):
    rng, chances = np.random.default_rng(5), weights / weights.sum()
    found = [estimate_entropy(rng.multinomial(1000, chances)) for _ in range(20)]
    for truth, intervals in [
        (stats.entropy(chances, base=2), [own["interval_bits"] for own in found]),
        (-math.log2(chances @ chances), [own["renyi"][0]["interval_bits"] for own in found]),
    ]:
        assert sum(low <= truth <= high for low, high in intervals) >= 16
    if prior:
        assert np.mean([own["priors"][prior] for own in found]) > 0.4


@pytest.mark.parametrize(
    ("exponent", "size", "rows"), [(1, 10_000, 1000), (1, 10_000, 10_000), (0.7, 3000, 5000)]
)
def test_a_known_size_keeps_a_power_law_within_its_interval(exponent, size, rows):
    rng, chances = np.random.default_rng(8), stats.zipfian.pmf(range(1, size + 1), exponent, size)
    draws, truth = rng.multinomial(rows, chances, 20), stats.entropy(chances, base=2)
    intervals = [estimate_entropy(own, alphabet_size=size)["interval_bits"] for own in draws]
    assert sum(low <= truth <= high for low, high in intervals) >= 17


@given(st.floats(0, 40).map(math.exp))
def test_trigamma_is_scipys(x):
    assert trigamma(np.array(x)) == pytest.approx(polygamma(1, x), rel=1e-13, abs=0)


@pytest.mark.parametrize(("power", "start"), [(-1.7, 0.01), (-0.4, 2.5)])
def test_the_gamma_tails_equal_quadrature(power, start):
    reference = [
        integrate.quad(lambda t, own=own: t ** (own - 1) * math.exp(-t), start, 100)[0]
        for own in power + np.arange(17)
    ]
    assert upper_gammas(np.array(power), np.array(start), 17) == pytest.approx(reference)


def test_the_unseen_labels_of_a_uniform_source_are_counted():
    found = estimate_entropy(np.random.default_rng(6).multinomial(1000, np.full(1000, 0.001)))
    low, high = found["unseen_labels_interval"]
    assert low <= 1000 - found["labels"] <= high
    assert found["unseen_labels"] == pytest.approx(1000 - found["labels"], rel=0.3)


def test_a_uniform_source_of_known_size_lies_within_its_interval():
    counts = np.random.default_rng(7).multinomial(1000, np.full(1000, 0.001))
    low, high = estimate_entropy(counts, alphabet_size=1000)["interval_bits"]
    assert low < high == math.log2(1000)


@pytest.mark.parametrize("ones", [10, 13, 19])
@pytest.mark.parametrize("pair", [(False, True), ("FALSE", "TRUE"), ("no", "yes"), (0, 1)])
def test_booleans_have_at_most_one_bit(pair, ones):
    stream = Stream()
    stream.observe([pair[row < ones] for row in range(20)])
    found = stream.entropy()
    assert 0 < found["posterior_mean_bits"] <= found["interval_bits"][1] <= 1
    assert found["alphabet_size"] == 2


def test_forgotten_labels_make_it_approximate():
    labels = [str(number) for number in np.random.default_rng(4).zipf(1.1, 60_000)]
    stream = Stream()
    stream.observe(labels)
    found = stream.entropy()
    assert found["approximate"]
    assert found["n"] == 60_000
    assert 1 <= found["posterior_mean_bits"] / mean_bits(Counter(labels)) < 1.2


def test_numbers_count_by_their_retained_values():
    stream = Stream({"history": 9})
    stream.observe([7, 7, 7, 1, 2, 2, 3, 3, 4, 4, 4, 4])
    assert stream.entropy()["posterior_mean_bits"] == mean_bits([1, 2, 2, 4])


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        ([1.5], {}, "whole numbers"),
        (["a"], {}, "whole numbers"),
        ([3], {"discount": 1}, "discount"),
        ([3], {"discount": math.nan}, "discount"),
        ([3], {"concentration": 0}, "concentration"),
        ([3], {"credibility": 95}, "credibility"),
        ([3, 2, 1], {"alphabet_size": 2}, "from the 3 labels seen"),
        ([3], {"orders": [0]}, "unseen_labels stands for order 0"),
        ([3], {"prior": "flat"}, "prior must be one of"),
        ([3], {"prior": "uniform", "discount": 0.5}, "takes no discount"),
    ],
)
def test_bad_input_is_refused(counts, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        estimate_entropy(counts, **options)
