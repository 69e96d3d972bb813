"""The `bitspike` command. Each module of this package with a `command` function is a subcommand.

Those modules import anything heavy inside `command`, so that `--help` stays quick.
"""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from bitspike import cli
from bitspike.cli.options import with_read_options
from bitspike.cli.terminal import say
from bitspike.errors import BitspikeError

_FIRST_IN_HELP = ("serve", "demo", "score", "relate", "describe")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bitspike {version('bitspike')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version),
    ] = False,
) -> None:
    """Code lengths, alerts and independence scores for live data streams."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    found = [module.name for module in pkgutil.iter_modules(cli.__path__)]
    for name in sorted(found, key=lambda name: (*_FIRST_IN_HELP, name).index(name)):
        if command := getattr(import_module(f"{cli.__name__}.{name}"), "command", None):
            app.command(name.rstrip("_").replace("_", "-"))(with_read_options(command))
    return app


def main() -> None:
    # Start-up is most of a run. BLAS's threads would go unused, and the imports make no garbage.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="bitspike")
    except BitspikeError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        sys.exit(1)
