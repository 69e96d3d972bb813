"""Errors in the forms that Influx's and OpenTelemetry's clients read."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson
from google.protobuf import json_format
from google.protobuf.message import Message

from bitspike.protocols.schemas import Status

PROTOBUF, JSON = "application/x-protobuf", "application/json"
INFLUX_1_PATHS = ("/write", "/query")

_INFLUX_CODES = {
    400: "invalid",
    401: "unauthorized",
    403: "forbidden",
    413: "request too large",
    415: "unsupported media type",
    503: "unavailable",
}
_RPC_CODES = {400: 3, 401: 16, 403: 7, 413: 8, 415: 3, 503: 14}
"""google.rpc.Code."""
_RPC_INTERNAL = 13
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Reply(NamedTuple):
    content: bytes
    status: int
    headers: Mapping[str, str]
    media_type: str


def media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def otlp_reply(message: Message, status: int, content_type: str) -> Reply:
    """In the request's own encoding."""
    headers = _HEADERS.get(status, {})
    if media_type_of(content_type) == JSON:
        return Reply(json_format.MessageToJson(message).encode(), status, headers, JSON)
    return Reply(message.SerializeToString(), status, headers, PROTOBUF)


def error_reply(path: str, content_type: str, status: int, reason: str) -> Reply | None:
    """None unless the path's protocol has a form of its own."""
    reason = reason.encode(errors="backslashreplace").decode()
    if path == "/v1/metrics":
        code = _RPC_CODES.get(status, _RPC_INTERNAL)
        return otlp_reply(Status(code=code, message=reason), status, content_type)
    if path in INFLUX_1_PATHS:
        document = {"error": reason}
    elif path == "/api/v2/write":
        document = {"code": _INFLUX_CODES.get(status, "internal error"), "message": reason}
    else:
        return None
    header = {"X-Influxdb-Error": reason[:1024].encode("unicode_escape").decode().strip()}
    return Reply(orjson.dumps(document), status, _HEADERS.get(status, {}) | header, JSON)
