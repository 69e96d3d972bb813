"""`bitspike serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bitspike.cli.store_options import DataDir, RedisUrl


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def command(
    host: Annotated[
        str | None, _option("ADDRESS", "Any but loopback needs an API key. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[int | None, _option("N", "Default: 8000.")] = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    redis_replicas: Annotated[
        int | None,
        _option("N", "Reply only once this many replicas hold a write. Default: all that keep up."),
    ] = None,
    workers: Annotated[int | None, _option("N", "Processes. Default: 1.")] = None,
    model: Annotated[
        str | None, _option("adaptive|universal", "The model of new streams. Default: adaptive.")
    ] = None,
    timezone: Annotated[
        str | None, _option("ZONE", "The time zone of streams that name none. Default: UTC.")
    ] = None,
    api_key: Annotated[
        str | None, _option("KEYS", "Keys that may read and write, separated by commas.")
    ] = None,
    read_key: Annotated[str | None, _option("KEYS", "Keys that may only read.")] = None,
    cache_mb: Annotated[
        int | None, _option("N", "Each worker's memory for models, in MiB. Default: half of all.")
    ] = None,
    max_streams: Annotated[int | None, _option("N", "Default: 1000000.")] = None,
    expire_after: Annotated[
        float | None, _option("SECONDS", "Delete streams that are idle so long. Default: never.")
    ] = None,
    config: Annotated[
        Path | None, _option("FILE", "Rules for the metric protocols, and notifications, as YAML.")
    ] = None,
) -> None:
    """Serve the HTTP API and the dashboard.

    Each option can also be set in the environment, as in BITSPIKE_API_KEY. Do that for keys and
    passwords, since other users of a machine can see a command line.
    """
    options = dict(locals())
    from bitspike.service.settings import Settings

    settings = Settings.read(**options)
    from bitspike.http.server import serve

    serve(settings)
