from functools import partial

import pytest

from tests.servers import STORES
from tests.stores import store_servers, worker


@pytest.fixture(scope="module", params=STORES)
def empty_store(request, tmp_path_factory):
    with store_servers(request.param, tmp_path_factory.mktemp("store")) as emptied:
        yield emptied


@pytest.fixture
def new_worker(empty_store, tmp_path):
    """Every worker that this makes is on the same store."""
    return partial(worker, **empty_store(tmp_path))


@pytest.fixture
async def service(new_worker):
    async with new_worker() as service:
        yield service


@pytest.fixture
async def other(new_worker):
    async with new_worker() as service:
        yield service
