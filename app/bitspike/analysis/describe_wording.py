"""A description in words."""

import math

from bitspike_core.description.ranking import Description, Parameter

_CELLS_NAMED = 3
_LONGEST_LABEL = 40


def _with_precision(parameter: Parameter) -> str:
    """The value, to the digits that its coding region supports."""
    reach = parameter.high / 2 - parameter.low / 2
    if not 1e-9 < reach < 1e12:
        return f"{parameter.name} {parameter.value:.6g} ± {reach:.2g}"
    places = 1 - math.floor(math.log10(reach))
    value, margin = (
        f"{round(number, places):z,.{max(places, 0)}f}" for number in (parameter.value, reach)
    )
    return f"{parameter.name} {value} ± {margin}"


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[:_LONGEST_LABEL] + "…"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{100 * share:.2g}%"


def _has_cells(model: Description) -> bool:
    return model.family in ("multinomial", "histogram")


def _law(model: Description) -> str:
    *first, last = map(_with_precision, model.parameters)
    return f"{model.name}, with {', '.join(first)}{' and ' * bool(first)}{last}"


def _cells(model: Description) -> str:
    if not model.parameter_count:
        opening = "Always" if model.family == "multinomial" else "Uniform over"
        return f"{opening} {_shortened(model.parameters[0].name)}"
    likeliest = sorted(model.parameters, key=lambda cell: -cell.value)[:_CELLS_NAMED]
    shares = ", ".join(f"{_shortened(cell.name)} ({_percent(cell.value)})" for cell in likeliest)
    cells = model.parameter_count + 1
    whole = f"{cells:,} distinct values" if model.family == "multinomial" else f"A {model.name}"
    return f"{whole}{':' if cells <= _CELLS_NAMED else '; most often'} {shares}"


def summary_of(ranked: list[Description]) -> str:
    """Of the best model and, where that is a long table of cells, of the best smooth one too."""
    best = ranked[0]
    if not _has_cells(best):
        law = _law(best)
        return f"{law[0].upper()}{law[1:]}."
    smooth = next((model for model in ranked if not _has_cells(model)), None)
    if smooth is None or best.parameter_count < _CELLS_NAMED:
        return f"{_cells(best)}."
    return f"{_cells(best)}. The nearest smooth law is {_law(smooth)}."
