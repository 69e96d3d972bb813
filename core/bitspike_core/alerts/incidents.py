"""From each row's score to its severity, and to incidents that open, escalate and resolve."""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike_core.alerts.state import DURATION, WARM_UP_ROWS
from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel
from bitspike_core.trace import ACCEPTED, AWAY, BITS, NEARING, SCORE, STANDING, VIEW

# The members of a watch: the array of floats that is a stream's alert state.
WATCH_NAMES = (
    *("total_bits", "warning_at", "critical_at", "open_severity", "quiet_rows", "alarm_at"),
    "max_bits",  # 0 for no limit
    "open_rows",
    "open_score",  # the incident's highest
    "is_second",  # 1 if it took over from another, plus twice the severity of a limit that it told
    "held_by",  # a bit for each field that was away from home on the last ordinary row
    "open_fields",  # a bit for each field that has been rare in it
)
TOTAL_BITS, WARNING_AT, CRITICAL_AT, OPEN_SEVERITY, QUIET_ROWS, LAST_ALARM_TIME = range(6)
MAX_BITS, OPEN_ROWS, OPEN_SCORE, IS_SECOND, HELD_BY, OPEN_FIELDS = range(6, 12)
WATCH_SIZE = len(WATCH_NAMES)

# The lines of the marks that `watch_rows` fills.
SEVERITY, CHANGE = range(2)
OPENED, ESCALATED, RESOLVED = 1, 2, 3
"""OPENED while an incident is open reports a second fault, whose incident takes over."""

# An incident resolves after this many ordinary rows, or this long if a few have come.
_QUIET_ROWS = 60
_QUIET_SECONDS = 5 * 3600.0
_FEWEST_QUIET_ROWS = 6

_SPREADING_ROWS = 5
_PASSED_ROWS = 10
_CLEARLY = 4.0
_FIELD_BITS = 52


@inlined
def _bit(field: int) -> int:
    return 1 << field % _FIELD_BITS


@inlined
def _alarm(
    watch: Floats, traces: Floats, row: int, score: float, severity: int, is_quiet: bool
) -> tuple[int, int]:
    """The severity and change of a row that is rare. `is_quiet` says that none has been lately."""
    known, open_severity = int(watch[OPEN_FIELDS]), int(watch[OPEN_SEVERITY])
    rarest = rare = 0
    elsewhere, lasts = 0.0, is_quiet
    for field in range(len(traces)):
        own = traces[field, SCORE, row]
        rarest = field if own > traces[rarest, SCORE, row] else rarest
        rare |= _bit(field) if own >= watch[WARNING_AT] else 0
        elsewhere = elsewhere if known & _bit(field) else max(elsewhere, own)
    # Another field must be the rarest, or else critical by itself.
    leading = min(max(traces[rarest, SCORE, row], watch[WARNING_AT]), watch[CRITICAL_AT])
    is_elsewhere = elsewhere >= leading and watch[OPEN_ROWS] >= _SPREADING_ROWS
    for field in range(len(traces) if is_elsewhere else 0):
        lasts |= bool(known & _bit(field)) and traces[field, STANDING, row] == AWAY
    # A fault that has not passed, or has come back twice, is reported only if clearly worse.
    is_same = bool(int(watch[HELD_BY]) & _bit(rarest))
    needed = min(watch[OPEN_SCORE], watch[CRITICAL_AT] - _CLEARLY)
    needed = watch[OPEN_SCORE] + _CLEARLY if watch[IS_SECOND] % 2.0 or is_same else needed
    is_again = is_quiet and (severity >= open_severity or not is_same)
    is_again |= watch[QUIET_ROWS] >= _PASSED_ROWS and score >= needed
    is_second = is_elsewhere or (is_again and traces[rarest, VIEW, row] != DURATION)
    change = 0
    if not open_severity or is_second:
        severity = max(severity, open_severity * lasts, _told(watch))
        change, watch[IS_SECOND] = OPENED, (open_severity > 0 and not is_quiet) + 2 * _told(watch)
        watch[OPEN_ROWS] = watch[OPEN_SCORE] = 0.0
    elif severity > open_severity:
        change = ESCALATED
    watch[OPEN_SEVERITY] = severity if change else open_severity
    watch[OPEN_SCORE], watch[OPEN_FIELDS] = max(watch[OPEN_SCORE], score), known | rare
    return severity, change


