"""Starting a service, looking after it while it runs, and stopping it."""

import asyncio
import gc
import logging
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeAlias

import numpy as np

from bitspike.errors import Unavailable
from bitspike.service.commands import Expire
from bitspike.service.memory import return_free_memory, tune_allocator
from bitspike.service.service import Service
from bitspike.service.settings import Settings, StoreSettings
from bitspike.service.summary import all_active_at
from bitspike.service.tasks import in_background
from bitspike.store.contract import Store
from bitspike.store.sqlite import SqliteStore

Chore: TypeAlias = Callable[[], Awaitable[object]]
WarmUp: TypeAlias = Callable[[Callable[[], None]], None]
"""It may call its argument, to let requests in before it has finished."""

KEPT_RESOLVED_INCIDENTS = 100_000
_LOADING_SECONDS = 4
"""Kernels that were compiled before load sooner than this."""

_logger = logging.getLogger(__name__)


@asynccontextmanager
async def open_store(settings: StoreSettings) -> AsyncIterator[Store]:
    store: Store
    if settings.redis_url is None:
        store = SqliteStore(settings.data_dir)
    else:
        # Importing redis takes a part of the start-up time that a SQLite server can spare.
        from bitspike.store.redis import RedisStore

        store = await RedisStore.open(
            settings.redis_url.get_secret_value(), settings.redis_replicas
        )
    try:
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def running_service(settings: Settings, warm_up: WarmUp) -> AsyncIterator[Service]:
    """On a first run this does not wait for `warm_up`: requests that need a model do."""
    tune_allocator()
    async with open_store(settings) as store:
        service = Service(store, settings)
        await service.mutes.refresh()
        await _compile(service, warm_up)
        chores: list[tuple[float, Chore]] = [
            (0.5, service.mutes.refresh),
            *((service.follow_seconds, packer.tend) for packer in service.packers),
            (1, partial(asyncio.to_thread, return_free_memory)),
            (30, service.free_places),
            (30, partial(_tidy, service)),
        ]
        if settings.expire_after is not None:
            seconds = min(60, settings.expire_after / 2)
            chores.append((seconds, partial(_expire, service, settings.expire_after, seconds)))
        try:
            async with in_background(_repeat(service, *chore) for chore in chores):
                yield service
        finally:
            await service.close()


async def _compile(service: Service, warm_up: WarmUp) -> None:
    loop = asyncio.get_running_loop()

    def let_requests_in() -> None:
        if not service.compiled.is_set():
            # A full collection would visit all that numba keeps.
            gc.freeze()
            with suppress(RuntimeError):  # The server was stopped first.
                loop.call_soon_threadsafe(service.compiled.set)

    def work() -> None:
        try:
            warm_up(let_requests_in)
        finally:
            let_requests_in()

    _tune_interpreter()
    threading.Thread(target=work, name="warm-up", daemon=True).start()
    try:
        await asyncio.wait_for(service.compiled.wait(), _LOADING_SECONDS)
    except TimeoutError:
        _logger.info("Compiling the models, on this first run only. Requests will wait for it.")


def _tune_interpreter() -> None:
    # Requests make almost no cycles, and a full collection visits every cached model.
    gc.set_threshold(200_000, 10, 10)
    # The event loop waits this long for each turn at the interpreter while a thread computes.
    sys.setswitchinterval(0.001)


async def _repeat(service: Service, seconds: float, chore: Chore) -> None:
    await service.compiled.wait()
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
        except Unavailable:
            pass  # Requests and /readyz report it.
        except Exception:
            _logger.exception("A background task failed")


async def _tidy(service: Service) -> None:
    if await service.store.lease("tidy", service.worker, 90):
        await service.store.tidy(await service.feed.droppable_through(), KEPT_RESOLVED_INCIDENTS)
        await service.mutes.forget_old(time.time())


async def _expire(service: Service, idle_seconds: float, period: float) -> None:
    if await service.store.lease("expire", service.worker, 3 * period):
        since = time.time() - idle_seconds
        idle = [
            Expire(catalogue.heads[slot].name, since)
            for catalogue in await service.catalogues()
            for slot in np.flatnonzero(
                catalogue.facts["listed"] & (all_active_at(catalogue) < since)
            )
        ]
        await service.run_all(idle)
