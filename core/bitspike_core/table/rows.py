"""A scored row as a vector of doubles. Rows of the same fields make a matrix.

A row is its time, its arrival and its marks, and then seven numbers for each field. Its own bits
and score are always the last two: the field's if that is the stream's only one, or else two more.
"""

import numpy as np

from bitspike_core.arrays import Bytes, Floats
from bitspike_core.compiled import kernel
from bitspike_core.trace import BITS, EXPECTED, HIGH, LOW, OBSERVED, SCORE

TIME, ARRIVED, MARKS = range(3)
FIRST_FIELD = 3
ROW_BITS, ROW_SCORE = -2, -1

FIELD_PARTS = ("value", "observed", "expected", "low", "high", "bits", "score")
FIELD_SIZE = len(FIELD_PARTS)
TRACE_LINES = np.array([OBSERVED, EXPECTED, LOW, HIGH, BITS, SCORE])
"""Where a trace has a field's parts after its value."""

CHANGE_UNIT, MUTED = 4, 16
"""MARKS is the severity, plus CHANGE_UNIT times the change to an incident, plus MUTED if so."""


def row_size(fields: int) -> int:
    """For a row that has all of its stream's fields."""
    return FIRST_FIELD + FIELD_SIZE * fields + (0 if fields == 1 else 2)


@kernel
def fill_field(rows: Floats, field: int, values: Floats, lines: Floats) -> None:
    """From the end of a field's values, which may be empty, and of its trace."""
    start, skipped = FIRST_FIELD + FIELD_SIZE * field, lines.shape[1] - len(rows)
    for row in range(len(rows)):
        rows[row, start] = values[skipped + row] if len(values) else np.nan
        for part in range(len(TRACE_LINES)):
            rows[row, start + 1 + part] = lines[TRACE_LINES[part], skipped + row]


@kernel
def fill_whole(rows: Floats, times: Floats, now: float, marks: Bytes, totals: Floats) -> None:
    """Likewise, what is said of each row as a whole."""
    skipped = totals.shape[1] - len(rows)
    for row, at in enumerate(range(skipped, totals.shape[1])):
        rows[row, TIME], rows[row, ARRIVED] = times[at] if len(times) else np.nan, now
        rows[row, MARKS] = marks[0, at] + CHANGE_UNIT * marks[1, at]
        rows[row, ROW_BITS], rows[row, ROW_SCORE] = totals[BITS, at], totals[SCORE, at]
