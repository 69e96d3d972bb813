"""One kernel that scores and learns rows of many streams, whose models lie in one array."""

from typing import NamedTuple

import numpy as np

from bitspike_core.adaptive.series import SERIES, observe_series, prefetch_series, score_series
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


class _Batch(NamedTuple):
    zones: Floats
    zone_spans: Ints
    places: Ints
    figures: Floats
    counts: Ints
    rows: Floats
    alarms: Floats


class _Scratch(NamedTuple):
    """For one row."""

    traces: Floats
    totals: Floats
    marks: Bytes
    numbers: Floats
    """Its time, a field's value and rate, and a relation's score of 0, each as an array of one."""


@inlined
def _score_all(models: Bytes, counters: Floats, batch: _Batch, scratch: _Scratch) -> None:
    zones, zone_spans, places, figures, counts, rows, alarms = batch
    traces, totals, marks, numbers = scratch
    models, counters, figures = borrowed(models), borrowed(counters), borrowed(figures)
    traces, totals = borrowed(traces), borrowed(totals)
    marks, numbers, zones = borrowed(marks), borrowed(numbers), borrowed(zones)
    time, value, rate, unrelated = numbers[0], numbers[1], numbers[2], numbers[3]
    first, width = 0, places.shape[1]
    for stream in range(len(places)):
        for field in range(width):
            prefetch_series(models[places[min(stream + 1, len(places) - 1), field]])
        own = figures[stream]
        for row in range(first, first + counts[stream]):
            time[0], muted, learned = rows[row, TIME], rows[row, MARKS] >= MUTED, 0.0
            for field in range(width):
                place, start = places[stream, field], FIRST_FIELD + FIELD_SIZE * field
                value[0] = rate[0] = rows[row, start]
                if counters[place, -1]:
                    counter_rates(counters[place], value, time, rate)
                zone = zones[zone_spans[place, 0] : zone_spans[place, 1]]
                if muted:
                    score_series(models[place], rate, time, zone, traces[field])
                else:
                    observe_series(models[place], rate, time, zone, int(own[ROWS]), traces[field])
                if own[WARM_UP] < 1.0:
                    learned = max(learned, models[place].view(SERIES)[0].detector.count)
            if width > 1:
                combine_fields(traces, unrelated, totals)
            for field in range(width):
                start = FIRST_FIELD + FIELD_SIZE * field + 1
                for part in range(len(TRACE_LINES)):
                    rows[row, start + part] = traces[field, TRACE_LINES[part], 0]
            watch_rows(own[WATCH:], traces, totals, time, int(own[ROWS]), muted, marks)
            rows[row, ROW_BITS], rows[row, ROW_SCORE] = totals[BITS, 0], totals[SCORE, 0]
            rows[row, MARKS] = marks[SEVERITY, 0] + CHANGE_UNIT * marks[CHANGE, 0] + MUTED * muted
            for field in range(width if marks[CHANGE, 0] else 0):
                for line in range(LONE_LINES):
                    alarms[row, field, line] = traces[field, line, 0]
            note_rows(own, time, totals[SCORE], rows[row, ARRIVED])
            if own[WARM_UP] < 1.0:
                own[WARM_UP] = min(learned / WARM_UP_ROWS, 1.0)
        first += counts[stream]


@kernel
def score_streams(
    models: Bytes,
    counters: Floats,
    zones: Floats,
    zone_spans: Ints,
    places: Ints,
    figures: Floats,
    counts: Ints,
    rows: Floats,
    alarms: Floats,
) -> None:
    """Complete `rows`, which come with their times, values and whether they are muted.

    Stream s has the next `counts[s]` rows, `figures[s]`, and for its field f the model and counter
    at `places[s, f]`. A place's zone is the rows of `zones` that `zone_spans` has for it.
    A row that changes an incident leaves its fields' traces in `alarms`.
    """
    traces = np.empty((places.shape[1], LONE_LINES, 1))
    totals = traces[0] if len(traces) == 1 else np.empty((2, 1))
    scratch = _Scratch(traces, totals, np.empty((2, 1), np.uint8), np.zeros((4, 1)))
    _score_all(
        models, counters, _Batch(zones, zone_spans, places, figures, counts, rows, alarms), scratch
    )
