"""Who may call what: by API key if the server has any, and otherwise only from this machine."""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from bitspike.errors import Forbidden, Unauthorized
from bitspike.protocols.error_replies import INFLUX_1_PATHS
from bitspike.service.settings import Settings, is_loopback, split_keys

_PUBLIC = re.compile(r"/|/static/.*|/favicon\.\w+|/healthz?|/readyz|/ping|/docs|/openapi\.json")
_POSTS_THAT_READ = re.compile(
    r"/v1/(relate|charts)|/v1/streams/[^/]+/(score|relative-density|conditional|network)"
)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._write_keys = [_digest(key.encode()) for key in split_keys(settings.api_key)]
        self._read_keys = [_digest(key.encode()) for key in split_keys(settings.read_key)]
        self._local_host: bytes | None = None

    def check(self, method: str, path: str, headers: Mapping[bytes, bytes], query: bytes) -> None:
        if not self._write_keys:
            self._check_local(path, headers)
        elif not _PUBLIC.fullmatch(path):
            self._check_key(method, path, _presented_key(headers) or _influx_password(path, query))

    def granted(self, headers: Mapping[bytes, bytes]) -> Literal["write", "read"] | None:
        """What the sender of these headers may do."""
        digest = _digest(_presented_key(headers))
        if not self._write_keys or _is_among(digest, self._write_keys):
            return "write"
        return "read" if _is_among(digest, self._read_keys) else None

    def _check_key(self, method: str, path: str, key: bytes) -> None:
        if not key:
            raise Unauthorized("this server needs an API key: send `Authorization: Bearer KEY`")
        digest = _digest(key)
        if _is_among(digest, self._write_keys):
            return
        if not _is_among(digest, self._read_keys):
            raise Unauthorized("this API key is not known")
        if method not in ("GET", "HEAD") and not _POSTS_THAT_READ.fullmatch(path):
            raise Forbidden("this API key may only read")

    def _check_local(self, path: str, headers: Mapping[bytes, bytes]) -> None:
        """A browser lets any page call loopback, also under a host name of the page's own."""
        host = headers.get(b"host", b"localhost")
        if host != self._local_host:
            if not _names_loopback(host):
                raise Forbidden("a server with no API key answers only as localhost or 127.0.0.1")
            self._local_host = host
        origin = headers.get(b"origin")
        foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if (origin is not None and origin.partition(b"://")[2] != host) or (
            foreign and not _PUBLIC.fullmatch(path)
        ):
            raise Forbidden("a server with no API key does not answer pages on other origins")


def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _presented_key(headers: Mapping[bytes, bytes]) -> bytes:
    """Prometheus and OpenTelemetry send Bearer or Basic; Telegraf sends Token or Basic."""
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() in (b"bearer", b"token"):
        return credentials.strip()
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return headers.get(b"x-api-key", b"")


def _influx_password(path: str, query: bytes) -> bytes:
    """Proxies log addresses, so a key in one is taken only where Influx 1 clients put it."""
    if path not in INFLUX_1_PATHS:
        return b""
    return parse_qs(query.decode("latin-1"), encoding="latin-1").get("p", [""])[0].encode("latin-1")


def _digest(key: bytes) -> bytes:
    """Digests have one length, so comparing them does not give away a key's."""
    return hashlib.sha256(key).digest()


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    return sum(hmac.compare_digest(digest, other) for other in known) > 0
