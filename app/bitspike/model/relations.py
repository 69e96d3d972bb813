"""What a stream knows of each pair of its fields."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from bitspike.display.results import Displayed, Rows
from bitspike.model.config import StreamConfig
from bitspike.model.fields.base import Field
from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.dependence.bets import BLOCK, Bets, Information
from bitspike_core.dependence.broken_relations import BrokenRelations
from bitspike_core.dependence.row_sample import RowSample
from bitspike_core.dependence.selection import discovery_threshold, pair_fields, spanning_forest
from bitspike_core.dependence.shuffled_looks import SHARE, ShuffledLooks
from bitspike_core.trace import CELL, OBSERVED, RANK
from bitspike_core.universal.pairs import PairBits, PairCounts, rank_factor

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

_TEST_WEIGHT = 0.75
_TIGHT_BITS = 1.5


class Pair(msgspec.Struct, Displayed, frozen=True):
    """Two fields, against the hypothesis that they are independent. Act on `dependent`.

    >>> from bitspike import Stream
    >>> sizes = [row * 37 % 101 for row in range(100)]
    >>> (pair,) = Stream().observe({"size": sizes, "time": sizes}).independence
    >>> pair.x, pair.y, pair.dependent
    ('size', 'time', True)
    """

    x: str
    y: str
    n: int
    """The rows that hold both."""
    bits_x: float
    bits_y: float
    bits_xy: float
    log2_bayes_factor: float
    """bits_x + bits_y - bits_xy. Positive favours dependence."""
    p_independent: float
    mutual_information_bits: float
    """Per row, in what each field's own past does not foretell."""
    correlation: float
    """Of the same surprises. It gives the sign of a rising or falling relation."""
    evidence_bits: float
    """Independent fields reach b bits with chance at most 2^-b."""
    dependent: bool
    recent_evidence_bits: float
    """The same, from the last 512 to 1,024 rows."""
    recently_dependent: bool

    def plot(self) -> "Picture":
        return Pairs([self]).plot()


class Pairs(Rows[Pair]):
    def plot(self) -> "Picture":
        """The dependent pairs' mutual information, as a grid."""
        from bitspike.display.graphs import pairs_figure

        return pairs_figure(self)


class Forest(msgspec.Struct, Displayed, frozen=True):
    """The Chow-Liu forest: the most informative dependent pairs that close no loop.

    >>> from bitspike import Stream
    >>> stream, sizes = Stream(), [row * 37 % 101 for row in range(100)]
    >>> scores = stream.observe({"size": sizes, "time": sizes})
    >>> stream.forest().edges
    [('size', 'time')]
    """

    edges: list[tuple[str, str]]
    joint_bits: float
    """The code length for all the fields, each coded given its neighbour."""
    independent_bits: float
    """The same, with each field coded alone."""
    pairs: list[Pair]
    """One for each edge."""

    def _records(self) -> list[Pair]:
        return self.pairs

    def _caption(self) -> str:
        return f"Forest: {self.joint_bits:,.0f} bits; {self.independent_bits:,.0f} with no edges"

    def plot(self) -> "Picture":
        from bitspike.display.graphs import forest_figure

        return forest_figure(self)


def _log2_sum(first: float, second: float) -> float:
    return max(first, second) + math.log2(1 + 2 ** -abs(first - second))


def independence_chance(log2_bayes_factor: float, prior: float) -> float:
    return 2 ** -_log2_sum(0, log2_bayes_factor + math.log2((1 - prior) / prior))


def papers_verdict(p_independent: float) -> bool:
    """Dependent where that is the likelier, by more than rounding."""
    return p_independent < 0.5 - 1e-9


def mixed_factor(of_test: float, of_measure: float) -> float:
    """log2 of a mean of two Bayes factors, weighted so that it follows the test's verdict."""
    return _log2_sum(of_test + math.log2(_TEST_WEIGHT), of_measure + math.log2(1 - _TEST_WEIGHT))


