"""The ASGI application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, TypeAlias

from fastapi import FastAPI

from bitspike.http import schemas
from bitspike.http.access import Access
from bitspike.http.bodies import Intake
from bitspike.http.discovery import route_modules
from bitspike.http.gate import Gate
from bitspike.http.problems import handle_errors
from bitspike.http.routes.observations import observe
from bitspike.http.shortcut import Shortcut
from bitspike.service.lifetime import running_service
from bitspike.service.service import Service
from bitspike.service.settings import Settings
from bitspike.service.warm_up import warm_up

Companion: TypeAlias = Callable[[Service], Coroutine[Any, Any, None]]

_logger = logging.getLogger(__name__)


def create_app(settings: Settings, companion: Companion | None = None) -> FastAPI:
    """`companion` runs as a task for as long as the app does."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running_service(settings, warm_up) as service:
            app.state.service = service
            task = companion and asyncio.create_task(companion(service))
            _logger.info("Serving on %s", settings.url)
            try:
                yield
            finally:
                if task:
                    task.cancel()

    app = FastAPI(
        title="bitspike",
        version=version("bitspike"),
        summary="Code lengths, alerts and independence scores for live data streams.",
        lifespan=lifespan,
        responses=schemas.PROBLEMS,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    app.state.settings = settings
    app.state.intake = Intake()
    app.openapi = partial(schemas.describe_api, app)  # type: ignore[method-assign]
    app.add_middleware(Shortcut, observe)
    app.add_middleware(Gate, Access(settings))
    handle_errors(app)
    for module in route_modules():
        app.include_router(module.router)
    return app
