"""The metric protocols. Each answers in the way that its senders expect."""

from collections import defaultdict
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from google.protobuf import json_format
from google.protobuf.message import Message
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)
from starlette.datastructures import QueryParams

from bitspike.errors import BitspikeError, InvalidInput, Unavailable, UnsupportedMedia
from bitspike.http.bodies import body_of
from bitspike.http.monitoring import MonitoringOf
from bitspike.http.problems import problem, status_of
from bitspike.protocols import influx, otlp, remote_write
from bitspike.protocols.ingestion import ACCEPTED, SKIPPED
from bitspike.protocols.schemas import Status

router = APIRouter(tags=["metric protocols"])

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"


def _body(*media_types: str) -> dict[str, Any]:
    return {"requestBody": {"content": {media_type: {} for media_type in media_types}}}


@router.post("/api/v1/write", status_code=204, openapi_extra=_body(_PROTOBUF))
async def write_prometheus(request: Request, monitoring: MonitoringOf) -> Response:
    """Prometheus remote-write 1.0. After a 400, the valid samples are stored all the same."""
    message = request.headers.get("content-type", "").partition("proto=")[2].strip('"; ')
    if message not in ("", "prometheus.WriteRequest"):
        raise UnsupportedMedia("send remote-write 1.0, whose message is prometheus.WriteRequest")
    try:
        async with body_of(request) as body:
            outcome = await monitoring.ingestor.ingest("remote_write", body, remote_write.decode)
    except InvalidInput as error:
        return problem(400, str(error))
    return problem(400, outcome.problem) if outcome.problem else Response(status_code=204)


@router.post("/v1/metrics", response_class=Response, openapi_extra=_body(_PROTOBUF, _JSON))
async def write_otlp(request: Request, monitoring: MonitoringOf) -> Response:
    """OTLP/HTTP metrics."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in (_PROTOBUF, _JSON):
        raise UnsupportedMedia(f"OTLP's Content-Type is {_PROTOBUF} or {_JSON}")
    is_json = media_type == _JSON

    def reply(message: Message, status: int, headers: dict[str, str] | None = None) -> Response:
        content = json_format.MessageToJson(message) if is_json else message.SerializeToString()
        return Response(content, status, headers, media_type)

    try:
        async with body_of(request) as body:
            decode = partial(otlp.decode, is_json=is_json)
            outcome = await monitoring.ingestor.ingest("otlp", body, decode)
    except BitspikeError as error:
        status = 400 if isinstance(error, InvalidInput) else status_of(error)
        headers = {"Retry-After": "1"} if isinstance(error, Unavailable) else None
        return reply(Status(message=str(error)), status, headers)
    response = ExportMetricsServiceResponse()
    if outcome.problem:
        rejected = outcome.skipped["invalid"] + outcome.skipped["refused"]
        response.partial_success.rejected_data_points = rejected
        response.partial_success.error_message = outcome.problem
    return reply(response, 200)


@router.post("/write", status_code=204, openapi_extra=_body("text/plain"))
@router.post("/api/v2/write", status_code=204, openapi_extra=_body("text/plain"))
async def write_influx(
    request: Request, monitoring: MonitoringOf, precision: str = "ns"
) -> Response:
    """Influx line protocol. After a 400, the valid lines are stored all the same."""
    try:
        async with body_of(request) as body:
            decode = partial(influx.decode, precision=precision)
            reason = (await monitoring.ingestor.ingest("influx", body, decode)).problem
    except InvalidInput as error:
        reason = str(error)
    if reason is None:
        return Response(status_code=204)
    # Version 1's clients read `error`, and version 2's read `code` and `message`.
    return problem(400, reason, error=reason, code="invalid", message=reason)


@router.post("/query")
async def query_influx(request: Request) -> dict[str, Any]:
    """Accepts the CREATE DATABASE with which Telegraf begins. There are no other queries."""
    statement = request.query_params.get("q") or QueryParams(await request.body()).get("q", "")
    if not statement.lstrip().upper().startswith("CREATE DATABASE"):
        raise InvalidInput("InfluxQL is not supported: read streams from /v1/streams")
    return {"results": [{"statement_id": 0}]}


@router.get("/ping", status_code=204)
@router.head("/ping", include_in_schema=False)
async def ping_influx() -> Response:
    """How Influx clients check the connection."""
    return Response(status_code=204, headers={"X-Influxdb-Version": "bitspike"})


@router.get("/v1/ingest")
async def count_samples(monitoring: MonitoringOf) -> dict[str, Any]:
    """How many samples each protocol has accepted, and how many it has skipped for each reason."""
    protocols: dict[str, Any] = defaultdict(lambda: {"accepted": 0, "skipped": {}})
    for (name, protocol, *reason), total in (await monitoring.tally.totals()).items():
        if name == ACCEPTED:
            protocols[protocol]["accepted"] = total
        elif name == SKIPPED:
            protocols[protocol]["skipped"][reason[0]] = total
    return {"protocols": protocols}
