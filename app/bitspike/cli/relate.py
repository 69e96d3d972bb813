"""`bitspike relate`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bitspike.cli.input import load_table
from bitspike.cli.options import ConfigFile, InputFile, check_plot, load_config
from bitspike.cli.relate_text import as_dot, as_tables, as_verdict
from bitspike.cli.terminal import say
from bitspike.files.options import ReadOptions


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    DOT = "dot"


def command(
    file: InputFile,
    options: ReadOptions,
    config: ConfigFile = None,
    format: Annotated[
        Format, typer.Option(help="dot is the network, for Graphviz.")
    ] = Format.TABLE,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.png", help="Draw the pairs and the network.", callback=check_plot
        ),
    ] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Relate only these; repeat it.")
    ] = None,
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Test two --field columns given these; repeat it."),
    ] = None,
    shuffle: Annotated[
        bool | None,
        typer.Option(
            "--shuffle/--no-shuffle",
            help="Whether row order means nothing. By default the rows say.",
            show_default=False,
        ),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The false discovery rate. Default: 0.05.")
    ] = None,
    every_pair: Annotated[bool, typer.Option("--all", help="List every pair.")] = False,
) -> None:
    """Say which columns of a file depend on each other.

    Prints the pairs with the most evidence, the forest and the Bayesian network. The role given to
    each column goes to standard error.
    """
    if given and (len(field or ()) != 2 or plot or format is Format.DOT):
        raise typer.BadParameter("--given takes exactly two --field columns, and draws no graph")

    import msgspec

    from bitspike.analysis.conditional import conditional_independence
    from bitspike.analysis.order import sample_of
    from bitspike.analysis.table import relate
    from bitspike.files.reader import naming_lines
    from bitspike.model.config import parse_config

    chosen = load_config(config).model_dump(exclude_unset=True)
    settings = parse_config(chosen if alpha is None else chosen | {"alpha": alpha})
    table = load_table(file, options, settings)
    with naming_lines(table.lines):
        sample = sample_of(table.batch, None, settings, field and field + (given or []), shuffle)
    say(f"rows: {sample.batch.size:,}, {sample.order}")

    answer: msgspec.Struct
    if field and given:
        answer = test = conditional_independence(sample, field[0], field[1], given)
        text = as_verdict(test)
    else:
        answer = found = relate(sample)
        text = as_dot(found.network) if format is Format.DOT else as_tables(found, every_pair)
        if plot:
            found.plot("standard input" if str(file) == "-" else file.name).save(plot)
    if format is Format.JSON:
        text = msgspec.json.format(msgspec.json.encode(answer)).decode()
    sys.stdout.buffer.write(f"{text}\n".encode())
