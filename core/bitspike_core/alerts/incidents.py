"""From each row's score to its severity, and to incidents that open, escalate and resolve."""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel
from bitspike_core.trace import BITS, SCORE

# The members of a watch: the array of floats that is a stream's alert state.
WATCH_NAMES = ("total_bits", "warning_at", "critical_at", "open_severity", "quiet_rows", "alarm_at")
TOTAL_BITS, WARNING_AT, CRITICAL_AT, OPEN_SEVERITY, QUIET_ROWS, LAST_ALARM_TIME = range(6)
WATCH_SIZE = len(WATCH_NAMES)

# The lines of the marks that `watch_rows` fills.
SEVERITY, CHANGE = range(2)
OPENED, ESCALATED, RESOLVED = 1, 2, 3

THRESHOLDS = {"low": (18.0, 30.0), "normal": (14.0, 24.0), "high": (11.0, 20.0)}
"""The scores at which a row is a warning, and critical, at each sensitivity."""

_NOTABLE = 10.0

# An incident resolves after this many ordinary rows, or this long if a few have come.
_QUIET_ROWS = 60
_QUIET_SECONDS = 5 * 3600.0
_FEWEST_QUIET_ROWS = 6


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


@kernel
def watch_rows(
    watch: Floats, totals: Floats, times: Floats, muted: bool, marks: NDArray[np.uint8]
) -> int:
    """Add up BITS and mark each row by its SCORE. Returns how many rows had any mark."""
    marked = 0
    total = watch[TOTAL_BITS]
    for row in range(totals.shape[1]):
        total += totals[BITS, row]
        score = totals[SCORE, row]
        severity = int(score >= watch[WARNING_AT]) + int(score >= watch[CRITICAL_AT])
        change = 0
        if severity and not muted:
            if severity > watch[OPEN_SEVERITY]:
                change = ESCALATED if watch[OPEN_SEVERITY] else OPENED
                watch[OPEN_SEVERITY] = severity
            watch[QUIET_ROWS] = 0.0
            watch[LAST_ALARM_TIME] = times[row] if len(times) else math.nan
        elif watch[OPEN_SEVERITY] and not muted:
            watch[QUIET_ROWS] += 1.0
            quiet_seconds = times[row] - watch[LAST_ALARM_TIME] if len(times) else 0.0
            needed = _FEWEST_QUIET_ROWS if quiet_seconds >= _QUIET_SECONDS else _QUIET_ROWS
            if watch[QUIET_ROWS] >= needed:
                change = RESOLVED
                watch[OPEN_SEVERITY] = 0.0
        marks[SEVERITY, row], marks[CHANGE, row] = severity, change
        marked += (severity | change) != 0
    watch[TOTAL_BITS] = total
    return marked
