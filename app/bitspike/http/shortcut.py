"""A way past FastAPI for the busiest route. Its routing takes longer than scoring a row does."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bitspike.http.problems import EXPECTED_ERRORS, answer_error

_OBSERVATIONS = re.compile(r"/v1/streams/(?P<name>[^/]+)/observations")


class Shortcut:
    def __init__(self, app: ASGIApp, observe: Callable[[Request], Awaitable[Response]]) -> None:
        self._app = app
        self._observe = observe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (route := _OBSERVATIONS.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        scope["path_params"] = route.groupdict()
        request = Request(scope, receive)
        try:
            response = await self._observe(request)
        except EXPECTED_ERRORS as error:
            response = await answer_error(request, error)
        return await response(scope, receive, send)
