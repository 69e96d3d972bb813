"""The options that name a store."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where SQLite keeps the streams. Default: ./bitspike-data."),
]
RedisUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Use this Redis, or any node of a Cluster, instead."),
]
