"""Stores as operators run them: with replicas, Sentinels and restricted users, and Valkey."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from playwright.sync_api import sync_playwright

from bitspike import Stream
from bitspike.errors import BitspikeError
from bitspike.store import redis_link
from tests.notify.receivers import NOISE, SPIKE, observe
from tests.programs import require, wait_until
from tests.servers import Redis, Sentinel, redis_cluster, redis_server, serving

PASSWORD, QUOTED_PASSWORD = "p@ss/word", "p%40ss%2Fword"


class MovingAddress(ThreadingTCPServer):
    """New connections go to `port`. Open ones stay where they are, as with DNS or a balancer."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.port = port
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *_error):
        self.shutdown()
        self.server_close()


class Relay(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.port)) as target:
            threading.Thread(target=self.copy, args=[target, self.request], daemon=True).start()
            self.copy(self.request, target)

    @staticmethod
    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


def primary_and_replica(stack, folder, *options):
    options += ("--repl-diskless-sync-delay", 0)
    primary = stack.enter_context(Redis(folder, *options))
    replica = stack.enter_context(Redis(folder, *options, "--replicaof", "127.0.0.1", primary.port))
    wait_until(lambda: replica.client.info().get("master_link_status") == "up", what="the replica")
    return primary, replica


def write_many(server):
    """Several at once, which leaves several connections in the pool."""
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: observe(server, f"s{n}", NOISE), range(8)))
        list(threads.map(lambda n: server.http.get(f"/v1/streams/s{n % 8}/history"), range(32)))


def check_whole(server, batches):
    expected = Stream().observe(NOISE * batches).total_bits
    assert [server.http.get(f"/v1/streams/s{n}").json()["total_bits"] for n in range(8)] == [
        expected
    ] * 8


def test_an_address_moves_to_the_new_primary(tmp_path):
    with ExitStack() as stack:
        primary, replica = primary_and_replica(stack, tmp_path)
        address = stack.enter_context(MovingAddress(primary.port))
        server = stack.enter_context(serving(tmp_path, "--redis-url", address.url))
        write_many(server)
        primary.client.execute_command("FAILOVER")
        wait_until(lambda: replica.client.role()[0] == "master", what="the failover")
        assert not server.is_ready()
        address.port = replica.port
        write_many(server)
        check_whole(server, 2)


def test_sentinels_name_the_new_primary(tmp_path):
    with ExitStack() as stack:
        passwords = ("--requirepass", PASSWORD, "--masterauth", PASSWORD)
        primary, replica = primary_and_replica(stack, tmp_path, *passwords)
        sentinel = stack.enter_context(Sentinel(tmp_path, primary, password="watch"))
        absent = stack.enter_context(socket.socket())
        absent.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{absent.getsockname()[1]},127.0.0.1:{sentinel.port}"
        url = f"redis+sentinel://:{QUOTED_PASSWORD}@{hosts}/main/2?sentinel_password=watch"
        server = stack.enter_context(serving(tmp_path, env={"BITSPIKE_REDIS_URL": url}))
        write_many(server)
        keys = primary.client.info()["db2"]["keys"]
        written = primary.client.info()["master_repl_offset"]
        wait_until(lambda: replica.client.info()["master_repl_offset"] >= written)
        wait_until(lambda: sentinel.client.sentinel_slaves("main"), what="a known replica")
        primary.kill()
        wait_until(server.is_ready, what="the failover")
        write_many(server)
        check_whole(server, 2)
        assert replica.client.info()["db2"]["keys"] >= keys > 8


def test_a_wrong_sentinel_url_is_refused_with_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(redis_link, "_RETRY_SECONDS", 0)
    with (
        Redis(tmp_path, "--requirepass", PASSWORD) as primary,
        Sentinel(tmp_path, primary, password="watch") as sentinel,
    ):
        host = f"127.0.0.1:{sentinel.port}"
        causes = {
            f"redis://:watch@{host}": "this is a Sentinel",
            f"redis+sentinel://:hunter2@{host}": "looks like",
            f"redis+sentinel://{host}/main?sentinel_pasword=hunter2": "looks like",
            f"redis+sentinel://{host}/main?sentinel_password=hunter2": "username-password pair",
            f"redis+sentinel://{host}/other?sentinel_password=watch": "No master found for 'other'",
        }
        for url, cause in causes.items():
            with pytest.raises(BitspikeError, match=cause) as refusal:
                asyncio.run(redis_link.Link.open(url, 0))
            assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
@pytest.mark.parametrize("store", [redis_server, redis_cluster])
def test_a_user_without_the_dangerous_commands(store, program, tmp_path):
    with store(tmp_path, program=program) as redis:
        for node in getattr(redis, "nodes", [redis]):
            rules = ("on", f">{PASSWORD}", "~bitspike:*", "+@all", "-@dangerous")
            node.client.execute_command("ACL SETUSER", "app", *rules)
        url = redis.url.replace("//", f"//app:{QUOTED_PASSWORD}@")
        with serving(tmp_path, "--redis-url", url) as server:
            write_many(server)
            check_whole(server, 1)
            observe(server, "s0", [SPIKE])
            assert server.http.get("/v1/incidents").json()["incidents"][0]["observed"] == SPIKE
            assert server.http.delete("/v1/streams/s0").status_code == 204
            assert "noeviction" in server.log.read_text()


def test_valkey_keeps_the_rows_across_a_crash(tmp_path):
    with (
        redis_server(tmp_path, program="valkey-server") as valkey,
        serving(tmp_path, "--redis-url", valkey.url) as server,
    ):
        write_many(server)
        valkey.kill()
        valkey.start()
        write_many(server)
        check_whole(server, 2)
        assert "noeviction" not in server.log.read_text()


LISTEN = """(name) => {
  const source = new EventSource("/v1/events?severity=critical");
  window[name] = [];
  source.addEventListener("opened", ({ data }) => window[name].push(JSON.parse(data)));
  return new Promise((settled) => (source.onopen = source.onerror = () => settled()));
}"""


def test_an_event_source_outlives_the_store_s_outage(tmp_path):
    with (
        redis_server(tmp_path) as redis,
        serving(tmp_path, "--redis-url", redis.url) as server,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        page.goto(f"{server.url}/healthz")
        page.evaluate(LISTEN, "early")
        observe(server, "before", [*NOISE, SPIKE])
        redis.kill()
        back_at = time.monotonic() + 11
        page.evaluate(LISTEN, "late")
        time.sleep(max(back_at - time.monotonic(), 0))
        redis.start()
        sent = ["before"]

        def heard(name):
            return [event["incident"]["stream"] for event in page.evaluate(name)]

        def late_one_hears():
            sent.append(f"after-{len(sent)}")
            observe(server, sent[-1], [*NOISE, SPIKE])
            return heard("late")

        wait_until(late_one_hears, 20)
        wait_until(lambda: heard("early") == sent, 20, "every event, once")
