"""How the fields of one stream, or the columns of one table, depend on each other."""

from contextlib import nullcontext
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict

from bitspike.analysis.conditional import Conditional, conditional_independence
from bitspike.analysis.network import Candidate, Network, compare_networks, learn_network
from bitspike.analysis.order import stream_sample
from bitspike.analysis.sample import Sample, declared_config
from bitspike.analysis.table import Relationships, relate
from bitspike.errors import InvalidInput
from bitspike.files.reader import naming_lines
from bitspike.http import schemas
from bitspike.http.bodies import body_of
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.http.uploads import decode_upload
from bitspike.model.relations import Forest, Pair
from bitspike.model.stream import Stream
from bitspike.service.service import Service

router = APIRouter(tags=["relations"])

Fields = Annotated[list[str] | None, Query(description="Only these fields; repeat it.")]


class Pairs(msgspec.Struct):
    n: int
    alpha: float
    pairs: list[Pair]


class Ranking(msgspec.Struct):
    candidates: list[Candidate]


class TableRelationships(Relationships, frozen=True):
    """`file` says how each column of a file was read."""

    file: dict[str, Any] | None


class Candidates(schemas.Schema):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "example": {"candidates": {"none": [], "by region": [["region", "latency"]]}}
        },
    )
    candidates: dict[str, list[tuple[str, str]]]
    """For each name, a network's edges as [parent, child]."""


async def _retained(service: Service, name: str, fields: list[str] | None = None) -> Sample:
    # Rows first: a stream's fields only grow, so the config then covers them all.
    rows = (await service.usable_history(name)).batch
    config = await service.read(name, declared_config)
    return await service.run_long(stream_sample, rows, config, fields)


def _pairs_holding(stream: Stream, fields: set[str], limit: int | None) -> Pairs:
    for field in fields:
        stream.field(field)
    pairs = stream.independence(None if fields else limit)
    chosen = [pair for pair in pairs if fields <= {pair.x, pair.y}]
    return Pairs(stream.n, stream.config.alpha, chosen[:limit])


@router.get("/v1/streams/{name}/independence", responses=replying(Pairs, Conditional))
async def read_independence(
    name: StreamName,
    service: ServiceOf,
    field: Annotated[str | None, Query(description="Only the pairs that hold it.")] = None,
    x: Annotated[str | None, Query(description="With `y`, only that pair.")] = None,
    y: str | None = None,
    given: Annotated[
        list[str] | None, Query(description="Test x and y given these, on the retained rows.")
    ] = None,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    """Every pair of fields, the most dependent first; or one conditional test."""
    if not given:
        stream, wanted = await service.model(name), set(filter(None, (field, x, y)))
        return JsonReply(await service.run_long(_pairs_holding, stream, wanted, limit))
    if x is None or y is None:
        raise InvalidInput("given needs both x and y")
    sample = await _retained(service, name, [x, y, *given])
    return JsonReply(await service.run_long(conditional_independence, sample, x, y, given))


@router.get("/v1/streams/{name}/forest", responses=replying(Forest))
async def read_forest(name: StreamName, service: ServiceOf) -> Response:
    """The Chow-Liu forest of all the rows so far, with its joint code length."""
    return JsonReply(await service.run_long((await service.model(name)).forest))


@router.get("/v1/streams/{name}/network", responses=replying(Network))
async def read_network(name: StreamName, service: ServiceOf, field: Fields = None) -> Response:
    """The Bayesian network of the retained rows."""
    return JsonReply(await service.run_long(learn_network, await _retained(service, name, field)))


@router.post("/v1/streams/{name}/network", responses=replying(Ranking))
async def rank_networks(
    name: StreamName, body: Candidates, service: ServiceOf, field: Fields = None
) -> Response:
    """Rank candidate networks on the retained rows, the best first. Changes nothing."""
    sample = await _retained(service, name, field)
    return JsonReply(Ranking(await service.run_long(compare_networks, sample, body.candidates)))


@router.post(
    "/v1/relate",
    responses=replying(TableRelationships),
    openapi_extra={"parameters": schemas.FILE_PARAMETERS, "requestBody": schemas.ROWS_BODY},
)
async def relate_table(
    request: Request,
    service: ServiceOf,
    field: Fields = None,
    shuffle: Annotated[
        bool | None,
        Query(description="Whether row order means nothing. By default the rows say."),
    ] = None,
    alpha: Annotated[float, Query(gt=0, lt=1, description="The false discovery rate.")] = 0.05,
) -> Response:
    """The pairs, forest and network of a table's columns. Nothing is stored."""
    async with body_of(request) as body:
        upload = await decode_upload(request, body)
        with naming_lines(upload.table.lines) if upload.table else nullcontext():
            found = await service.run_long(
                relate, upload.batch, fields=field, config={"alpha": alpha}, shuffle=shuffle
            )
    report = upload.table.report.to_dict() if upload.table else None
    return JsonReply(TableRelationships(**msgspec.structs.asdict(found), file=report))
