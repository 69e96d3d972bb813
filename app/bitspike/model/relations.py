"""What a stream knows of each pair of its fields."""

import math

import msgspec
import numpy as np

from bitspike.model.config import StreamConfig
from bitspike.model.fields.base import Field
from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.dependence.bets import Bets
from bitspike_core.dependence.lookout import Lookout
from bitspike_core.dependence.selection import discovery_threshold, pair_fields, spanning_forest
from bitspike_core.trace import RANK
from bitspike_core.universal.pairs import PairBits, PairCounts


class Pair(msgspec.Struct, frozen=True):
    """Two fields, against the hypothesis that they are independent. Act on `dependent`."""

    x: str
    y: str
    n: int
    """The rows that hold both."""
    bits_x: float
    bits_y: float
    bits_xy: float
    log2_bayes_factor: float
    """The paper's, which supposes rows in no order. Positive favours dependence."""
    p_independent: float
    mutual_information_bits: float
    """Per row, in what each field's own past does not foretell. An estimate from below."""
    correlation: float
    """Of the same surprises. It gives the sign of a rising or falling relation."""
    evidence_bits: float
    """Independent fields ever reach b bits with chance at most 2^-b."""
    dependent: bool
    recent_evidence_bits: float
    """The same, from the last 512 to 1,024 rows."""
    recently_dependent: bool


class Forest(msgspec.Struct, frozen=True):
    """The Chow-Liu forest: the most informative dependent pairs that close no loop."""

    edges: list[tuple[str, str]]
    joint_bits: float
    """The paper's code length for all the fields, each coded given its neighbour."""
    independent_bits: float
    """The same, with each field coded alone."""
    pairs: list[Pair]
    """One for each edge."""


def independence_chance(log2_bayes_factor: float, prior: float) -> float:
    log2_odds_against = log2_bayes_factor + math.log2((1 - prior) / prior)
    return float(2 ** -np.logaddexp2(0, log2_odds_against))


class Relations:
    def __init__(self, config: StreamConfig) -> None:
        self.config = config
        self._fields: list[Field] = []
        self._counts = PairCounts()
        self._bets = Bets()
        self._lookout = Lookout()

    def add_field(self, field: Field) -> None:
        self._fields.append(field)
        self._counts.add_field(field.cell_capacity)
        self._bets.add_field()
        self._lookout.add_field(is_label=self._is_label(-1))

    def remove_field(self, field: Field) -> None:
        """The other fields' pairs keep what they have learned."""
        number = self._fields.index(field)
        del self._fields[number]
        for part in (self._counts, self._bets, self._lookout):
            part.remove_field(number)

    def _is_label(self, field: int) -> bool:
        return self._fields[field].config.type == "category"

    def observe(self, traces: Floats) -> Floats:
        """Learn a (fields, lines, rows) array.

        Returns three lines: each row's broken-relation score, and the two fields to blame.
        """
        self._counts.observe(traces)
        found = np.zeros((3, traces.shape[2]))
        start = 0
        while start < traces.shape[2]:
            stop = start + self._lookout.rows_until_refit
            self._lookout.observe(traces, start, found)
            self._bets.observe(traces[:, RANK, start:stop])
            if stop <= traces.shape[2]:
                self._lookout.refit(self._bets.evidence_bits(recent=True))
            start = stop
        return found

    def pairs(self, limit: int | None = None) -> list[Pair]:
        """Those with the most evidence first."""
        return self._describe((-self._bets.evidence_bits()).argsort(kind="stable")[:limit])

    def forest(self) -> Forest:
        evidence = self._bets.evidence_bits()
        dependent = np.flatnonzero(evidence >= discovery_threshold(evidence, self.config.alpha))
        described = dict(zip(dependent.tolist(), self._describe(dependent), strict=True))
        information = np.array([pair.mutual_information_bits for pair in described.values()])
        chosen = spanning_forest(dependent, information, len(self._fields))
        pairs = [described[number] for number in chosen.tolist()]
        alone = sum(map(self._field_bits, range(len(self._fields))))
        saved = sum(pair.log2_bayes_factor for pair in pairs)
        return Forest([(pair.x, pair.y) for pair in pairs], alone - saved, alone, pairs)

    def _field_bits(self, field: int) -> float:
        """As coded in the pair that holds most of its rows."""
        others = [other for other in range(len(self._fields)) if other != field]
        shared = self._bets.rows[(pair_fields(len(self._fields)) == field).any(axis=1)]
        return self._pair_bits(field, others[shared.argmax()]).bits_x

    def _pair_bits(self, x: int, y: int) -> PairBits:
        return self._counts.bits(x, y, self._fields[x].cell_tree(), self._fields[y].cell_tree())

    def _describe(self, numbers: Ints) -> list[Pair]:
        lifetime, recent = self._bets.evidence_bits(), self._bets.evidence_bits(recent=True)
        threshold = discovery_threshold(lifetime, self.config.alpha)
        recent_threshold = discovery_threshold(recent, self.config.alpha)
        pairs = []
        for number in numbers.tolist():
            x, y = pair_fields(len(self._fields))[number].tolist()
            bits, information = self._pair_bits(x, y), self._bets.information(number)
            factor, mutual_bits = bits.log2_bayes_factor, information.bits
            dependent = lifetime.item(number) >= threshold
            if dependent and self._is_label(x) and self._is_label(y):
                # A grid of ranks blurs the borders between labels, where their own cells do not.
                mutual_bits = max(mutual_bits, factor / bits.n)
            pair = Pair(
                x=self._fields[x].name,
                y=self._fields[y].name,
                n=self._bets.rows.item(number),
                bits_x=bits.bits_x,
                bits_y=bits.bits_y,
                bits_xy=bits.bits_xy,
                log2_bayes_factor=factor,
                p_independent=independence_chance(factor, self.config.prior_independent),
                mutual_information_bits=mutual_bits,
                correlation=information.correlation,
                evidence_bits=lifetime.item(number),
                dependent=dependent,
                recent_evidence_bits=recent.item(number),
                recently_dependent=recent.item(number) >= recent_threshold,
            )
            pairs.append(pair)
        return pairs

    def state(self) -> State:
        return {
            "counts": self._counts.state(),
            "bets": self._bets.state(),
            "lookout": self._lookout.state(),
        }

    def restore(self, state: State) -> None:
        self._counts.restore(state["counts"])
        self._bets.restore(state["bets"])
        self._lookout.restore(state["lookout"])
