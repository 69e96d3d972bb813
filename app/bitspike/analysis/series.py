"""One field of some rows as a series in time, for forecasts and change points."""

import numpy as np
from numpy.typing import NDArray

from bitspike.model.batch import Batch, as_list
from bitspike.model.fields.text import label_of
from bitspike_core.arrays import Floats
from bitspike_core.rates import counter_rates


def times_of(rows: Batch) -> Floats:
    """Empty if the rows have none."""
    return np.empty(0) if rows.timestamps is None else np.array(rows.timestamps, float)


def numbers_of(rows: Batch, name: str, kind: str, muted: NDArray[np.bool_] | None = None) -> Floats:
    """One for each row, as the model sees it: a counter gives its rate, and a muted row NaN."""
    values = np.array(rows.columns.get(name, np.full(rows.size, np.nan)), float)
    if kind == "counter":
        counter_rates(np.array([np.nan, np.nan, 1.0]), values.copy(), times_of(rows), values)
    if muted is not None:
        values[muted] = np.nan
    return values


def labels_of(rows: Batch, name: str, muted: NDArray[np.bool_] | None = None) -> list[str | None]:
    """Likewise, with None for a missing or muted one."""
    labels = [None if one is None else label_of(one) for one in as_list(rows.columns.get(name, []))]
    for row in np.flatnonzero(muted) if muted is not None and labels else ():
        labels[row] = None
    return labels
