"""Why a row scored high: its causes, and one sentence."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from bitspike.model.fields.base import Field
from bitspike.model.fields.wording import explain_limit
from bitspike.model.incidents import LIMIT_VIEW, Cause
from bitspike_core.arrays import Floats
from bitspike_core.trace import (
    ACCEPTED,
    BITS,
    EXPECTED,
    HIGH,
    LOW,
    MOVED,
    NEARING,
    OBSERVED,
    SCORE,
    STANDING,
    USUAL,
    VIEW,
)

_MOST_CAUSES = 10
_NOTABLE_BITS = 8.0
_LONGEST_QUOTE = 200


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number


class Witness(NamedTuple):
    """One row as its fields saw it. `traces` has shape (fields, lines)."""

    fields: Sequence[Field]
    values: Sequence[Any]
    traces: Floats
    relation: tuple[float, str, str] | None = None

    def has_moved(self, name: str | None) -> bool:
        """Whether this row accepts a new normal, or the named field lately has."""
        return any(
            standing == ACCEPTED or (standing == MOVED and field.name == name)
            for field, standing in zip(self.fields, self.traces[:, STANDING], strict=True)
        )

    def nearing(self) -> list[int]:
        """The fields that are heading for a limit, the nearest first."""
        fields = np.flatnonzero(self.traces[:, STANDING] >= NEARING).tolist()
        return sorted(fields, key=lambda index: abs(self.traces[index, USUAL]))

    def blame_limit(self, score: float, is_timed: bool) -> dict[str, Any]:
        """An incident's members, for a row at which a limit has come near."""
        nearing = self.nearing()
        field, trace = self.fields[nearing[0]], self.traces[nearing[0]]
        causes = [Cause(self.fields[index].name, LIMIT_VIEW, score) for index in nearing]
        sentence = explain_limit(field.name, field.config, trace, is_timed)
        return self._members(nearing[0], sentence, causes)

    def blame(self, score: float, reported: Collection[str], least: float) -> dict[str, Any]:
        """An incident's members, for a row with this high score.

        A field that scores `least` is blamed before any that has been `reported` already.
        """
        fields, values, traces, relation = self
        scores = traces[:, SCORE].tolist()
        nearing = self.nearing()
        ranked = sorted(range(len(fields)), key=lambda index: (index in nearing, -scores[index]))
        fresh = (one for one in ranked if scores[one] >= least and fields[one].name not in reported)
        top = next((one for one in fresh if one not in nearing), ranked[0])
        causes = [
            Cause(fields[index].name, fields[index].views[int(traces[index, VIEW])], scores[index])
            for index in ranked[:_MOST_CAUSES]
            if scores[index] >= _NOTABLE_BITS and index not in nearing
        ]
        if relation is not None and relation[0] > max(*scores, score):
            bits, *names = relation
            top = next(index for index in ranked if fields[index].name in names)
            other = names[0] if fields[top].name == names[1] else names[1]
            sentence = f"{fields[top].name} and {other} broke their usual relation"
            causes[:0] = [Cause(name, "relation", bits) for name in (fields[top].name, other)]
        elif score > max(scores):
            sentence = f"Many fields cost more bits than usual at once, and {fields[top].name} was"
            causes.insert(0, Cause(fields[top].name, "joint code length", score))
            return self._members(top, f"{sentence} the most unusual", causes)
        else:
            sentence = fields[top].explain(values[top], traces[top])
        if others := len(
            {cause.field for cause in causes if cause.view != "relation"} - {fields[top].name}
        ):
            sentence += f"; {others} other field{'s were' if others > 1 else ' was'} also unusual"
        limits = [Cause(fields[index].name, LIMIT_VIEW, _NOTABLE_BITS) for index in nearing]
        return self._members(top, sentence, causes[: max(_MOST_CAUSES - len(limits), 1)] + limits)

    def blame_bits(self, limit: float) -> dict[str, Any]:
        """The same, for a row that only cost more than `max_bits`."""
        bits = self.traces[:, BITS]
        top = int(bits.argmax())
        name = self.fields[top].name
        sentence = f"The row cost {bits.sum():.1f} bits, more than the limit of {limit:g}"
        if len(bits) > 1:
            sentence += f"; {name} cost the most"
        return self._members(top, sentence, [Cause(name, "max_bits", float(bits[top]))])

    def _members(self, top: int, sentence: str, causes: list[Cause]) -> dict[str, Any]:
        trace = self.traces[top].tolist()
        observed: float | str | None = _known(trace[OBSERVED])
        return {
            "explanation": sentence + ".",
            "field": self.fields[top].name,
            "observed": str(self.values[top])[:_LONGEST_QUOTE] if observed is None else observed,
            "expected": _known(trace[EXPECTED]),
            "low": _known(trace[LOW]),
            "high": _known(trace[HIGH]),
            "causes": tuple(causes[:_MOST_CAUSES]),
        }
