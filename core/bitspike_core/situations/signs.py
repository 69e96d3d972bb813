"""A *sign* is a row that was at all unusual. Signs outlive rows, and are searched by time."""

import numpy as np

from bitspike_core.arrays import Floats
from bitspike_core.records import Records
from bitspike_core.table.rows import ARRIVED, FIELD_SIZE, FIRST_FIELD, MARKS, MUTED, ROW_SCORE, TIME

NOTABLE_SCORE = 6.0
NO_FIELD = -1
"""For the sign that a series' instance has stopped reporting."""
_DELETED = -2

SIGN = np.dtype(
    [
        ("stream", "<i8"),
        ("time", "<f8"),
        ("observed", "<f8"),
        ("usual", "<f8"),
        ("reach", "<f4"),  # from there to the edge of the band
        ("score", "<f4"),
        ("field", "<i2"),
    ]
)


def signs_of_deletion(streams: list[int]) -> Records:
    signs = np.zeros(len(streams), SIGN)
    signs["stream"], signs["field"], signs["score"] = streams, _DELETED, -1
    return signs


def without_withdrawn(signs: Records) -> Records:
    """A negative score withdraws its stream's earlier signs, or that of a silence at its time."""
    if len(marks := np.flatnonzero(signs["field"] == _DELETED)[::-1]):
        streams, latest = np.unique(signs["stream"][marks], return_index=True)
        places = streams.searchsorted(signs["stream"]).clip(max=len(streams) - 1)
        is_earlier = np.arange(len(signs)) <= marks[latest][places]
        signs = signs[~((streams[places] == signs["stream"]) & is_earlier)]
    silences = np.flatnonzero(signs["field"] == NO_FIELD)
    keys = signs[["stream", "time"]][silences].tolist()
    scores = signs["score"][silences]
    withdrawn = {key for key, score in zip(keys, scores, strict=True) if score < 0}
    return np.delete(signs, silences[[key in withdrawn for key in keys]]) if withdrawn else signs


def signs_of(stream: int, fields: list[int], rows: Floats) -> Records:
    """For one stream's scored rows, which hold these of its fields: each row's rarest."""
    rows = rows[(rows[:, ROW_SCORE] >= NOTABLE_SCORE) & (rows[:, MARKS] < MUTED)]
    if not (len(rows) and fields):
        return np.empty(0, SIGN)
    parts = rows[:, FIRST_FIELD:][:, : FIELD_SIZE * len(fields)]
    parts = parts.reshape(len(rows), len(fields), FIELD_SIZE)
    rarest = parts[:, :, -1].argmax(axis=1)
    _, observed, usual, low, high, _, _ = parts[np.arange(len(rows)), rarest].T
    signs = np.empty(len(rows), SIGN)
    signs["stream"], signs["field"] = stream, np.take(fields, rarest)
    signs["time"] = np.where(np.isnan(rows[:, TIME]), rows[:, ARRIVED], rows[:, TIME])
    signs["observed"], signs["usual"], signs["score"] = observed, usual, rows[:, ROW_SCORE]
    signs["reach"] = np.minimum(high / 2 - low / 2, np.finfo("f4").max)
    return signs
