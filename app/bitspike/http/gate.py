"""What every request passes before it is routed."""

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitspike.errors import BitspikeError, InvalidInput
from bitspike.http.access import Access
from bitspike.http.problems import problem, problem_of
from bitspike.protocols.error_replies import error_reply
from bitspike.service.limits import MAX_SMALL_BODY_BYTES

UNBOUNDED_RECEIVE = "bitspike.receive"
"""Where in the scope a route finds the body, if it applies a limit of its own."""


def refusal(scope: Scope, error: BitspikeError) -> Response:
    """As the path's clients read errors. The metric protocols all give 400 for bad input."""
    is_invalid = isinstance(error, InvalidInput)
    usual = problem(400, str(error)) if is_invalid else problem_of(error)
    content_type = dict(scope["headers"]).get(b"content-type", b"").decode("latin-1")
    reply = error_reply(scope["path"], content_type, usual.status_code, str(error))
    return Response(*reply) if reply else usual


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["path"].startswith("/v1/streams/"):
            scope["path"] = scope["raw_path"].decode("latin-1")
        try:
            headers = dict(scope["headers"])
            self._access.check(scope["method"], scope["path"], headers, scope["query_string"])
        except BitspikeError as error:
            return await refusal(scope, error)(scope, receive, send)

        received = 0

        async def receive_bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_SMALL_BODY_BYTES:
                # FastAPI lets no other kind of error out of its reading of a body.
                raise HTTPException(413, f"this body is at most {MAX_SMALL_BODY_BYTES:,} bytes")
            return message

        # A copy: `receive` holds the server's own scope, and a cycle would wait for the collector.
        return await self._app({**scope, UNBOUNDED_RECEIVE: receive}, receive_bounded, send)
