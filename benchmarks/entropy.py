"""Entropy estimates from draws of known sources, and of Barro Colorado Island's trees.

    python -m benchmarks.entropy DATA_FOLDER [PYTHON_WITH_NDD]

ndd builds only against numpy 1.22 or older, so it runs under an interpreter of its own.
"""

import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import stats

from bitspike import estimate_entropy

DRAWS = 50
NSB = """
import json, sys, ndd
draws, size = json.load(sys.stdin)
print(json.dumps([ndd.entropy(counts, k=size, return_std=True) for counts in draws]))
"""


def sources(data):
    """Each one's weights, and the sizes of its samples."""
    census = np.loadtxt(Path(data, "bci/species_totals.csv"), delimiter=",", skiprows=1, usecols=1)
    return {
        "BCI trees": (census, (30, 100, 1000)),
        "Uniform on 100": (np.ones(100), (100,)),
        "Uniform on 1,000": (np.ones(1000), (300, 1000)),
        "Zipf(1) on 1,000": (1 / np.arange(1, 1001), (100, 1000)),
        "Zipf(1) on 10,000": (1 / np.arange(1, 10_001), (1000, 10_000)),
        "Zipf(1.5) on 100,000": (np.arange(1, 100_001) ** -1.5, (1000,)),
        "Geometric, mean 50": (0.98 ** np.arange(2000), (100, 1000)),
    }


def nsb(python, draws, size):
    """Estimates, and intervals of 1.96 standard deviations."""
    question = json.dumps([draws, size])
    answer = subprocess.run([python, "-c", NSB], input=question, text=True, capture_output=True)
    answer.check_returncode()
    means, sds = np.array(json.loads(answer.stdout), float).T / math.log(2)
    return means, np.c_[means - 1.96 * sds, means + 1.96 * sds]


def ours(draws, size):
    found = [estimate_entropy(counts, alphabet_size=size) for counts in draws]
    return ([own[name] for own in found] for name in ("posterior_mean_bits", "interval_bits"))


def judged(truth, estimates, intervals):
    covered = np.mean([low <= truth <= high + 1e-9 for low, high in intervals])
    return np.sqrt(np.mean((np.array(estimates) - truth) ** 2)), covered


def report(name, figures):
    cells = [f"{error:.3f} ({covered:.0%})" for error, covered in figures]
    print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def main(data, python_with_ndd=None):
    names = ["bitspike", "Told the size"] + ["ndd", "ndd, told the size"] * bool(python_with_ndd)
    print("RMS error in bits, and how often the 95% interval holds the truth.\n")
    print("| Source | Draws | " + " | ".join(names) + " |\n|---|" + "---:|" * (len(names) + 1))
    rng, table = np.random.default_rng(2026), []
    for name, (weights, sizes) in sources(data).items():
        for rows in sizes:
            tables = (rng.multinomial(rows, weights / weights.sum()) for _ in range(DRAWS))
            draws = [own[own > 0].tolist() for own in tables if np.count_nonzero(own) <= rows - 2]
            found = [ours(draws, size) for size in (None, len(weights))]
            if python_with_ndd:
                found += [nsb(python_with_ndd, draws, size) for size in (None, len(weights))]
            table.append([judged(stats.entropy(weights, base=2), *own) for own in found])
            report(f"{name} | {rows:,}", table[-1])
    report("Mean | ", np.mean(table, axis=0))
    start = time.process_time()
    ours(draws, None)
    print(f"\n{1000 * (time.process_time() - start) / len(draws):.0f} ms for the last source.")


if __name__ == "__main__":
    main(*sys.argv[1:])
