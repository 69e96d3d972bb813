"""A table's verdicts at alpha 0.05: power beside distance correlation, confounding, row order.

python -m benchmarks.table_verdicts [power] [confounding] [order]
"""

import sys
from itertools import combinations

import numpy as np
from hyppo.independence import Dcorr
from sklearn.datasets import load_iris, load_wine

from benchmarks import tables
from bitspike import conditional_independence, relate

ALPHA, SIZES = 0.05, (50, 100, 300)
RUNS, ORDER_RUNS, SLOW_RUNS = 1000, 300, 60


def is_dependent(x, y, **options):
    """The verdict that `relate` gives two columns, without its forest and network."""
    return conditional_independence({"x": x, "y": y}, "x", "y", **options).dependent


def samples(draw, rows, runs):
    rng = np.random.default_rng(2026)
    return [draw(rng, rows) for _ in range(runs)]


def report(name, shares):
    print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def heading(*names):
    print("\n| " + " | ".join(names) + " |\n|---|" + "---:|" * (len(names) - 1))


def share_found(draw, rows, runs):
    return np.mean([is_dependent(*pair) for pair in samples(draw, rows, runs)])


def dcorr_power(draw, rows):
    """At its exact 5% point, which the statistics of mismatched samples give."""
    pairs = [[own[:, None] for own in pair] for pair in samples(draw, rows, RUNS)]
    statistic = Dcorr().statistic
    apart = [statistic(pairs[n - k][0], pairs[n][1]) for n in range(RUNS) for k in (1, 2, 3)]
    return np.mean([statistic(*pair) for pair in pairs] > np.quantile(apart, 1 - ALPHA))


def power():
    heading("Independent pair", *(f"False verdicts, {rows} rows" for rows in SIZES))
    for name, draw in tables.UNRELATED.items():
        report(name, [share_found(draw, rows, 2 * RUNS) for rows in SIZES])
    heading("Dependent pair", *(name for rows in SIZES for name in (f"{rows} rows", "Dcorr")))
    for name, draw in tables.RELATED.items():
        both = [(share_found(draw, rows, RUNS), dcorr_power(draw, rows)) for rows in SIZES]
        report(name, np.ravel(both))


def confounding():
    heading("x and y follow, in 1,000 rows", "False verdicts", "Power at a correlation of 0.3")
    for name in tables.CONFOUNDERS:
        shares = []
        for correlation in (0, 0.3):
            rng = np.random.default_rng(2026)
            drawn = (tables.confounded(name, rng, 1000, correlation) for _ in range(SLOW_RUNS))
            tests = [conditional_independence(own, "x", "y", list(own)[2:]) for own in drawn]
            shares.append(np.mean([test.dependent for test in tests]))
        report(name, shares)


def order():
    heading("With no time column", *(f"Called dependent, {rows:,} rows" for rows in (*SIZES, 1000)))
    for name, draw in (tables.ARRANGED | tables.SERIES | tables.LOOKALIKES).items():
        truth = "dependent" if name in tables.ARRANGED else "independent"
        report(
            f"{name} ({truth})", [share_found(draw, rows, ORDER_RUNS) for rows in (*SIZES, 1000)]
        )
    heading("In blocks, without its class", "Whole table", "Two columns get the shuffled verdict")
    for name, table in {"Iris": load_iris().data, "Wine": load_wine().data}.items():
        pairs = combinations(table.T, 2)
        same = np.mean([is_dependent(*own) == is_dependent(*own, shuffle=True) for own in pairs])
        print(f"| {name} | {relate(table).order.split(',')[0]} | {same:.1%} |")


if __name__ == "__main__":
    parts = power, confounding, order
    for part in [own for own in parts if own.__name__ in sys.argv] or parts:
        part()