@inlined
def _is_over(watch: Floats, traces: Floats, row: int, needed: int) -> bool:
    """For an ordinary row. One with no values says nothing."""
    has_values, is_accepted, away = False, False, 0
    for field in range(len(traces)):
        standing = traces[field, STANDING, row]
        has_values |= traces[field, VIEW, row] >= 0.0
        away |= _bit(field) if standing == AWAY else 0
        is_accepted |= standing == ACCEPTED
    watch[QUIET_ROWS] += has_values
    watch[HELD_BY] = away if has_values else watch[HELD_BY]
    return has_values and not away and bool(is_accepted or watch[QUIET_ROWS] >= needed)


@inlined
def _told(watch: Floats) -> int:
    """The severity with which the open incident has told of a limit, or 0."""
    return int(watch[IS_SECOND]) // 2 if watch[OPEN_SEVERITY] else 0


@inlined
def _prospects(watch: Floats, traces: Floats, row: int) -> tuple[int, int, bool]:
    """The severity of the nearest limit; the fields that are heading for one, or were at their last
    ordinary value, since making room is no second fault; and whether the rarest is among those."""
    severity = fields = rarest = 0
    held = int(watch[HELD_BY]) if _told(watch) else 0
    for field in range(len(traces)):
        standing = traces[field, STANDING, row]
        rarest = field if traces[field, SCORE, row] > traces[rarest, SCORE, row] else rarest
        if standing >= NEARING:
            severity, fields = max(severity, int(standing) - NEARING + 1), fields | _bit(field)
        elif standing != standing or traces[field, SCORE, row] >= watch[WARNING_AT]:
            fields |= held & _bit(field)
    return severity, fields, bool(fields & _bit(rarest))


@inlined
def _tell_of_limit(watch: Floats, severity: int, fields: int) -> int:
    """A limit raises the open incident if it is graver, and else takes over from it."""
    change = ESCALATED if 0.0 < watch[OPEN_SEVERITY] < severity else OPENED
    if change == OPENED:
        watch[OPEN_ROWS] = watch[OPEN_SCORE] = 0.0
    watch[OPEN_SEVERITY], watch[IS_SECOND] = severity, 2 * severity
    watch[OPEN_FIELDS] = int(watch[OPEN_FIELDS]) | fields
    return change


@kernel
def watch_rows(
    watch: Floats,
    traces: Floats,
    totals: Floats,
    times: Floats,
    first_row: int,
    muted: bool,
    marks: NDArray[np.uint8],
) -> int:
    """Add up BITS and mark each row by its SCORE, or by a limit that it is heading for.

    `traces` has shape (fields, lines, rows). Returns how many rows had any mark.
    """
    marked = 0
    total = watch[TOTAL_BITS]
    for row in range(totals.shape[1]):
        total += totals[BITS, row]
        score = totals[SCORE, row]
        severity = int(score >= watch[WARNING_AT]) + int(score >= watch[CRITICAL_AT])
        if 0.0 < watch[MAX_BITS] < totals[BITS, row] and first_row + row >= WARM_UP_ROWS:
            severity = max(severity, 1)
        change, (nearness, nearing, is_foretold) = 0, _prospects(watch, traces, row)
        if (severity or nearness or watch[OPEN_SEVERITY]) and not muted:
            time = times[row] if len(times) else math.nan
            is_long = time - watch[LAST_ALARM_TIME] >= _QUIET_SECONDS
            needed = _FEWEST_QUIET_ROWS if is_long else _QUIET_ROWS
            watch[OPEN_ROWS] += 1.0
            if nearness > _told(watch):
                severity, change = nearness, _tell_of_limit(watch, nearness, nearing)
            elif severity and not is_foretold:
                is_quiet = watch[QUIET_ROWS] >= needed
                watch[IS_SECOND] = watch[IS_SECOND] if nearing else watch[IS_SECOND] % 2.0
                severity, change = _alarm(watch, traces, row, score, severity, is_quiet)
                watch[QUIET_ROWS], watch[LAST_ALARM_TIME] = 0.0, time
            else:
                is_over = _is_over(watch, traces, row, needed)
                if _told(watch) and not nearing:
                    watch[IS_SECOND] %= 2.0
                    is_over |= not watch[IS_SECOND]
                if is_over and not nearing:
                    change, watch[OPEN_SEVERITY], watch[OPEN_FIELDS] = RESOLVED, 0.0, 0.0
            watch[HELD_BY] = nearing or watch[HELD_BY]
        marks[SEVERITY, row], marks[CHANGE, row] = severity, change
        marked += (severity | change) != 0
    watch[TOTAL_BITS] = total
    return marked
