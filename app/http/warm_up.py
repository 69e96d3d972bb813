"""Compiling, or loading, every kernel that a request could need."""

import numpy as np

from bitspike.analysis.conditional import conditional_independence
from bitspike.http.discovery import call_hooks
from bitspike.model.stream import Stream
from bitspike.model.warm_up import warm_up


def warm_up_all() -> None:
    warm_up()
    call_hooks("warm_up")
    # Some kernels run only once a relation has been learned, or a sample of points is full.
    numbers = np.sin(np.arange(600.0) ** 2)
    Stream().observe({"x": numbers, "y": numbers})
    points = {"fields": {"value": {"type": "vector", "sample_size": 16}}}
    Stream(points).observe(numbers[:64].reshape(-1, 2))
    conditional_independence(dict.fromkeys("xyz", numbers[:64]), "x", "y", ["z"])
