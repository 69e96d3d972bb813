"""CPU time of one pair beside hyppo, and of 38 fields with all their pairs beside krcf."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from hyppo.independence import Dcorr, Hsic

from benchmarks.peers import best_seconds, forest_rate
from benchmarks.shapes import correlated
from bitspike import Stream

ROWS, BATCH = 20_000, 2000


def cpu_seconds(work, repeats=3):
    return best_seconds(work, repeats, time.process_time)


def one_pair():
    x, y = correlated(0.2)(np.random.default_rng(0), 5000)
    ours = cpu_seconds(lambda: Stream().observe({"x": x, "y": y}), 10)
    print("| One pair, 5,000 rows | Milliseconds | Times bitspike's |\n|---|---:|---:|")
    print(f"| bitspike, from a new stream | {1000 * ours:,.1f} | 1 |")
    for test in (Dcorr, Hsic):
        test().test(x[:100], y[:100])
        theirs = cpu_seconds(lambda test=test: test().test(x, y), 1)
        print(f"| hyppo's {test.__name__} | {1000 * theirs:,.1f} | {theirs / ours:,.1f} |")


def ingest(rows):
    stream = Stream(retain=False)
    for start in range(0, len(rows), BATCH):
        stream.observe({f"f{n}": column for n, column in enumerate(rows[start : start + BATCH].T)})


def wide(data):
    rng = np.random.default_rng(0)
    tables = {"Generated": rng.normal(size=(ROWS, 6)) @ rng.normal(size=(6, 38))}
    tables["Generated"] += rng.normal(size=(ROWS, 38))
    if data:
        tables["Server Machine Dataset"] = pd.read_csv(data / "smd/machine-1-7.csv.gz").to_numpy()
    print("\n| 38 fields, 703 pairs | Rows a second | krcf's | Times krcf |\n|---|---:|---:|---:|")
    for name, rows in tables.items():
        ours = len(rows) / cpu_seconds(lambda rows=rows: ingest(rows))
        theirs = forest_rate(rows[:4000], time.process_time)
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    one_pair()
    wide(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
