"""The network that minimises -log p(model) - log g(data | model) (the paper's section 6)."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain, combinations

import numpy as np

from bitspike_core.dependence.families import Savings
from bitspike_core.dependence.ordering import best_parents

_MOST_PARENTS = 4
_MOST_SEARCHES = 12
_MOST_ROUNDS = 12
_MOST_FAMILIES = 25_000
"""No new round starts past this much work, which only a wide and dense network reaches."""
_MOST_NEIGHBOURS = 6
_MOST_FOR_EVERY_SET = {2: 16, 3: 12, 4: 10}
"""Among this many variables, every set of that many parents is scored: under 2,000 of each."""

Parents = list[frozenset[int]]
Edge = frozenset[int]
Proposals = Iterator[tuple[int, Collection[int]]]
FalseEdges = Callable[[Parents, set[Edge]], set[Edge]]
"""Those of a network, given the edges that are banned already."""


def edges_of(parents: Parents) -> list[tuple[int, int]]:
    return [(parent, child) for child, own in enumerate(parents) for parent in sorted(own)]


def network_saving(families: Savings, parents: Parents) -> float:
    """How far the criterion lies below that of the network with no edges."""
    saved = sum(families.saving(child, own) for child, own in enumerate(parents))
    return saved - families.edge_bits * sum(map(len, parents))


def edge_saving(families: Savings, parents: Parents, parent: int, child: int) -> float:
    """What the network would lose without this edge."""
    own = parents[child]
    return families.saving(child, own) - families.saving(child, own - {parent})


def neighbours(parents: Parents) -> list[set[int]]:
    return [
        {*own, *(other for other, theirs in enumerate(parents) if child in theirs)}
        for child, own in enumerate(parents)
    ]


def learn_parents(families: Savings, false_edges: FalseEdges | None = None) -> Parents:
    """For at most 64 variables. Edges found to be false are banned, and the search goes on."""
    search = _Search(families)
    search.improve(_near_sets)  # First alone, so that the other sets can only improve on it.
    for _ in range(_MOST_SEARCHES):
        search.improve(_near_sets, _every_set)
        false = false_edges(search.parents, search.banned) if false_edges else set()
        search.ban(false)
        if not false or families.measured > _MOST_FAMILIES:
            break
    return search.parents


class _Search:
    def __init__(self, families: Savings) -> None:
        self._families = families
        self.parents: Parents = [frozenset()] * families.count
        self.banned: set[Edge] = set()
        self._scored = [{frozenset[int](): 0.0} for _ in self.parents]
        self._order = np.arange(families.count)

    def improve(self, *proposers: Callable[[Savings, Parents], Proposals]) -> None:
        """Score the sets proposed for the best network so far, choose among all, and repeat."""
        families = self._families
        for _ in range(_MOST_ROUNDS):
            for child, proposed in chain(*(own(families, self.parents) for own in proposers)):
                chosen = frozenset(proposed)
                if chosen not in self._scored[child] and self._allowed(child, chosen) == chosen:
                    cost = families.edge_bits * len(chosen)
                    self._scored[child][chosen] = families.saving(child, chosen) - cost
            before, self.parents = self.parents, best_parents(self._scored, self._order)
            if self.parents == before or families.measured > _MOST_FAMILIES:
                break

    def ban(self, edges: set[Edge]) -> None:
        self.banned |= edges
        self.parents = [self._allowed(child, own) for child, own in enumerate(self.parents)]
        for child in {end for edge in edges for end in edge}:
            scores = self._scored[child].items()
            self._scored[child] = {
                own: score for own, score in scores if self._allowed(child, own) == own
            }

    def _allowed(self, child: int, parents: frozenset[int]) -> frozenset[int]:
        return frozenset(own for own in parents if frozenset((child, own)) not in self.banned)


def _near_sets(families: Savings, parents: Parents) -> Proposals:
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


def _every_set(families: Savings, parents: Parents) -> Proposals:
    """Parents may tell nothing one at a time, as in an exclusive or.

    Where the variables are too many, those with no edge yet are tried among themselves.
    """
    everyone, adjacent = range(families.count), neighbours(parents)
    for size, most in _MOST_FOR_EVERY_SET.items():
        among = [own for own in everyone if len(parents) <= most or not adjacent[own]]
        for child in among if len(among) <= most else ():
            yield from ((child, own) for own in combinations(among, size) if child not in own)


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
