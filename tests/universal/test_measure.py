import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bitspike.packing import pack, unpack
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.measure import UniversalMeasure
from tests.universal import naive
from tests.universal.strategies import samples

STANDARD = Domain(center=0.0, scale=1.0)
finite = st.floats(allow_nan=False, allow_infinity=False)


def observe(measure, values):
    values = np.array(values, dtype=float)
    bits = np.empty(len(values))
    measure.observe(values, bits)
    return bits


def taught(domain, values, levels=16):
    measure = UniversalMeasure(domain, levels)
    observe(measure, values)
    return measure


@settings(max_examples=300)
@given(samples(), st.lists(st.floats(0.01, 100), min_size=1, max_size=8))
def test_sequential_form_equals_the_closed_form(sample, weights):
    domain, values = sample
    depth = len(weights) - 1
    computed = observe(UniversalMeasure(domain, depth, weights), values).sum()
    assert computed == pytest.approx(naive.total_bits(domain, depth, values, weights), abs=1e-8)


def test_a_level_hundreds_of_bits_behind_can_lead_again():
    domain = Domain(dyadic=True, minimum=0, maximum=1)
    spread, heaped = [k / 256 for k in range(256)] * 60, [0.0] * 1000
    measure = UniversalMeasure(domain, 8)
    first = observe(measure, spread).sum()
    assert measure.level_weights()[8] == 0
    second = observe(measure, heaped).sum()
    assert measure.level_weights()[8] == pytest.approx(1)
    assert first + second == pytest.approx(naive.total_bits(domain, 8, spread + heaped))


@settings(max_examples=100)
@given(samples(min_size=0), st.integers(0, 5))
def test_next_value_has_a_probability_law(sample, depth):
    domain, values = sample
    measure = taught(domain, values, depth)
    if domain.integer:
        x = np.arange(-100.0, 101.0)
        reference = measure.cdf(-101) + np.cumsum(measure.density(x))
        assert measure.cdf(1e300) == pytest.approx(1)
    else:
        ends = [tuple(map(float, cell)) for cell in naive.cells(domain, depth)]
        x = np.array([high for _, high in ends])
        masses = [
            integrate.quad(lambda x: measure.density(x + 1e-13)[0], *cell)[0] for cell in ends
        ]
        atoms = np.array(domain.atoms)
        reference = np.cumsum(masses) + (x[:, None] >= atoms) @ measure.density(atoms)
        assert reference[-1] == pytest.approx(1)
    np.testing.assert_allclose(measure.cdf(x), reference, atol=1e-7)


@given(samples(), st.integers(0, 12))
def test_density_is_what_the_next_value_pays(sample, depth):
    domain, (*past, value) = sample
    measure = taught(domain, past, depth)
    assert -math.log2(measure.density(value)[0]) == pytest.approx(observe(measure, [value])[0])


@given(samples(), st.floats(0.001, 0.999))
def test_quantiles_invert_the_distribution_function(sample, chance):
    measure = taught(*sample, levels=6)
    quantile = measure.quantiles(chance)
    assert measure.cdf(np.nextafter(quantile, -np.inf)) < chance <= measure.cdf(quantile)


def test_illegal_values_have_no_density():
    measure = taught(Domain(integer=True, minimum=0, maximum=9), [1, 2, 3])
    assert measure.density([-1, 2.5, 10]).tolist() == [0, 0, 0]
    assert measure.cdf([-1, 10]).tolist() == pytest.approx([0, 1])


def continuous_source(rng, n):
    values = rng.normal(size=n)
    return values, stats.norm.logpdf(values)


def discrete_source(rng, n):
    values = rng.poisson(6, n)
    return values, stats.poisson.logpmf(values, 6)


def mixed_source(rng, n):
    values = np.where(rng.random(n) < 0.3, 0, rng.exponential(size=n))
    return values, np.where(values == 0, math.log(0.3), math.log(0.7) - values)


def bounded_source(rng, n):
    values = rng.beta(2, 5, n)
    return values, stats.beta.logpdf(values, 2, 5)


@pytest.mark.parametrize(
    ("domain", "source"),
    [
        (Domain(dyadic=True, minimum=0, maximum=1), bounded_source),
        (STANDARD, continuous_source),
        (Domain(), continuous_source),
        (Domain(integer=True, center=1, scale=1, minimum=0), discrete_source),
        (Domain(integer=True), discrete_source),
        (Domain(minimum=0, atoms=(0.0,)), mixed_source),
    ],
)
def test_redundancy_per_value_vanishes(domain, source):
    values, log_density = source(np.random.default_rng(0), 300_000)
    excess = np.cumsum(observe(UniversalMeasure(domain), values) + log_density / math.log(2))
    rates = [excess[n - 1] / n for n in (300, 3000, 30_000, 300_000)]
    assert rates == sorted(rates, reverse=True)
    assert 0 < rates[-1] < 0.01


