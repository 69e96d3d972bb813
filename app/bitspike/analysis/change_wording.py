"""One sentence for a change point."""

import numpy as np

from bitspike.model.fields.wording import tell_apart
from bitspike_core.arrays import Ints
from bitspike_core.changes.notable import NumberChange

_UNITS = (("a second", 1), ("a minute", 60), ("an hour", 3600), ("a day", 86_400))
_YEAR = ("a year", 365.2425 * 86_400)
_LONGEST_QUOTE = 60


def _course(slope: float, interval: float | None) -> str:
    if not slope:
        return "steady"
    unit = "a row"
    if interval:
        unit, seconds = next((one for one in _UNITS if one[1] >= interval), _YEAR)
        slope *= seconds / interval
    return f"{'rising' if slope > 0 else 'falling'} by {tell_apart(abs(slope), 0)[0]} {unit}"


def explain_numbers(subject: str, change: NumberChange, interval: float | None) -> str:
    """`interval` is the seconds between rows, if that is known."""
    before, after = change.before, change.after
    if change.is_cyclic:
        subject = f"Apart from its usual cycle, {subject}"
    if change.kind == "slope":
        return f"{subject} went from {_course(before, interval)} to {_course(after, interval)}."
    old, new = tell_apart(before, after)
    if change.kind == "level":
        return f"{subject} {'rose' if after > before else 'fell'} from about {old} to about {new}."
    manner = "noisier" if after > before else "steadier"
    return f"{subject} became {manner}: its spread went from {old} to {new}."


def _percent(share: float) -> str:
    return f"{round(100 * share, 0 if 0.02 < share < 0.98 else 2):g}%"


def explain_frequencies(subject: str, labels: list[str], before: Ints, after: Ints) -> str:
    """Names the label whose share moved most surely. The last counts are of all other labels."""
    old, new = before / before.sum(), after / after.sum()
    moves = np.sqrt(new) - np.sqrt(old)
    most = int(np.argmax(np.abs(moves) * np.where(moves > 0, 1.01, 1)))
    label = f'"{labels[most][:_LONGEST_QUOTE]}"' if most < len(labels) else "rare labels"
    moved = f"{'rose' if moves[most] > 0 else 'fell'} from {_percent(old[most])}"
    return f"The share of {label} in {subject} {moved} to {_percent(new[most])}."
