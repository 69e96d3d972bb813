"""Puts any number of samples in order of time: sorted runs go to disk, and are then merged."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from bitspike.replay.pages import Page
from bitspike_core.arrays import Floats, Ints
from bitspike_core.records import Records

_SAMPLE = np.dtype([("number", np.int64), ("time", float), ("value", float)])
_RUN_SAMPLES, _PAGE_SAMPLES = 1 << 20, 1 << 19
_STRIDE = 1024
"""Of each run, the time of one sample in this many stays in memory."""


class Sorter:
    def __init__(self, spill: IO[bytes]) -> None:
        self.count = 0
        self._spill = spill
        self._waiting: list[Records] = []
        self._written = 0
        self._runs: list[tuple[int, int, Floats]] = []
        """Each one's first sample, its size, and its marks: the times that stay in memory."""

    def add(self, numbers: Ints | int, times: Floats, values: Floats) -> None:
        samples = np.empty(len(times), _SAMPLE)
        samples["number"], samples["time"], samples["value"] = numbers, times, values
        self._waiting.append(samples)
        self.count += len(samples)
        if self.count - self._written >= _RUN_SAMPLES:
            self._write_run()

    def _write_run(self) -> None:
        run, self._waiting = _in_order(self._waiting), []
        self._spill.write(run.tobytes())
        self._runs.append((self._written, len(run), run["time"][::_STRIDE].copy()))
        self._written = self.count

    def pages(self) -> Iterator[Page]:
        self._write_run()
        marks = np.sort(np.concatenate([marks for _, _, marks in self._runs]))
        start, done = -np.inf, 0
        for stop in [*np.unique(marks[:: _PAGE_SAMPLES // _STRIDE])[1:].tolist(), np.inf]:
            samples = _in_order([self._read(*run, start, stop) for run in self._runs])
            start, done = stop, done + len(samples)
            numbers, times, values = (samples[name].copy() for name in ("number", "time", "value"))
            yield Page(numbers, times, values, done=done / max(self.count, 1))

    def _read(self, first: int, size: int, marks: Floats, start: float, stop: float) -> Records:
        """A run's samples from `start` on, and before `stop`."""
        low, high = (_STRIDE * marks.searchsorted([start, stop])).tolist()
        low, high = max(low - _STRIDE, 0), min(high, size)
        self._spill.seek((first + low) * _SAMPLE.itemsize)
        samples = np.frombuffer(self._spill.read((high - low) * _SAMPLE.itemsize), _SAMPLE)
        return samples[slice(*samples["time"].searchsorted([start, stop]))]


def _in_order(parts: list[Records]) -> Records:
    samples = np.concatenate([np.empty(0, _SAMPLE), *parts])
    return samples[samples["time"].argsort(kind="stable")]
