"""Which of a history's rows a stream lacks, and where they go among those that it has stored."""

from typing import NamedTuple

import numpy as np

from bitspike.errors import Conflict
from bitspike.model.batch import Batch, concatenate
from bitspike_core.arrays import Floats, Ints

_NEXT_INTERVALS = 1.5


class Splice(NamedTuple):
    rows: Batch
    own: Ints
    """Where the stream's stored rows are among them."""
    is_afresh: bool
    """Whether a new model learns them all. If not, the stream's own learns those after `own`."""

    @property
    def has_later_rows(self) -> bool:
        return not len(self.own) or self.own.item(-1) < self.rows.size - 1


def times_of(rows: Batch) -> Floats:
    return np.empty(0) if rows.timestamps is None else rows.timestamps


def picked(rows: Batch, which: Ints) -> Batch:
    """Of rows that hold only numbers."""
    columns = {name: np.asarray(column)[which] for name, column in rows.columns.items()}
    return Batch(len(which), {**columns}, times_of(rows)[which])


def splice(history: Batch, stored: Batch, forgotten: int) -> Splice | None:
    """None if the stream would gain nothing. It has had `forgotten` rows before `stored`."""
    times, own_times = times_of(history), np.maximum.accumulate(times_of(stored))
    if not stored.size:
        return Splice(history, np.empty(0, np.int64), True) if history.size else None
    is_earlier, is_later = times < own_times[0], times > own_times[-1]
    is_known = np.isin(times, times_of(stored))
    # Where no time is shared, these may be another replica's scrapes of the same moments.
    is_lacked = ~is_known if is_known.any() else is_earlier | is_later
    is_afresh = is_earlier.sum() >= forgotten and (is_lacked & ~is_later).sum() > forgotten
    if is_afresh and forgotten and is_earlier.all():
        interval = np.median(np.diff(times[-64:]))
        if own_times[0] - times[-1] > _NEXT_INTERVALS * interval:
            raise Conflict(
                "the history ends before the stream's retained rows begin, "
                "so what it learned in between would be lost"
            )
    added = picked(history, np.flatnonzero(is_lacked if is_afresh else is_later))
    if not added.size:
        return None
    order = np.concatenate([own_times, times_of(added)]).argsort(kind="stable")
    rows = picked(concatenate([stored, added]), order)
    return Splice(rows, np.flatnonzero(order < stored.size), bool(is_afresh))
