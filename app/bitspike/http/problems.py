"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from bitspike import errors
from bitspike.http.replies import JsonReply

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (errors.BitspikeError, HTTPException, RequestValidationError, ClientDisconnect)

_STATUSES: dict[type, int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.UnsupportedMedia: 415,
    errors.InvalidInput: 422,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}

_logger = logging.getLogger(__name__)


def status_of(error: BaseException) -> int:
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **places: object
) -> JsonReply:
    document = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    } | {name: place for name, place in places.items() if place is not None}
    for name, member in document.items():
        if isinstance(member, str):
            document[name] = member.encode(errors="backslashreplace").decode()
    return JsonReply(document, status, headers or _HEADERS.get(status), MEDIA_TYPE)


def problem_of(error: errors.BitspikeError) -> JsonReply:
    if (status := status_of(error)) == 500:
        _logger.error("%s", error)
    line = getattr(error, "line", None)
    return problem(status, str(error), row=error.row, field=error.field, line=line)


async def answer_error(_request: Request, error: Exception) -> JsonReply:
    if isinstance(error, errors.BitspikeError):
        return problem_of(error)
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or first["loc"][0]
        reason = first["msg"].removeprefix("Value error, ")
        return problem(422, f"{place}: {reason}", field=place)
    if isinstance(error, ClientDisconnect):
        return problem(400, "the request was cut short")
    return problem(500, "bitspike has a fault; the server's log has the details")


def handle_errors(app: FastAPI) -> None:
    for kind in (*EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, answer_error)
