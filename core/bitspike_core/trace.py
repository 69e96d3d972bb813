"""The lines of a trace: the array of shape (lines, rows) that a field fills for each batch.

A missing value has 0 in BITS and SCORE, and NaN in every other line.
"""

BITS = 0
"""The value's code length."""
SCORE = 1
"""The code length of its tail event: rarer than 1 in 2^score. Too low to alert during warm-up."""
VIEW = 2
"""Which of the field's views gave that score."""
OBSERVED = 3
"""The number that was modelled (a counter's rate, say). NaN, like the next five, for labels."""
EXPECTED = 4
LOW = 5
HIGH = 6
USUAL = 7
"""What that view compared the value with. A slow shift moves EXPECTED along, but not this."""
STANDING = 8
"""Where a number is against its baseline from before an incident: one of the six below."""
HOME, AWAY, ACCEPTED, MOVED, NEARING, IMMINENT = range(6)
"""ACCEPTED marks the row at which a change becomes the new normal, and MOVED the next few.

The last two mark a number that is heading for a limit. USUAL then has the seconds left, negated for
a lower limit.
"""
LONE_LINES = 9
"""A stream of one field has only the lines above."""

RANK = 9
"""The randomised probability integral transform, in (0, 1), under the field's own predictive."""
CELL = 10
"""The value's cell at the depth of the paper's pair measure. NaN while the cells are not fixed."""
CELL_BITS = 11
"""The cost of the value given that cell."""
RELATED_LINES = 12
