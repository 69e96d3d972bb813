"""Arguments and options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bitspike.errors import InvalidConfig
from bitspike.files.options import ReadOptions

if TYPE_CHECKING:
    from bitspike.model.config import StreamConfig

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")

InputFile = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="CSV, NDJSON, xlsx or Parquet; - is standard input."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A stream's config, as JSON or YAML."),
]


def check_folder(path: Path | None) -> Path | None:
    if path is not None and not path.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {str(path.parent)!r}")
    return path


def check_plot(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in _PLOT_SUFFIXES:
        raise typer.BadParameter(f"the name must end in one of {', '.join(_PLOT_SUFFIXES)}")
    return check_folder(path)


def load_config(path: Path | None) -> "StreamConfig":
    import yaml

    from bitspike.model.config import parse_config

    if path is None:
        return parse_config(None)
    try:
        return parse_config(yaml.safe_load(path.read_bytes().expandtabs()))
    except (yaml.YAMLError, RecursionError, InvalidConfig) as error:
        reason = error.detail if isinstance(error, InvalidConfig) else " ".join(str(error).split())
        raise InvalidConfig(f"{path}: {reason}") from error


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's parameter `options: ReadOptions` into an option for each of its fields."""
    signature = inspect.signature(command)
    if "options" not in signature.parameters:
        return command
    settings = dataclasses.fields(ReadOptions)

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        given = {setting.name: arguments.pop(setting.name) for setting in settings}
        chosen: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None
        }
        command(**arguments, options=ReadOptions(**chosen))

    parameters = [own for own in signature.parameters.values() if own.name != "options"]
    for setting in settings:
        kind = list[str] | None if setting.default == () else str | None
        annotation = Annotated[kind, typer.Option(f"--{setting.name}", **setting.metadata)]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
