"""The network that minimises -log p(model) - log g(data | model) (the paper's section 6)."""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np

from bitspike_core.dependence.families import Families
from bitspike_core.dependence.look_alikes import is_echo
from bitspike_core.dependence.ordering import best_parents

_MOST_PARENTS = 4
_MOST_SEARCHES = 3
_MOST_ROUNDS = 12
_MOST_FAMILIES = 25_000
"""No new round starts past this much work, which only a wide and dense network reaches."""
_MOST_NEIGHBOURS = 6
_MOST_FOR_ALL_TRIPLES = 16

Parents = list[frozenset[int]]


def edges_of(parents: Parents) -> list[tuple[int, int]]:
    return [(parent, child) for child, own in enumerate(parents) for parent in sorted(own)]


def network_saving(families: Families, parents: Parents) -> float:
    """How far the criterion lies below that of the network with no edges."""
    saved = sum(families.saving(child, own) for child, own in enumerate(parents))
    return saved - families.edge_bits * sum(map(len, parents))


def edge_saving(families: Families, parents: Parents, parent: int, child: int) -> float:
    """What the network would lose without this edge."""
    own = parents[child]
    return families.saving(child, own) - families.saving(child, own - {parent})


def neighbours(parents: Parents) -> list[set[int]]:
    return [
        {*own, *(other for other, theirs in enumerate(parents) if child in theirs)}
        for child, own in enumerate(parents)
    ]


def learn_parents(families: Families, levels: Families | None = None) -> Parents:
    """For at most 64 variables. Where `families` holds surprises, `levels` holds the values.

    Two series' surprises can stay dependent given a common cause that explains their values, so an
    edge must hold in both.
    """

    def is_false(child: int, parent: int) -> bool:
        if is_echo(families, child, parent, sorted(parents[child] - {parent})):
            return True
        shared = sorted(adjacent[child] & adjacent[parent])
        return levels is not None and any(
            levels.conditional_saving(child, parent, [cause]) < 0 for cause in shared
        )

    banned: set[frozenset[int]] = set()
    for _ in range(_MOST_SEARCHES):
        parents = _search(families, banned)
        adjacent = neighbours(parents)
        false = [edge for edge in edges_of(parents) if is_false(*edge[::-1])]
        if not false or families.measured > _MOST_FAMILIES:
            break
        # One for each child at a time: of two parents that echo each other, one is needed.
        false.sort(key=lambda edge: -edge_saving(families, parents, *edge))
        banned.update(map(frozenset, {child: (parent, child) for parent, child in false}.values()))
    return parents


def _search(families: Families, banned: set[frozenset[int]]) -> Parents:
    """Score parent sets near the best network so far, choose among all scored, and repeat."""
    count = len(families.variables)
    parents: Parents = [frozenset()] * count
    scored: list[dict[frozenset[int], float]] = [{frozenset(): 0.0} for _ in range(count)]
    order = np.arange(count)
    for _ in range(_MOST_ROUNDS):
        known = sum(map(len, scored))
        for child, proposed in _proposals(families, parents):
            chosen = frozenset(proposed)
            if not any(frozenset((child, parent)) in banned for parent in chosen):
                cost = families.edge_bits * len(chosen)
                scored[child][chosen] = families.saving(child, chosen) - cost
        if sum(map(len, scored)) == known:
            break
        parents = best_parents(scored, order)
        if families.measured > _MOST_FAMILIES:
            break
    return parents


def _proposals(families: Families, parents: Parents) -> Iterator[tuple[int, Collection[int]]]:
    everyone = range(len(parents))
    adjacent = neighbours(parents)
    for child, own in enumerate(parents):
        others = [other for other in everyone if other != child and other not in own]
        if len(own) < _MOST_PARENTS:
            yield from ((child, own | {other}) for other in others)
        for parent in sorted(own):
            nearby = adjacent[parent].intersection(others)
            yield from ((child, own - {parent} | {other}) for other in sorted(nearby))
        strongest = sorted(adjacent[child], key=lambda other: -families.saving(child, [other]))
        near = list(dict.fromkeys([*sorted(own), *strongest]))[:_MOST_NEIGHBOURS]
        for size in range(1, _MOST_PARENTS + 1):
            yield from ((child, chosen) for chosen in combinations(near, size))
    # Parents may tell nothing one at a time, as in an exclusive or.
    few = len(parents) <= _MOST_FOR_ALL_TRIPLES
    lonely = [variable for variable in everyone if few or not adjacent[variable]]
    if len(lonely) <= _MOST_FOR_ALL_TRIPLES:
        for child in lonely:
            yield from ((child, pair) for pair in combinations(lonely, 2) if child not in pair)


def settled_edges(parents: Parents) -> set[tuple[int, int]]:
    """Edges that point one way in every network with the same independences (Meek, 1995)."""
    adjacent = neighbours(parents)
    edges = edges_of(parents)
    settled = {(a, b) for a, b in edges if parents[b] - adjacent[a] - {a}}

    def is_forced(a: int, b: int) -> bool:
        into_a = {c for c in parents[a] if (c, a) in settled}
        into_b = {c for c in parents[b] if (c, b) in settled}
        unsettled = [c for c in into_b & adjacent[a] if settled.isdisjoint({(a, c), (c, a)})]
        return (
            bool(into_a - adjacent[b])
            or any((a, c) in settled for c in into_b)
            or any(d not in adjacent[c] for c, d in combinations(unsettled, 2))
        )

    while forced := [edge for edge in edges if edge not in settled and is_forced(*edge)]:
        settled.update(forced)
    return settled
