"""Bayesian networks over a table or a stream's retained rows."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from bitspike.analysis.sample import Config, Sample, as_numbers, sample_of
from bitspike.errors import InvalidInput, NotFound
from bitspike_core.arrays import Ints
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.structure import (
    Parents,
    edge_saving,
    edges_of,
    learn_parents,
    network_saving,
    settled_edges,
)
from bitspike_core.dependence.variable import Variable
from bitspike_core.draws import seed_of
from bitspike_core.trace import RANK

MOST_ROWS, MOST_ROWS_IF_WIDE, WIDE = 20_000, 5000, 16
"""Of more rows, this many are drawn at random. Wide means more numeric fields than WIDE."""
MOST_CANDIDATES = 100
MOST_CANDIDATE_PARENTS = 8
_MEMORY_BITS, _MEMORY_BITS_PER_ROW = 2, 0.01


class Arc(msgspec.Struct, frozen=True):
    parent: str
    child: str
    directed: bool
    """False where the opposite direction would state the same independences."""
    saving_bits: float
    """What the network would lose without it."""


class Network(msgspec.Struct, frozen=True):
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


class Candidate(msgspec.Struct, frozen=True):
    name: str
    saving_bits: float
    probability: float
    """Its posterior among the candidates."""


class Views(NamedTuple):
    """Where no field remembers its past, the surprises are the values and `levels` is None."""

    surprises: Families
    levels: Families | None
    rows: Ints


def views_of(sample: Sample) -> Views:
    """A field whose last value foretells the next becomes its rank under its own forecast."""
    is_wide = sum(not sample.is_label(name) for name in sample.names) > WIDE
    drawn = np.random.default_rng(0).permutation(sample.batch.size)
    rows = np.sort(drawn[: MOST_ROWS_IF_WIDE if is_wide else MOST_ROWS])
    levels, surprises = [], []
    for name in sample.names:
        values, is_label = as_numbers(sample.values(name)), sample.is_label(name)
        levels.append(variable := Variable(values[rows], is_label, seed_of(name)))
        if sample.config.ordered:
            last = Variable(np.roll(values, 1)[rows], is_label, 0)
            memory = Families([variable, last]).saving(0, [1])
            if memory > _MEMORY_BITS + _MEMORY_BITS_PER_ROW * variable.count:
                variable = Variable(sample.coded(name).trace[RANK, rows], False, variable.seed)
        surprises.append(variable)
    return Views(Families(surprises), None if surprises == levels else Families(levels), rows)


def learn_network(
    data: Any, timestamps: Any = None, *, fields: Sequence[str] | None = None, config: Config = None
) -> Network:
    """The Bayesian network that codes the rows in the fewest bits, its own description included.

    `data` is a Stream, whose retained rows are used, or a table as `Stream.observe` takes it.
    The search is local, and gives a field at most four parents. Edges are not causes.
    """
    sample = sample_of(data, timestamps, config, fields)
    names = sample.names
    if len(names) < 2:
        return Network(min(sample.batch.size, MOST_ROWS), names, [], [], [], 0.0)
    families, levels, rows = views_of(sample)
    parents = learn_parents(families, levels)
    settled = settled_edges(parents)
    arcs = [
        Arc(names[a], names[b], (a, b) in settled, edge_saving(families, parents, a, b))
        for a, b in edges_of(parents)
    ]
    arcs.sort(key=lambda arc: -arc.saving_bits)
    edges = [(arc.parent, arc.child) for arc in arcs]
    undirected = [(arc.parent, arc.child) for arc in arcs if not arc.directed]
    return Network(len(rows), names, edges, undirected, arcs, network_saving(families, parents))


def compare_networks(
    data: Any,
    candidates: Mapping[str, Sequence[tuple[str, str]]],
    timestamps: Any = None,
    *,
    config: Config = None,
) -> list[Candidate]:
    """Rank named lists of (parent, child) edges by the criterion of `learn_network`, best first."""
    if not 0 < len(candidates) <= MOST_CANDIDATES:
        raise InvalidInput(f"give from 1 to {MOST_CANDIDATES} candidates")
    sample = sample_of(data, timestamps, config)
    networks = {name: _parents(name, edges, sample.names) for name, edges in candidates.items()}
    families = views_of(sample).surprises
    savings = {name: network_saving(families, parents) for name, parents in networks.items()}
    total = np.logaddexp2.reduce(list(savings.values()))
    return [
        Candidate(name, savings[name], float(2 ** (savings[name] - total)))
        for name in sorted(savings, key=lambda name: -savings[name])
    ]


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
