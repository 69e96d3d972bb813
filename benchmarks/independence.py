"""False verdicts and power of `dependent`, at alpha 0.05, on 200 runs of 1,000 rows."""

import sys
from pathlib import Path

import numpy as np
from hyppo.independence import Dcorr, Hsic
from scipy.stats import pearsonr

from benchmarks import corpora
from benchmarks.shapes import DEPENDENT, INDEPENDENT, ever_dependent
from bitspike import Stream
from bitspike.analysis.sample import as_numbers
from bitspike_core.dependence.selection import pair_fields

RUNS, ROWS = 200, 1000
PEER_RUNS = 10
"""hyppo takes about a tenth of a second for each test."""


def runs(draw):
    rng = np.random.default_rng(2026)
    return [dict(zip("xy", draw(rng, ROWS), strict=True)) for _ in range(RUNS)]


def numbers(columns):
    return [as_numbers(column) for column in columns.values()]


def pearson_share(pairs):
    return np.mean([np.ptp(x) * np.ptp(y) > 0 and pearsonr(x, y).pvalue < 0.05 for x, y in pairs])


def false_verdicts(data):
    print("| Independent pair | Ever called dependent | At the end | Pearson, at the end |")
    print("|---|---:|---:|---:|")
    for name, draw in INDEPENDENT.items():
        ever, last = np.mean([ever_dependent(columns) for columns in runs(draw)], axis=0).ravel()
        print(
            f"| {name} | {ever:.1%} | {last:.1%} | {pearson_share(map(numbers, runs(draw))):.1%} |"
        )
    if data:
        corpus = [series for series in corpora.nab(data) if len(series.values) >= 2000]
        values = np.array([series.values[:2000] for series in corpus])
        pairs = pair_fields(len(corpus))
        apart = np.array([corpus[x].domain != corpus[y].domain for x, y in pairs])
        names = [series.name for series in corpus]
        ever, last = ever_dependent(dict(zip(names, values, strict=True)))[:, apart].mean(axis=1)
        name = f"{apart.sum()} pairs of NAB series from different groups"
        print(f"| {name} | {ever:.1%} | {last:.1%} | {pearson_share(values[pairs[apart]]):.1%} |")


def power():
    print("\n| Dependent pair | `dependent` at the end | The paper's rule | Dcorr | Hsic |")
    print("|---|---:|---:|---:|---:|")
    for name, draw in DEPENDENT.items():
        pairs = [Stream().observe(columns).independence[0] for columns in runs(draw)]
        shares = np.mean([(pair.dependent, pair.p_independent < 0.5) for pair in pairs], axis=0)
        peers = [
            np.mean([test().test(*numbers(run)).pvalue < 0.05 for run in runs(draw)[:PEER_RUNS]])
            for test in (Dcorr, Hsic)
        ]
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in (*shares, *peers)) + " |")


if __name__ == "__main__":
    false_verdicts(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
    power()
