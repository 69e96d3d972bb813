"""Running the app under uvicorn, in this process or in several."""

import asyncio
import logging.config
import multiprocessing
import os
import signal
import socket
import sys
import threading

import uvicorn
from fastapi import FastAPI

from bitspike.archive.upgrade import upgrade_store
from bitspike.errors import InvalidConfig
from bitspike.http.app import Companion, create_app
from bitspike.http.config_file import load_config_file
from bitspike.service.lifetime import open_store
from bitspike.service.memory import tune_allocator
from bitspike.service.settings import Settings

_DRAIN_SECONDS = 25
"""Within the 30 seconds that Kubernetes allows between SIGTERM and SIGKILL."""
_KEEP_ALIVE_SECONDS = 125
"""Longer than proxies and clients keep an idle connection, so that they are the ones to close."""

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {"bitspike": {"level": "INFO"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}


def serve(settings: Settings, companion: Companion | None = None) -> None:
    """Serve until SIGINT or SIGTERM. A `companion` needs a single worker."""
    settings = settings.model_copy(update={"port": _usable_port(settings.host, settings.port)})
    load_config_file(settings.config)
    logging.config.dictConfig(_LOGGING)
    tune_allocator()  # Before the first threads, which would each keep an arena.
    asyncio.run(_prepare_store(settings))
    alone = settings.workers == 1
    if not alone:
        os.environ.update(settings.to_environment())
    # uvicorn raises the signal again once it has drained, which would skip callers' clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.run(
        create_app(settings, companion) if alone else f"{__name__}:{create_worker_app.__name__}",
        factory=not alone,
        workers=settings.workers,
        host=settings.host,
        port=settings.port,
        lifespan="on",
        ws="none",
        log_config=_LOGGING,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        timeout_worker_healthcheck=60,
    )


def _usable_port(host: str, port: int) -> int:
    """Fail before the slow part of starting, and choose a port where 0 asks for any."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InvalidConfig(f"cannot listen on {host} port {port}: {error.strerror}") from error


async def _prepare_store(settings: Settings) -> None:
    """Workers then find the store set up, and a store that cannot be used stops them all."""
    async with open_store(settings) as store:
        await upgrade_store(store)


def create_worker_app() -> FastAPI:
    def stop_with_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    # A supervisor that is killed would otherwise leave its workers holding the port.
    threading.Thread(target=stop_with_parent, daemon=True).start()
    return create_app(Settings.read())
