"""`bitspike forecast`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bitspike.cli.columns import load_series, title_of, written_time
from bitspike.cli.options import ConfigFile, InputFile, check_plot, load_config
from bitspike.cli.terminal import printable, say
from bitspike.files.options import ReadOptions


def command(
    file: InputFile,
    options: ReadOptions,
    config: ConfigFile = None,
    steps: Annotated[int, typer.Option(help="Each is the usual interval between rows.")] = 48,
    field: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Forecast only these; repeat it.")
    ] = None,
    quantiles: Annotated[str, typer.Option(metavar="LEVELS", help="With commas.")] = "0.1,0.5,0.9",
    plot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Draw the forecast as a fan.", callback=check_plot),
    ] = None,
) -> None:
    """Forecast each numeric column of a file.

    Writes CSV: the field, the step's timestamp or row, and each quantile. The role given to each
    column, and any limit that one is heading for, go to standard error.
    """
    from bitspike.analysis.forecast import checked_levels
    from bitspike.files.scored import _escape as escape_cell
    from bitspike.library import Stream
    from bitspike.model.batch import Batch
    from bitspike.model.incidents import LIMIT_VIEW
    from bitspike.model.limits import NUMBER_TYPES

    levels, settings = checked_levels(steps, quantiles.split(",")).tolist(), load_config(config)
    table, types = load_series(file, options, settings, field, NUMBER_TYPES)
    rows, streams = table.batch, {}
    for name in types:
        own = {name: settings.fields[name]} if name in settings.fields else {}
        streams[name] = stream = Stream(settings.model_copy(update={"fields": own}))
        stream.observe(Batch(rows.size, {name: rows.columns[name]}, rows.timestamps))
        if (incident := stream.incident) and incident.causes[0].view == LIMIT_VIEW:
            since = f"{incident.severity} on line {table.lines[incident.row or 0]}"
            say(f"{since}: {incident.explanation}")
    forecasts = [stream.forecast(steps, name, levels) for name, stream in streams.items()]

    is_timed = forecasts[0].timestamps is not None
    lines = [",".join(["field", "timestamp" if is_timed else "row", *map(str, levels)])]
    for found in forecasts:
        when = range(found.first_row, found.first_row + steps)
        stamps = when if found.timestamps is None else map(written_time, found.timestamps.tolist())
        for stamp, numbers in zip(stamps, found.quantiles.tolist(), strict=True):
            lines.append(",".join(map(str, [escape_cell(printable(found.field)), stamp, *numbers])))
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
    if plot:
        from bitspike.analysis.series import numbers_of, times_of
        from bitspike.files.plot_series import FAN_LEVELS, save_fans

        fans = [
            (numbers_of(rows, name, types[name]), stream.forecast(steps, name, FAN_LEVELS))
            for name, stream in streams.items()
        ]
        save_fans(fans, times_of(rows), title_of(file), plot)
