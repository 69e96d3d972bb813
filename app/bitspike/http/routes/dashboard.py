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
}


@cache
def _files() -> dict[str, bytes]:
    """Only these are ever served, so no request's path reaches the file system."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


@cache
def _edition() -> str:
    """It is in each file's address, so a browser may keep the file for good."""
    return hashlib.sha256(repr(sorted(_files().items())).encode()).hexdigest()[:16]


@cache
def _page() -> bytes:
    """It names every module, which a browser would otherwise find one import after another."""
    modules = (name for name in _files() if name.endswith(".js") and "vendor/" not in name)
    links = "".join(f'<link rel="modulepreload" href="static/{name}" />' for name in modules)
    html = _files()["index.html"].decode().replace("</head>", f"{links}</head>")
    return html.replace('"static/', f'"static/{_edition()}@/').encode()


def _reply(request: Request, name: str, content: bytes, *, is_lasting: bool = False) -> Response:
    keeping = "max-age=31536000, immutable" if is_lasting else "no-cache"
    headers = _HEADERS | {"ETag": f'"{_edition()}"', "Cache-Control": keeping}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return _reply(request, "index.html", _page())


@router.get("/static/state.json")
async def state(request: Request, service: ServiceOf) -> Response:
    """Other routes say these with a 503, a 401 or a 403, which a browser logs as errors."""
    access = Access(request.app.state.settings).granted(dict(request.scope["headers"]))
    reply = {"compiled": service.compiled.is_set(), "access": access}
    return JsonReply(reply, headers={"Cache-Control": "no-store"})


@router.get("/static/{path:path}")
async def static_file(request: Request, path: str) -> Response:
    """During an upgrade, the page may have come from a worker with another edition."""
    edition, _, name = path.rpartition("@/")
    if name not in _files():
        raise NotFound("the dashboard has no such file")
    return _reply(request, name, _files()[name], is_lasting=edition == _edition())
