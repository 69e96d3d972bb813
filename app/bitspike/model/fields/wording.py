"""A numeric field's part in an incident's explanation."""

import math

from bitspike_core.alerts.state import (
    DRIFT,
    FORECAST,
    RELATIVE,
    STEP,
    STILLNESS,
    VALUE,
    VOLATILITY,
)
from bitspike_core.arrays import Floats
from bitspike_core.trace import OBSERVED, USUAL, VIEW

_SENTENCES = {
    VALUE: "{subject} was {observed}, far {side} its usual {usual}",
    FORECAST: "{subject} was {observed}, far {side} the {usual} that was expected",
    STEP: "{subject} jumped from {usual} to {observed}",
    RELATIVE: "{subject} was {observed}, far {side} the {usual} expected after so calm a spell",
    DRIFT: "{subject} has been staying {side} its usual {usual}, and is now {observed}",
    VOLATILITY: "{subject} is swinging much more than usual around {usual}, and is now {observed}",
    STILLNESS: "{subject} has become much steadier than usual, at {observed}",
}


def _tell_apart(first: float, second: float) -> tuple[str, str]:
    """The two numbers, with enough digits to show how they differ."""
    size, gap = max(abs(first), abs(second)), abs(first / 2 - second / 2)
    digits = 3 if gap == 0 else min(max(3, 2 + int(math.log10(size / gap))), 15)

    def written(number: float) -> str:
        return (
            f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"
        )

    return written(first), written(second)


def explain_number(subject: str, row_trace: Floats) -> str:
    observed, usual = _tell_apart(float(row_trace[OBSERVED]), float(row_trace[USUAL]))
    side = "above" if row_trace[OBSERVED] > row_trace[USUAL] else "below"
    return _SENTENCES[int(row_trace[VIEW])].format(
        subject=subject, observed=observed, usual=usual, side=side
    )
