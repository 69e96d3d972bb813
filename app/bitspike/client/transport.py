"""The client's requests: retries, and errors as the library raises them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlencode
from urllib.request import getproxies, proxy_bypass

import certifi
import orjson
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError
from urllib3.util import Url, make_headers, parse_url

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
_IDLE_CONNECTIONS = 100


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        address = _parsed(url)
        self.headers = {"Content-Type": "application/json", **make_headers(accept_encoding=True)}
        if address.auth:
            self.headers |= make_headers(basic_auth=_credentials(address))
        elif api_key:
            self.headers["Authorization"] = f"Bearer {api_key.strip()}"
        self._pools, self._retries, self._host = _pools(address, timeout), retries, address.netloc
        self._base = f"{address.scheme}://{address.netloc}{address.path or ''}".rstrip("/")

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
        headers = self.headers if key is None else self.headers | {"Idempotency-Key": key}
        reply = self._send(method, path + _spelled(query), repeatable, body=body, headers=headers)
        return orjson.loads(reply.data) if reply.data else None

    def lines(self, path: str, query: Mapping[str, Any]) -> Iterator[bytes]:
        """A streamed reply, until the connection ends for any reason."""
        target, rest = path + _spelled(query), b""
        reply = self._send("GET", target, True, headers=self.headers, preload_content=False)
        with reply, suppress(HTTPError):
            while chunk := reply.read1(decode_content=True):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(bytes.strip, lines)

    def close(self) -> None:
        self._pools.connection_from_url(self._base).close()
        self._pools.clear()

    def _send(
        self, method: str, target: str, repeatable: bool, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        def attempt() -> urllib3.BaseHTTPResponse:
            try:
                reply = self._pools.urlopen(method, self._base + target, redirect=False, **options)
                if reply.status < 300:
                    return reply
                error = _error_of(reply)
            except HTTPError as cause:
                first = cause.original_error if isinstance(cause, ProxyError) else cause
                is_safe = repeatable or isinstance(first, ConnectTimeoutError)  # Or refused.
                kind = PassingFailure if is_safe else errors.Unavailable
                raise kind(f"no answer from {self._host}: {cause}") from cause
            if repeatable and isinstance(error, errors.Unavailable):
                raise PassingFailure(error.detail, seconds_to_wait(reply.headers))
            raise error

        return with_retries(attempt, self._retries, _FIRST_PAUSE, _LONGEST_PAUSE)


def _parsed(url: str) -> Url:
    with suppress(ValueError):
        if (address := parse_url(url)).scheme in ("http", "https") and address.host:
            return address
    raise errors.InvalidConfig("the server's URL starts with http:// or https://, and then a host")


def _pools(address: Url, timeout: float) -> urllib3.PoolManager:
    """With the proxy and the certificates that the environment names."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    trusted = (
        {"ca_cert_dir": folder} if folder and not file else {"ca_certs": file or certifi.where()}
    )
    options: dict[str, Any] = {
        "timeout": timeout,
        "retries": False,
        "maxsize": _IDLE_CONNECTIONS,
        **trusted,
    }
    proxies = getproxies()
    name = proxies.get(str(address.scheme)) or proxies.get("all")
    if not name or any(map(proxy_bypass, (str(address.netloc), str(address.host).strip("[]")))):
        return urllib3.PoolManager(**options)
    proxy = parse_url(name if "://" in name else f"http://{name}")
    headers = make_headers(proxy_basic_auth=_credentials(proxy)) if proxy.auth else None
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers, **options)


def _credentials(address: Url) -> str:
    """The bytes of `user:password`, in the Latin-1 as which urllib3 will send them."""
    return unquote(str(address.auth), "latin-1") + ":" * (":" not in str(address.auth))


def _spelled(query: Mapping[str, Any] | None) -> str:
    pairs = [
        (name, str(one).lower() if isinstance(one, bool) else one)
        for name, value in (query or {}).items()
        for one in (value if isinstance(value, list | tuple) else [value])
        if one is not None
    ]
    return f"?{urlencode(pairs)}" if pairs else ""


def _error_of(reply: urllib3.BaseHTTPResponse) -> errors.BitspikeError:
    kind, content = _ERRORS.get(reply.status, errors.BitspikeError), reply.data
    if reply.headers.get("content-type") != "application/problem+json":
        return kind(f"the server answered {reply.status} {reply.reason}")
    problem = orjson.loads(content)
    place = {"row": problem.get("row"), "field": problem.get("field")}
    # The detail starts with the place, which the error will put there again.
    return kind(problem["detail"].removeprefix(str(kind("", **place))), **place)
