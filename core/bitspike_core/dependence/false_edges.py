"""Edges that a network's score wants, but that a conditional test explains away.

No code follows every curve exactly, so a variable can seem to help only because it echoes a cause.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bitspike_core.dependence.conditional_test import conditional_evidence
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.information import mutual_information_bits
from bitspike_core.dependence.structure import Edge, Parents, edge_saving, edges_of, neighbours
from bitspike_core.dependence.variable import Variable

_MOST_CAUSES = 3
_ECHO_BITS = 0.4
"""For each row. The codes follow a looser relation well enough to leave no echo."""
_LEAST_ROWS, _PLAIN_BITS = 1000, 150
_CLEAR_BITS = 0.12
"""A gap between two estimates of information or entropy, from that many rows."""
_GLANCE_BITS = 2
"""More is needed from a first look at a few rows, so that it adds few false edges."""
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
        self._information = cache(self._estimate_information)
        self._draws = np.random.default_rng(0).random(len(families.variables[0].values))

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
            saving = edge_saving(self._families, parents, parent, child)
            explanations = [*causes, others, parents[parent]]
            if any(self._families.variables[end].has_own_cells for end in edge):
                # A label's effects can all but fix it, and would then explain away its edges.
                explanations = [own for own in explanations if own <= others | parents[parent]]
            for evidence, given in self._checks(edge, saving, explanations):
                if evidence < self._needed:
                    doubts.append((evidence, edge, given))
                    break
        false: set[Edge] = set()
        for _, edge, given in sorted(doubts, key=lambda doubt: self._turn(*doubt)):
            gone = banned | false
            if not any(
                all(frozenset((end, own)) in gone for own in given) for end in edge if given
            ):
                false.add(edge)
        return false

    def _turn(self, evidence: float, edge: Edge, given: frozenset[int]) -> tuple[bool, float]:
        """Where edges explain each other away, the likelier cause explains first."""
        return bool(given) and not self._is_finer(edge, given), evidence

    def _is_finer(self, edge: Edge, given: frozenset[int]) -> bool:
        """Whether the given numbers have clearly more entropy than both ends, for their spread.

        Either effect of a staircase fixes the step as its cause does, so no test tells them apart.
        But a function bunches its values, which lowers that entropy.
        """
        variables = (self._levels or self._families).variables
        if any(variables[own].is_label for own in edge | given):
            return False
        ends, causes = (
            [variables[own].histogram_bits / variables[own].count for own in chosen]
            for chosen in (edge, given)
        )
        return min(causes) > max(ends) + _CLEAR_BITS

    def _causes(self, edge: Edge, nearby: set[int]) -> Iterator[frozenset[int]]:
        """The likeliest common causes: each alone, and then the best two together."""
        strongest = sorted(sorted(nearby), key=lambda cause: -self._foretold(edge, [cause]))
        # The codes underrate a sharp curve, so the cause may be neither nearby nor the strongest.
        least = self._echo_bits(edge)
        numbers = (own for own, it in enumerate(self._families.variables) if not it.has_own_cells)
        strong = (own for own in numbers if own not in edge and self._foretold(edge, [own]) > least)
        if close := [own for own in strong if self._tells_enough(edge, frozenset([own]))]:
            yield frozenset([max(close, key=lambda cause: self._sides(edge, cause)[0])])
        yield from (frozenset([cause]) for cause in strongest[:_MOST_CAUSES])
        yield frozenset(strongest[:2])

    def _tells_enough(self, edge: Edge, given: frozenset[int]) -> bool:
        """To be a common cause. The codes see only a part of that, and least in steps and waves."""
        foretold, own = self._foretold(edge, given), max(self._saving(edge, ()), 0)
        return foretold > own / 2 or (foretold > own / 3 and self._is_finer(edge, given))

    def _echo_bits(self, edge: Edge) -> float:
        return _ECHO_BITS * min(self._families.variables[end].count for end in edge)

    def _sides(self, edge: Edge, third: int) -> list[float]:
        """Its information with each end, the lesser first."""
        return sorted(self._information(frozenset((end, third))) for end in edge)

    def _is_echo(self, edge: Edge, third: int) -> bool:
        """Whether it is a blurred copy of one end, and so no cause of both.

        Of two effects of z, each seems to explain the other's edge with z, for want of power.
        """
        (lesser, greater), own = self._sides(edge, third), self._information(edge)
        rows = min(_LEAST_ROWS, *(self._families.variables[end].count for end in edge))
        return own / 2 < lesser < min(own, greater) - _CLEAR_BITS * math.sqrt(_LEAST_ROWS / rows)

    def _estimate_information(self, edge: Edge) -> float:
        x, y = ((self._levels or self._families).variables[end] for end in _ends(edge))
        rows = x.present & y.present
        rows &= self._draws * rows.sum() < _LEAST_ROWS
        are_labels = not x.has_order, not y.has_order
        return mutual_information_bits(x.values[rows], y.values[rows], are_labels)

    def _foretold(self, edge: Edge, given: Iterable[int]) -> float:
        """The bits that the given variables save on the end of which they tell less."""
        return min(self._families.saving(end, given) for end in edge)

    def _saving(self, edge: Edge, given: Iterable[int]) -> float:
        return self._families.conditional_saving(*_ends(edge), sorted(given))

    def _checks(
        self, edge: Edge, saving: float, explanations: list[frozenset[int]]
    ) -> Iterator[tuple[float, frozenset[int]]]:
        """The evidence that the edge keeps given each explanation that the score could misjudge.

        A common cause tells each end as much as the other end does. Few labels leave no echo.
        Where the score itself sees little left, and still wants the edge, two paths cancel,
        unless both ends are staircases of the cause.
        """
        variables = self._families.variables
        needed = self._echo_bits(edge)
        for given in explanations:
            foretold = self._foretold(edge, given)
            if not self._tells_enough(edge, given):
                continue
            is_little_left = self._saving(edge, given) <= min(saving, _PLAIN_BITS) / 4
            if is_little_left and not self._is_finer(edge, given):
                continue
            if self._levels and self._levels.conditional_saving(*_ends(edge), [*given]) <= 0:
                yield 0.0, given
            elif foretold > needed and not all(variables[own].has_own_cells for own in given):
                if not any(self._is_echo(edge, own) for own in given):
                    yield self._evidence(edge, given), given
                if len(variables) > _MOST_FOR_EVERY_TEST:
                    needed = foretold + self._echo_bits(edge)

    def _measure(self, edge: Edge, given: frozenset[int]) -> float:
        """On as many rows as would show the edge plainly, if it saved what the score says.

        A curve's echo lies in the values. But series that merely drift together pass for dependent
        in those, so a pair that is not dependent by itself is judged by its surprises.
        """
        view = (edge in self._dependent and self._levels) or self._families
        least = _LEAST_ROWS / len(self._draws)
        share = _PLAIN_BITS / max(self._saving(edge, given), 1)
        variables = [view.variables[own] for own in (*_ends(edge), *sorted(given))]
        # Most edges are true, and show it on the fewest rows.
        if min(share, 1) > 2 * least:
            evidence = _tested(variables, self._draws < least)
            if evidence > self._needed_alone + _GLANCE_BITS:
                return evidence
        return _tested(variables, self._draws < max(share, least))


def _tested(variables: list[Variable], rows: NDArray[np.bool_]) -> float:
    x, y, *given = (variable.among(rows) for variable in variables)
    evidence = conditional_evidence(x, y, given)
    return math.inf if evidence is None else evidence


def _ends(edge: Edge) -> tuple[int, int]:
    return min(edge), max(edge)
