"""Stores and services in the test's own process, for async tests."""

import math
from contextlib import asynccontextmanager, contextmanager

from bitspike.archive.upgrade import upgrade_store
from bitspike.service.lifetime import open_store
from bitspike.service.service import Service
from bitspike.service.settings import Settings
from tests.servers import redis_cluster, redis_server


@contextmanager
def store_servers(kind, folder):
    """A function that gives the settings of an empty store of this kind, for a test's folder."""
    if kind == "sqlite":
        yield lambda data_dir: {"data_dir": data_dir}
        return
    with (redis_server if kind == "redis" else redis_cluster)(folder) as server:

        def emptied(_data_dir):
            for node in getattr(server, "nodes", [server]):
                node.client.flushall()
            return {"redis_url": server.url}

        yield emptied


@asynccontextmanager
async def worker(**options):
    """A service with no background tasks, whose kernels compile as they are needed."""
    settings = Settings(**options)
    async with open_store(settings) as store:
        await upgrade_store(store)
        service = Service(store, settings)
        service.compiled.set()
        try:
            yield service
        finally:
            await service.close()


async def pack(service):
    """Empty the journals, as the background task does once they are long."""
    await service.catalogues()
    for packer in service.packers:
        await packer.sweep()
        await packer.trim(math.inf)


async def count(service):
    return (await service.streams())[1]
