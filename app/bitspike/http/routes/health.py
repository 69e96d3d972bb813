"""Probes for whatever supervises the server."""

import asyncio

from fastapi import APIRouter, Request

from bitspike.errors import Unavailable
from bitspike.http.dependencies import ServiceOf
from bitspike.store.contract import Store

_PROBE_SECONDS = 2


class Probe:
    """Anyone may call /readyz, so calls that overlap share one write to the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._task: asyncio.Task[Unavailable | None] | None = None

    async def check(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._write())
        task = self._task
        await asyncio.wait([task], timeout=_PROBE_SECONDS)
        if not task.done():
            raise Unavailable("the store is not answering")
        if (error := task.result()) is not None:
            raise error

    async def _write(self) -> Unavailable | None:
        try:
            await self._store.probe()
        except Unavailable as error:
            return error
        return None


router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_alive() -> dict[str, str]:
    """The process is answering."""
    return {"status": "ok"}


@router.get("/readyz")
async def check_ready(request: Request, service: ServiceOf) -> dict[str, str]:
    """The models are compiled, and the store accepts writes."""
    if not service.compiled.is_set():
        raise Unavailable("the models are being compiled")
    await request.app.state.probe.check()
    return {"status": "ok"}
