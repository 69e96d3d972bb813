"""`bitspike relative-density`."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bitspike.cli.input import load_table
from bitspike.cli.options import InputFile
from bitspike.errors import InvalidInput
from bitspike.files.options import ReadOptions

if TYPE_CHECKING:
    from bitspike.model.batch import Batch


class Metric(StrEnum):
    EUCLIDEAN = "euclidean"
    MANHATTAN = "manhattan"
    ANGULAR = "angular"
    GREAT_CIRCLE = "great_circle"
    EDIT = "edit"


class Kernel(StrEnum):
    GAUSSIAN = "gaussian"
    EXPONENTIAL = "exponential"
    EPANECHNIKOV = "epanechnikov"
    UNIFORM = "uniform"


def _points_in(table: "Batch", names: list[str]) -> list[Any]:
    """Each row's point, or None where any part of it is missing."""
    from bitspike.model.batch import as_list

    columns = [as_list(table.columns[name]) for name in names]
    if isinstance(table.columns[names[0]], list) and len(names) == 1:
        return columns[0]
    return [None if None in row else list(row) for row in zip(*columns, strict=True)]


def command(
    file: InputFile,
    options: ReadOptions,
    field: Annotated[
        list[str],
        typer.Option(metavar="COLUMN", help="A column of texts, or one coordinate; repeat it."),
    ],
    x: Annotated[str, typer.Option("--x", metavar="POINT", help="A text, or numbers: 30,-40.")],
    y: Annotated[
        str | None, typer.Option("--y", metavar="POINT", help="The point to compare x with.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give each label's chance at x.")
    ] = None,
    metric: Annotated[
        Metric | None,
        typer.Option(
            help="great_circle takes latitude, then longitude. Default: euclidean or edit."
        ),
    ] = None,
    kernel: Annotated[Kernel, typer.Option(help="How weight falls.")] = Kernel.GAUSSIAN,
    bandwidth: Annotated[
        float | None, typer.Option(help="In units of distance. Default: from the rows.")
    ] = None,
) -> None:
    """Say how much denser a file's points are at x than at y, or which labels are usual at x.

    Prints JSON. The role given to each column goes to standard error.
    """
    if y is None and label is None:
        raise typer.BadParameter("give --y, --label or both")

    import msgspec

    from bitspike.analysis.field_values import require_columns
    from bitspike.analysis.proximity import RelativeDensity, likeliest_labels
    from bitspike.files.numbers import read_points
    from bitspike.files.reader import naming_lines
    from bitspike.model.batch import as_list
    from bitspike.model.fields.text import label_of

    table = load_table(file, options)
    require_columns(table.batch, field if label is None else [*field, label])
    points = _points_in(table.batch, field)
    labels = points if label is None else as_list(table.batch.columns[label])
    rows = [row for row, pair in enumerate(zip(points, labels, strict=True)) if None not in pair]
    if not rows:
        raise InvalidInput("no row has a value in all of these columns")
    sample = [points[row] for row in rows]
    are_texts = isinstance(sample[0], str)
    metric = metric or (Metric.EDIT if are_texts else Metric.EUCLIDEAN)
    read = list if metric is Metric.EDIT else read_points
    with naming_lines([table.lines[row] for row in rows]):
        sample = read(sample) if are_texts else sample
        density = RelativeDensity(sample, metric.value, kernel.value, bandwidth)
    answer: dict[str, Any] = {"n": len(rows), "metric": metric, "kernel": kernel}
    try:
        if y is not None:
            answer |= density.compare(*(read([point])[0] for point in (x, y)))
        if label is not None:
            chances = density.probabilities(read([x]), [label_of(labels[row]) for row in rows])
            answer["probabilities"] = likeliest_labels(chances)
    except InvalidInput as error:
        raise InvalidInput(f"--x or --y: {error.detail}") from error
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(answer)) + b"\n")
