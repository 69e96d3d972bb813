"""Counts that every worker adds to, so that `/metrics` reads the same on each."""

import asyncio
from collections import Counter
from contextlib import suppress

from bitspike.errors import Unavailable
from bitspike.store.contract import Store

_FLUSH_SECONDS = 2

Key = tuple[str, ...]
"""A counter's name and then its label values, none of which holds a slash."""


class Tally:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: Counter[str] = Counter()

    def add(self, key: Key, count: int = 1) -> None:
        self._unsaved["/".join(key)] += count

    async def totals(self) -> dict[Key, int]:
        unsaved, self._unsaved = self._unsaved, Counter()
        try:
            totals = await self._store.add_counts(unsaved)
        except Unavailable:
            self._unsaved.update(unsaved)
            raise
        return {tuple(key.split("/")): total for key, total in sorted(totals.items())}

    async def flush(self) -> None:
        if self._unsaved:
            with suppress(Unavailable):
                await self.totals()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()
