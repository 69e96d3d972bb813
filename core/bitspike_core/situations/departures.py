"""Departures: runs of rows that stay outside the band that the first of them broke.

A forecast soon follows a fault, so scores alone do not say whether it lasts. A *line* is one field
of one series. A line too young to have a band is held against its kin's range.
"""

import math
from typing import NamedTuple

import numpy as np

from bitspike_core.alerts.incidents import CRITICAL_AT, RESOLVED, WARNING_AT
from bitspike_core.alerts.severity import CRITICAL
from bitspike_core.alerts.state import WARM_UP_ROWS
from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import Records, clip, layout
from bitspike_core.situations.attendance import MISSED_SCRAPES, SETTLED_SCRAPES
from bitspike_core.situations.kins import learn_ordinary, learn_trickle, usual_range
from bitspike_core.situations.ripples import add_ripple
from bitspike_core.situations.routines import learn_routine, routine_ceiling
from bitspike_core.situations.signs import NOTABLE_SCORE
from bitspike_core.table.figures import INTERVAL, ROWS, WATCH
from bitspike_core.table.rows import CHANGE_UNIT, FIELD_SIZE, FIRST_FIELD, MARKS, MUTED, TIME

FIRST_ROWS = 8
"""Of a departure. Each of these is reported, and only these add to its bits."""
_ROWS_BETWEEN_REPORTS = 16
_STALE_ROWS, UNKNOWN_INTERVAL = 16, 60.0
"""A departure ends when its series has missed this many."""
_BELOW_WARNING = 3.9
_UNBORNE_ROWS = 12
"""A departure that no incident has borne out ends after this many."""
_RETURN_ROWS, _RETURN_SECONDS = 6, 300.0
_BLIND_ROWS = 4
"""A forecast means nothing before these."""
_HOME_RATE, _SLOWER = 1 / 32, 1.5
_ROUTINE_ROWS = 4
_BORN_FACTOR, _BORN_MARGIN, _BORN_SECONDS = 3.0, 1.5, 86_400.0

NO_HARM, LATENCY, ERRORS, AVAILABILITY, OUTAGE = range(5)
"""What it means for users when a line moves the wrong way, which for the last two is down."""
LASTS, RETURNED, ACCEPTED, STALE = range(4)

LINE = layout(
    stream="i8",
    epoch="i8",
    kin="i4",
    ripples="i4",  # or -1
    instance="i4",
    width="u1",  # how many lines its stream has
    field="u1",
    harm="u1",
    is_rate="?",
    is_coarse="?",  # a histogram's p99, which leaps from bucket to bucket
    is_born="?",  # it departed from its kin, before it had a band
    is_borne_out="?",
    needs_novelty="?",  # it counts only beyond its kin's range
    ending="u1",
    side="i1",
    rows_back="i2",
    wary_rows="i4",  # for so many more, the way back from its last departure is no new one
    rows="i4",  # away; 0 with no departure
    span="i4",  # the rows since it began, away or not
    repeats="i4",  # of those, how many had the value of the one before
    age="f4",  # in seconds since its start or a gap, when it departed
    interval="f4",
    peak="f4",
    critical_at="f4",
    bits="f4",
    seen="f8",  # its latest time
    resumed="f8",  # the time after its last gap
    began="f8",
    last="f8",  # the latest time away, or in a report of its ending, that time
    home="f8",  # a slow mean of its ordinary forecasts, or 0
    previous="f8",  # its latest value
    value="f8",  # the latest away
    sum="f8",  # of the span's values
    usual="f8",
    reach="f8",  # from there to the edge of the band
    distance="f8",  # from there to the latest values
    kin_low="f8",
    kin_high="f8",
    kin_trickle="f8",
)


class Tables(NamedTuple):
    lines: Records
    kins: Records
    ripples: Records
    instances: Records


class Found(NamedTuple):
    """Filled from their starts. `counts` says how many reports, signs and visits there are."""

    reports: Records
    signs: Records
    visitors: Ints
    visit_times: Floats
    counts: Ints


@inlined
def _report(line: Record, found: Found) -> None:
    found.reports[found.counts[0]] = line
    found.counts[0] += 1


@inlined
def _end(line: Record, time: float, ending: int, found: Found) -> None:
    line.last, line.ending = time, ending
    _report(line, found)
    line.wary_rows = 2 * min(line.rows, 500) + _UNBORNE_ROWS
    line.rows, line.ending = 0, LASTS


@inlined
def _begin(line: Record, kin: Record, time: float, usual: float, edge: float, side: int) -> None:
    line.began, line.usual, line.reach, line.side = time, usual, abs(edge - usual), side
    line.kin_low, line.kin_high = usual_range(kin)
    line.kin_trickle = kin.trickle
    line.rows = line.rows_back = line.span = 0
    line.peak = line.bits = line.distance = line.sum = 0.0
    line.is_borne_out = line.is_born = line.needs_novelty = False


