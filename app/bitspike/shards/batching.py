"""Calls that wait for one another, and then share a trip to the store."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batching(Generic[Item, Result]):
    """One call of `work` runs at a time, on all the items that were added while the last ran."""

    def __init__(self, work: Callable[[list[Item]], Awaitable[Result]]) -> None:
        self._work = work
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._task: asyncio.Task[None] | None = None

    def add(self, item: Item) -> asyncio.Future[Result]:
        """The result of a call that begins after this."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._task = self._task or asyncio.create_task(self._run())
        return future

    async def finish(self) -> None:
        if self._task is not None:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting, []
            try:
                result = await self._work([item for item, _ in taken])
            except Exception as error:
                for _, future in taken:
                    if not future.cancelled():
                        future.set_exception(error)
            else:
                for _, future in taken:
                    if not future.cancelled():
                        future.set_result(result)
        self._task = None
