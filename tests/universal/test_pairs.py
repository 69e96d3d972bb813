import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bitspike.packing import pack, unpack
from bitspike_core.trace import CELL, CELL_BITS, RELATED_LINES
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.pair_cells import PairCells
from bitspike_core.universal.pairs import PairCounts
from tests.universal import naive
from tests.universal.strategies import samples

STANDARD = Domain(center=0.0, scale=1.0)


class Table:
    def __init__(self, domains, depth=5):
        self.fields = [PairCells(domain, depth) for domain in domains]
        self.counts = PairCounts()
        for field in self.fields:
            self.counts.add_field(field.capacity)

    def observe(self, columns):
        columns = np.array(columns, dtype=float)
        traces = np.empty((len(columns), RELATED_LINES, columns.shape[1]))
        for field, column, trace in zip(self.fields, columns, traces, strict=True):
            field.observe(column, trace[CELL], trace[CELL_BITS])
        self.counts.observe(traces)
        return self

    def bits(self, x=0, y=1):
        return self.counts.bits(x, y, self.fields[x].tree(), self.fields[y].tree())


@settings(max_examples=200)
@given(samples(12, 12), samples(12, 12), st.integers(1, 5))
def test_counts_give_the_closed_form(first, second, depth):
    (domain_x, x), (domain_y, y) = first, second
    reference = (
        12,
        naive.total_bits(domain_x, depth, x),
        naive.total_bits(domain_y, depth, y),
        naive.pair_bits(domain_x, domain_y, depth, x, y),
    )
    computed = Table([domain_x, domain_y], depth).observe([x, y]).bits()
    assert computed == pytest.approx(reference, abs=1e-8)


def test_large_counts_give_the_closed_form():
    x, y = np.random.default_rng(0).integers(2, size=(2, 20_000)).tolist()
    computed = Table([STANDARD] * 2, 2).observe([x, y]).bits().bits_xy
    assert computed == pytest.approx(naive.pair_bits(STANDARD, STANDARD, 2, x, y))


def test_each_pair_keeps_its_own_complete_rows():
    rng = np.random.default_rng(1)
    columns = np.where(rng.random((4, 200)) < 0.2, np.nan, rng.normal(size=(4, 200)))
    table = Table([STANDARD] * 4).observe(columns)
    for x, y in [(0, 1), (3, 1), (2, 3)]:
        complete = columns[[x, y]][:, ~np.isnan(columns[[x, y]]).any(axis=0)]
        assert table.bits(x, y) == pytest.approx(Table([STANDARD] * 2).observe(complete).bits())


def test_a_late_field_leaves_earlier_pairs_alone():
    columns = np.random.default_rng(2).normal(size=(3, 100))
    table = Table([STANDARD] * 2).observe(columns[:2, :60])
    table.fields.append(PairCells(STANDARD, 5))
    table.counts.add_field(32)
    table.observe(columns[:, 60:])
    assert table.bits() == Table([STANDARD] * 2).observe(columns[:2]).bits()
    assert table.bits(2, 0).n == 40


def test_cells_are_fixed_by_earlier_rows_only():
    x, y = np.random.default_rng(3).normal(size=(2, 100))
    x[:30] = 0
    assert Table([Domain()] * 2).observe([x[:45], y[:45]]).bits() == (0, 0, 0, 0)
    assert Table([Domain()] * 2).observe([x, y]).bits().n == 100 - 30 - 16


@given(st.lists(st.integers(0, 80), max_size=5))
def test_batches_and_restarts_change_nothing(stops):
    columns = np.random.default_rng(4).normal(size=(2, 80))
    table = Table([Domain()] * 2)
    for start, stop in pairwise([0, *sorted(stops), 80]):
        table.observe(columns[:, start:stop])
        saved = pack([part.state() for part in (*table.fields, table.counts)])
        table = Table([Domain()] * 2).observe(columns + 9)
        for part, state in zip((*table.fields, table.counts), unpack(saved), strict=True):
            part.restore(state)
    assert table.bits() == Table([Domain()] * 2).observe(columns).bits()


def test_extreme_values_cost_finite_bits():
    values = [1e308, -1e308, 5e-324, 0.0] * 10
    table = Table([Domain(), Domain(center=0.0, scale=1e-300)]).observe([values, values])
    assert table.bits().n > 0
    assert np.isfinite(table.bits()).all()


def test_joint_redundancy_per_row_vanishes_for_a_mixed_pair():
    rng = np.random.default_rng(5)
    x = rng.beta(2, 2, 300_000)
    y = rng.binomial(3, x)
    log2_density = (stats.beta.logpdf(x, 2, 2) + stats.binom.logpmf(y, 3, x)) / math.log(2)
    domains = [Domain(dyadic=True, minimum=0, maximum=1), Domain(True, False, 1, 1, 0, 3)]
    rates = [
        Table(domains, 7).observe([x[:n], y[:n]]).bits().bits_xy / n + log2_density[:n].mean()
        for n in (300, 3000, 30_000, 300_000)
    ]
    assert rates == sorted(rates, reverse=True)
    assert 0 < rates[-1] < 0.01
