"""What the routes for metrics and events share, for as long as the server runs."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from bitspike.http.config_file import ConfigFile
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.tally import Tally


@dataclass(frozen=True)
class Monitoring:
    config: ConfigFile
    tally: Tally
    ingestor: Ingestor


async def _monitoring(request: Request) -> Monitoring:
    monitoring: Monitoring = request.app.state.monitoring
    return monitoring


MonitoringOf = Annotated[Monitoring, Depends(_monitoring)]
