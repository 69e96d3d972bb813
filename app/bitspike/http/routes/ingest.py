"""The metric protocols. Each answers in the way that its senders expect."""

from collections import defaultdict
from email.message import Message
from functools import lru_cache, partial
from typing import Any

from fastapi import APIRouter, Request, Response
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)
from starlette.datastructures import QueryParams

from bitspike.errors import BitspikeError, InvalidInput, UnsupportedMedia
from bitspike.http.bodies import body_of
from bitspike.http.gate import refusal
from bitspike.http.monitoring import MonitoringOf
from bitspike.http.replies import JsonReply
from bitspike.protocols import influx, otlp, remote_write
from bitspike.protocols.accounts import ACCEPTED, SKIPPED, Outcome
from bitspike.protocols.error_replies import JSON, PROTOBUF, media_type_of, otlp_reply

router = APIRouter(tags=["metric protocols"])

_INFLUX_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"description": "As InfluxDB gives errors", "content": {JSON: {}}}
    for status in ("4XX", "503")
}
_OTLP_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"description": "A google.rpc.Status", "content": {PROTOBUF: {}, JSON: {}}}
    for status in ("4XX", "503")
}


def _body(*media_types: str) -> dict[str, Any]:
    return {"requestBody": {"content": {media_type: {} for media_type in media_types}}}


@router.post("/api/v1/write", status_code=204, openapi_extra=_body(PROTOBUF))
async def write_prometheus(request: Request, monitoring: MonitoringOf) -> Response:
    """Prometheus remote-write 1.0 or 2.0. After a 400, the valid samples are still stored."""
    version = _remote_write_version(request.headers.get("content-type", PROTOBUF))
    outcome = Outcome()
    try:
        async with body_of(request) as body:
            decode = partial(remote_write.decode, version=version)
            outcome = await monitoring.ingestor.ingest("remote_write", body, decode)
        if outcome.problem:
            raise InvalidInput(outcome.problem)
        reply = Response(status_code=204)
    except BitspikeError as error:
        reply = refusal(request.scope, error)
    if version == 2:
        reply.headers["X-Prometheus-Remote-Write-Samples-Written"] = str(outcome.numbers)
        reply.headers["X-Prometheus-Remote-Write-Histograms-Written"] = str(outcome.histograms)
        reply.headers["X-Prometheus-Remote-Write-Exemplars-Written"] = str(outcome.exemplars)
    return reply


@lru_cache(8)
def _remote_write_version(content_type: str) -> int:
    header = Message()
    header["content-type"] = content_type
    message = str(header.get_param("proto", "prometheus.WriteRequest"))
    if media_type_of(content_type) != PROTOBUF or message not in remote_write.VERSIONS:
        known = " or ".join(remote_write.VERSIONS)
        raise UnsupportedMedia(f"remote-write's Content-Type is {PROTOBUF}, with proto={known}")
    return remote_write.VERSIONS[message]


@router.post(
    "/v1/metrics",
    response_class=Response,
    responses=_OTLP_ERRORS,
    openapi_extra=_body(PROTOBUF, JSON),
)
async def write_otlp(request: Request, monitoring: MonitoringOf) -> Response:
    """OTLP/HTTP metrics."""
    media_type = media_type_of(request.headers.get("content-type", ""))
    try:
        if media_type not in (PROTOBUF, JSON):
            raise UnsupportedMedia(f"OTLP's Content-Type is {PROTOBUF} or {JSON}")
        async with body_of(request) as body:
            is_json = media_type == JSON
            decode = partial(otlp.decode, is_json=is_json)
            outcome = await monitoring.ingestor.ingest("otlp", body, decode, is_json)
    except BitspikeError as error:
        return refusal(request.scope, error)
    response = ExportMetricsServiceResponse()
    if outcome.problem:
        rejected = outcome.skipped["invalid"] + outcome.skipped["refused"] + outcome.late
        response.partial_success.rejected_data_points = rejected
        response.partial_success.error_message = outcome.problem
    return Response(*otlp_reply(response, 200, media_type))


@router.post("/write", status_code=204, responses=_INFLUX_ERRORS, openapi_extra=_body("text/plain"))
@router.post(
    "/api/v2/write", status_code=204, responses=_INFLUX_ERRORS, openapi_extra=_body("text/plain")
)
async def write_influx(request: Request, monitoring: MonitoringOf, precision: str = "") -> Response:
    """Influx line protocol. After a 400, the valid lines are stored all the same."""
    try:
        async with body_of(request) as body:
            decode = partial(influx.decode, precision=precision)
            outcome = await monitoring.ingestor.ingest("influx", body, decode)
        if outcome.problem:
            raise InvalidInput(outcome.problem)
    except BitspikeError as error:
        return refusal(request.scope, error)
    return Response(status_code=204)


@router.get("/query", responses=_INFLUX_ERRORS, name="read_query_influx")
@router.post("/query", responses=_INFLUX_ERRORS)
async def query_influx(request: Request, q: str = "") -> Response:
    """Answers the CREATE DATABASE and SHOW DATABASES with which clients begin, and no other."""
    words = (q or QueryParams(await request.body()).get("q", "")).rstrip("; ").upper().split()
    result: dict[str, Any] = {"statement_id": 0}
    if words == ["SHOW", "DATABASES"]:
        result["series"] = [{"name": "databases", "columns": ["name"]}]
    elif not words:
        return refusal(request.scope, InvalidInput('missing required parameter "q"'))
    elif words[:2] != ["CREATE", "DATABASE"]:
        reason = "InfluxQL is not supported: read streams from /v1/streams"
        return refusal(request.scope, InvalidInput(reason))
    return JsonReply({"results": [result]})


@router.get("/health")
async def check_influx() -> dict[str, Any]:
    """How Influx 2 clients check the connection."""
    return {"name": "bitspike", "message": "ready for writes", "status": "pass", "checks": []}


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
