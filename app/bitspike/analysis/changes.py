"""Change points of an array, a column or a stream's field, each with its saving and a sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bitspike.analysis.change_wording import explain_frequencies, explain_numbers
from bitspike.analysis.series import labels_of, numbers_of, times_of
from bitspike.display.results import Displayed
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.inputs import to_batch
from bitspike.model.limits import NUMBER_TYPES
from bitspike.model.watch import time_of
from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.labels import MOST_LABELS, split_labels
from bitspike_core.changes.numbers import number_changes
from bitspike_core.changes.segments import SHORTEST
from bitspike_core.forecasts.timeline import usual_interval

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

MAX_ROWS = 10_000_000
_MOST_POSITIONS_PER_ROW = 8

Kind = Literal["level", "spread", "slope", "frequencies"]


class Change(Struct, frozen=True):
    row: int
    """The first of the new segment, counting from 0."""
    at: float | None
    """Its timestamp, if it had one."""
    kind: Kind
    bits: float
    """By how much the split shortens the series' code, after paying for itself."""
    explanation: str


class ChangePoints(list[int], Displayed):
    """The first row of each new segment. `changes` says more of each."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.changes = list(changes)
        super().__init__(change.row for change in self.changes)

    def _records(self) -> list[Change]:
        return self.changes

    def plot(self) -> "Picture":
        from bitspike.display.charts import dots_figure

        names = [f"row {change.row}: {change.kind}" for change in self.changes]
        return dots_figure(names, [change.bits for change in self.changes], "bits saved")


def change_points(values: Any, timestamps: Any = None) -> ChangePoints:
    """Where a series changed its level, spread or slope, or its labels their frequencies.

    `values` is a sequence of numbers or labels, in which NaN and None are missing. A spike, a
    steady trend, a cycle and noise that wanders are not changes.

    >>> found = change_points([5, 6, 5, 4, 6, 5] * 5 + [9, 8, 9, 10, 9, 8] * 5)
    >>> found
    [30]
    >>> found.changes[0].kind
    'level'
    """
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    rows = to_batch(values, timestamps)
    if len(rows.columns) != 1:
        raise InvalidInput(f"change points are of one column, and these are {len(rows.columns)}")
    ((name, column),) = rows.columns.items()
    types = set(map(type, column)) - {type(None)} if isinstance(column, list) else {float}
    if others := types - {float, int, str, bool}:
        row = next(row for row, value in enumerate(column) if type(value) in others)
        raise InvalidInput(f"{column[row]!r:.60} is neither a number nor a label", row=row)
    return changes_in(rows, name, "real" if types <= {float, int} else "category")


def changes_in(
    rows: Batch, name: str, kind: str, first_row: int = 0, muted: NDArray[np.bool_] | None = None
) -> ChangePoints:
    """Of a field of this type. `first_row` is the number of the first of `rows`."""
    if rows.size > MAX_ROWS:
        raise InvalidInput(f"change points are sought in at most {MAX_ROWS:,} rows")
    times = times_of(rows)
    if kind in NUMBER_TYPES:
        subject = f"the rate of {name}" if kind == "counter" else name
        found = _of_numbers(subject, numbers_of(rows, name, kind, muted), times)
    elif kind == "category":
        found = _of_labels(name, labels_of(rows, name, muted))
    else:
        raise InvalidInput(f"a {kind} field has no change points", field=name)
    return ChangePoints(
        Change(first_row + row, time_of(times, row), cast(Kind, what), bits, sentence)
        for row, what, bits, sentence in found
    )


def _positions(rows: Ints, times: Floats) -> tuple[Ints, float | None]:
    """By time, and then with the seconds in a position, if rows are regular but for gaps."""
    most = _MOST_POSITIONS_PER_ROW * len(rows)
    if len(times) and (interval := usual_interval(times)):
        gaps = np.diff(times[rows]) / interval
        if (gaps > 0.5).all() and gaps.sum() < most:
            return np.append(0, np.rint(gaps).astype(np.int64).cumsum()), interval
    return (rows - rows[0] if rows[-1] - rows[0] < most else np.arange(len(rows))), None


def _of_numbers(
    subject: str, values: Floats, times: Floats
) -> Iterator[tuple[int, str, float, str]]:
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise InvalidInput(f"{values[row]} is not finite; use NaN for a missing value", row=row)
    rows = np.flatnonzero(values == values)
    if len(rows) < 2 * SHORTEST:
        return
    positions, interval = _positions(rows, times)
    for change in number_changes(values[rows], positions):
        sentence = explain_numbers(subject, change, interval)
        yield int(rows[change.place]), change.kind, change.bits, sentence


def _of_labels(subject: str, column: list[str | None]) -> Iterator[tuple[int, str, float, str]]:
    rows = [row for row, value in enumerate(column) if value is not None]
    if len(rows) < 2 * SHORTEST:
        return
    labels = [label for label in column if label is not None]
    common = [
        label for label, count in Counter(labels).most_common(MOST_LABELS - 1) if count >= SHORTEST
    ]
    numbers = {label: number for number, label in enumerate(common)}
    codes = np.array([numbers.get(label, len(common)) for label in labels])
    segments = split_labels(codes)
    parts = np.split(codes, segments.bounds[1:-1])
    counts = [np.bincount(part, minlength=len(common) + 1) for part in parts]
    for split, bits in enumerate(segments.savings.tolist()):
        sentence = explain_frequencies(subject, common, counts[split], counts[split + 1])
        yield rows[segments.bounds[split + 1]], "frequencies", bits, sentence
