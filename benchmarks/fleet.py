"""A fleet's samples, into bitspike and into Prometheus's own receiver, from the same requests.

    python -m benchmarks.fleet [--only WORD]..

Five connections each have one request under way: one sample for each of 2,000 series. Histories
are filled first, and the timed part is long enough for its share of snapshots and trimming.
"""

import argparse
import http.client
import random
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import psutil
import redis

from benchmarks.peers import best_seconds
from benchmarks.senders import SERIES, HistogramSender, InfluxSender, OtlpSender, Sender
from tests.programs import free_port, require, running, wait_until
from tests.servers import serving, store_arguments

CONNECTIONS = 5
FILLING = [16] * 66 + [1] * 8
"""Samples for each series in each request, before the clock starts."""


class Case(NamedTuple):
    store: str
    sender: type = Sender
    series: int = 10_000
    workers: int = 1
    scrapes: int = 400

    def __str__(self):
        protocol = self.sender.__name__.removesuffix("Sender") or "Remote-write"
        return f"{self.store} | {protocol} | {self.series:,} | {self.workers}"


CASES = [
    Case("prometheus"),
    Case("sqlite"),
    Case("redis"),
    Case("cluster", scrapes=100),
    *(Case("sqlite", sender) for sender in (InfluxSender, OtlpSender)),
    *(Case(store, HistogramSender) for store in ("prometheus", "sqlite")),
    *(Case(store, workers=2) for store in ("sqlite", "redis")),
    *(Case(store, series=100_000, scrapes=100) for store in ("prometheus", "sqlite", "redis")),
]


def send(ports, requests):
    """Each request goes to any of the ports. Returns the longest wait for a reply."""
    connections = [http.client.HTTPConnection("127.0.0.1", port) for port in ports]
    longest = 0
    for sender, body in requests:
        connection, start = random.choice(connections), time.perf_counter()
        connection.request("POST", sender.path, body, sender.headers)
        reply = connection.getresponse()
        assert reply.status < 300, reply.read()
        reply.read()
        longest = max(longest, time.perf_counter() - start)
    for connection in connections:
        connection.close()
    return longest


def send_all(ports, lanes):
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return max(pool.map(lambda requests: send(ports, requests), lanes))


def lanes_of(senders, sizes):
    def requests(own):
        return ((sender, sender.body(size)) for size in sizes for sender in own)

    return [requests(senders[lane::CONNECTIONS]) for lane in range(CONNECTIONS)]


def start_prometheus(stack, folder):
    (folder / "empty.yml").touch()
    port, log = free_port(), stack.enter_context((folder / "log").open("wb"))
    command = [require("prometheus"), "--web.enable-remote-write-receiver"]
    command += ["--config.file=empty.yml", "--storage.tsdb.path=data"]
    command += [f"--web.listen-address=127.0.0.1:{port}"]
    stack.enter_context(running(command, port, cwd=folder, stderr=log))
    wait_until(lambda: b"ready to receive" in (folder / "log").read_bytes())
    return port


def sizes(server, option, place):
    """Bytes: resident in the worker, and in use in the store's file or memory."""
    if option == "--data-dir":
        with closing(sqlite3.connect(Path(place) / "bitspike.sqlite3")) as database:
            [(stored,)] = database.execute(
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
    else:
        with redis.Redis.from_url(place) as client:
            stored = client.info("memory")["used_memory"]
    return psutil.Process(server.process.pid).memory_info().rss, stored


def measure(case):
    senders = [case.sender(number) for number in range(case.series // SERIES)]
    samples = sum(len(sender.series) for sender in senders)
    with ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        if case.store == "prometheus":
            ports = [start_prometheus(stack, folder)]
        else:
            store = stack.enter_context(store_arguments(case.store, folder))
            servers = [stack.enter_context(serving(folder, *store)) for _ in range(case.workers)]
            ports, empty = [server.port for server in servers], sizes(servers[0], *store)
        send_all(ports, lanes_of(senders, FILLING))
        lanes = list(map(list, lanes_of(senders, [1] * case.scrapes)))
        start = time.perf_counter()
        longest = send_all(ports, lanes)
        cells = [f"{samples * case.scrapes / (time.perf_counter() - start):,.0f}"]
        cells.append(f"{longest * 1e3:.0f}")
        if not servers:
            return [*cells, "", "", ""]
        full, client = sizes(servers[0], *store), servers[0].http
        streams = client.get("/v1/streams", params={"limit": 10_000}).json()
        rows = senders[0].scrapes - (case.sender is HistogramSender)
        assert {stream["n"] for stream in streams["streams"]} == {rows}
        pages = (f"/v1/streams?sort={order}&search={search}" for order, search in PAGES)
        slowest = max(best_seconds(lambda page=page: client.get(page)) for page in pages)
        each = [f"{(a - b) / streams['total'] / 1e3:.1f}" for a, b in zip(full, empty, strict=True)]
        return [*cells, each[0], "" if case.store == "cluster" else each[1], f"{slowest * 1e3:.0f}"]


PAGES = [("name", ""), ("surprise", ""), ("recent", ""), ("surprise", "queue")]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data_folder", nargs="?", help="not needed")
    parser.add_argument("--only", action="append", default=[], help="rows that hold this")
    words = parser.parse_args().only
    print(
        "| Into | Protocol | Series | Workers | Samples a second | Longest wait, ms "
        "| Resident KB a stream | Stored KB a stream | Slowest listing, ms |"
    )
    print("|---|---|---:|---:|---:|---:|---:|---:|---:|")
    for case in CASES:
        if not words or any(word in str(case) for word in words):
            print(f"| {case} | {' | '.join(measure(case))} |", flush=True)


if __name__ == "__main__":
    main()
