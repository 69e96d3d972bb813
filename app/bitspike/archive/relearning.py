"""A model learns a splice. The rows that the stream had keep the results that they were given."""

import numpy as np

from bitspike.archive.splice import Splice, times_of
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.stream import Stream
from bitspike.shards.entries import Mask, Rows, running_bits
from bitspike_core.alerts.incidents import CHANGE
from bitspike_core.arrays import Floats
from bitspike_core.table.rows import (
    ARRIVED,
    FIELD_SIZE,
    FIRST_FIELD,
    MARKS,
    MUTED,
    ROW_BITS,
    TIME,
    row_size,
)

_ROWS_AT_ONCE = 32_768


def new_model(config: StreamConfig, fields: list[str]) -> Stream:
    """With these fields in this order, since an open incident knows them by their places."""
    stream = Stream(config, retain=False)
    for name in fields:
        if name not in stream.fields:
            stream.observe_batch(Batch(1, {name: np.ones(1)}), np.ones(1, np.bool_), pairs=False)
    stream.n = 0
    return stream


def learn(stream: Stream, splice: Splice, stored: list[Rows], muted: Mask | None) -> Rows:
    """Returns the rows to retain. `stored` are those at `splice.own`; `muted` is for the others."""
    rows, own, size = splice.rows, splice.own, splice.rows.size
    marks = np.concatenate([np.empty(0), *(part.matrix[:, MARKS] for part in stored)])
    muted = np.zeros(size, np.bool_) if muted is None else muted
    muted[own] = marks >= MUTED
    first, kept_from = 0 if splice.is_afresh else len(own), max(size - stream.config.history, 0)
    bits, scored = np.empty(size), []
    for start in range(first, size, _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, size)
        some, some_muted = rows.rows(start, stop), muted[start:stop]
        scores = stream.observe_batch(some, some_muted if some_muted.any() else None, pairs=False)
        bits[start:stop], scores.marks[CHANGE] = scores.bits, 0  # No incident was reported.
        if stop > kept_from:
            skipped = max(kept_from - start, 0)
            scored.append(Rows.scored(some, times_of(some), some_muted, scores, 0.0, skipped))

    fields = list(stream.fields)
    matrix = np.empty((size - kept_from, row_size(len(fields))))
    matrix[max(first - kept_from, 0) :] = _with_fields(scored, fields)
    matrix[:, ARRIVED] = matrix[:, TIME]
    as_given = _with_fields(stored, fields)
    matrix[own[own >= kept_from] - kept_from] = as_given[own >= kept_from]
    bits[own] = as_given[:, ROW_BITS]
    before = 0.0 if splice.is_afresh else stored[0].bits_before
    total = running_bits(before, bits[:kept_from]).item(-1)
    return Rows(stream.n - len(matrix), total, fields, matrix)


def was_sent(row: Floats) -> bool:
    """Whether a row came from a sender, and not from a history."""
    return bool(row[ARRIVED] != row[TIME])


def _with_fields(parts: list[Rows], fields: list[str]) -> Floats:
    """One matrix. A field that a part lacks is missing there."""
    size = row_size(len(fields))
    matrices = [np.empty((0, size))]
    for part in parts:
        matrices.append(matrix := np.full((len(part.matrix), size), np.nan))
        given = dict(zip(part.fields, part.by_field(), strict=True))
        for index, name in enumerate(fields):
            numbers = matrix[:, FIRST_FIELD + FIELD_SIZE * index :][:, :FIELD_SIZE]
            numbers[:, ROW_BITS:] = 0
            numbers[:] = given.get(name, numbers)
        matrix[:, :FIRST_FIELD] = part.matrix[:, :FIRST_FIELD]
        matrix[:, ROW_BITS:] = part.matrix[:, ROW_BITS:]
    return np.concatenate(matrices)
