"""Forests on generated trees, and networks on tables with known graphs, beside pgmpy."""

import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.causal_discovery import HillClimbSearch

from benchmarks.shapes import edge_f1, mixed_tree
from bitspike import Stream, learn_network, relate

TREES = RUNS = 200
STAIRS = {"sign(z)": np.sign, "floor(z)": np.floor, "floor(2z)": lambda z: np.floor(2 * z)}
TABLES = [
    ("alarm", "bnlearn/alarm/data.csv.gz", "bic-d"),
    ("asia", "bnlearn/asia/data.csv", "bic-d"),
    ("gaussian.test", "bnlearn/gaussian.test/data.csv", "bic-g"),
    ("clgaussian.test", "bnlearn/clgaussian.test/data.csv", "bic-cg"),
    ("Sachs, continuous", "sachs/continuous.csv", "bic-g"),
    ("Sachs, discrete", "sachs/discrete.csv", "bic-d"),
]


def forest_edges(columns):
    stream = Stream(retain=False)
    stream.observe(columns)
    return stream.forest().edges


def forests():
    rng, scores, empty = np.random.default_rng(2026), [], []
    for _ in range(TREES):
        columns, edges = mixed_tree(rng, 4000)
        scores.append(edge_f1(forest_edges(columns), edges))
        apart = {name: rng.permutation(column).tolist() for name, column in columns.items()}
        empty.append(not forest_edges(apart))
    print("| Trees | Mean edge F1 | Least | Empty once each column is shuffled |")
    print("|---:|---:|---:|---:|")
    print(f"| {TREES} | {np.mean(scores):.3f} | {min(scores):.2f} | {np.mean(empty):.1%} |")


def staircases():
    print("\n| Two effects of | Joined, 300 rows | Joined, 1,000 rows |\n|---|---:|---:|")
    for name, stairs in STAIRS.items():
        shares = []
        for rows in (300, 1000):
            draws = np.random.default_rng(2026).normal(size=(RUNS, 3, rows))
            tables = (
                {"z": z, "x": stairs(z) + a / 10, "y": stairs(z) + b / 10} for z, a, b in draws
            )
            shares.append(np.mean([{"x", "y"} in map(set, learn_network(t).edges) for t in tables]))
        print(f"| {name}, noise 0.1 | {shares[0]:.1%} | {shares[1]:.1%} |")


def long_table():
    """The seconds that `relate` takes where every pair is dependent."""
    rng = np.random.default_rng(2026)
    columns = rng.normal(size=(12, 20_000))
    for child in range(1, len(columns)):
        columns[child] += 0.8 * columns[rng.integers(child)]
    relate(columns.T[:500])
    print(f"\n`relate` takes {timed(relate, columns.T)[1]:.2f} s for 12 fields of 20,000 rows.")


def timed(learn, *arguments):
    start = time.process_time()
    return learn(*arguments), time.process_time() - start


def hill_climb(table, score):
    search = HillClimbSearch(scoring_method=score, return_type="dag", show_progress=False)
    return list(search.fit(table).causal_graph_.edges())


def networks(data):
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    learn_network(mixed_tree(np.random.default_rng(0), 300, 4)[0])
    print("\n| Table | Skeleton F1 | pgmpy's | CPU seconds | pgmpy's |")
    print("|---|---:|---:|---:|---:|")
    for name, file, score in TABLES:
        table = pd.read_csv(
            data / file, keep_default_na=False, dtype=str if score == "bic-d" else None
        )
        true = pd.read_csv((data / file).with_name("edges.csv")).to_numpy()[:, :2]
        ours, our_time = timed(learn_network, table)
        theirs, their_time = timed(hill_climb, table, score)
        scores = " | ".join(f"{edge_f1(own, true):.3f}" for own in (ours.edges, theirs))
        print(f"| {name} | {scores} | {our_time:.2f} | {their_time:.2f} |")
    machine = pd.read_csv(data / "smd/machine-1-7.csv.gz")
    print(f"| A server's 38 metrics | | | {timed(learn_network, machine)[1]:.2f} | |")


if __name__ == "__main__":
    forests()
    staircases()
    long_table()
    if len(sys.argv) > 1:
        networks(Path(sys.argv[1]))
