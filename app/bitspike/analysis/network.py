"""Bayesian networks over a table or a stream's retained rows."""

import math
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from bitspike.analysis.order import sample_of
from bitspike.analysis.papers_measure import TOO_MANY_LEVELS, papers_families
from bitspike.analysis.sample import Config, Sample
from bitspike.analysis.views import Views, drawn_rows
from bitspike.display.results import Displayed, Rows
from bitspike.errors import InvalidInput, NotFound
from bitspike_core.dependence.false_edges import EdgeTests
from bitspike_core.dependence.families import Savings
from bitspike_core.dependence.structure import (
    Parents,
    edge_saving,
    edges_of,
    learn_parents,
    network_saving,
    settled_edges,
)

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

MOST_CANDIDATES = 100
MOST_CANDIDATE_PARENTS = 8


class Arc(msgspec.Struct, frozen=True):
    parent: str
    child: str
    directed: bool
    """False where the opposite direction would state the same independences."""
    saving_bits: float
    """What the network would lose without it."""


class Network(msgspec.Struct, Displayed, frozen=True):
    n: int
    fields: list[str]
    edges: list[tuple[str, str]]
    """Parent and child, the strongest first."""
    undirected: list[tuple[str, str]]
    """Those edges whose direction the data cannot settle."""
    arcs: list[Arc]
    """One for each edge."""
    saving_bits: float
    """How far -log2 p(model) - log2 g(data | model) lies below that of no edges."""
    order: str
    """How the rows were put in order, and why."""

    def _records(self) -> list[Arc]:
        return self.arcs

    def _caption(self) -> str:
        return f"Network: saves {self.saving_bits:,.0f} bits. {self.n:,} rows, {self.order}."

    def plot(self) -> "Picture":
        from bitspike.display.graphs import network_figure

        return network_figure(self)


class Candidate(msgspec.Struct, frozen=True):
    name: str
    saving_bits: float
    probability: float
    """Its posterior among the candidates."""
    order: str


class Candidates(Rows[Candidate]):
    def plot(self) -> "Picture":
        from bitspike.display.charts import dots_figure

        names, savings = [own.name for own in self], [own.saving_bits for own in self]
        return dots_figure(names, savings, "bits saved, against no edges")


def learn_network(
    data: Any,
    timestamps: Any = None,
    *,
    fields: Sequence[str] | None = None,
    config: Config = None,
    shuffle: bool | None = None,
) -> Network:
    """The Bayesian network that codes the rows in the fewest bits, its own description included.

    `data`, `shuffle` and the errors are as for `relate`. The search is local, and gives a field at
    most four parents. Edges are not causes.

    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> sorted(learn_network({"a": a, "b": b, "sum": a + b + noise}).edges)
    [('a', 'sum'), ('b', 'sum')]
    """
    sample = sample_of(data, timestamps, config, fields, shuffle)
    if len(sample.names) < 2:
        return Network(len(drawn_rows(sample)), sample.names, [], [], [], 0.0, sample.order)
    if sample.config.model != "universal":
        return network_of(Views(sample))
    families = papers_families(sample, drawn_rows(sample))
    return _described(sample, families.rows, families, learn_parents(families))


def network_of(views: Views) -> Network:
    sample, families = views.sample, views.surprises
    tests = EdgeTests(families, views.levels, views.dependent, sample.config.alpha)
    return _described(sample, len(views.rows), families, learn_parents(families, tests.false_edges))


def _described(sample: Sample, rows: int, families: Savings, parents: Parents) -> Network:
    names, settled = sample.names, settled_edges(parents)
    arcs = [
        Arc(names[a], names[b], (a, b) in settled, edge_saving(families, parents, a, b))
        for a, b in edges_of(parents)
    ]
    arcs.sort(key=lambda arc: -arc.saving_bits)
    edges = [(arc.parent, arc.child) for arc in arcs]
    undirected = [(arc.parent, arc.child) for arc in arcs if not arc.directed]
    saving = network_saving(families, parents)
    return Network(rows, names, edges, undirected, arcs, saving, sample.order)


def compare_networks(
    data: Any,
    candidates: Mapping[str, Sequence[tuple[str, str]]],
    timestamps: Any = None,
    *,
    config: Config = None,
    shuffle: bool | None = None,
) -> Candidates:
    """Rank named lists of (parent, child) edges by the criterion of `learn_network`, best first.

    It fails as `relate` does, and for a candidate with a cycle.

    >>> a, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> compare_networks({"a": a, "b": a + noise}, {"apart": [], "joined": [("a", "b")]})[0].name
    'joined'
    """
    if not 0 < len(candidates) <= MOST_CANDIDATES:
        raise InvalidInput(f"give from 1 to {MOST_CANDIDATES} candidates")
    sample = sample_of(data, timestamps, config, None, shuffle)
    networks = {name: _parents(name, edges, sample.names) for name, edges in candidates.items()}
    is_papers = sample.config.model == "universal"
    families = papers_families(sample, drawn_rows(sample)) if is_papers else Views(sample).surprises
    savings = {name: network_saving(families, parents) for name, parents in networks.items()}
    for name, saving in savings.items():
        if math.isinf(saving):
            raise InvalidInput(f"in candidate {name!r}, {TOO_MANY_LEVELS}")
    total = np.logaddexp2.reduce(list(savings.values()))
    return Candidates(
        Candidate(name, savings[name], float(2 ** (savings[name] - total)), sample.order)
        for name in sorted(savings, key=lambda name: -savings[name])
    )


def _parents(candidate: str, edges: Sequence[tuple[str, str]], names: list[str]) -> Parents:
    graph: dict[str, set[str]] = {name: set() for name in names}
    for parent, child in edges:
        for name in {parent, child}.difference(names):
            raise NotFound(f"candidate {candidate!r} names an unknown field", field=name)
        graph[child].add(parent)
        if len(graph[child]) > MOST_CANDIDATE_PARENTS:
            detail = f"candidate {candidate!r} gives it over {MOST_CANDIDATE_PARENTS} parents"
            raise InvalidInput(detail, field=child)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InvalidInput(f"candidate {candidate!r} has a cycle: {cycle}") from None
    return [frozenset(map(names.index, graph[name])) for name in names]
