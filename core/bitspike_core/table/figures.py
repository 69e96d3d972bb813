"""A stream's running figures, as a vector of doubles. Those of many streams make a matrix."""

import math

import numpy as np

from bitspike_core.alerts.incidents import WATCH_NAMES
from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel

FIGURE_NAMES = (
    "packed",  # how many of its rows are in its entries; the rest are in the journal
    "packed_bits",  # the total after those
    "rows",
    "saved",  # how many rows its snapshot has learned
    "warm_up",
    "arrived_at",
    "last_value",  # this and the next three are kept for a plain series, by `moves`
    "rises",
    "falls",
    "dips",  # falls that are not to near zero
    "timestamp",  # the greatest
    "interval",  # by which that last rose
    "peak",  # the highest score in the period of the last arrival
    "earlier_peak",  # and in the period before
    *WATCH_NAMES,
)
PACKED, PACKED_BITS, ROWS, SAVED, WARM_UP, ARRIVED_AT = range(6)
LAST_VALUE, RISES, FALLS, DIPS = range(6, 10)
TIMESTAMP, INTERVAL, PEAK, EARLIER_PEAK, WATCH = range(10, 15)
FIGURES = len(FIGURE_NAMES)

_PEAK_SECONDS = 300.0
_ROWS_BETWEEN_SNAPSHOTS = 1024


def first_figures(watch: Floats) -> Floats:
    figures = np.zeros(FIGURES)
    figures[[ARRIVED_AT, LAST_VALUE, TIMESTAMP, INTERVAL]], figures[WATCH:] = np.nan, watch
    return figures


@kernel
def note_rows(figures: Floats, times: Floats, scores: Floats, now: float) -> None:
    """Count one row or more that arrived just now. `times` may be empty."""
    figures[ROWS] += len(scores)
    periods = np.floor(now / _PEAK_SECONDS) - np.floor(figures[ARRIVED_AT] / _PEAK_SECONDS)
    if periods > 0.0:
        figures[PEAK], figures[EARLIER_PEAK] = 0.0, figures[PEAK] if periods == 1.0 else 0.0
    figures[ARRIVED_AT] = now
    for score in scores:
        figures[PEAK] = max(figures[PEAK], score)
    for time in times:
        if time > figures[TIMESTAMP] or math.isnan(figures[TIMESTAMP]):
            figures[TIMESTAMP], figures[INTERVAL] = time, time - figures[TIMESTAMP]


@kernel
def due_for_snapshot(ids: Ints, figures: Floats) -> Ints:
    """Streams that began together differ in their ids, so they are not all due at once."""
    due, count = np.empty(len(ids), np.int64), 0
    for member, id in enumerate(ids):
        rows = int(figures[member, ROWS])
        overdue = (rows + (id >> 8)) % _ROWS_BETWEEN_SNAPSHOTS
        due[count] = member
        count += rows - overdue > figures[member, SAVED]
    return due[:count]


def surprises(figures: Floats, now: float) -> Floats:
    """For each stream of a matrix, its highest score of the last five to ten minutes."""
    idle = now // _PEAK_SECONDS - np.floor(figures[:, ARRIVED_AT] / _PEAK_SECONDS)
    return np.maximum(figures[:, PEAK] * (idle <= 1), figures[:, EARLIER_PEAK] * (idle <= 0))
