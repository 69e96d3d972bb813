"""One kernel that scores and learns rows of many streams, whose models lie in one array."""

from typing import NamedTuple

import numpy as np

from bitspike_core.adaptive.series import SERIES, observe_series, score_series
from bitspike_core.alerts.incidents import CHANGE, SEVERITY, watch_rows
from bitspike_core.alerts.rows import combine_fields
from bitspike_core.alerts.state import WARM_UP_ROWS
from bitspike_core.arrays import Bytes, Floats, Ints
from bitspike_core.borrowing import borrowed
from bitspike_core.compiled import inlined, kernel
from bitspike_core.rates import counter_rates
from bitspike_core.table.figures import ROWS, WARM_UP, WATCH, note_rows
from bitspike_core.table.rows import (
    ARRIVED,
    CHANGE_UNIT,
    FIELD_SIZE,
    FIRST_FIELD,
    MARKS,
    MUTED,
    ROW_BITS,
    ROW_SCORE,
    TIME,
    TRACE_LINES,
)
from bitspike_core.trace import BITS, LONE_LINES, SCORE

COUNTER_SIZE = 3
NO_COUNTER = np.zeros(COUNTER_SIZE)
"""A counter's last number, its interval, is never 0."""


class Models(NamedTuple):
    """Each has a line for each place, but for `zones`, of which a place has a span."""

    series: Bytes
    counters: Floats
    zones: Floats
    zone_spans: Ints
    address: int
    """Of the adaptive model's code."""


class Scratch(NamedTuple):
    """For one row."""

    traces: Floats
    totals: Floats
    marks: Bytes
    numbers: Floats
    """Its time, a field's value and rate, and a relation's score of 0, each as an array of one."""


def new_scratch(width: int) -> Scratch:
    traces = np.empty((width, LONE_LINES, 1))
    totals = traces[0] if width == 1 else np.empty((2, 1))
    return Scratch(traces, totals, np.empty((2, 1), np.uint8), np.zeros((4, 1)))


@kernel
def score_streams(
    models: Models,
    places: Ints,
    figures: Floats,
    behind: Ints,
    missed: Floats,
    counts: Ints,
    rows: Floats,
    alarms: Floats,
    scratch: Scratch,
) -> None:
    """Complete `rows`, which come with their times, values and whether they are muted.

    Stream s has `figures[s]`, and for its field f the model at `places[s, f]`. That first learns
    the next `behind[s]` rows of `missed`, which the figures already count, and then scores the next
    `counts[s]` of `rows`. A row that changes an incident leaves its fields' traces in `alarms`.
    """
    series, counters = borrowed(models.series), borrowed(models.counters)
    zones, spans, figures = borrowed(models.zones), models.zone_spans, borrowed(figures)
    traces, totals = borrowed(scratch.traces), borrowed(scratch.totals)
    places, missed, rows = borrowed(places), borrowed(missed), borrowed(rows)
    alarms, marks, numbers = borrowed(alarms), borrowed(scratch.marks), borrowed(scratch.numbers)
    time, value, rate, unrelated = numbers[0], numbers[1], numbers[2], numbers[3]
    first, missed_stop, width, model = 0, 0, places.shape[1], models.address
    for stream in range(len(places)):
        next_places = places[min(stream + 1, len(places) - 1)]
        own, missed_stop = figures[stream], missed_stop + behind[stream]
        for step in range(-behind[stream], counts[stream]):
            row = missed[missed_stop + step] if step < 0 else rows[first + step]
            time[0], muted, number = row[TIME], row[MARKS] >= MUTED, int(own[ROWS]) + min(step, 0)
            for field in range(width):
                place = places[stream, field]
                value[0] = rate[0] = row[FIRST_FIELD + FIELD_SIZE * field]
                if counters[place, -1]:
                    counter_rates(counters[place], value, time, rate)
                zone = zones[spans[place, 0] : spans[place, 1]]
                if muted:
                    score_series(model, series[place], rate, time, zone, traces[field])
                else:
                    upcoming = np.int64(series[next_places[field]].ctypes.data)
                    upcoming *= step == -behind[stream]
                    trace = traces[field]
                    observe_series(model, series[place], rate, time, zone, number, trace, upcoming)
            if step < 0:
                continue
            if width > 1:
                combine_fields(traces, unrelated, totals)
            watch_rows(own[WATCH:], traces, totals, time, number, muted, marks)
            _fill_row(row, traces, totals, marks, alarms[first + step])
            note_rows(own, time, totals[SCORE], row[ARRIVED])
            if own[WARM_UP] < 1.0:
                learned = 0.0
                for place in places[stream]:
                    learned = max(learned, series[place].view(SERIES)[0].detector.count)
                own[WARM_UP] = min(learned / WARM_UP_ROWS, 1.0)
        first += counts[stream]


@inlined
def _fill_row(row: Floats, traces: Floats, totals: Floats, marks: Bytes, alarm: Floats) -> None:
    for field in range(len(traces)):
        start = FIRST_FIELD + FIELD_SIZE * field + 1
        for part in range(len(TRACE_LINES)):
            row[start + part] = traces[field, TRACE_LINES[part], 0]
        for line in range(LONE_LINES if marks[CHANGE, 0] else 0):
            alarm[field, line] = traces[field, line, 0]
    row[ROW_BITS], row[ROW_SCORE] = totals[BITS, 0], totals[SCORE, 0]
    row[MARKS] = marks[SEVERITY, 0] + CHANGE_UNIT * marks[CHANGE, 0] + MUTED * (row[MARKS] >= MUTED)