def factor_members(pair: Pair, factor: float, config: StreamConfig) -> dict[str, Any]:
    """The members of a pair that follow from another Bayes factor."""
    return {
        "bits_xy": pair.bits_x + pair.bits_y - factor,
        "log2_bayes_factor": factor,
        "p_independent": independence_chance(factor, config.prior_independent),
    }


def forest_of(pairs: Sequence[Pair], names: list[str], alone: float, model: str) -> Forest:
    """`alone` is the code length of all the named fields, with no edges."""
    by_number = {}
    for pair in pairs:
        if pair.dependent:
            earlier, later = sorted((names.index(pair.x), names.index(pair.y)))
            by_number[math.comb(later, 2) + earlier] = pair
    weight = "log2_bayes_factor" if model == "universal" else "mutual_information_bits"
    weights = np.array([getattr(pair, weight) for pair in by_number.values()])
    numbers = spanning_forest(np.array(list(by_number), np.int64), weights, len(names))
    chosen = [by_number[number] for number in numbers.tolist()]
    saved = sum(pair.log2_bayes_factor for pair in chosen)
    return Forest([(pair.x, pair.y) for pair in chosen], alone - saved, alone, chosen)


def _on_ranks(bets: Bets, number: int) -> tuple[Information, float]:
    return bets.information(number), rank_factor(bets.rank_counts(number))


def _outruns_grids(information: Information) -> bool:
    """The bets' figure is right for a loose line, and too low for anything tighter or curved."""
    of_line = -math.log2(max(1 - information.correlation**2, 1e-9)) / 2
    return information.bits > min(1.25 * of_line + 0.02, _TIGHT_BITS)


