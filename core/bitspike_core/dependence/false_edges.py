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
_LEAST_ROWS, _PLAIN_BITS = 1000, 150
_MOST_FOR_EVERY_TEST = 16
"""Among more variables, only an edge's likeliest explanation gets the slow test."""


class EdgeTests:
    """Where `families` holds surprises, `levels` holds the values.

    Two series' surprises can stay dependent given a common cause that explains their values, so an
    edge must hold in both. `dependent` holds the pairs that are so with nothing given.
    """

    def __init__(
        self, families: Families, levels: Families | None, dependent: set[Edge], alpha: float
    ) -> None:
        self._families, self._levels, self._dependent = families, levels, dependent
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
            for evidence, given in self._checks(edge, [*causes, others, parents[parent]]):
                if evidence < self._needed:
                    doubts.append((evidence, edge, given))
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
        return self._families.conditional_saving(*_ends(edge), sorted(given))

    def _checks(
        self, edge: Edge, explanations: list[frozenset[int]]
    ) -> Iterator[tuple[float, frozenset[int]]]:
        """The evidence that the edge keeps given each explanation that the score could misjudge.

        A common cause tells each end as much as the other end does. Labels are coded exactly.
        """
        variables = self._families.variables
        echo = needed = _ECHO_BITS * min(variables[end].count for end in edge)
        for given in explanations:
            foretold = self._foretold(edge, given)
            if foretold <= max(self._saving(edge, ()) / 2, 0) or self._saving(edge, given) <= 0:
                continue
            if self._levels and self._levels.conditional_saving(*_ends(edge), [*given]) <= 0:
                yield 0.0, given
            elif foretold > needed and not all(variables[own].is_label for own in given):
                yield self._evidence(edge, given), given
                if len(variables) > _MOST_FOR_EVERY_TEST:
                    needed = foretold + echo

    def _measure(self, edge: Edge, given: frozenset[int]) -> float:
        """On as many rows as would show the edge plainly, if it saved what the score says.

        A curve's echo lies in the values. But series that merely drift together pass for dependent
        in those, so a pair that is not dependent by itself is judged by its surprises.
        """
        view = (edge in self._dependent and self._levels) or self._families
        rows = len(view.variables[0].values)
        share = max(_LEAST_ROWS / rows, _PLAIN_BITS / max(self._saving(edge, given), 1))
        is_used = np.random.default_rng(0).random(rows) < share
        x, y, *rest = (view.variables[own].among(is_used) for own in (*_ends(edge), *sorted(given)))
        evidence = conditional_evidence(x, y, rest)
        return math.inf if evidence is None else evidence


def _ends(edge: Edge) -> tuple[int, int]:
    return min(edge), max(edge)
