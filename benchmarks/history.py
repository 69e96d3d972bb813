"""`bitspike backfill` and `bitspike backtest` from start to finish, on a real Prometheus."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.cli import run
from tests.protocols.wire import REMOTE_WRITE_HEADERS, encode_labels, snappy, varint
from tests.replay.shop import prometheus
from tests.servers import serving

INTERVAL = 60
CASES = [(100, 1), (500, 14), (5000, 1)]
"""Series and days."""
SAMPLE = np.dtype([("head", "S3"), ("value", "<f8"), ("tag", "u1"), ("time", "u1", 6)])


def fill(source, count, days):
    """Half gauges and half counters, with a daily season, on instances of 50 series."""
    rng, totals = np.random.default_rng(0), np.zeros((count, 1))
    names = [f"metric_{index % 50}{'_total' * (index % 2)}" for index in range(count)]
    labels = [
        encode_labels(name, {"job": "api", "instance": f"web-{index // 50}"})
        for index, name in enumerate(names)
    ]
    end = int(time.time())
    # Prometheus refuses what is an hour older than its latest sample.
    for start in range(end - days * 86_400, end, 1800):
        times = np.arange(start, start + 1800, INTERVAL)
        load = 100 + 30 * np.sin(times * 2 * np.pi / 86_400)
        values = rng.normal(load, 3, (count, len(times))).round(2)
        totals = totals[:, -1:] + rng.poisson(load * INTERVAL, values.shape).cumsum(1)
        values[1::2] = totals[1::2]
        samples = np.empty(values.shape, SAMPLE)
        samples["head"], samples["value"], samples["tag"] = b"\x12\x10\x09", values, 0x10
        samples["time"] = [list(varint(1000 * each)) for each in times.tolist()]
        series = (own + row.tobytes() for own, row in zip(labels, samples, strict=True))
        body = snappy(b"".join(b"\x0a" + varint(len(each)) + each for each in series))
        source.post("/api/v1/write", content=body, headers=REMOTE_WRITE_HEADERS).raise_for_status()


def main():
    print("| Series | Days | Samples | Command | Seconds | Samples a second | Peak memory |")
    print("|---:|---:|---:|---|---:|---:|---:|")
    for count, days in CASES:
        with tempfile.TemporaryDirectory() as folder, prometheus(Path(folder), {}) as source:
            fill(source, count, days)
            url, samples = str(source.base_url), count * days * 86_400 // INTERVAL
            with serving(folder) as server:
                timed = {"backfill": run("backfill", url, "--server", server.url)}
            timed["backtest"] = run("backtest", url)
            for command, (seconds, megabytes) in timed.items():
                figures = f"{seconds:.1f} | {samples / seconds:,.0f} | {megabytes:.0f} MB"
                print(f"| {count:,} | {days} | {samples:,} | `{command}` | {figures} |")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
