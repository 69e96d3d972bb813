"""A linear forecast, refitted every few rows from sums that slowly forget."""

import math

import numpy as np

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import SCRATCH, layout

INPUTS = 8

REGRESSION = layout(
    inputs=(SCRATCH, INPUTS),
    coefficients=("f8", INPUTS),
    products=("f8", INPUTS * (INPUTS + 1) // 2),  # the lower triangle of a symmetric matrix
    targets=("f8", INPUTS),
)

_KEPT_AT_REFIT = 0.97
_RIDGE = 2.0


@inlined
def _place(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column


@inlined
def predict(regression: Record) -> float:
    forecast = 0.0
    for index in range(INPUTS):
        forecast += regression.coefficients[index] * regression.inputs[index]
    return forecast


@inlined
def accumulate(regression: Record, target: float, error: float, scale: float) -> None:
    """Rows with wild errors or wild inputs count for little."""
    size = 0.0
    for index in range(INPUTS):
        size = max(size, abs(regression.inputs[index]))
    unit = max(scale, 0.5 * abs(error))
    weight = 1.0 / (unit * max(scale, 0.02 * size, 0.1 * abs(error)))
    for first in range(INPUTS):
        weighted = weight * regression.inputs[first]
        regression.targets[first] += weighted * target
        for second in range(first + 1):
            regression.products[_place(first, second)] += weighted * regression.inputs[second]


@kernel
def refit(regression: Record) -> None:
    """Solve the ridge equations by Cholesky's method."""
    factor = np.empty((INPUTS, INPUTS))
    solution = regression.coefficients
    for row in range(INPUTS):
        for column in range(row + 1):
            rest = regression.products[_place(row, column)]
            if row == column:
                rest = rest * (1.0 + 1e-6) + _RIDGE
            for inner in range(column):
                rest -= factor[row, inner] * factor[column, inner]
            if row == column:
                factor[row, row] = 1.0 / math.sqrt(max(rest, _RIDGE))
            else:
                factor[row, column] = rest * factor[column, column]
        rest = regression.targets[row]
        for inner in range(row):
            rest -= factor[row, inner] * solution[inner]
        solution[row] = rest * factor[row, row]
    for row in range(INPUTS - 1, -1, -1):
        rest = solution[row]
        for inner in range(row + 1, INPUTS):
            rest -= factor[inner, row] * solution[inner]
        solution[row] = rest * factor[row, row]
    for row in range(INPUTS):
        regression.targets[row] *= _KEPT_AT_REFIT
        for column in range(row + 1):
            regression.products[_place(row, column)] *= _KEPT_AT_REFIT
