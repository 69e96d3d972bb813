"""CPU time of one pair beside hyppo, and of 38 fields with all their pairs beside krcf."""

import sys
import time
from functools import partial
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
    """hyppo's defaults use a chi-squared approximation, and for Dcorr an n log n algorithm."""
    x, y = correlated(0.2)(np.random.default_rng(0), 5000)
    stream = Stream()
    stream.observe({"x": x, "y": y})
    whole = cpu_seconds(lambda: Stream().observe({"x": x, "y": y}), 10)
    one_more = cpu_seconds(lambda: stream.observe({"x": 0.1, "y": 0.2}), 100)
    print("| One pair, 5,000 rows | Milliseconds | Times a new stream | Times one more row |")
    print("|---|---:|---:|---:|")
    print(f"| bitspike, a new stream | {1000 * whole:,.1f} | | |")
    print(f"| bitspike, one more row | {1000 * one_more:,.2f} | | |")
    for test in (Hsic, Dcorr):
        test().test(x[:100], y[:100])
        theirs = cpu_seconds(partial(test().test, x, y), 1)
        ratios = f"{theirs / whole:,.1f} | {theirs / one_more:,.0f}"
        print(f"| hyppo's {test.__name__} | {1000 * theirs:,.1f} | {ratios} |")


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
        ours = len(rows) / cpu_seconds(partial(ingest, rows))
        theirs = forest_rate(rows[:1500], time.process_time)
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    one_pair()
    wide(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
