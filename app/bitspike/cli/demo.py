"""`bitspike demo`."""

from typing import Annotated

import typer


def command(
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Any but loopback needs BITSPIKE_API_KEY. Default: 127.0.0.1."
        ),
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="Default: 8000.")] = None,
) -> None:
    """Serve, with live generated streams to look at.

    They are kept in a temporary folder. No other data is opened, and no notification is sent.
    """
    from tempfile import TemporaryDirectory

    from bitspike.dashboard.demo import run_demo
    from bitspike.http.server import serve
    from bitspike.service.settings import Settings

    with TemporaryDirectory(prefix="bitspike-demo-") as folder:
        given = Settings.read(host=host, port=port, data_dir=folder, workers=1)
        # The environment may name a real store and real destinations.
        serve(
            given.model_copy(update={"redis_url": None, "config": None}),
            run_demo,
        )
