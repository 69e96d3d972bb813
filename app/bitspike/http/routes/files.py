"""A file as a stream of its own, and the analysis that suits a table."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from bitspike.analysis.table import Relationships, relate
from bitspike.errors import InvalidInput, UnsupportedMedia
from bitspike.files.errors import InvalidFile, NoTable
from bitspike.files.reader import Table, naming_lines
from bitspike.http import schemas
from bitspike.http.bodies import body_of
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.problems import problem
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.http.uploads import decode_upload
from bitspike.model.config import StreamConfig, parse_config
from bitspike.service.from_file import FromFile

router = APIRouter(tags=["streams"])

_FILE_TYPES = {
    kind: content
    for kind, content in schemas.ROWS_BODY["content"].items()  # type: ignore[attr-defined]
    if kind != "application/json"
}


@router.put(
    "/v1/streams/{name}/file",
    status_code=201,
    response_model=dict[str, Any],
    openapi_extra={
        "parameters": schemas.FILE_PARAMETERS,
        "requestBody": {"required": True, "content": _FILE_TYPES},
    },
)
async def put_file(
    name: StreamName,
    request: Request,
    service: ServiceOf,
    replace: Annotated[bool, Query(description="Erase a stream that has this name.")] = False,
) -> Response:
    """Make a stream that retains all of a file's rows, in order of time. Says how it was read."""
    try:
        async with body_of(request) as body:
            if (table := (await decode_upload(request, body)).table) is None:
                raise InvalidInput("this JSON is no file of rows; send it to /observations")
            table = await service.run_long(table.in_time_order)
            with naming_lines(table.lines):
                config = _config_for(table, service.default_config)
                made_at, incidents = await service.run(FromFile(name, table.batch, config, replace))
    except NoTable as error:
        raise UnsupportedMedia(error.reason) from error
    except InvalidFile as error:
        fixes, error.fixes = error.fixes, ()
        error.describe()
        return problem(422, error.detail, field=error.field, line=error.line, fixes=fixes)
    reply = {"created_at": made_at, "file": table.report.to_dict(), "incidents": incidents}
    return JsonReply(reply, 201)


def _config_for(table: Table, default: StreamConfig) -> StreamConfig:
    fields = {name: {"unit": unit} for name, unit in table.report.units.items()}
    own = {"history": max(table.batch.size, default.history), "fields": fields}
    return parse_config(default.model_dump(exclude_unset=True) | own)


@router.get("/v1/streams/{name}/relate", responses=replying(Relationships))
async def relate_rows(name: StreamName, service: ServiceOf) -> Response:
    """The retained rows' pairs, forest and network, as `/v1/relate` gives them for a table."""
    rows = (await service.usable_history(name)).batch
    config = await service.read(name, lambda stream: stream.config)
    return JsonReply(await service.run_long(relate, rows, config=config))
