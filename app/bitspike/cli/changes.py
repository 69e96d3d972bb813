"""`bitspike changes`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bitspike.cli.columns import load_series, title_of, written_time
from bitspike.cli.describe import Format
from bitspike.cli.options import ConfigFile, InputFile, check_plot, load_config
from bitspike.cli.terminal import printable
from bitspike.files.options import ReadOptions


def command(
    file: InputFile,
    options: ReadOptions,
    config: ConfigFile = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Search only these; repeat it.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Mark the changes on a chart.", callback=check_plot),
    ] = None,
    format: Annotated[Format, typer.Option(help="json has every figure.")] = Format.TABLE,
) -> None:
    """Find where each column of a file changed its level, spread, slope or label frequencies.

    Each change has its line, its time, the bits that it saves, and a sentence. The role given to
    each column goes to standard error.
    """
    import msgspec

    from bitspike.analysis.changes import changes_in
    from bitspike.model.limits import RELATED_TYPES

    table, types = load_series(file, options, load_config(config), field, RELATED_TYPES)
    found = {name: changes_in(table.batch, name, kind).changes for name, kind in types.items()}
    if format is Format.JSON:
        columns = [
            {
                "field": name,
                "changes": [
                    msgspec.structs.asdict(one) | {"line": table.lines[one.row]} for one in own
                ],
            }
            for name, own in found.items()
        ]
        text = msgspec.json.format(msgspec.json.encode({"columns": columns})).decode()
    else:
        lines = []
        for name, own in found.items():
            lines.append(f"{name}: {len(own) or 'no'} change{'s' * (len(own) != 1)}")
            for one in own:
                when = "" if one.at is None else f", {written_time(one.at)}"
                place = f"line {table.lines[one.row]}{when}"
                lines.append(f"  {place}: {one.explanation} ({one.bits:,.0f} bits)")
        text = "\n".join(map(printable, lines))
    sys.stdout.buffer.write(f"{text}\n".encode())
    if plot:
        from bitspike.analysis.series import labels_of, numbers_of, times_of
        from bitspike.files.plot_series import Mark, save_changes

        rows, series = table.batch, {}
        for name, kind in types.items():
            column = labels_of(rows, name) if kind == "category" else numbers_of(rows, name, kind)
            series[name] = column, [Mark(one.row, one.kind) for one in found[name]]
        save_changes(series, times_of(rows), title_of(file), plot)
