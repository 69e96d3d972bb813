"""The server that a backfill is for."""

import cramjam
import msgspec
from pydantic import ValidationError

from bitspike.archive.handover import MEDIA_TYPE, Parcel, Result, Results, Terms
from bitspike.client.transport import Transport
from bitspike.errors import BitspikeError, InvalidConfig, NotFound, Unauthorized, Unavailable
from bitspike.protocols.rules import IngestSettings
from bitspike.replay.query_api import host_of

_PATH = "/v1/backfill"
_TIMEOUT_SECONDS = 300
_RETRIES = 8
"""They outlast a restart."""


class LiveServer:
    """Making one checks that the server is there, and that the key may write."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self.host = host_of(url, "the bitspike server's")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InvalidConfig("an API key is printable ASCII")
        self._transport = Transport(url, api_key, _TIMEOUT_SECONDS, _RETRIES)
        self._transport.headers |= {"Content-Type": MEDIA_TYPE, "Content-Encoding": "zstd"}
        try:
            terms = self._transport.request("GET", _PATH, repeatable=False)
            self.terms = msgspec.convert(terms, Terms)
            self.ingest = IngestSettings.model_validate(self.terms.ingest)
            self.send(Parcel())
        except (NotFound, msgspec.ValidationError, ValidationError, ValueError) as error:
            raise InvalidConfig(f"{self.host} is not a bitspike server of this release") from error
        except Unauthorized as error:
            raise Unauthorized(f"{self.host} needs an API key: set BITSPIKE_API_KEY") from error
        except Unavailable as error:
            raise Unavailable(f"{error}; --server names the bitspike server") from error
        except BitspikeError as error:
            raise type(error)(f"{self.host}: {error}") from error

    def send(self, parcel: Parcel) -> list[Result]:
        """Sending it again does no harm."""
        body = bytes(cramjam.zstd.compress(msgspec.msgpack.encode(parcel), level=1))
        return msgspec.convert(self._transport.request("POST", _PATH, body=body), Results).streams

    def close(self) -> None:
        self._transport.close()
