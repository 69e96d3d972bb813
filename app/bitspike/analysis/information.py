"""How much one column tells of another."""

from typing import Any

import numpy as np

from bitspike.analysis.sample import Sample
from bitspike.errors import InvalidInput
from bitspike.model.config import parse_config
from bitspike.model.inputs import dates_as_seconds, from_columns
from bitspike_core.dependence.information import mutual_information_bits

_DEFAULTS = parse_config({"pairs": False})


def mutual_information(x: Any, y: Any) -> float:
    """In bits a row, for two sequences of numbers or labels. Rows with a gap are left out.

    Row order is ignored, so series that merely drift together get a high figure; `relate` allows
    for that. Strings, booleans and a pandas Categorical are labels. It raises `InvalidInput` if
    the lengths differ, or no row has both values.

    >>> round(mutual_information(["a", "b", "c", "d"] * 50, [1, 2, 3, 4] * 50), 2)
    2.0
    """
    for name, values in (("x", x), ("y", y)):
        if isinstance(values, str) or not hasattr(values, "__len__") or np.ndim(values[:1]) != 1:
            raise InvalidInput("give one sequence of numbers or labels", field=name)
    rows = from_columns({"x": dates_as_seconds(x), "y": dates_as_seconds(y)})
    sample = Sample.of_rows(rows, _DEFAULTS)
    columns = np.array([sample.numbers(name) for name in sample.names])
    if len(columns) < 2 or not (is_complete := ~np.isnan(columns).any(axis=0)).any():
        raise InvalidInput("no row has both an x and a y")
    first, second = columns[:, is_complete]
    return mutual_information_bits(first, second, (sample.is_label("x"), sample.is_label("y")))
