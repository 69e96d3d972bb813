"""A numeric field's part in an incident's explanation."""

import math

from bitspike.model.config import FieldConfig
from bitspike_core.alerts import state as view
from bitspike_core.alerts.excursion import UNTIMED_ROW_SECONDS
from bitspike_core.arrays import Floats
from bitspike_core.trace import BITS, EXPECTED, OBSERVED, USUAL, VIEW

_SENTENCES = {
    view.VALUE: "was {observed}, far {side} its usual {expected}",
    view.FORECAST: "was {observed}, far {side} the {expected} that was expected",
    view.STEP: "jumped to {observed}, where {expected} was expected",
    view.RELATIVE: "was {observed}, far {side} the {expected} expected after so calm a spell",
    view.DRIFT: "has been staying {side} its usual {expected}, and is now {observed}",
    view.VOLATILITY: "is swinging much more than usual, and is now {observed}",
    view.CALENDAR: "was {observed}, far {side} the {expected} that is usual at this time",
    view.STILLNESS: "has become much steadier than usual, at {observed}",
    view.CODE_LENGTH: "was {observed}, where {expected} was expected, and cost {bits:.0f} bits",
    view.EMPTY_CELL: "was {observed}, in a gap between the values that it usually takes",
    view.ABSENCE: "was {observed}, and has not risen by {distance} as it does at about this time",
    view.RISING_FLOOR: "fell back only to {observed}: its floor has risen by {distance}",
    view.DURATION: "has stayed {distance} {side} its earlier level, and is now {observed}",
}
_FOLLOWED_SENTENCES = {
    view.VALUE: "was {observed}, which is {distance} {side} its usual level",
    view.DRIFT: "has been staying {side} its usual level, and is now {observed}",
    view.CALENDAR: "was {observed}, which is {distance} {side} what is usual at this time",
}
"""For a change that the forecast has followed. No sentence quotes a second expected value."""
_TIME_UNITS = (
    ("seconds", 1, 100),
    ("minutes", 60, 100),
    ("hours", 3600, 60),
    ("days", 86_400, 1e9),
)
"""Each with its length, and how many are too many."""


def tell_apart(first: float, second: float) -> tuple[str, str]:
    """The two numbers, with enough digits to show how they differ."""
    size, gap = max(abs(first), abs(second)), abs(first / 2 - second / 2)
    digits = 3 if gap == 0 else min(max(3, 2 + int(math.log10(size / gap))), 15)

    def written(number: float) -> str:
        return (
            f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"
        )

    return written(first), written(second)


def explain_number(subject: str, row_trace: Floats) -> str:
    observed, expected, usual = row_trace[[OBSERVED, EXPECTED, USUAL]].tolist()
    seen_in = int(row_trace[VIEW])
    if seen_in in _FOLLOWED_SENTENCES and not abs(expected - usual) < 0.3 * abs(observed - usual):
        sentence = _FOLLOWED_SENTENCES[seen_in]
    else:
        sentence = _SENTENCES[seen_in]
    compared = expected if "{expected}" in sentence else usual
    written = tell_apart(observed, compared)
    return f"{subject} " + sentence.format(
        observed=written[0],
        expected=written[1],
        distance=tell_apart(abs(observed - usual), 0)[0],
        side="above" if observed > compared else "below",
        bits=row_trace[BITS],
    )


def _roughly(seconds: float, is_timed: bool) -> str:
    if not is_timed:
        rows = float(f"{max(seconds / UNTIMED_ROW_SECONDS, 2):.2g}")
        return f"{rows:,.0f} rows"
    unit, length = next(
        (unit, length) for unit, length, most in _TIME_UNITS if seconds < most * length
    )
    return f"{max(round(seconds / length), 2)} {unit}"


def explain_limit(name: str, config: FieldConfig, row_trace: Floats, is_timed: bool) -> str:
    """For a number that is heading for a limit."""
    observed, seconds = row_trace[[OBSERVED, USUAL]].tolist()
    bound, limit = ("max", config.max) if seconds > 0 else ("min", config.min)
    now, _ = tell_apart(observed, limit or 0.0)
    target = f"its {bound} of {limit:,.15g}" if limit else "0"
    if observed == (limit or 0.0):
        return f"{name} has reached {target}"
    when = f"in about {_roughly(abs(seconds), is_timed)}" if abs(seconds) > 1 else "any time now"
    return (
        f"{name} reaches {target} {when}: it is {now} and {'rising' if seconds > 0 else 'falling'}"
    )
