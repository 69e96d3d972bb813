"""Compiling, or loading, every kernel that a request could need.

`python -m bitspike.http.warm_up` is the second process of a first run. It takes the shared steps
in the opposite order, so the two meet wherever their speeds decide.
"""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numba.core import event

from bitspike.analysis.changes import change_points
from bitspike.analysis.conditional import conditional_independence
from bitspike.analysis.forecast import Forecaster
from bitspike.analysis.network import learn_network
from bitspike.analysis.table import relate
from bitspike.model.inputs import LONE_FIELD, to_batch
from bitspike.model.stream import Stream
from bitspike.protocols.warm_up import warm_up_decoders
from bitspike.service.patterns import METRIC_LABEL
from bitspike.service.shapes import Shapes
from bitspike.service.table import Table, unscored_rows
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.changes import Change, Scored, unseal_change
from bitspike.shards.head import Head
from bitspike.shards.records import seal
from bitspike.situations.weigher import Weigher
from bitspike_core.table.figures import FIGURES, due_for_snapshot, note_rows
from bitspike_core.table.moves import is_counter, note_moves
from bitspike_core.table.overlap import overlap
from bitspike_core.table.places import release_places
from bitspike_core.table.rows import fill_field, fill_whole, row_size
from bitspike_core.table.samples import (
    SERIES_SAMPLES,
    are_in_turn,
    check_samples,
    fill_rows,
    is_leap,
)
from bitspike_core.trace import LONE_LINES

# Some kernels run only once a relation has been learned, or a sample of points is full.
_NUMBERS = np.sin(np.arange(600.0) ** 2)


def _warm_up_muted(stream: Stream, row: object) -> None:
    Stream.restore(stream.snapshot()).observe_batch(to_batch(row), np.ones(1, np.bool_))


def _warm_up_outlooks() -> None:
    """With a stream that has learned nothing, so that the adaptive model need not be compiled."""
    rows = to_batch(_NUMBERS, 3600.0 * np.arange(len(_NUMBERS)))
    Forecaster.of(Stream({"fields": {LONE_FIELD: {}}}), None).forecast(rows, 0, 1, np.full(1, 0.5))
    change_points(_NUMBERS + 3 * (np.arange(len(_NUMBERS)) > 300))


def _warm_up_analyses() -> None:
    """Requests run these in threads, so a server can do without them for a while."""
    _warm_up_outlooks()
    relate({"x": _NUMBERS, "y": _NUMBERS})
    blocks = np.arange(64) // 16
    rising = blocks + 0.1 * _NUMBERS[:64]
    learn_network({"x": rising, "y": rising + _NUMBERS[64:128], "block": blocks.astype(str)})
    for model in ("adaptive", "universal"):
        columns = dict.fromkeys("xyz", _NUMBERS[:64])
        conditional_independence(columns, "x", "y", ["z"], config={"model": model})


def _warm_up_adaptive() -> None:
    stream = Stream()
    stream.observe(_NUMBERS)
    stream.density()
    _warm_up_muted(stream, 0.0)


def _warm_up_labels() -> None:
    labels = np.where(_NUMBERS > 0, "up", "down")
    stream = Stream()
    stream.observe({"x": labels, "y": labels})
    stream.density("x")
    _warm_up_muted(stream, {"x": labels[:1]})


def _warm_up_universal() -> None:
    stream = Stream({"model": "universal", "fields": {"value": {"type": "counter"}}})
    stream.observe(_NUMBERS)
    stream.density()
    _warm_up_muted(stream, 0.0)


def _warm_up_points() -> None:
    points = {"fields": {"value": {"type": "vector", "sample_size": 16}}}
    Stream(points).observe(_NUMBERS[:64].reshape(-1, 2))


def _warm_up_pairs() -> None:
    Stream().observe({"x": _NUMBERS, "y": _NUMBERS})


