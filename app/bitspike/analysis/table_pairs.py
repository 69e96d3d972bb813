"""A table's pairs. It is looked at once, so it has a test of more power than a stream's bets."""

import math
from typing import Any

import msgspec
import numpy as np

from bitspike.analysis.other_order import OtherOrder
from bitspike.analysis.views import Views
from bitspike.model.relations import Pair, Pairs, factor_members, mixed_factor
from bitspike_core.dependence.information import mutual_information_bits
from bitspike_core.dependence.p_values import log2_bayes_factor_of
from bitspike_core.dependence.variable import Variable

_ROWS_FOR_ALL_INFORMATION, _LEAST_ROWS_FOR_INFORMATION = 1_000_000, 1000
_ROWS_FOR_A_COUNT = 5
"""Of a pair's share of those rows, one in so many has its neighbours counted."""
_SHOWN = ("x", "y", "n", "dependent", "p_value", "mutual_information_bits", "correlation")


class TablePair(Pair, frozen=True):
    """Under the default model `evidence_bits` is -log2 of the p-value."""

    p_value: float | None = None
    """Of this pair alone; `dependent` allows for the number of pairs. None if `universal`."""
    other_order: OtherOrder | None = None
    """Only where the rows' order is ambiguous, and changes the verdict."""


class TablePairs(Pairs):
    def _shown(self) -> dict[str, list[Any]]:
        is_ambiguous = any(getattr(pair, "other_order", None) for pair in self)
        names = [*_SHOWN, *["other_order"] * is_ambiguous]
        return {name: [getattr(pair, name) for pair in self] for name in names}


def papers_pairs(streamed: Pairs) -> TablePairs:
    ranked = sorted(streamed, key=lambda pair: -pair.log2_bayes_factor)
    return TablePairs(TablePair(**msgspec.structs.asdict(pair)) for pair in ranked)


def tested_pairs(streamed: Pairs, views: Views) -> TablePairs:
    """`streamed` are the pairs of a stream that saw the same rows, and give the code lengths."""
    sample, names = views.sample, views.sample.names
    other = sample.other and Views(sample.other)
    most_rows = max(
        _ROWS_FOR_ALL_INFORMATION // max(len(views.dependent), 1), _LEAST_ROWS_FOR_INFORMATION
    )
    pairs = []
    for pair in streamed:
        x, y = sorted((names.index(pair.x), names.index(pair.y)))
        number, edge = math.comb(y, 2) + x, frozenset((x, y))
        evidence, dependent = views.evidence.item(number), edge in views.dependent
        factor = mixed_factor(log2_bayes_factor_of(evidence), pair.log2_bayes_factor)
        members = msgspec.structs.asdict(pair) | factor_members(pair, factor, sample.config)
        members |= {"evidence_bits": evidence, "p_value": 2**-evidence, "dependent": dependent}
        if not sample.config.ordered:
            members |= {"recent_evidence_bits": evidence, "recently_dependent": dependent}
        first, second = (views.surprises.variables[names.index(own)] for own in (pair.x, pair.y))
        has_label = sample.is_label(pair.x) or sample.is_label(pair.y)
        members["correlation"] = 0.0 if has_label else _correlation(first, second)
        if dependent:
            members["mutual_information_bits"] = _information(first, second, most_rows, pair)
        if other and dependent != (edge in other.dependent):
            theirs = other.evidence.item(number)
            members["other_order"] = OtherOrder.of(other.sample, not dependent, theirs)
        pairs.append(TablePair(**members))
    return TablePairs(sorted(pairs, key=lambda pair: -pair.evidence_bits))


def _correlation(x: Variable, y: Variable) -> float:
    both = x.present & y.present
    if not both.any():
        return 0.0
    first, second = (scores - scores.mean() for scores in (x.scores[both], y.scores[both]))
    spread = math.sqrt((first @ first) * (second @ second))
    return float(np.clip(first @ second / spread, -1, 1)) if spread > 1e-12 else 0.0


def _information(x: Variable, y: Variable, most_rows: int, streamed: Pair) -> float:
    """From only some of the rows, a weak relation is better measured by the stream's grids."""
    rows = np.flatnonzero(x.present & y.present)
    rows = rows[:: math.ceil(len(rows) / most_rows)]
    are_labels = not x.has_order, not y.has_order
    step = max(len(rows) // max(most_rows // _ROWS_FOR_A_COUNT, _LEAST_ROWS_FOR_INFORMATION), 1)
    bits = mutual_information_bits(x.values[rows], y.values[rows], are_labels, step)
    is_whole = len(rows) == streamed.n and step == 1
    return bits if is_whole else max(bits, streamed.mutual_information_bits)
