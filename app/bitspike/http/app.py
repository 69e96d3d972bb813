"""The ASGI application: its routes, and all that runs beside them."""

import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, TypeAlias

from fastapi import Depends, FastAPI

from bitspike.http import schemas
from bitspike.http.access import Access
from bitspike.http.bodies import Intake
from bitspike.http.config_file import load_config_file
from bitspike.http.gate import Gate
from bitspike.http.monitoring import Monitoring
from bitspike.http.problems import handle_errors
from bitspike.http.queries import check_query
from bitspike.http.routes import (
    backfill,
    between,
    charts,
    dashboard,
    descriptions,
    events,
    files,
    forecasts,
    health,
    incidents,
    ingest,
    metrics,
    observations,
    proximity,
    relations,
    situations,
    streams,
)
from bitspike.http.shortcut import Shortcut
from bitspike.http.warm_up import warm_up
from bitspike.notify.background import notifying
from bitspike.notify.duties import keep_duty
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.tally import Tally
from bitspike.protocols.tending import Tending
from bitspike.service.lifetime import running_service
from bitspike.service.service import Service
from bitspike.service.settings import Settings
from bitspike.service.tasks import in_background
from bitspike.situations.service import SituationService

Companion: TypeAlias = Callable[[Service], Coroutine[Any, Any, None]]

# FastAPI tries them in this order, so the busiest come first.
_ROUTES = (
    ingest,
    observations,
    streams,
    situations,
    incidents,
    events,
    metrics,
    health,
    relations,
    between,
    descriptions,
    forecasts,
    proximity,
    charts,
    files,
    backfill,
    dashboard,
)

_logger = logging.getLogger(__name__)


def create_app(settings: Settings, companion: Companion | None = None) -> FastAPI:
    """`companion` runs as a task for as long as the app does."""
    config = load_config_file(settings.config)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running_service(settings, warm_up) as service:
            tally = Tally(service.store)
            app.state.service, app.state.probe = service, health.Probe(service.store)
            app.state.situations = weighing = SituationService(service)
            ingestor = Ingestor(service, config.ingest, tally)
            app.state.monitoring = Monitoring(config, tally, ingestor)
            async with notifying(service, config.notify, config.ingest.idle_after, tally):
                tending = Tending(service, config.ingest, ingestor)
                duties = {"derived": tending.run, "situations": weighing.loop.run}
                work = [keep_duty(service, *duty) for duty in duties.items()]
                if companion:
                    work.append(companion(service))
                async with in_background(work):
                    _logger.info("Serving on %s", settings.url)
                    yield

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
    app.add_middleware(Shortcut, observations.observe)
    app.add_middleware(Gate, Access(settings))
    handle_errors(app)
    for module in _ROUTES:
        # Senders of metrics add parameters of their own, and rows' routes check theirs.
        is_checked = module not in (ingest, observations, health, metrics, dashboard)
        app.include_router(module.router, dependencies=[Depends(check_query)] * is_checked)
    return app