@inlined
def _is_born_astray(line: Record, kin: Record, time: float, value: float, interval: float) -> bool:
    """Begins a departure if so. A new process has less of most things, so only harm counts low."""
    settled = time - (SETTLED_SCRAPES + WARM_UP_ROWS) * interval
    low, high = usual_range(kin)
    edge = max(high, _BORN_FACTOR * kin.typical)
    if kin.first > settled or kin.rows < WARM_UP_ROWS:
        if line.harm != ERRORS or not line.is_rate or kin.job_first > settled or value <= 0.0:
            return False
        _begin(line, kin, time, 0.0, 0.0, 1)
    elif line.harm >= AVAILABILITY and value < low / _BORN_MARGIN:
        _begin(line, kin, time, kin.typical, low / _BORN_MARGIN, -1)
    elif line.harm < AVAILABILITY and value > _BORN_MARGIN * edge and high >= 0.0:
        _begin(line, kin, time, kin.typical, edge, 1)
    else:
        return False
    line.is_born = line.is_borne_out = True
    return True


@inlined
def _departs(
    line: Record,
    kin: Record,
    time: float,
    value: float,
    previous: float,
    band: tuple[float, float, float],
    is_alarmed: bool,
    found: Found,
) -> bool:
    """For a rare value. Begins a departure if so."""
    low, usual, high = band
    is_in_band = low <= value <= high
    is_latency = line.harm == LATENCY and not line.is_coarse
    if is_latency and is_alarmed and value > _SLOWER * line.home > 0.0:
        # A band soon widens to hold a noisy or gradual slowdown.
        usual = min(usual, line.home)
        high = min(high, 0.5 * (usual + value))
    if low <= value <= high:
        return False
    side, distance = 1 if value > usual else -1, abs(value - line.usual)
    # A small departure that lingers must not hide a large one.
    is_apart = line.rows > 2 and distance > 3.0 * line.distance
    is_apart &= not (line.harm and line.distance > 0.3 * abs(line.usual))
    is_return = side != line.side and distance < abs(value - usual)
    if not is_apart and (line.rows or (line.wary_rows and is_return)):
        return False
    if line.rows:
        _end(line, time, ACCEPTED, found)
    _begin(line, kin, time, usual, high if side > 0 else low, side)
    line.needs_novelty = is_in_band
    if not line.harm:
        # It may be the forecast that moved, as when a restart has shifted a cycle.
        line.needs_novelty = abs(value - previous) < abs(usual - previous)
        ceiling = routine_ceiling(kin.routines, time)
        if side > 0 and ceiling > usual:
            line.kin_high, line.needs_novelty = max(line.kin_high, ceiling), True
    return True


@inlined
def _stay(line: Record, time: float, value: float, score: float, found: Found) -> None:
    distance = (value - line.usual) * line.side
    line.repeats, line.value = (line.repeats + (value == line.value)) * (line.rows > 0), value
    line.distance = min(distance, 0.5 * (distance + line.distance)) if line.rows else distance
    line.rows, line.rows_back, line.last = line.rows + 1, 0, time
    line.peak = max(line.peak, score)
    line.bits += score if line.rows <= FIRST_ROWS else 0.0
    every = 4 if line.rows < 2 * _ROWS_BETWEEN_REPORTS else _ROWS_BETWEEN_REPORTS
    if line.rows <= FIRST_ROWS or not line.rows % every:
        _report(line, found)


@inlined
def _is_still_away(
    line: Record, kin: Record, time: float, value: float, is_over: bool, found: Found
) -> bool:
    """Ends the departure, if it has been back for long enough or has run its course."""
    # Most of the way back from a large change is back.
    near = max(line.reach, min(0.25 * line.distance, 0.5 * abs(line.usual)))
    is_away = (value - line.usual) * line.side > near
    if line.is_born:
        is_over = time - line.began > _BORN_SECONDS
    line.rows_back += not is_away
    is_long = line.rows_back > 1 and time - line.last > _RETURN_SECONDS
    if line.rows_back >= min(line.rows, _RETURN_ROWS) or is_long:
        if line.rows >= _ROUTINE_ROWS and line.side > 0 and not line.harm:
            learn_routine(kin.routines, line.began, line.sum / line.span)
        _end(line, time, RETURNED, found)
    elif is_over or (line.rows >= _UNBORNE_ROWS and not line.is_borne_out):
        _end(line, time, ACCEPTED if line.is_born or not is_over else RETURNED, found)
    return bool(is_away and line.rows)


