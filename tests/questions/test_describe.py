import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bitspike import InvalidInput, Stream
from bitspike.analysis.describe import describe_values
from bitspike_core.description.families import candidates, exponential, normal
from bitspike_core.description.family import Family
from bitspike_core.description.grid import steps_of
from bitspike_core.description.methods import METHODS, mmld, region_integral, wallace_freeman
from bitspike_core.description.multinomial import multinomial_message

SOURCES = {
    "normal": lambda rng, n: rng.normal(100, 10, n).round(1),
    "log-normal": lambda rng, n: rng.lognormal(2, 0.25, n).round(2),
    "exponential": lambda rng, n: rng.exponential(3, n).round(3),
    "poisson": lambda rng, n: rng.poisson(4, n).astype(float),
    "geometric": lambda rng, n: rng.geometric(0.4, n) - 1.0,
    "gamma": lambda rng, n: rng.gamma(2.5, 10, n).round(2),
    "negative-binomial": lambda rng, n: rng.negative_binomial(3, 0.5, n).astype(float),
    "student-t": lambda rng, n: (5 + 2 * rng.standard_t(2.5, n)).round(2),
    "mixture": lambda rng, n: rng.normal(4 * (rng.random(n) < 0.3)).round(2),
    "multinomial": lambda rng, n: rng.choice([1.0, 2, 5, 10, 20], n),
    "histogram": lambda rng, n: (rng.random(n) + rng.choice(4, n, p=[0.4, 0.1, 0.1, 0.4])).round(2),
}
PARAMETRIC = list(SOURCES)[:7]


def mixed(part):
    return lambda x, share, *both: share * part(x, *both[:2]) + (1 - share) * part(x, *both[2:])


def log_normal(x, median, sigma):
    return stats.lognorm.cdf(x, sigma, scale=median)


DISTRIBUTIONS = {
    "normal": stats.norm.cdf,
    "log-normal": log_normal,
    "exponential": lambda x, mean: stats.expon.cdf(x, scale=mean),
    "poisson": stats.poisson.cdf,
    "geometric": lambda x, mean: stats.geom.cdf(x, 1 / (1 + mean), loc=-1),
    "gamma": lambda x, mean, shape: stats.gamma.cdf(x, shape, scale=mean / shape),
    "negative-binomial": lambda x, mean, size: stats.nbinom.cdf(x, size, size / (size + mean)),
    "student-t": lambda x, center, scale, freedom: stats.t.cdf(x, freedom, center, scale),
    "mixture of two normals": mixed(stats.norm.cdf),
    "mixture of two log-normals": mixed(log_normal),
}


def family_of(name, values):
    return next(own.family for own in candidates(steps_of(values)) if own.name == name)


@pytest.mark.parametrize("name", PARAMETRIC)
def test_the_methods_agree_on_a_large_sample(name):
    family = family_of(name, SOURCES[name](np.random.default_rng(0), 20_000))
    closed = wallace_freeman(family)
    for message in (region_integral(family), mmld(family)):
        assert message.length == pytest.approx(closed.length, abs=0.1)
        np.testing.assert_allclose(message.high - message.low, closed.high - closed.low, rtol=0.2)


@pytest.mark.parametrize("digits", [0, 1, 4])
def test_data_lengths_are_the_probabilities_of_cells(digits):
    values = np.random.default_rng(1).gamma(4, 1.5, 300).round(digits).clip(1)
    steps = steps_of(values)
    whole = np.round(values / steps.resolution)
    for candidate in candidates(steps):
        point = candidate.family.start * 1.02
        named = candidate.to_units(point)
        ends = (whole[:, None] + [-0.5, 0.5]) * steps.resolution
        chances = np.diff(DISTRIBUTIONS[candidate.name](ends, *named))
        reference = -np.log(chances).sum()
        assert candidate.family.data_length(point) == pytest.approx(reference, abs=0.01)


def reparametrised(family, forward, backward, slope):
    """The same model and prior in other coordinates; `slope` is the derivative of `backward`."""
    ends = np.sort([forward(family.lower), forward(family.upper)], axis=0)
    return Family(
        lambda points: family.data_length(backward(points)),
        lambda points: family.log_prior(backward(points)) + np.log(abs(slope(points))).sum(axis=0),
        lambda points: family.fisher(backward(points)) * slope(points) ** 2,
        forward(family.start),
        *ends,
    )


LOGARITHM = (np.log, np.exp, np.exp)
RECIPROCAL = (np.reciprocal, np.reciprocal, lambda x: -(x**-2))
SQUARE = (lambda x: (x + 1) ** 2, lambda x: np.sqrt(x) - 1, lambda x: 0.5 / np.sqrt(x))


