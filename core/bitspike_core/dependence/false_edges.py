"""Edges that a network's score wants, but that a conditional test explains away.

No code follows every curve exactly, so a variable can seem to help only because it echoes a cause.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from bitspike_core.dependence.conditional_test import conditional_evidence
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.structure import Edge, Parents, edges_of, neighbours

_MOST_CAUSES = 3
_ECHO_BITS = 0.4
"""For each row. The codes follow a looser relation well enough to leave no echo."""
_LEAST_ROWS, _PLAIN_BITS = 1500, 150


class EdgeTests:
    """Where `families` holds surprises, `levels` holds the values.

    Two series' surprises can stay dependent given a common cause that explains their values, so an
    edge must hold in both. `dependent` holds the pairs that are so with nothing given.
    """

    def __init__(
        self, families: Families, levels: Families | None, dependent: set[Edge], alpha: float
    ) -> None:
        self._families, self._dependent = families, dependent
        self._views = [families] if levels is None else [families, levels]
        count = len(families.variables)
        self._needed = math.log2(max(count - 1, 1) / alpha)
        self._needed_alone = math.log2(max(math.comb(count, 2), 1) / alpha)
        self._evidence = cache(self._measure)

    def false_edges(self, parents: Parents, banned: set[Edge]) -> set[Edge]:
        """An edge explains another only while it stands: of two copies of a cause, one stays."""
        adjacent, doubts = neighbours(parents), []
        for parent, child in edges_of(parents):
            edge, others = frozenset((parent, child)), parents[child] - {parent}
            if edge not in self._dependent:
                if not others or self._evidence(edge, others) < self._needed_alone:
                    doubts.append((-1.0, edge, frozenset[int]()))
                continue
            causes = self._causes(edge, (adjacent[parent] | adjacent[child]) - edge)
            for given in (*causes, others, parents[parent]):
                if self._could_mislead(edge, given) and self._evidence(edge, given) < self._needed:
                    doubts.append((self._evidence(edge, given), edge, given))
                    break
        false: set[Edge] = set()
        for _, edge, given in sorted(doubts, key=lambda doubt: doubt[0]):
            gone = banned | false
            if not any(
                all(frozenset((end, own)) in gone for own in given) for end in edge if given
            ):
                false.add(edge)
        return false

    def _causes(self, edge: Edge, nearby: set[int]) -> Iterator[frozenset[int]]:
        """The likeliest common causes: each alone, and then the best two together."""
        strongest = sorted(sorted(nearby), key=lambda cause: -self._foretold(edge, [cause]))
        yield from (frozenset([cause]) for cause in strongest[:_MOST_CAUSES])
        yield frozenset(strongest[:2])

    def _foretold(self, edge: Edge, given: Iterable[int]) -> float:
        """The bits that the given variables save on the end of which they tell less."""
        return min(self._families.saving(end, given) for end in edge)

    def _saving(self, edge: Edge, given: Iterable[int]) -> float:
        x, y = sorted(edge)
        return self._families.conditional_saving(x, y, sorted(given))

    def _could_mislead(self, edge: Edge, given: frozenset[int]) -> bool:
        """Whether the score wants the edge given these, and both ends could be their echoes.

        Labels are coded exactly. A common cause tells each end as much as the other end does.
        """
        variables = self._families.variables
        if all(variables[own].is_label for own in given):
            return False
        least = max(
            self._saving(edge, ()) / 2, _ECHO_BITS * min(variables[end].count for end in edge)
        )
        return self._foretold(edge, given) > least and self._saving(edge, given) > 0

    def _measure(self, edge: Edge, given: frozenset[int]) -> float:
        """On as many rows as would show the edge plainly, if it saved what the score says."""
        rows = len(self._families.variables[0].values)
        share = max(_LEAST_ROWS / rows, _PLAIN_BITS / max(self._saving(edge, given), 1))
        is_used = np.random.default_rng(0).random(rows) < share
        least = math.inf
        for view in self._views:
            x, y, *rest = (
                view.variables[own].among(is_used) for own in (*sorted(edge), *sorted(given))
            )
            evidence = conditional_evidence(x, y, rest)
            least = min(least, math.inf if evidence is None else evidence)
        return least
