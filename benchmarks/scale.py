"""How a server's costs grow with rows and workers.

    python -m benchmarks.scale [--full] [--store sqlite|redis]

With --full there are ten million rows.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import redis

from benchmarks.load import cpu_seconds, post_values, server_on
from tests.servers import STORES, serving

JSON = {"Content-Type": "application/json"}


def megabytes(server):
    """Resident, and stored. SQLite's write-ahead log has a fixed limit, and is left out."""
    option, place = server.command[4:6]
    if option == "--data-dir":
        stored = (server.folder / place / "bitspike.sqlite3").stat().st_size
    else:
        stored = redis.Redis.from_url(place).info("memory")["used_memory"]
    return psutil.Process(server.process.pid).memory_info().rss / 1e6, stored / 1e6


def by_rows(store, most):
    print("| Rows in one stream | A row, µs | Resident, MB | Stored, MB |")
    print("|---:|---:|---:|---:|")
    random, rows = np.random.default_rng(0), 0
    with server_on(store) as server:
        for target in (most // 10, most // 2, most):
            start, before = cpu_seconds(server), rows
            while rows < target:
                body = json.dumps({"values": random.normal(100, 10, 4000).round(3).tolist()})
                reply = server.http.post("/v1/streams/s/observations", content=body, headers=JSON)
                rows = reply.json()["n"]
            row = (cpu_seconds(server) - start) / (rows - before) * 1e6
            resident, stored = megabytes(server)
            print(f"| {rows:,} | {row:.1f} | {resident:.0f} | {stored:.1f} |")


def by_workers(store):
    print("\n| Workers | Rows/s, in batches of 1,000 to 8 streams |")
    print("|---|---:|")
    load = {"rows": 1000, "streams": 8, "connections": 8, "seconds": 3}
    with server_on(store) as first, serving(first.folder, *first.command[4:6]) as second:
        print(f"| One | {post_values(first.url, **load).rate * 1000:,.0f} |")
        load["connections"] = 4
        for name, offsets, streams in (("routed by name", (0, 4), 4), ("not routed", (0, 0), 8)):
            with ThreadPoolExecutor(2) as pool:
                runs = [
                    pool.submit(
                        post_values, server.url, **load | {"streams": streams}, first=offset
                    )
                    for server, offset in zip((first, second), offsets, strict=True)
                ]
            print(f"| Two, {name} | {sum(run.result().rate for run in runs) * 1000:,.0f} |")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data_folder", nargs="?", help="not needed")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--store", default="sqlite", choices=STORES)
    options = parser.parse_args()
    by_rows(options.store, 10_000_000 if options.full else 1_000_000)
    by_workers(options.store)


if __name__ == "__main__":
    main()
