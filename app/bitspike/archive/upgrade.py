"""Moving a store's streams from layout 1. It can be stopped at any moment, and run again."""

import asyncio
import logging
import secrets
import time

from bitspike.archive.format_1 import convert
from bitspike.archive.streams import PutIn, plain_service
from bitspike.store.contract import Store

_STREAMS_AT_ONCE = 64
_LEASE_SECONDS = 15
_SECONDS_BETWEEN_REPORTS = 10

_logger = logging.getLogger(__name__)


async def upgrade_store(store: Store) -> None:
    """Each stream is committed in its new form before its old one is dropped."""
    holder, moved, report_at = secrets.token_hex(8), 0, 0.0
    if not await store.former_streams(1):
        await store.drop_former([])
        return
    async with plain_service(store) as service:
        while streams := await store.former_streams(_STREAMS_AT_ONCE):
            if time.monotonic() > report_at:
                report_at = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                _logger.info("Upgrading the store: %d streams so far", moved)
            # Two servers that start together would otherwise both convert every stream.
            if not await store.lease("upgrade", holder, _LEASE_SECONDS):
                await asyncio.sleep(0.5)
                continue
            # One that is there already was moved by a run that was stopped, and is left as it is.
            await service.run_all([PutIn(each.name, convert(each), False) for each in streams])
            await store.drop_former([each.name for each in streams])
            moved += len(streams)
    await store.release("upgrade", holder)
    _logger.info("Upgraded the store")
