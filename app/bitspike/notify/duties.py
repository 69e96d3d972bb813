"""Background work that only one worker may do at a time."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from bitspike.errors import Unavailable
from bitspike.service.service import Service

_LEASE_SECONDS = 10
"""How long a duty goes undone after its worker is killed."""
_RENEW_SECONDS = 2

logger = logging.getLogger("bitspike.notify")


async def keep_duty(
    service: Service, name: str, duty: Callable[[], Coroutine[Any, Any, None]]
) -> None:
    """Until cancelled, run `duty` from its start whenever this worker gains the lease."""
    try:
        while True:
            try:
                await _while_leased(service, name, duty)
            except* Unavailable:
                logger.warning("%s is waiting for the store", name)
            except* Exception:
                logger.exception("%s failed, and will start again", name)
            await asyncio.sleep(_RENEW_SECONDS)
    finally:
        with suppress(Unavailable):
            await service.store.release(name, service.worker)


async def _while_leased(
    service: Service, name: str, duty: Callable[[], Coroutine[Any, Any, None]]
) -> None:
    async with asyncio.TaskGroup() as group:
        task = None
        while await service.store.lease(name, service.worker, _LEASE_SECONDS):
            task = task or group.create_task(duty())
            await asyncio.sleep(_RENEW_SECONDS)
        if task:
            task.cancel()
