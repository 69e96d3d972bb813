"""A description as one sentence."""

import math

from bitspike.core.description.ranking import Description, Parameter

_CELLS_NAMED = 3
_LONGEST_LABEL = 40


def _with_precision(parameter: Parameter) -> str:
    """The value, to the digits that its coding region supports."""
    reach = parameter.high / 2 - parameter.low / 2
    if not 1e-9 < reach < 1e12:
        return f"{parameter.name} {parameter.value:.6g} ± {reach:.2g}"
    places = 1 - math.floor(math.log10(reach))
    value, reach = (
        f"{round(number, places):z,.{max(places, 0)}f}" for number in (parameter.value, reach)
    )
    return f"{parameter.name} {value} ± {reach}"


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[:_LONGEST_LABEL] + "…"


def summary_of(model: Description) -> str:
    if model.family not in ("multinomial", "histogram"):
        return f"{model.name.capitalize()}, with {' and '.join(map(_with_precision, model.parameters))}."
    if not model.parameter_count:
        opening = "Always" if model.family == "multinomial" else "Uniform over"
        return f"{opening} {_shortened(model.parameters[0].name)}."
    likeliest = sorted(model.parameters, key=lambda cell: -cell.value)[:_CELLS_NAMED]
    shares = ", ".join(f"{_shortened(cell.name)} ({cell.value:.0%})" for cell in likeliest)
    cells = model.parameter_count + 1
    whole = f"{cells:,} distinct values" if model.family == "multinomial" else f"A {model.name}"
    return f"{whole}{':' if cells <= _CELLS_NAMED else '; most often'} {shares}."
