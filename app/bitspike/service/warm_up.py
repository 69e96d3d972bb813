"""Compiling, or loading, every kernel that a request could need.

`python -m bitspike.service.warm_up` compiles those that the adaptive model does not use.
"""

import subprocess
import sys
import threading

import numpy as np

from bitspike.analysis.conditional import conditional_independence
from bitspike.analysis.table import relate
from bitspike.model.stream import Stream

_LOADING_SECONDS = 2
# Some kernels run only once a relation has been learned, or a sample of points is full.
_NUMBERS = np.sin(np.arange(600.0) ** 2)


def _warm_up_others() -> None:
    labels = np.where(_NUMBERS > 0, "up", "down")
    stream = Stream()
    stream.observe({"x": labels, "y": labels})
    stream.density("x")
    stream = Stream({"model": "universal", "fields": {"value": {"type": "counter"}}})
    stream.observe(_NUMBERS)
    stream.density()
    points = {"fields": {"value": {"type": "vector", "sample_size": 16}}}
    Stream(points).observe(_NUMBERS[:64].reshape(-1, 2))


def warm_up() -> None:
    # numba compiles on one core, so on a first run a second process fills the rest of the cache.
    command = [sys.executable, "-m", __name__]
    helper = threading.Timer(_LOADING_SECONDS, subprocess.run, [command])
    helper.daemon = True
    helper.start()
    stream = Stream()
    stream.observe(_NUMBERS)
    stream.density()
    helper.cancel()
    helper.join()
    _warm_up_others()
    relate({"x": _NUMBERS, "y": _NUMBERS})
    conditional_independence(dict.fromkeys("xyz", _NUMBERS[:64]), "x", "y", ["z"])


if __name__ == "__main__":
    _warm_up_others()
