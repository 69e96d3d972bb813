"""A file's columns as series, for the commands that forecast them and find their changes."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bitspike.cli.input import load_table
from bitspike.cli.terminal import printable, say
from bitspike.errors import InvalidInput
from bitspike.files.options import ReadOptions

if TYPE_CHECKING:
    from bitspike.files.reader import Table
    from bitspike.model.config import StreamConfig


def load_series(
    path: Path,
    options: ReadOptions,
    config: "StreamConfig",
    names: Sequence[str] | None,
    kinds: Collection[str],
) -> tuple["Table", dict[str, str]]:
    """The file, oldest row first, and the type of each named column, or else of all those kinds."""
    from bitspike.analysis.field_values import require_columns
    from bitspike.files.reader import naming_lines
    from bitspike.model.batch import Batch
    from bitspike.model.field_set import FieldSet

    table = load_table(path, options, config)
    rows, fields = table.batch, FieldSet(config)
    require_columns(rows, names or ())
    wanted = Batch(rows.size, {name: rows.columns[name] for name in names or rows.columns})
    with naming_lines(table.lines):
        columns, newcomers = fields.check(wanted)
    known = fields.by_name | {field.name: field for _, field in newcomers}
    types = {name: known[name].config.type for name in columns}
    types = {name: kind for name, kind in types.items() if names or kind in kinds}
    if not types:
        raise InvalidInput(f"the file has no values of type {' or '.join(kinds)}")
    table.batch = Batch(rows.size, {name: columns[name] for name in types}, rows.timestamps)
    if rows.timestamps is not None and rows.timestamps[0] > rows.timestamps[-1]:
        say("note: the newest row is first, so the file is read from its end")
        turned = {name: column[::-1].copy() for name, column in table.batch.columns.items()}
        table.batch, table.lines = (
            Batch(rows.size, turned, rows.timestamps[::-1].copy()),
            table.lines[::-1],
        )
    return table, dict(types)


def title_of(path: Path) -> str:
    return printable("standard input" if str(path) == "-" else path.name)


def written_time(seconds: float) -> str:
    """RFC 3339, in UTC."""
    import numpy as np

    stamp = str(np.datetime64(round(seconds * 1000), "ms"))
    return stamp.removesuffix(".000") + "Z"
