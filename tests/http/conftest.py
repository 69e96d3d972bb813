import pytest

from tests.servers import serving, stream_path


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture
def path(request):
    """Of a stream that no other test uses."""
    return stream_path(request.node.nodeid[-200:])
