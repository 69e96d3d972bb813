"""Input past a limit is refused by a server whose memory is capped."""

import gzip
import sys
from concurrent.futures import ThreadPoolExecutor

import cramjam
import psutil
import pytest

from bitspike.service.limits import MAX_BODY_BYTES, MAX_ROWS
from tests.servers import serving

JSON = {"Content-Type": "application/json"}
PATH = "/v1/streams/limited"


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("caps the memory of another process, as only Linux can")
    with serving(tmp_path_factory.mktemp("capped")) as server:
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_DATA, (10**9, 10**9))
        yield server.http


def array_of(item, count, name=b"values"):
    return b'{"%b": [%b]}' % (name, ((item + b",") * count)[:-1])


def spaces():
    return b" " * (2 * MAX_BODY_BYTES)


CASES = {
    "long": (spaces, None, 413),
    "long, of no stated length": (lambda: (b" " * 2**20 for _ in range(2000)), None, 413),
    "gzip": (lambda: gzip.compress(spaces(), 1) * 20, "gzip", 413),
    "snappy": (lambda: bytes(cramjam.snappy.compress_raw(spaces())), "snappy", 413),
    "zstd": (lambda: bytes(cramjam.zstd.compress(spaces())), "zstd", 413),
    "many rows": (lambda: array_of(b"1", MAX_ROWS + 1), None, 413),
    "far too many rows": (lambda: array_of(b"1", 30_000_000), None, 413),
    "many arrays": (lambda: array_of(b"[[[[]]]]", 4_000_000), None, 413),
    "many objects": (lambda: array_of(b'{"a":{"b":1.5}}', 990_000, b"rows"), None, 422),
    "many fields": (
        lambda: b'{"rows": [{%b}]}' % b",".join(b'"%d":1' % n for n in range(10**6)),
        None,
        413,
    ),
    "deep": (lambda: array_of(b"[" * 500_000 + b"]" * 500_000, 1), None, 422),
    "long label": (lambda: array_of(b'"%b"' % (b"x" * 50_000_000), 1), None, 422),
}


@pytest.mark.parametrize("case", CASES)
def test_observations(capped, case):
    make, encoding, status = CASES[case]
    headers = JSON | {"Content-Encoding": encoding or "identity"}
    reply = capped.post(f"{PATH}/observations", content=make(), headers=headers)
    assert (reply.status_code, len(reply.content) < 1000) == (status, True)
    assert capped.get(PATH).status_code == 404


FILES = {
    "many lines": lambda: b"x\n" + b"1\n" * 30_000_000,
    "many columns": lambda: b",".join(b"c%d" % n for n in range(2_000_000)) + b"\n1\n",
    "one long line": lambda: b"x\n" + b"1," * 30_000_000,
    "gzip": lambda: gzip.compress(b"1\n" * MAX_BODY_BYTES, 1) * 20,
    "deep": lambda: b'{"x": %b}\n' % (b"[" * 500_000 + b"]" * 500_000),
    "many arrays": lambda: array_of(b"[]", 20_000_000, b"x"),
    "many objects": lambda: gzip.compress(b"[%b{}]" % (b"{}," * 20_000_000), 1),
    "many fields": lambda: b"{%b}" % b",".join(b'"%d":1' % n for n in range(10**6)),
}


@pytest.mark.parametrize("case", FILES)
def test_files(capped, case):
    assert capped.post(f"{PATH}/observations", content=FILES[case]()).status_code in (413, 422)
    assert capped.get(PATH).status_code == 404


@pytest.mark.parametrize(("method", "path"), [("PUT", PATH), ("POST", "/v1/mutes")])
def test_other_bodies(capped, method, path):
    assert capped.request(method, path, content=b" " * 2**21, headers=JSON).status_code == 413
    assert capped.request(method, path, content=b"[" * 10**5, headers=JSON).status_code in (
        400,
        422,
    )


def test_many_rows_of_one_field_of_a_wide_stream(capped):
    capped.post("/v1/streams/wide/observations", json={"rows": [dict.fromkeys(range(200), 1)]})
    reply = capped.post("/v1/streams/wide/observations", json={"columns": {"0": [1] * 500_000}})
    assert reply.status_code == 413


def test_many_large_bodies_at_once(capped):
    body = gzip.compress(array_of(b"1", 30_000_000), 1)

    def post(_):
        headers = JSON | {"Content-Encoding": "gzip"}
        return capped.post(f"{PATH}/observations", content=body, headers=headers)

    with ThreadPoolExecutor(20) as pool:
        for reply in pool.map(post, range(20)):
            assert (reply.status_code, reply.headers.get("retry-after")) in [
                (413, None),
                (503, "1"),
            ]
    assert capped.post("/v1/streams/after/observations", json={"values": [1]}).status_code == 200
