"""The dashboard's page and its static files."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from bitspike import dashboard
from bitspike.errors import NotFound
from bitspike.http.access import Access
from bitspike.http.dependencies import ServiceOf
from bitspike.http.replies import JsonReply

router = APIRouter(include_in_schema=False)

_FOLDER = Path(dashboard.__file__).with_name("static")
# Spelled out: some systems map .js to text/plain, which browsers refuse to run as a module.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, bytes]:
    """Only these are ever served, so no request's path reaches the file system."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


def _reply(request: Request, name: str, content: bytes) -> Response:
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(content).hexdigest()[:16]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return _reply(request, "index.html", _files()["index.html"])


@router.get("/static/state.json")
async def state(request: Request, service: ServiceOf) -> Response:
    """Other routes say these with a 503, a 401 or a 403, which a browser logs as errors."""
    access = Access(request.app.state.settings).granted(dict(request.scope["headers"]))
    reply = {"compiled": service.compiled.is_set(), "access": access}
    return JsonReply(reply, headers={"Cache-Control": "no-store"})


@router.get("/static/{name:path}")
async def static_file(request: Request, name: str) -> Response:
    if name not in _files():
        raise NotFound("the dashboard has no such file")
    return _reply(request, name, _files()[name])
