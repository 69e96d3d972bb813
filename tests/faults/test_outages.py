"""The store is down or full: writes get 503, /readyz fails, and both recover unaided."""

import itertools
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from bitspike import Stream
from tests.programs import is_listening, wait_until
from tests.servers import redis_server, serving

PATH = "/v1/streams/s/observations"
VALUES = [float(n % 17) for n in range(1000)]


def post(server, **options):
    return server.http.post(PATH, json={"values": VALUES}, **options)


def check_refusing(server):
    reply = post(server)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert server.http.get("/readyz").status_code == 503
    assert server.http.get("/healthz").status_code == 200


def check_recovered(server, batches):
    wait_until(server.is_ready, what="readiness")
    assert post(server).json()["total_bits"] == Stream().observe(VALUES * (batches + 1)).total_bits


def test_redis_down_or_full_or_without_its_replica(tmp_path):
    with redis_server(tmp_path) as redis, serving(tmp_path, "--redis-url", redis.url) as server:
        post(server)
        redis.kill()
        check_refusing(server)
        redis.start()
        check_recovered(server, 1)

        server.http.put("/v1/streams/spare")
        redis.client.config_set("maxmemory", 1)
        check_refusing(server)
        assert server.http.get("/v1/streams/s/history").status_code == 200
        assert server.http.delete("/v1/streams/spare").status_code == 204
        redis.client.config_set("maxmemory", 0)
        check_recovered(server, 2)

        arguments = ("--redis-url", redis.url, "--redis-replicas", 1)
        with serving(tmp_path, *arguments, probe="/healthz") as strict:
            for _ in range(2):
                assert post(strict, headers={"Idempotency-Key": "key"}).status_code == 503
        check_recovered(server, 4)


def test_by_default_a_reply_waits_for_a_replica_until_that_is_gone(tmp_path):
    with (
        redis_server(tmp_path, "--repl-diskless-sync-delay", 0) as primary,
        redis_server(tmp_path, "--replicaof", "127.0.0.1", primary.port) as replica,
    ):
        wait_until(lambda: primary.client.wait(1, 100), what="the replica")
        with serving(tmp_path, "--redis-url", primary.url) as server:
            assert post(server).is_success
            # This waits for the rows to be weighed, lest that write be the one under way.
            assert server.http.get("/v1/situations").is_success
            replica.process.send_signal(signal.SIGSTOP)
            assert post(server, headers={"Idempotency-Key": "key"}).status_code == 503
            wait_until(lambda: post(server, headers={"Idempotency-Key": "key"}).is_success)
            check_recovered(server, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the file size of another process")
def test_sqlite_cannot_grow(tmp_path):
    with serving(tmp_path) as server:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_FSIZE, (1 << 20, psutil.RLIM_INFINITY))
        batches = next(count for count in itertools.count() if not post(server).is_success)
        check_refusing(server)
        assert server.http.get("/v1/streams/s").json()["n"] == 1000 * batches
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        check_recovered(server, batches)


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk := tmp_path / "disk"]
    disk.mkdir()
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_on_a_full_disk_deleting_works_and_gives_the_space_back(tmp_path, small_disk):
    def fill(name):
        body = {"values": np.random.default_rng(0).normal(size=20_000).tolist()}
        return server.http.post(f"/v1/streams/{name}/observations", json=body).is_success

    with serving(tmp_path, "--data-dir", small_disk) as server:
        post(server)
        for name in ("first", "second"):
            server.http.put(f"/v1/streams/{name}", json={"history": 1_000_000})
        while fill("first") and fill("second"):
            pass
        with suppress(OSError), (small_disk / "neighbour").open("wb", buffering=0) as neighbour:
            while neighbour.write(bytes(4096)):
                pass
        batches = next(count for count in itertools.count(1) if not post(server).is_success)
        check_refusing(server)
        before = (small_disk / "bitspike.sqlite3").stat().st_size
        assert server.http.delete("/v1/streams/first").status_code == 204
        check_recovered(server, batches)
        assert server.http.delete("/v1/streams/second").status_code == 204
        assert (small_disk / "bitspike.sqlite3").stat().st_size < before / 10


def test_shutdown_finishes_a_request_under_way_and_its_key_outlives_the_restart(tmp_path):
    body = b'{"values": [1, 2, 3]}'
    head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: key\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with (
        serving(tmp_path) as server,
        socket.create_connection(("127.0.0.1", server.port)) as client,
    ):
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        server.process.terminate()
        wait_until(lambda: not is_listening(server.port), what="the shutdown to begin")
        client.sendall(body)
        first = client.makefile("rb").read().partition(b"\r\n\r\n")[2]
        assert server.process.wait(60) == 0
        server.start()
        again = server.http.post(PATH, content=body, headers={"Idempotency-Key": "key"})
        assert (again.content, server.http.get("/v1/streams/s").json()["n"]) == (first, 3)