@given(
    st.sampled_from([STANDARD, Domain(), Domain(integer=True), Domain(atoms=(7.0,))]),
    st.sampled_from([3, 16, 30]),
    st.lists(st.integers(0, 1500), max_size=6),
)
def test_batches_and_restarts_change_nothing(domain, depth, stops):
    rng = np.random.default_rng(1)
    values = np.r_[[7.0] * 40, rng.standard_cauchy(1460) * 5].round(0 if domain.integer else 3)
    values[rng.random(1500) < 0.05] = np.nan
    whole = UniversalMeasure(domain, depth)
    reference = observe(whole, values)
    measure, parts = UniversalMeasure(domain, depth), []
    for start, stop in pairwise([0, *sorted(stops), 1500]):
        parts.append(observe(measure, values[start:stop]))
        saved = pack(measure.state())
        measure = taught(domain, values[::-1], depth)
        measure.restore(unpack(saved))
    assert np.concatenate(parts).tolist() == reference.tolist()
    assert pack(measure.state()) == pack(whole.state())


def test_missing_values_cost_nothing_and_teach_nothing():
    bits = observe(UniversalMeasure(Domain()), [np.nan, 1.5, np.nan, 2.5])
    assert bits.tolist()[::2] == [0, 0]
    assert bits.tolist()[1::2] == observe(UniversalMeasure(Domain()), [1.5, 2.5]).tolist()


@settings(max_examples=400)
@given(
    st.sampled_from(["real", "integer", "dyadic"]),
    st.none() | finite,
    st.none() | st.floats(5e-324, allow_infinity=False),
    st.lists(finite, min_size=2, max_size=12, unique=True),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from([0, 1, 16, 48]),
)
def test_every_figure_is_finite(kind, center, scale, values, bounded, depth):
    values = np.floor(values).tolist() if kind == "integer" else values
    has_minimum, has_maximum = (True, True) if kind == "dyadic" else bounded
    domain = Domain(
        kind == "integer",
        kind == "dyadic",
        center,
        scale,
        min(values) if has_minimum else None,
        max(values) if has_maximum else None,
    )
    measure = UniversalMeasure(domain, depth)
    bits = observe(measure, values * 2)
    figures = [bits, measure.density(values), measure.cdf(values), measure.level_weights()]
    assert np.isfinite(np.concatenate(figures)).all()


def test_a_far_value_pays_the_cauchy_tail_at_any_scale():
    bits = observe(UniversalMeasure(Domain(center=0.0, scale=1e-300), 0), [1e308])
    assert bits[0] == pytest.approx(math.log2(math.pi) + (2 * 308 + 300) * math.log2(10))


@pytest.mark.parametrize("exponent", [-900, -40, 40, 900])
def test_units_hardly_matter(exponent):
    values = np.random.default_rng(2).normal(10, 2, 600)
    reference = observe(UniversalMeasure(Domain()), values) + exponent
    computed = observe(UniversalMeasure(Domain()), values * 2.0**exponent)
    np.testing.assert_allclose(computed[1:], reference[1:], atol=1e-9)
    assert computed[0] == pytest.approx(reference[0], abs=2 * math.log2(abs(exponent)))


@pytest.mark.parametrize("domain", [Domain(), Domain(minimum=-3), Domain(center=1, atoms=(0.0,))])
def test_the_first_value_has_a_probability_law_too(domain):
    measure = UniversalMeasure(domain)
    between = integrate.quad(lambda x: measure.density(x)[0], 2, 90)[0]
    assert between == pytest.approx(np.diff(measure.cdf([2, 90]))[0])
    assert measure.cdf([-1e308, 1e308]) == pytest.approx([0, 1], abs=1e-3)
    assert -math.log2(measure.density(7)[0]) == pytest.approx(observe(measure, [7])[0])


def test_a_constant_start_is_waited_out():
    measure = taught(Domain(), [0.0] * 5000)
    observe(measure, np.random.default_rng(3).normal(1000, 0.01, 1000))
    assert measure.center == pytest.approx(1000, abs=0.01)
    assert measure.scale == pytest.approx(0.015, rel=0.4)


def test_a_constant_integer_becomes_free():
    assert observe(UniversalMeasure(Domain(integer=True)), [10**9] * 2000)[-1] < 0.01


def test_an_early_spike_costs_the_most():
    bits = observe(UniversalMeasure(Domain()), [51] * 12 + [500001] + [51] * 12)
    assert bits.argmax() == 12


def test_only_occupied_cells_are_stored():
    assert len(pack(taught(STANDARD, [0.1, 0.2, 0.3] * 1000, 48).state())) < 4000
