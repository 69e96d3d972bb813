import pytest
import schemathesis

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


@pytest.fixture(scope="session")
def documented(server):
    """A reply's JSON, once it is checked against what the server's OpenAPI says of its route."""
    api = schemathesis.openapi.from_dict(server.http.get("/openapi.json").json())

    def check(reply, route):
        operation = api[route][reply.request.method]
        assert "content" in operation.definition.raw["responses"][str(reply.status_code)]
        operation.validate_response(reply)
        return reply.json()

    return check