def _warm_up_weigher() -> None:
    one, head = np.ones(1, np.int64), Head(1, "s", {METRIC_LABEL: "s"}, fields=(("value", "real"),))
    scored = Scored.of(one, one, np.zeros((1, FIGURES)), np.zeros((1, row_size(1))))
    change = Change(heads=[head], scored=[scored])
    Weigher(lambda _: None).take([change, unseal_change(seal(change))], 0.0)


def _warm_up_table() -> None:
    """With a catalogue of one stream."""
    shape, table, catalogue = Shapes().find("{}", (), (LONE_FIELD,)), Table(0), Catalogue()
    assert shape is not None
    one, figures = np.ones(1, np.int64), np.frombuffer(shape.first_figures)[None].copy()
    places, _ = table.hold(catalogue.facts, one, one, 1)
    places[:] = table.take(one)
    table.restore([0], shape, None)
    table.replay(places, 0, unscored_rows(np.zeros(1), np.zeros((1, 1))))
    release_places(table.tenants, places, figures, True)


def _warm_up_rows() -> None:
    one, numbers, figures = np.ones(1, np.int64), np.ones(1), np.zeros((1, FIGURES))
    note_rows(figures[0], numbers, numbers, 0.0)
    due_for_snapshot(one, figures)
    overlap(one, one)
    note_moves(figures[0], numbers)
    are_in_turn(figures[0], numbers, numbers, 0.0)
    is_counter(figures[0], 0.0, True, 0)
    is_leap(0.0, 0.0, 0.0, 0.0)
    catalogue, rows, codes = Catalogue(), np.zeros((1, row_size(1))), np.zeros(1, np.uint8)
    slots = np.array([catalogue.put(Head(1, "s"))])
    found, samples = (np.zeros(1, SERIES_SAMPLES), figures.copy(), codes), (one, numbers, numbers)
    check_samples(catalogue.facts, catalogue.figures, Shapes().kinds, slots, samples, 0.0, found)
    fill_rows(codes, numbers, numbers, 0.0, rows)
    catalogue.apply(unseal_change(seal(Change(scored=[Scored.of(one, one, figures, rows)]))), 1)
    catalogue.last_rows(slots, one)
    fill_field(rows, 0, numbers, trace := np.zeros((LONE_LINES, 1)))
    fill_whole(rows, numbers, 0.0, np.zeros((2, 1), np.uint8), trace)


_WITH_ADAPTIVE_MODEL = (_warm_up_adaptive, _warm_up_table, _warm_up_pairs)
_SHARED = (
    _warm_up_rows,
    _warm_up_points,
    warm_up_decoders,
    _warm_up_weigher,
    _warm_up_universal,
    _warm_up_labels,
)


class _Helper(event.Listener):  # type: ignore[misc]
    """numba compiles on one core, so once it starts to, a second process fills the cache too."""

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, _event: object) -> None:
        command = [sys.executable, "-m", __name__]
        self.process = self.process or subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE)

    def on_end(self, _event: object) -> None:
        pass


def warm_up(on_usable: Callable[[], None] = lambda: None) -> None:
    """On a first run, `on_usable` is called as soon as rows can be taken in and scored."""
    with event.install_listener("numba:compile", helper := _Helper()):
        for step in _WITH_ADAPTIVE_MODEL + _SHARED:
            step()
    if helper.process:
        on_usable()
        with helper.process as process, suppress(BrokenPipeError):
            assert process.stdin is not None
            process.stdin.write(b"\n")
            process.wait()
    _warm_up_analyses()


def _follow_first_process(has_model: threading.Event) -> None:
    """It sends a byte once it has compiled the adaptive model. The pipe closes if it is stopped."""
    while os.read(sys.stdin.fileno(), 1):
        has_model.set()
    os._exit(0)


if __name__ == "__main__":
    gc.disable()
    has_model = threading.Event()
    threading.Thread(target=_follow_first_process, args=[has_model], daemon=True).start()
    for step in (*reversed(_SHARED), _warm_up_outlooks):
        step()
    has_model.wait()
    _warm_up_analyses()