@kernel
def follow_rows(
    tables: Tables, firsts: Ints, width: int, counted: Floats, rows: Floats, found: Found
) -> None:
    """Stream s has `width` lines from `firsts[s]`, unless that is -1, and the next rows.

    `counted[s]` is how many rows, and then its figures after them, from ROWS on.
    """
    stop = 0
    for stream in range(len(firsts)):
        count, interval = int(counted[stream, 0]), counted[stream, 1 + INTERVAL - ROWS]
        rare, stop = counted[stream, 1 + WATCH + WARNING_AT - ROWS] - _BELOW_WARNING, stop + count
        if firsts[stream] < 0 or tables.lines[firsts[stream]].width != width:
            continue
        number = tables.lines[firsts[stream]].instance
        instance = tables.instances[number]
        if interval > 0.0:
            instance.interval = min(interval, 1.001 * instance.interval)
        for at in range(stop - count, stop):
            time, marks = rows[at, TIME], int(rows[at, MARKS])
            learned = counted[stream, 1] - (stop - at)
            if time > instance.last and time != instance.noted:
                instance.noted, visit = time, found.counts[2]
                found.visitors[visit], found.visit_times[visit] = number, time
                found.counts[2] += 1
            for field in range(width):
                line, start = tables.lines[firsts[stream] + field], FIRST_FIELD + FIELD_SIZE * field
                value, expected = rows[at, start + 1], rows[at, start + 2]
                low, high, score = rows[at, start + 3], rows[at, start + 4], rows[at, start + 6]
                if value != value and rows[at, start] == rows[at, start] and learned > _BLIND_ROWS:
                    instance.restarted = max(instance.restarted, time)
                if value != value or time != time or (line.rows and time <= line.last):
                    continue
                if line.seen and time - line.seen > MISSED_SCRAPES * instance.interval:
                    line.resumed = time
                stale_at = line.seen + _STALE_ROWS * line.interval
                if line.rows > 0 and time > stale_at:
                    _end(line, stale_at, STALE, found)
                line.seen, line.ending = time, LASTS
                kin = tables.kins[line.kin]
                is_over = marks % MUTED // CHANGE_UNIT == RESOLVED
                previous, line.previous, was_home = line.previous, value, not line.rows
                is_away = line.rows > 0 and _is_still_away(line, kin, time, value, is_over, found)
                line.wary_rows = max(line.wary_rows - 1, 0)
                if marks < MUTED and learned < WARM_UP_ROWS and not line.rows:
                    is_away = _is_born_astray(line, kin, time, value, instance.interval)
                elif marks < MUTED and score >= rare:
                    band, is_alarmed = (low, expected, high), score >= rare + _BELOW_WARNING
                    is_away |= _departs(line, kin, time, value, previous, band, is_alarmed, found)
                line.span, line.sum = line.span + 1, line.sum + value
                # A field that was missing until now has no forecast, however old its stream is.
                is_judged = marks < MUTED and learned >= _BLIND_ROWS and expected == expected
                if line.harm == ERRORS and line.is_rate and was_home and is_judged:
                    learn_trickle(kin, value, instance.interval)
                if is_away:
                    if not line.rows:
                        line.age = min(learned * instance.interval, time - line.resumed)
                        line.interval = interval if interval > 0.0 else UNKNOWN_INTERVAL
                        line.critical_at = counted[stream, 1 + WATCH + CRITICAL_AT - ROWS]
                    line.is_borne_out |= marks % CHANGE_UNIT > 0
                    score = CRITICAL if line.is_born and line.rows < FIRST_ROWS else score
                    _stay(line, time, value, score, found)
                elif not line.rows and score < rare and is_judged:
                    line.home += (_HOME_RATE if line.home else 1.0) * (expected - line.home)
                    # Harm that is fading, or a cold start, is no baseline for a replacement.
                    is_unsettled = line.wary_rows or (learned < WARM_UP_ROWS < kin.rows)
                    if not (line.harm and is_unsettled):
                        learn_ordinary(kin, time, value, expected)
                    if line.ripples >= 0 and high > low and math.isfinite(instance.interval):
                        error = clip((value - expected) / (high - low), 0.5)
                        add_ripple(tables.ripples[line.ripples], time, instance.interval, error)
                is_early = is_away and line.rows <= FIRST_ROWS
                if (is_early or score >= NOTABLE_SCORE) and marks < MUTED:
                    sign = found.signs[found.counts[1]]
                    sign.stream, sign.field, sign.time, sign.score = line.stream, field, time, score
                    sign.observed, sign.usual = value, line.usual if is_away else expected
                    sign.reach = line.reach if is_away else 0.5 * (high - low)
                    found.counts[1] += 1


def report_stale(lines: Records, kins: Records, clocks: Floats) -> Records:
    """Once each, those whose jobs have gone on without them. Late rows may still continue them."""
    away = np.flatnonzero(lines["rows"])
    stale_at = lines["seen"][away] + _STALE_ROWS * lines["interval"][away].astype(float)
    is_stale = stale_at < clocks[kins["job"][lines["kin"][away]]]
    is_stale &= lines["ending"][away] == LASTS
    lines["ending"][away[is_stale]] = STALE
    reports: Records = lines[away[is_stale]]
    reports["last"] = stale_at[is_stale]
    return reports
