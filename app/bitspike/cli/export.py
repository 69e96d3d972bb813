"""`bitspike export`."""

from pathlib import Path
from typing import Annotated

import typer

from bitspike.cli.store_options import DataDir, RedisUrl
from bitspike.cli.terminal import say
from bitspike.errors import InvalidInput, NotFound


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
) -> None:
    """Save every stream, with its history and incidents, to a file. Servers may keep running."""
    import asyncio
    import os
    import tempfile

    from bitspike.archive.backup import export_store
    from bitspike.service.lifetime import open_store
    from bitspike.service.settings import StoreSettings
    from bitspike.store.sqlite import FILE_NAME

    settings = StoreSettings.read(data_dir=data_dir, redis_url=redis_url)
    if settings.redis_url is None and not (settings.data_dir / FILE_NAME).exists():
        raise NotFound(f"{settings.data_dir} holds no streams; give --data-dir or --redis-url")
    if file.exists() and (not file.is_file() or file.name.startswith(FILE_NAME)):
        raise InvalidInput(f"{file} cannot be replaced by an export")

    async def export(draft: Path) -> int:
        async with open_store(settings) as store:
            with draft.open("wb") as output:
                draft.chmod(0o600)
                count = await export_store(store, output)
                output.flush()
                os.fsync(output.fileno())
        return count

    # An earlier backup of this name is replaced only by a whole one.
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".bitspike-") as folder:
        draft = Path(folder) / file.name
        count = asyncio.run(export(draft))
        draft.replace(file)
    say(f"Exported {count:,} {'stream' if count == 1 else 'streams'} to {file}")
