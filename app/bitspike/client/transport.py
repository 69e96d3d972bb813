"""The client's requests: retries, and errors as the library raises them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import httpx
import orjson

from bitspike import errors
from bitspike.client.retries import PassingFailure, with_retries
from bitspike.client.retry_after import seconds_to_wait

_ERRORS: dict[int, type[errors.BitspikeError]] = {
    **dict.fromkeys([400, 422], errors.InvalidInput),
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Gone,
    413: errors.TooLarge,
    **dict.fromkeys([429, 502, 503, 504], errors.Unavailable),
}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        address = _parsed(url)
        headers = {"Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        self.http = httpx.Client(base_url=address, headers=headers, timeout=timeout)
        self._base, self._retries = str(self.http.base_url), retries

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        *,
        key: str | None = None,
        repeatable: bool = True,
    ) -> Any:
        """A request that is not `repeatable` is tried again only if it never left."""
        headers = None if key is None else {"Idempotency-Key": key}
        request = self.http.build_request(
            method, _url(self._base, path), params=_given(query), content=body, headers=headers
        )
        content = self._send(request, repeatable, stream=False).content
        return orjson.loads(content) if content else None

    def lines(self, path: str, query: Mapping[str, Any]) -> Iterator[bytes]:
        """A streamed reply, until the connection ends for any reason."""
        request = self.http.build_request("GET", path, params=_given(query))
        reply, rest = self._send(request, True, stream=True), b""
        try:
            with suppress(httpx.TransportError):
                # Not iter_lines, which also breaks at Unicode's line separators.
                for chunk in reply.iter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from map(bytes.strip, lines)
        finally:
            reply.close()

    def _send(self, request: httpx.Request, repeatable: bool, stream: bool) -> httpx.Response:
        def attempt() -> httpx.Response:
            try:
                reply = self.http.send(request, stream=stream)
                if reply.is_success:
                    return reply
                reply.read()
            except httpx.TransportError as cause:
                is_safe = repeatable or isinstance(cause, httpx.ConnectError)
                kind = PassingFailure if is_safe else errors.Unavailable
                raise kind(f"no answer from {request.url.netloc.decode()}: {cause!r}") from cause
            error = _error_of(reply)
            if repeatable and isinstance(error, errors.Unavailable):
                raise PassingFailure(error.detail, seconds_to_wait(reply.headers))
            raise error

        return with_retries(attempt, self._retries, _FIRST_PAUSE, _LONGEST_PAUSE)


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (address := httpx.URL(url)).scheme in ("http", "https") and address.host:
            return address
    raise errors.InvalidConfig("the server's URL starts with http:// or https://, and then a host")


@lru_cache(maxsize=1024)
def _url(base: str, path: str) -> httpx.URL:
    """httpx would parse a path three times for every request."""
    return httpx.URL(base.rstrip("/") + path)


def _given(query: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return {name: value for name, value in (query or {}).items() if value is not None} or None


def _error_of(reply: httpx.Response) -> errors.BitspikeError:
    kind = _ERRORS.get(reply.status_code, errors.BitspikeError)
    if reply.headers.get("content-type") != "application/problem+json":
        return kind(f"the server answered {reply.status_code} {reply.reason_phrase}")
    problem = reply.json()
    place = {"row": problem.get("row"), "field": problem.get("field")}
    # The detail starts with the place, which the error will put there again.
    return kind(problem["detail"].removeprefix(str(kind("", **place))), **place)
