"""Prometheus remote-write into one worker: 10,000 streams, 2,000 to a request, one sample each.

    python -m benchmarks.remote_write [--steady] [--store sqlite|redis|cluster]

Each stream's history is filled first. By default that is done in bulk, and the timed part is too
short for snapshots to come due. With --steady, which takes ten minutes or so for each store, every
row arrives by itself, and the timed part includes the usual share of snapshots and trimming.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from benchmarks.peers import forest_rate
from bitspike.protocols.routing import HISTORY_ROWS
from tests.protocols import wire
from tests.servers import STORES, serving, store_arguments

SHARDS, SERIES_PER_SHARD = 5, 2000
START_MS = 1_700_000_000_000
SAMPLE = np.dtype([("head", "S3"), ("value", "<f8"), ("tag", "u1"), ("time", "u1", 6)])


class Shard:
    """As in Prometheus, it has series of its own, and one request under way at a time."""

    def __init__(self, index):
        self.chance = np.random.default_rng(index)
        self.scrapes = 0
        self.totals = np.zeros((SERIES_PER_SHARD, 1))
        self.counts = (np.arange(SERIES_PER_SHARD) % 2 == 0)[:, None]
        self.labels = [
            wire.encode_labels(
                "http_requests_total" if counts else "queue_depth",
                {"job": "shop", "instance": f"10.0.{index}.{n // 20}:9100", "path": f"/v1/{n}"},
            )
            for n, counts in enumerate(self.counts)
        ]

    def request(self, scrapes=1):
        values = self.chance.normal(100, 5, (SERIES_PER_SHARD, scrapes)).round(1)
        self.totals = self.totals[:, -1:] + (10 * values).cumsum(axis=1).round()
        times = START_MS + 15_000 * (self.scrapes + np.arange(scrapes))
        self.scrapes += scrapes
        samples = np.empty(values.shape, SAMPLE)
        samples["head"], samples["tag"] = b"\x12\x10\x09", 0x10
        samples["value"] = np.where(self.counts, self.totals, values)
        samples["time"] = [list(wire.varint(int(each))) for each in times]
        series = zip(self.labels, samples, strict=True)
        return wire.snappy(b"".join(wire.nested(1, head + row.tobytes()) for head, row in series))


def send(server, bodies):
    for body in bodies:
        reply = server.http.post("/api/v1/write", content=body, headers=wire.REMOTE_WRITE_HEADERS)
        reply.raise_for_status()


def measure(store, steady):
    """Samples a second by the clock, and by the processor time of the worker and its store."""
    shards = [Shard(index) for index in range(SHARDS)]
    filling, rounds = ([1] * (HISTORY_ROWS + 200), 150) if steady else ([HISTORY_ROWS // 4] * 4, 8)
    with (
        tempfile.TemporaryDirectory() as folder,
        store_arguments(store, folder) as arguments,
        serving(folder, *arguments) as server,
        ThreadPoolExecutor(SHARDS) as pool,
    ):
        list(pool.map(lambda shard: send(server, map(shard.request, filling)), shards))
        bodies = [[shard.request() for _ in range(rounds)] for shard in shards]
        programs = psutil.Process().children(recursive=True)

        def clocks():
            busy = sum(sum(program.cpu_times()[:2]) for program in programs)
            return np.array([time.perf_counter(), busy])

        start = clocks()
        list(pool.map(lambda requests: send(server, requests), bodies))
        seconds = clocks() - start
        counts = server.http.get("/v1/ingest").json()["protocols"]["remote_write"]
    streams = SHARDS * SERIES_PER_SHARD
    assert counts == {"accepted": streams * shards[0].scrapes, "skipped": {}}
    return streams * rounds / seconds


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data_folder", nargs="?", help="not needed")
    parser.add_argument("--steady", action="store_true")
    parser.add_argument("--store", action="append", choices=[*STORES, "cluster"])
    options = parser.parse_args()
    peer = forest_rate(clock=time.process_time)
    print(f"Random Cut Forest, in process: {peer:,.0f} samples a second\n")
    print(
        "| Store | Samples a second | Against the forest | Samples a CPU second, store included |"
    )
    print("|---|---|---|---|")
    for store in options.store or STORES:
        by_clock, by_processor = measure(store, options.steady)
        print(f"| {store} | {by_clock:,.0f} | {by_clock / peer:.2f} | {by_processor:,.0f} |")


if __name__ == "__main__":
    main()
