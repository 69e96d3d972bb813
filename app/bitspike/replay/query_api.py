"""Requests to the HTTP API that Prometheus, Thanos, Mimir and VictoriaMetrics share."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Generic, TypeVar

import httpx
import msgspec
from msgspec import Struct

from bitspike.client.retries import PassingFailure, with_retries
from bitspike.client.retry_after import seconds_to_wait
from bitspike.errors import (
    BitspikeError,
    InvalidConfig,
    InvalidInput,
    NotFound,
    TooLarge,
    Unauthorized,
)

Data = TypeVar("Data")

_MOST_REPLY_BYTES = 128 << 20
_TIMEOUT = httpx.Timeout(150, connect=10)
"""Prometheus gives up on a query after two minutes."""
_RETRIES, _FIRST_PAUSE, _LONGEST_PAUSE = 8, 0.5, 120
_QUOTED_CHARACTERS = 400
_ABOUT_SIZE = re.compile(r"limit|exceed|too (many|much|large|big)|timed? ?out|deadline", re.I)


class _Reply(Struct, Generic[Data]):
    data: Data
    warnings: list[str] | None = None


class _Refusal(Struct):
    error: str


def host_of(url: str, whose: str) -> str:
    """For messages: the rest of a URL may hold a password or a token."""
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 65_536:
            return address.netloc.decode()
    raise InvalidConfig(f"{whose} URL should be like http://host:port")


class QueryApi:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self.host = host_of(url, "Prometheus's")
        self.warnings: dict[str, None] = {}
        address = httpx.URL(url)
        path = address.path.rstrip("/").removesuffix("/query").removesuffix("/api/v1")
        self._parameters = address.params
        self._http = httpx.Client(
            base_url=address.copy_with(path=f"{path}/api/v1/", query=None, fragment=None),
            headers=headers,
            timeout=_TIMEOUT,
        )
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, kind: type[Data], *, is_optional: bool = False, **query: str) -> Data:
        """Raises TooLarge where asking for less may help, and NotFound for a route that it lacks.

        A server that has answered before is waited for, through a restart or a rate limit.
        """

        def attempt() -> Data:
            try:
                reply, body = self._fetch(path, self._parameters.merge(query))
            except httpx.ReadTimeout:
                raise TooLarge(f"{self.host} did not answer in {_TIMEOUT.read:g} seconds") from None
            except httpx.RequestError as cause:
                raise PassingFailure(f"no answer from {self.host}: {cause}") from None
            self._has_answered = True
            if not reply.is_success:
                raise self._error_of(reply, body)
            return self._data_of(body, kind)

        retries = _RETRIES if self._has_answered and not is_optional else 0
        return with_retries(attempt, retries, _FIRST_PAUSE, _LONGEST_PAUSE)

    def _fetch(self, path: str, parameters: httpx.QueryParams) -> tuple[httpx.Response, bytearray]:
        body = bytearray()
        with self._http.stream("GET", path, params=parameters) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > _MOST_REPLY_BYTES:
                    raise TooLarge(f"a reply of {self.host} is over {_MOST_REPLY_BYTES >> 20} MiB")
        return reply, body

    def _data_of(self, body: bytearray, kind: type[Data]) -> Data:
        try:
            reply = msgspec.json.decode(body, type=_Reply[kind])  # type: ignore[valid-type]
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise NotFound(f"{self.host} does not answer as Prometheus does: {error}") from error
        self.warnings.update(dict.fromkeys(reply.warnings or ()))
        return reply.data

    def _error_of(self, reply: httpx.Response, body: bytearray) -> BitspikeError:
        status, said = reply.status_code, f"{self.host} answered {reply.status_code}"
        if status in (401, 403):
            # The body might quote the credentials.
            return Unauthorized(f"{said} {reply.reason_phrase}: give its credentials with -H")
        if status == 404 or reply.is_redirect:
            where = "the URL should be the one that comes before /api/v1/query"
            return NotFound(f"{said} {reply.reason_phrase}: {where}")
        try:
            reason = msgspec.json.decode(body, type=_Refusal).error[:_QUOTED_CHARACTERS]
        except (msgspec.DecodeError, UnicodeDecodeError):
            reason = reply.reason_phrase
        if status in (413, 422, 504) or (status != 429 and _ABOUT_SIZE.search(reason)):
            return TooLarge(f"{said}: {reason}")
        if status == 429 or status >= 500:
            return PassingFailure(f"{said}: {reason}", seconds_to_wait(reply.headers))
        return InvalidInput(f"{said}: {reason}")