@pytest.mark.parametrize(
    ("make", "change"),
    [(exponential, LOGARITHM), (exponential, RECIPROCAL), (normal, SQUARE)],
    ids=["log mean", "rate", "squares"],
)
def test_mmld_is_unchanged_by_reparametrisation_and_the_plain_region_is_not(make, change):
    family = make(steps_of(np.array([3.0, 11, 20, 24, 31, 47, 150]))).family
    other = reparametrised(family, *change)
    first, second = mmld(family), mmld(other)
    assert second.length == pytest.approx(first.length, abs=0.005)
    np.testing.assert_allclose(change[1](second.estimate), first.estimate, rtol=0.02)
    ends = np.sort([change[1](second.low), change[1](second.high)], axis=0)
    np.testing.assert_allclose(ends, [first.low, first.high], rtol=0.15)
    assert abs(region_integral(other).length - region_integral(family).length) > 0.01


def test_the_mmld_region_ends_one_nat_above_its_mean():
    family = family_of("poisson", np.array([2.0, 4, 5, 9]))
    message = mmld(family)
    for end in (message.low, message.high):
        assert family.data_length(end) == pytest.approx(message.data_length + 1, abs=0.01)


def test_the_closed_form_for_two_cells_equals_the_region_integral():
    family = Family(
        lambda points: -300 * np.log(points[0]) - 700 * np.log(1 - points[0]),
        lambda points: np.zeros(points.shape[1:]),
        lambda points: 1000 / (points * (1 - points)),
        *np.array([[0.5], [1e-6], [1 - 1e-6]]),
    )
    computed = multinomial_message(np.array([300.0, 700.0]))
    assert computed.length == pytest.approx(region_integral(family).length, abs=0.01)


@pytest.mark.parametrize("name", SOURCES)
def test_the_generating_family_ranks_first(name):
    rng = np.random.default_rng(2)
    best = [describe_values(SOURCES[name](rng, 500))["models"][0]["family"] for _ in range(20)]
    same = {"exponential", "geometric"} if name in ("exponential", "geometric") else {name}
    assert sum(family in same for family in best) >= 19


def test_a_coding_region_narrows_as_the_root_of_the_sample():
    values = np.random.default_rng(3).normal(-50, 2, 10_000).round(2)
    mean, sd = describe_values(values)["models"][0]["parameters"]
    assert mean["value"] == pytest.approx(values.mean(), abs=1e-3)
    assert mean["high"] - mean["low"] == pytest.approx(math.sqrt(12) * sd["value"] / 100, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "resolution"),
    [([1, 20, 300], 1), ([0.1 + 0.2, 1.25], 0.01), ([math.pi, 1], 1e-12), ([1e20, 0], 1e8)],
)
def test_the_resolution_is_the_decimal_grid(values, resolution):
    assert describe_values(values)["resolution"] == pytest.approx(resolution)


def test_a_finer_resolution_costs_every_density_the_same():
    values = np.random.default_rng(4).lognormal(size=200)
    coarse, fine = (
        {model["name"]: model["total_bits"] for model in found["models"]}
        for found in (describe_values(values, resolution=step) for step in (2**-14, 2**-15))
    )
    for name in ("normal", "log-normal", "exponential", "histogram of 8 cells"):
        assert fine[name] - coarse[name] == pytest.approx(200, abs=0.2)


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8)
    | st.lists(st.integers(0, 3) | st.integers(0, 10**13), min_size=1, max_size=30),
    st.sampled_from(list(METHODS)),
)
def test_every_figure_is_finite_and_every_length_positive(values, method):
    found = describe_values(values, method=method)
    json.dumps(found, allow_nan=False)
    for model in found["models"]:
        assert min(model["model_bits"], model["data_bits"]) >= 0
        assert all(own["low"] <= own["value"] <= own["high"] for own in model["parameters"])


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        ([7.5] * 9, "Always 7.5."),
        (list(range(100)), "Uniform over 0 to 99."),
        (["a", "b", "c"] * 20, "Uniform over 3 labels."),
        (["ok"] * 90 + ["no"] * 9, "2 distinct values: ok (90%), no (10%)."),
        (stats.poisson(4).ppf(np.arange(0.5, 300) / 300), "Poisson, with mean 4.00 ± 0.20."),
    ],
)
def test_summary(values, summary):
    assert describe_values(values)["summary"] == summary


def test_a_stream_describes_a_counter_by_its_increases():
    counts = np.cumsum(np.random.default_rng(5).poisson(6, 500))
    stream = Stream({"fields": {"hits": {"type": "counter"}}})
    stream.observe({"hits": np.r_[counts, counts], "other": [None] * 999 + [1.0]})
    found = stream.describe("hits")
    assert (found["n"], found["models"][0]["name"]) == (998, "poisson")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([], {}, "no values"),
        ([1, math.inf], {}, "not finite"),
        ([1, 2], {"method": "best"}, "method must be"),
        ([1, 2], {"resolution": 0}, "resolution must be"),
    ],
)
def test_bad_input_is_refused(values, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        describe_values(values, **options)
