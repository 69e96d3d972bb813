"""Rows in, scores out."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, Request, Response
from msgspec import Meta

from bitspike.errors import InvalidInput
from bitspike.files.reader import naming_lines
from bitspike.http import schemas
from bitspike.http.bodies import body_of
from bitspike.http.dependencies import decode_name
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.http.uploads import Upload, decode_upload, record_units
from bitspike.model.scores import ScoresReply
from bitspike.service.service import Service

router = APIRouter(tags=["observations"])

_INLINE_VALUES = 8192
_KEY = re.compile(r'"([ -~]{1,255})"|([ -~]{1,255})')

# Declared by hand, since `shortcut` calls `observe` with nothing but the request.
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For 24 hours, the same request with this key counts once.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


class RowsReply(ScoresReply):
    file: NotRequired[
        Annotated[dict[str, Any], Meta(description="How a file's columns were read.")]
    ]


def _documented(*parameters: dict[str, Any]) -> dict[str, Any]:
    extra = {"parameters": [*parameters, *schemas.FILE_PARAMETERS]}
    return {
        "responses": replying(RowsReply),
        "openapi_extra": extra | {"requestBody": schemas.ROWS_BODY},
    }


@router.post("/v1/streams/{name}/observations", **_documented(_NAME, _IDEMPOTENCY_KEY))
async def observe(request: Request) -> Response:
    """Score rows, then learn them. Creates the stream. The reply means that they are stored."""
    service: Service = request.app.state.service
    name, key = decode_name(request.path_params["name"]), _idempotency_key(request)
    async with body_of(request) as body:
        upload = await decode_upload(request, body, name)
        digest = b"" if key is None else _digest(request, body)
        reply = await _reply(upload, service.observe(name, upload.batch, key, digest))
        await record_units(service, name, upload)
        return reply


@router.post("/v1/streams/{name}/score", **_documented(_NAME))
async def score(request: Request) -> Response:
    """The scores that these rows would get, changing nothing."""
    service: Service = request.app.state.service
    name = decode_name(request.path_params["name"])
    async with body_of(request) as body:
        upload = await decode_upload(request, body, name)
        return await _reply(upload, service.score(name, upload.batch))


def _idempotency_key(request: Request) -> str | None:
    """The draft standard puts the key in quotes, and most clients do not."""
    if (header := request.headers.get("idempotency-key")) is None:
        return None
    if (key := _KEY.fullmatch(header)) is None:
        raise InvalidInput("an Idempotency-Key is 1 to 255 printable ASCII characters")
    return key[1] or key[2]


def _digest(request: Request, body: bytes) -> bytes:
    digest = hashlib.sha256(request.scope["query_string"] + b"\n")
    digest.update(body)
    return digest.digest()[:16]


async def _reply(upload: Upload, scoring: Awaitable[dict[str, Any]]) -> Response:
    if upload.table is None:
        reply = await scoring
    else:
        with naming_lines(upload.table.lines):
            reply = await scoring | {"file": upload.table.report.to_dict()}
    if upload.batch.size * len(upload.batch.columns) <= _INLINE_VALUES:
        return JsonReply(reply)
    return await asyncio.to_thread(JsonReply, reply)
