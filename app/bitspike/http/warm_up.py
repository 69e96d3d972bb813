"""Compiling, or loading, every kernel that a request could need.

`python -m bitspike.http.warm_up` compiles those that the adaptive model does not use.
"""

import subprocess
import sys
import threading

import numpy as np

from bitspike.analysis.conditional import conditional_independence
from bitspike.analysis.table import relate
from bitspike.model.inputs import LONE_FIELD, to_batch
from bitspike.model.stream import Stream
from bitspike.protocols.warm_up import warm_up_decoders
from bitspike.service.shapes import Shapes
from bitspike.service.table import Table, unscored_rows
from bitspike_core.table.codec import pack_block, unpack_blocks
from bitspike_core.table.figures import FIGURES, note_rows
from bitspike_core.table.moves import note_moves
from bitspike_core.table.tails import CURSOR_SIZE, Tails

_LOADING_SECONDS = 2
# Some kernels run only once a relation has been learned, or a sample of points is full.
_NUMBERS = np.sin(np.arange(600.0) ** 2)


def _warm_up_muted(stream: Stream, row: object) -> None:
    Stream.restore(stream.snapshot()).observe_batch(to_batch(row), np.ones(1, np.bool_))


def _warm_up_others() -> None:
    _warm_up_rows()
    warm_up_decoders()
    labels = np.where(_NUMBERS > 0, "up", "down")
    stream = Stream()
    stream.observe({"x": labels, "y": labels})
    stream.density("x")
    _warm_up_muted(stream, {"x": labels[:1]})
    stream = Stream({"model": "universal", "fields": {"value": {"type": "counter"}}})
    stream.observe(_NUMBERS)
    stream.density()
    _warm_up_muted(stream, 0.0)
    points = {"fields": {"value": {"type": "vector", "sample_size": 16}}}
    Stream(points).observe(_NUMBERS[:64].reshape(-1, 2))


def _warm_up_table() -> None:
    shape, table, one = Shapes().find("{}", (), (LONE_FIELD,)), Table(0), np.ones(1, np.int64)
    assert shape is not None
    table.restore([0], shape, None)
    rows, figures = unscored_rows(np.zeros(1), np.zeros((1, 1))), np.zeros((1, FIGURES))
    table.score(np.zeros((1, 1), np.int64), figures, one, rows)


def _warm_up_rows() -> None:
    one, rows = np.ones(1, np.int64), np.zeros((1, 1))
    tails, cursors = Tails(), np.zeros((2, CURSOR_SIZE), np.int64)
    tails.append(cursors, one, one, unpack_blocks(pack_block(rows), 1, 1))
    tails.last(cursors, one, one, 1)
    note_moves(np.zeros((1, FIGURES)), one, rows[0])
    note_rows(np.zeros(FIGURES), rows[0], rows[0], 0.0)


def warm_up() -> None:
    # numba compiles on one core, so on a first run a second process fills the rest of the cache.
    command = [sys.executable, "-m", __name__]
    helper = threading.Timer(_LOADING_SECONDS, subprocess.run, [command])
    helper.daemon = True
    helper.start()
    stream = Stream()
    stream.observe(_NUMBERS)
    stream.density()
    _warm_up_muted(stream, 0.0)
    _warm_up_table()
    helper.cancel()
    helper.join()
    _warm_up_others()
    relate({"x": _NUMBERS, "y": _NUMBERS})
    conditional_independence(dict.fromkeys("xyz", _NUMBERS[:64]), "x", "y", ["z"])


if __name__ == "__main__":
    _warm_up_others()
