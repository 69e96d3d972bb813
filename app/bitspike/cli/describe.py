"""`bitspike describe`."""

import sys
import textwrap
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any

import typer

from bitspike.cli.input import load_table
from bitspike.cli.options import ConfigFile, InputFile, load_config
from bitspike.cli.relate_text import aligned
from bitspike.cli.terminal import printable
from bitspike.errors import InvalidInput
from bitspike.files.options import ReadOptions

_MODELS_SHOWN = 3


class Method(StrEnum):
    WALLACE_FREEMAN = "wallace-freeman"
    REGION = "region"
    MMLD = "mmld"


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def _with_interval(
    middle: float | None, ends: list[float | None], form: str, unit: str = ""
) -> str:
    value, low, high = ("infinite" if own is None else f"{own:{form}}" for own in (middle, *ends))
    return f"{value}{unit * (middle is not None)} ({low} to {high})"


def _entropy_lines(entropy: dict[str, Any], with_renyi: bool) -> Iterator[str]:
    seen = f"{entropy['plugin_bits']:.2f} bits as seen"
    if entropy["posterior_mean_bits"] is None:
        yield f"Entropy: {seen}; too few values repeat to allow for unseen ones."
        return
    bits = _with_interval(entropy["posterior_mean_bits"], entropy["interval_bits"], ".2f", " bits")
    yield f"Entropy: {bits}; {seen}."
    for own in entropy["renyi"] if with_renyi else ():
        bits = _with_interval(own["bits"], own["interval_bits"], ".2f", " bits")
        yield f"Rényi entropy of order {own['order']:g}: {bits}."
    unseen = f"Chance of a new value: {100 * entropy['p_new_label']:.3g}%."
    if entropy["unseen_labels"] is not None:
        count = _with_interval(entropy["unseen_labels"], entropy["unseen_labels_interval"], ",.0f")
        unseen += f" Values not seen yet, if finitely many: {count}."
    yield unseen


def _as_text(column: dict[str, Any], every_model: bool, with_renyi: bool) -> str:
    entropy, models = column["entropy"], column.get("models", [])
    grid = f", in steps of {column['resolution']:g}" if column.get("resolution") else ""
    lines = [
        f"{column['field']}: {entropy['n']:,} values, {entropy['labels']:,} distinct{grid}",
        *textwrap.wrap(column.get("summary", ""), 100, initial_indent="  ", subsequent_indent="  "),
        *(f"  {line}" for line in _entropy_lines(entropy, with_renyi)),
    ]
    if not every_model:
        # Neighbouring histograms say little that the best of them does not.
        best = {model["family"]: model for model in reversed(models)}
        models = [model for model in models if best[model["family"]] is model][:_MODELS_SHOWN]
    rows = [
        (
            model["name"],
            *(f"{model[part]:z,.1f}" for part in ("model_bits", "data_bits", "total_bits")),
            f"{model['total_bits'] / entropy['n']:z.3f}",
        )
        for model in models
    ]
    table = aligned([("model", "model bits", "data bits", "total", "per value"), *rows], 1)
    return "\n".join([*map(printable, lines), *(f"  {line}" for line in table if rows)])


def command(
    file: InputFile,
    options: ReadOptions,
    config: ConfigFile = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Describe only these; repeat it.")
    ] = None,
    method: Annotated[
        Method, typer.Option(help="How a coding region is chosen.")
    ] = Method.WALLACE_FREEMAN,
    resolution: Annotated[
        float | None, typer.Option(help="Default: the decimal grid that a column lies on.")
    ] = None,
    discount: Annotated[
        float | None, typer.Option(help="Of a Pitman-Yor prior, in place of the average of four.")
    ] = None,
    concentration: Annotated[float | None, typer.Option(help="Likewise.")] = None,
    order: Annotated[
        list[float] | None, typer.Option(help="Give the Rényi entropy of this order; repeat it.")
    ] = None,
    alphabet_size: Annotated[
        int | None, typer.Option(help="How many values are possible, if that is known.")
    ] = None,
    every_model: Annotated[bool, typer.Option("--all", help="List every model.")] = False,
    format: Annotated[Format, typer.Option(help="json has every figure.")] = Format.TABLE,
) -> None:
    """Give the entropy and the shortest description of each column of a file.

    A description states a model and then the data, and the shortest total wins. The role given to
    each column goes to standard error.
    """
    import msgspec

    from bitspike.analysis.describe import description_of, is_describable
    from bitspike.analysis.entropy import USUAL_ORDERS, entropy_of
    from bitspike.analysis.field_values import table_values
    from bitspike.files.reader import naming_lines

    settings = load_config(config)
    table = load_table(file, options, settings)
    with naming_lines(table.lines):
        found = table_values(table.batch, settings, field)
    columns = []
    for chosen, values in found:
        entropy = entropy_of(
            values,
            discount,
            concentration,
            orders=order or USUAL_ORDERS,
            alphabet_size=alphabet_size,
        )
        column = {"field": chosen.name, "entropy": entropy}
        if entropy["n"] and is_describable(chosen):
            column |= description_of(chosen, values, method.value, resolution)
        columns.append(column)
    if not columns:
        raise InvalidInput("the file has no values to describe")
    if format is Format.JSON:
        text = msgspec.json.format(msgspec.json.encode({"columns": columns})).decode()
    else:
        text = "\n\n".join(_as_text(column, every_model, bool(order)) for column in columns)
    sys.stdout.buffer.write(f"{text}\n".encode())
