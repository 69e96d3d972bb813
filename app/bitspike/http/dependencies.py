"""Parameter types that routes share."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Request
from pydantic import AfterValidator

from bitspike.service.names import check_name
from bitspike.service.service import Service
from bitspike.situations.service import SituationService


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _situations_of(request: Request) -> SituationService:
    situations: SituationService = request.app.state.situations
    return situations


def decode_name(segment: str) -> str:
    """A name is still percent-encoded when it is routed, so that it may hold a slash."""
    return check_name(unquote(segment, errors="surrogateescape"))


ServiceOf = Annotated[Service, Depends(_service_of)]
SituationsOf = Annotated[SituationService, Depends(_situations_of)]
StreamName = Annotated[
    str,
    Path(description="The stream's name, percent-encoded.", examples=["checkout"]),
    AfterValidator(decode_name),
]
