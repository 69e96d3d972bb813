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
"""The number that was modelled (a counter's rate, say). NaN, like the next four, for labels."""
EXPECTED = 4
LOW = 5
HIGH = 6
USUAL = 7
"""What that view compared the value with. A slow shift moves EXPECTED along, but not this."""
LONE_LINES = 8
"""A stream of one field has only the lines above."""

RANK = 8
"""The randomised probability integral transform, in (0, 1), under the field's own predictive."""
CELL = 9
"""The value's cell at the depth of the paper's pair measure. NaN while the cells are not fixed."""
CELL_BITS = 10
"""The cost of the value given that cell."""
RELATED_LINES = 11
