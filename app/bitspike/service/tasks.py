"""Running tasks side by side."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any


@asynccontextmanager
async def in_background(work: Iterable[Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Unlike in a TaskGroup, a task that fails does not stop the block or the others."""
    tasks = list(map(asyncio.create_task, work))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def all_finished(work: Iterable[Awaitable[object]]) -> None:
    """The first failure is raised only once the others have ended too."""
    raise_first(await asyncio.gather(*work, return_exceptions=True))


def raise_first(results: Iterable[object]) -> None:
    for result in results:
        if isinstance(result, BaseException):
            raise result
