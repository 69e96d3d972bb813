"""Compiling every kernel ahead of the first real row."""

import numpy as np

from bitspike.model.stream import Stream


def warm_up() -> None:
    """Run a few rows of each type through both models, which compiles or loads their kernels."""
    numbers = np.arange(80.0)
    columns = {"real": np.sin(numbers), "counter": numbers, "category": ["a", "b"] * 40}
    for model in ("adaptive", "universal"):
        stream = Stream({"model": model, "fields": {name: {"type": name} for name in columns}})
        stream.observe(columns, numbers)
        for name in columns:
            stream.density(name)
