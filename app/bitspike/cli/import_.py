"""`bitspike import`."""

from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from bitspike.cli.store_options import DataDir, RedisUrl
from bitspike.cli.terminal import say


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `bitspike export`.")],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite streams of the same names.")
    ] = False,
) -> None:
    """Load an export into a store, of either kind."""
    import asyncio

    from bitspike.archive.backup import import_store
    from bitspike.service.lifetime import open_store
    from bitspike.service.settings import StoreSettings

    settings = StoreSettings.read(data_dir=data_dir, redis_url=redis_url)

    async def load(source: BinaryIO) -> int:
        async with open_store(settings) as store:
            return await import_store(store, source, replace)

    with file.open("rb") as source:
        count = asyncio.run(load(source))
    say(f"Imported {count:,} {'stream' if count == 1 else 'streams'}")
