"""Every candidate's two-part message for one data set, the shortest first."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from bitspike_core.arrays import Floats
from bitspike_core.description.families import candidates
from bitspike_core.description.family import Message
from bitspike_core.description.grid import MOST_DIGITS, Steps
from bitspike_core.description.methods import METHODS, MOST_SEARCHED
from bitspike_core.description.multinomial import multinomial_message

_DEEPEST_HISTOGRAM = 10
_LISTED_CELLS = 64


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Description:
    name: str
    family: str
    method: str
    total_bits: float
    model_bits: float
    data_bits: float
    parameter_count: int
    parameters: list[Parameter]


def _integer_length(number: int) -> float:
    """A code for 0, 1, 2, ... with the chances 1/2, 1/6, 1/12, ..."""
    return math.log((number + 1) * (number + 2))


def _in_bits(model_length: float, data_length: float) -> tuple[float, float, float]:
    model_bits, data_bits = model_length / math.log(2), data_length / math.log(2)
    return model_bits + data_bits, model_bits, data_bits


def _of_cells(
    name: str,
    family: str,
    counts: Floats,
    name_cell: Callable[[int], str],
    layout_length: float = 0.0,
    within_length: float = 0.0,
) -> Description:
    """`layout_length` says which cells there are, and `within_length` where values lie in them."""
    message = multinomial_message(counts)
    listed = np.sort(np.argsort(-counts, kind="stable")[:_LISTED_CELLS]).tolist()
    parameters = [
        Parameter(name_cell(cell), *_figures(message)[:, cell].tolist()) for cell in listed
    ]
    bits = _in_bits(message.model_length + layout_length, message.data_length + within_length)
    return Description(name, family, "wallace-freeman", *bits, len(counts) - 1, parameters)


def _figures(message: Message) -> Floats:
    return np.array([message.estimate, message.low, message.high])


def _written(steps: Steps, value: Floats) -> str:
    return f"{steps.to_units(value):.{MOST_DIGITS}g}"


def _multinomial(steps: Steps) -> Description:
    """One probability for each distinct value, after saying which grid points those are."""
    chosen, points = len(steps.values) - 2, steps.span - 2
    layout_length = 0.0
    if points > 0:
        log_choices = -betaln(points - chosen + 1, chosen + 1) - math.log(points + 1)
        layout_length = _integer_length(chosen) + float(log_choices)

    def name_cell(cell: int) -> str:
        return _written(steps, steps.values[cell])

    return _of_cells("multinomial", "multinomial", steps.counts, name_cell, layout_length)


def _histogram(steps: Steps, level: int) -> Description:
    """2^level cells of nearly equal width across the range; values are uniform within each."""
    edges = steps.values[0] + np.ceil(np.linspace(0, steps.span, 2**level + 1))
    before = np.append(0, np.cumsum(steps.counts))[np.searchsorted(steps.values, edges)]
    counts = np.diff(before)
    within_length = float(counts @ np.log(np.diff(edges)))

    def name_cell(cell: int) -> str:
        return f"{_written(steps, edges[cell])} to {_written(steps, edges[cell + 1] - 1)}"

    name = f"histogram of {2**level} cells" if level else "uniform"
    return _of_cells(name, "histogram", counts, name_cell, _integer_length(level), within_length)


def _parametric(steps: Steps, method: str) -> Iterator[Description]:
    for candidate in candidates(steps):
        used = method if len(candidate.parameters) <= MOST_SEARCHED else "wallace-freeman"
        message = METHODS[used](candidate.family)
        values, *ends = (candidate.to_units(point) for point in _figures(message))
        figures = np.vstack([values, np.sort(ends, axis=0)]).T.tolist()
        parameters = [
            Parameter(name, *own) for name, own in zip(candidate.parameters, figures, strict=True)
        ]
        bits = _in_bits(message.model_length, message.data_length)
        family = candidate.name.split()[0]
        yield Description(candidate.name, family, used, *bits, len(figures), parameters)


def _ranked(descriptions: list[Description]) -> list[Description]:
    return sorted(descriptions, key=lambda description: description.total_bits)


def rank_numbers(steps: Steps, method: str) -> list[Description]:
    """`method` is for the families with one or two parameters; the others take the closed form."""
    descriptions = [_multinomial(steps)]
    if len(steps.values) > 1:
        deepest = min(int(math.log2(min(steps.span, steps.n / 2))), _DEEPEST_HISTOGRAM)
        descriptions += [_histogram(steps, level) for level in range(deepest + 1)]
        descriptions += _parametric(steps, method)
    return _ranked(descriptions)


def rank_labels(labels: Sequence[str], counts: Floats) -> list[Description]:
    """Labels have no order, so the only histogram is the one of a single cell."""
    descriptions = [_of_cells("multinomial", "multinomial", counts, labels.__getitem__)]
    if len(labels) > 1:
        n = counts.sum(keepdims=True)
        within_length = float(n[0]) * math.log(len(labels))
        name = f"{len(labels):,} labels"
        descriptions.append(
            _of_cells("uniform", "histogram", n, lambda _: name, 0.0, within_length)
        )
    return _ranked(descriptions)
