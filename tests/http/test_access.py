import base64
import subprocess
import sys
from pathlib import Path

import pytest
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status

from tests.programs import free_port
from tests.servers import redis_server, serving

ROWS = {"values": [1]}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"BITSPIKE_API_KEY": "old-secret, new-secret", "BITSPIKE_READ_KEY": "reading-secret"}
    with serving(tmp_path_factory.mktemp("keyed"), env=keys) as server:
        yield server


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (bearer("old-secret"), 200),
        (bearer("new-secret") | {"Host": "bitspike.example"}, 200),
        ({"Authorization": "Token new-secret"}, 200),
        ({"Authorization": b"Basic " + base64.b64encode(b"anyone:new-secret")}, 200),
        ({"X-API-Key": "new-secret"}, 200),
        (bearer("reading-secret"), 403),
        (bearer("wrong-secret"), 401),
        ({"Authorization": b"Basic \xff="}, 401),
        ({"Authorization": "Bearer"}, 401),
        ({}, 401),
    ],
)
def test_writing_needs_a_write_key(keyed, headers, status):
    reply = keyed.http.post("/v1/streams/s/observations", json=ROWS, headers=headers)
    assert reply.status_code == status
    assert "secret" not in reply.text + keyed.log.read_text()


@pytest.mark.parametrize(
    ("path", "password", "status"),
    [
        ("/query", "new-secret", 200),
        ("/write", "new-secret", 204),
        ("/write", "reading-secret", 403),
        ("/write", "wrong-é", 401),
        ("/v1/streams/s/observations", "new-secret", 401),
    ],
)
def test_only_influx_1_takes_a_key_in_the_address(keyed, path, password, status):
    reply = keyed.http.post(path, params={"u": "any", "p": password, "q": "SHOW DATABASES"})
    assert reply.status_code == status
    assert "secret" not in reply.text + keyed.log.read_text()


def test_otlp_is_refused_with_a_status_in_its_own_encoding(keyed):
    reply = keyed.http.post("/v1/metrics", headers={"Content-Type": "application/x-protobuf"})
    assert (reply.status_code, reply.headers["content-type"]) == (401, "application/x-protobuf")
    assert Status.FromString(reply.content).code == code_pb2.UNAUTHENTICATED
    reply = keyed.http.post("/v1/metrics", json={}, headers=bearer("reading-secret"))
    assert reply.json() == {
        "code": code_pb2.PERMISSION_DENIED,
        "message": "this API key may only read",
    }


def test_every_route_but_the_probes_needs_a_key_and_a_read_key_changes_nothing(keyed):
    reading = {"score", "relative-density", "conditional", "network", "relate", "charts"}
    for template, operations in keyed.http.get("/openapi.json").json()["paths"].items():
        path = template.replace("{", "").replace("}", "")
        for method in operations:
            public = path in ("/", "/health", "/healthz", "/readyz", "/ping")
            with keyed.http.stream(method, path) as reply:
                assert (reply.status_code == 401) != public, path
            with keyed.http.stream(method, path, headers=bearer("reading-secret")) as reply:
                writes = method != "get" and path.rpartition("/")[2] not in reading
                assert (reply.status_code == 403) == writes, path


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"},
        {"Host": "127.0.0.1.rebound.example"},
    ],
)
def test_a_page_on_another_origin_can_neither_read_nor_write(http, path, headers):
    assert http.post(f"{path}/observations", json=ROWS, headers=headers).status_code == 403
    assert http.get("/v1/streams", headers=headers).status_code == 403
    assert http.get(path).status_code == 404


def test_the_servers_own_pages_and_links_to_it_work(server, path):
    own = {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    assert server.http.post(f"{path}/observations", json=ROWS, headers=own).status_code == 200
    assert server.http.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert server.http.get(path, headers={"Host": "[::1]:8000"}).status_code == 200


def refusal(folder, *arguments):
    command = [Path(sys.executable).with_name("bitspike"), "serve", "--port", str(free_port())]
    run = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, timeout=120)
    assert run.returncode == 1
    (line,) = run.stderr.decode().splitlines()
    return line


def test_another_address_needs_a_key(tmp_path):
    assert "BITSPIKE_API_KEY" in refusal(tmp_path, "--host", "0.0.0.0", "--api-key", " , ")


def test_a_port_in_use_is_named(tmp_path, server):
    assert f"port {server.port}" in refusal(tmp_path, "--port", str(server.port))


def test_a_redis_that_could_evict_is_refused(tmp_path):
    with redis_server(tmp_path, "--maxmemory-policy", "volatile-lru") as redis:
        assert "noeviction" in refusal(tmp_path, "--redis-url", redis.url)


@pytest.mark.parametrize(
    "url", ["redis://user:secret@127.0.0.1:{}", "redis://:secret/@127.0.0.1:{}"]
)
def test_a_redis_password_is_never_shown(tmp_path, url):
    with redis_server(tmp_path) as redis:
        assert "secret" not in refusal(tmp_path, "--redis-url", url.format(redis.port))
