"""A scored row as a vector of doubles. Rows of the same fields make a matrix.

A row is its time, its arrival and its marks, and then seven numbers for each field. Its own bits
and score are always the last two: the field's if that is the stream's only one, or else two more.
"""

import numpy as np

from bitspike_core import trace

TIME, ARRIVED, MARKS = range(3)
FIRST_FIELD = 3
ROW_BITS, ROW_SCORE = -2, -1

FIELD_PARTS = ("value", "observed", "expected", "low", "high", "bits", "score")
FIELD_SIZE = len(FIELD_PARTS)
TRACE_LINES = np.array(
    [trace.OBSERVED, trace.EXPECTED, trace.LOW, trace.HIGH, trace.BITS, trace.SCORE]
)
"""Where a trace has a field's parts after its value."""

CHANGE_UNIT, MUTED = 4, 16
"""MARKS is the severity, plus CHANGE_UNIT times the change to an incident, plus MUTED if so."""


def row_size(fields: int) -> int:
    """For a row that has all of its stream's fields."""
    return FIRST_FIELD + FIELD_SIZE * fields + (0 if fields == 1 else 2)