class Relations:
    def __init__(self, config: StreamConfig) -> None:
        self.config = config
        self._fields: list[Field] = []
        self._counts = PairCounts()
        self._bets = Bets()
        self._breaks = BrokenRelations()
        self._sample = RowSample()
        self._follow_fields()

    def _follow_fields(self) -> None:
        fields = range(len(self._fields))
        self._value_lines = np.array([CELL if self._is_label(own) else OBSERVED for own in fields])
        self._known: dict[int, tuple[int, tuple[Information, float]]] = {}
        is_shuffled = not (self.config.ordered or self._is_papers)
        self._looks = ShuffledLooks(self._sample) if is_shuffled else None

    @property
    def _is_papers(self) -> bool:
        return self.config.model == "universal"

    def add_field(self, field: Field) -> None:
        self._fields.append(field)
        self._counts.add_field(field.cell_capacity)
        self._bets.add_field()
        self._breaks.add_field(is_label=self._is_label(-1))
        self._sample.add_field()
        self._follow_fields()

    def remove_field(self, field: Field) -> None:
        """The other fields' pairs keep what they have learned."""
        number = self._fields.index(field)
        del self._fields[number]
        for part in (self._counts, self._bets, self._breaks, self._sample):
            part.remove_field(number)
        self._follow_fields()

    def _is_label(self, field: int) -> bool:
        return self._fields[field].config.type == "category"

    def observe(self, traces: Floats) -> Floats:
        """Learn a (fields, lines, rows) array.

        Returns three lines: each row's broken-relation score, and the two fields to blame.
        """
        self._counts.observe(traces)
        if not self._is_papers:
            self._sample.observe(traces, self._value_lines)
        found = np.zeros((3, traces.shape[2]))
        start = 0
        while start < traces.shape[2]:
            stop = start + self._breaks.rows_until_refit
            self._breaks.observe(traces, start, found)
            self._bets.observe(traces[:, RANK, start:stop])
            if stop <= traces.shape[2]:
                self._breaks.refit(self._bets.evidence_bits(recent=True))
            start = stop
        return found

    def _evidence(self) -> Floats:
        as_they_came = self._bets.evidence_bits()
        if not self._looks:
            return as_they_came
        return np.maximum(as_they_came + math.log2(1 - SHARE), self._looks.evidence_bits())

    def pairs(self, limit: int | None = None) -> Pairs:
        """Those with the most evidence first."""
        evidence = self._evidence()
        return self._describe((-evidence).argsort(kind="stable")[:limit], evidence)

    def forest(self) -> Forest:
        evidence = self._evidence()
        least = -math.inf if self._is_papers else discovery_threshold(evidence, self.config.alpha)
        pairs = self._describe(np.flatnonzero(evidence >= least), evidence)
        names = [field.name for field in self._fields]
        return forest_of(pairs, names, self.independent_bits(), self.config.model)

    def independent_bits(self) -> float:
        return sum(map(self._field_bits, range(len(self._fields))))

    def _field_bits(self, field: int) -> float:
        """As coded in the pair that holds most of its rows."""
        others = [other for other in range(len(self._fields)) if other != field]
        shared = self._bets.rows[(pair_fields(len(self._fields)) == field).any(axis=1)]
        return self._pair_bits(field, others[shared.argmax()], jointly=False).bits_x

    def _pair_bits(self, x: int, y: int, *, jointly: bool) -> PairBits:
        trees = self._fields[x].cell_tree(), self._fields[y].cell_tree()
        return self._counts.bits(x, y, *trees, jointly=jointly)

    def _on_ranks(self, number: int, rows: int) -> tuple[Information, float]:
        """A pair's information and Bayes factor, which move only when a block of rows is full."""
        if (known := self._known.get(number)) is None or known[0] != rows // BLOCK:
            known = self._known[number] = rows // BLOCK, _on_ranks(self._bets, number)
        return known[1]

    def _describe(self, numbers: Ints, lifetime: Floats) -> Pairs:
        recent = self._bets.evidence_bits(recent=True)
        threshold = discovery_threshold(lifetime, self.config.alpha)
        recent_threshold = discovery_threshold(recent, self.config.alpha)
        is_papers, pairs = self._is_papers, Pairs()
        for number in numbers.tolist():
            x, y = pair_fields(len(self._fields))[number].tolist()
            evidence, rows = lifetime.item(number), self._bets.rows.item(number)
            dependent, are_labels = evidence >= threshold, (self._is_label(x), self._is_label(y))
            information, of_ranks = self._on_ranks(number, rows)
            if self._looks and dependent:
                shuffled = _on_ranks(self._looks.bets(), number)
                information, of_ranks = max((information, of_ranks), shuffled)
            # A grid of ranks blurs the borders between labels, where their own cells do not.
            bits = self._pair_bits(x, y, jointly=is_papers or (dependent and all(are_labels)))
            factor, bits_xy = bits.log2_bayes_factor, bits.bits_xy
            mutual_bits = max(factor / max(bits.n, 1), 0.0)
            if not is_papers:
                mutual_bits = max(mutual_bits, information.bits)
                if dependent and _outruns_grids(information):
                    sampled = self._sample.information(x, y, are_labels, self.config.ordered)
                    mutual_bits = max(mutual_bits, sampled)
                factor = mixed_factor(evidence, of_ranks)
                bits_xy = bits.bits_x + bits.bits_y - factor
            chance = independence_chance(factor, self.config.prior_independent)
            pair = Pair(
                x=self._fields[x].name,
                y=self._fields[y].name,
                n=rows,
                bits_x=bits.bits_x,
                bits_y=bits.bits_y,
                bits_xy=bits_xy,
                log2_bayes_factor=factor,
                p_independent=chance,
                mutual_information_bits=mutual_bits,
                correlation=information.correlation,
                evidence_bits=evidence,
                dependent=papers_verdict(chance) if is_papers else dependent,
                recent_evidence_bits=recent.item(number),
                recently_dependent=recent.item(number) >= recent_threshold,
            )
            pairs.append(pair)
        return pairs

    def state(self) -> State:
        return {
            "counts": self._counts.state(),
            "bets": self._bets.state(),
            "lookout": self._breaks.state(),
            "sample": self._sample.state(),
        }

    def restore(self, state: State) -> None:
        self._counts.restore(state["counts"])
        self._bets.restore(state["bets"])
        self._breaks.restore(state["lookout"])
        if "sample" in state:  # The first release kept none.
            self._sample.restore(state["sample"])
        self._follow_fields()
