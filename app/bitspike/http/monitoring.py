"""What the routes for metrics and events share, for as long as the server runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, FastAPI, Request

from bitspike.http.config_file import ConfigFile, load_config_file
from bitspike.notify.background import background_work
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.tally import Tally


@dataclass(frozen=True)
class Monitoring:
    config: ConfigFile
    tally: Tally
    ingestor: Ingestor


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    service, config = app.state.service, load_config_file(app.state.settings.config)
    tally = Tally(service.store)
    app.state.monitoring = Monitoring(config, tally, Ingestor(service, config.ingest, tally))
    async with background_work(service, config.notify, config.ingest.idle_after, tally):
        yield


async def _monitoring(request: Request) -> Monitoring:
    monitoring: Monitoring = request.app.state.monitoring
    return monitoring


MonitoringOf = Annotated[Monitoring, Depends(_monitoring)]
