"""Request bodies, bounded in size both as sent and decompressed."""

import asyncio
import gzip
import io
import mmap
import zlib
from collections.abc import Callable

import cramjam
from fastapi import Request
from starlette.requests import ClientDisconnect

from bitspike.errors import InvalidInput, TooLarge, Unavailable, UnsupportedMedia
from bitspike.http.gate import UNBOUNDED_RECEIVE
from bitspike.service.limits import MAX_BODY_BYTES, MAX_HELD_BODY_BYTES

_STALL_SECONDS = 60
_INLINE_SNAPPY_BYTES = 1 << 17
"""It swells 22 times at most, so this much is done sooner than a thread could be woken."""


def _too_large() -> TooLarge:
    return TooLarge(f"a body is at most {MAX_BODY_BYTES >> 20} MiB, also once decompressed")


def _gunzip(body: bytes) -> bytes:
    source, content = gzip.GzipFile(fileobj=io.BytesIO(body)), io.BytesIO()
    while content.tell() <= MAX_BODY_BYTES and content.write(source.read(1 << 18)):
        pass
    return content.getvalue()


def _inflate(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(body, MAX_BODY_BYTES + 1)
    if len(content) <= MAX_BODY_BYTES and not inflater.eof:
        raise EOFError("it ends too soon")
    return content


def _unsnappy(body: bytes) -> bytes:
    if cramjam.snappy.decompress_raw_len(body) > MAX_BODY_BYTES:
        raise _too_large()
    return bytes(cramjam.snappy.decompress_raw(body))


def _unzstd(body: bytes) -> bytes:
    try:
        # A mapping takes memory only where it is written.
        with mmap.mmap(-1, MAX_BODY_BYTES) as room:
            return room[: cramjam.zstd.decompress_into(body, room)]
    except cramjam.DecompressionError as error:
        if "failed to write whole buffer" in str(error):
            raise _too_large() from error
        raise


_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": _gunzip,
    "deflate": _inflate,
    "snappy": _unsnappy,
    "zstd": _unzstd,
}


def decompress(body: bytes, encoding: str) -> bytes:
    if encoding not in _DECOMPRESSORS:
        known = ", ".join(_DECOMPRESSORS)
        raise UnsupportedMedia(f"Content-Encoding is one of {known}, not {encoding!r:.60}")
    try:
        content = _DECOMPRESSORS[encoding](body)
    except (OSError, EOFError, zlib.error, cramjam.DecompressionError) as error:
        raise InvalidInput(f"the body is not valid {encoding}: {error}") from error
    if len(content) > MAX_BODY_BYTES:
        raise _too_large()
    return content


class Intake:
    """What a worker's requests share, so that together they cannot exhaust its memory."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.decompressing = asyncio.Semaphore(2)
        self.decoding = asyncio.Lock()


class _HeldBody:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._intake: Intake = request.app.state.intake
        self._held = 0

    async def __aenter__(self) -> bytes:
        try:
            return await self._read()
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_error: object) -> None:
        self._intake.held_bytes -= self._held

    async def _read(self) -> bytes:
        headers, receive = self._request.headers, self._request.scope[UNBOUNDED_RECEIVE]
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise _too_large()
        chunks = []
        message = await receive()
        while True:
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message["body"])
            self._hold(self._held + len(message["body"]))
            if not message["more_body"]:
                break
            try:
                async with asyncio.timeout(_STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise ClientDisconnect from None
        body = b"".join(chunks)
        del chunks
        if (encoding := headers.get("content-encoding", "").lower()) not in ("", "identity"):
            if encoding == "snappy" and len(body) < _INLINE_SNAPPY_BYTES:
                body = decompress(body, encoding)
            else:
                async with self._intake.decompressing:
                    body = await asyncio.to_thread(decompress, body, encoding)
            self._hold(len(body))
        return body

    def _hold(self, size: int) -> None:
        self._intake.held_bytes += size - self._held
        self._held = size
        if size > MAX_BODY_BYTES:
            raise _too_large()
        if self._intake.held_bytes > MAX_HELD_BODY_BYTES:
            raise Unavailable("too many large requests are under way")


def body_of(request: Request) -> _HeldBody:
    """`async with` this for the body, which counts against the worker's budget until the end."""
    return _HeldBody(request)
