"""Why a row scored high: its causes, and one sentence."""

import math
from collections.abc import Sequence
from typing import Any

from bitspike.model.fields.base import Field
from bitspike.model.incidents import Cause
from bitspike_core.arrays import Floats
from bitspike_core.trace import EXPECTED, HIGH, LOW, OBSERVED, SCORE, VIEW

_MOST_CAUSES = 10
_NOTABLE_BITS = 8.0
_LONGEST_QUOTE = 200


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number


def blame(
    fields: Sequence[Field],
    values: Sequence[Any],
    traces: Floats,
    relation: tuple[float, str, str] | None,
) -> dict[str, Any]:
    """An incident's members for one row, where `traces` has shape (fields, lines)."""
    scores = traces[:, SCORE].tolist()
    ranked = sorted(range(len(fields)), key=lambda index: -scores[index])
    top = ranked[0]
    causes = [
        Cause(fields[index].name, fields[index].views[int(traces[index, VIEW])], scores[index])
        for index in ranked[:_MOST_CAUSES]
        if scores[index] >= _NOTABLE_BITS
    ]
    if relation is not None and relation[0] > scores[top]:
        bits, *names = relation
        top = next(index for index in ranked if fields[index].name in names)
        other = names[0] if fields[top].name == names[1] else names[1]
        sentence = f"{fields[top].name} and {other} broke their usual relation"
        causes[:0] = [Cause(name, "relation", bits) for name in (fields[top].name, other)]
    else:
        sentence = fields[top].explain(values[top], traces[top])
    if others := len(
        {cause.field for cause in causes if cause.view != "relation"} - {fields[top].name}
    ):
        sentence += f"; {others} other field{'s were' if others > 1 else ' was'} also unusual"
    trace = traces[top].tolist()
    observed: float | str | None = _known(trace[OBSERVED])
    return {
        "explanation": sentence + ".",
        "field": fields[top].name,
        "observed": str(values[top])[:_LONGEST_QUOTE] if observed is None else observed,
        "expected": _known(trace[EXPECTED]),
        "low": _known(trace[LOW]),
        "high": _known(trace[HIGH]),
        "causes": tuple(causes[:_MOST_CAUSES]),
    }
