"""From the scores of a row's fields to the row's own."""

import math

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel
from bitspike_core.trace import BITS, OBSERVED, SCORE

_NOTABLE = 10.0
_FEW_EVENTS = 5.0


@inlined
def _events_behind(traces: Floats, row: int, field: int) -> int:
    """The field that counts a few events of which this one is the share, or else -1."""
    share = traces[field, OBSERVED, row]
    for part in range(len(traces)):
        events = traces[part, OBSERVED, row]
        if part == field or not 0.0 < events < _FEW_EVENTS or events % 1.0:
            continue
        for whole in range(len(traces)):
            total = traces[whole, OBSERVED, row]
            if whole != field and whole != part and total >= events and not total % 1.0:
                ratio = share * total / events
                if abs(ratio - 1.0) < 0.02 or abs(ratio - 100.0) < 2.0:
                    return part
    return -1


@inlined
def _chance_of_picking(fields: int, rare_fields: int) -> float:
    """In bits: the rarest of n things is n times less rare than it looks (Simes's correction).

    Past 8, each doubling costs more, since among many real metrics one is always misbehaving.
    """
    bits = math.log2(fields / rare_fields)
    return bits + 1.5 * max(bits - 3.0, 0.0)


@kernel
def combine_fields(traces: Floats, relation_scores: Floats, totals: Floats) -> None:
    """Fill each row's BITS with its fields' sum, and its SCORE with the rarest thing in it."""
    for row in range(traces.shape[2]):
        bits, highest, present = 0.0, 0.0, 0
        scores = traces[:, SCORE, row]
        for field in range(len(scores)):
            # One error in three requests is 33%, but is no more than one error.
            part = _events_behind(traces, row, field) if scores[field] > _NOTABLE else -1
            if part >= 0:
                scores[field] = min(scores[field], scores[part])
            bits += traces[field, BITS, row]
            highest = max(highest, scores[field])
            present += traces[field, BITS, row] != 0.0 or scores[field] != 0.0
        # The relations have paid for their own number, and pay one bit for being a second test.
        score = max(relation_scores[row] - 1.0, 0.0)
        for candidate in scores:
            if candidate > score and candidate >= min(highest, _NOTABLE):
                as_rare = 0
                for other in scores:
                    as_rare += other >= candidate
                score = max(score, candidate - _chance_of_picking(present, as_rare))
        totals[BITS, row], totals[SCORE, row] = bits, score
