"""Entropy estimates from draws of Barro Colorado Island's trees.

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

from bitspike.analysis.entropy import estimate_entropy

DRAWS = 400
NSB = """
import json, sys, time, ndd
draws, species = json.load(sys.stdin)
start = time.process_time()
found = [ndd.entropy(counts, k=species, return_std=True) for counts in draws]
print(json.dumps([found, time.process_time() - start]))
"""


def nsb(python, draws, species):
    """Estimates, intervals of 1.96 standard deviations, and the time taken."""
    question = json.dumps([draws, species])
    answer = subprocess.run([python, "-c", NSB], input=question, text=True, capture_output=True)
    answer.check_returncode()
    found, seconds = json.loads(answer.stdout)
    means, sds = np.array(found).T / math.log(2)
    return means, np.c_[means - 1.96 * sds, means + 1.96 * sds], seconds


def report(trees, name, truth, estimates, intervals=None, seconds=None):
    errors = np.array(estimates) - truth
    rest = " | "
    if intervals is not None:
        covered = np.mean([low <= truth <= high for low, high in intervals])
        rest = f"{covered:.0%} | {1000 * seconds / DRAWS:.1f}"
    rms = np.sqrt(np.mean(errors**2))
    print(f"| {trees:,} | {name} | {rms:.3f} | {errors.mean():+.3f} | {rest} |")


def main(data, python_with_ndd=None):
    census = np.loadtxt(
        Path(data, "bci/species_totals.csv"), int, delimiter=",", skiprows=1, usecols=1
    )
    truth, rng = stats.entropy(census, base=2), np.random.default_rng(0)
    print("| Trees | Estimator | RMS error, bits | Bias | 95% interval covers | Milliseconds |")
    print("|---:|---|---:|---:|---:|---:|")
    for trees in (30, 100, 1000):
        tables = rng.multivariate_hypergeometric(census, trees, DRAWS)
        draws = [counts[counts > 0].tolist() for counts in tables]
        draws = [counts for counts in draws if trees - len(counts) >= 2]
        start = time.process_time()
        found = [estimate_entropy(counts) for counts in draws]
        seconds = time.process_time() - start
        plugin, means, intervals = (
            [own[figure] for own in found]
            for figure in ("plugin_bits", "posterior_mean_bits", "interval_bits")
        )
        report(trees, "Plug-in", truth, plugin)
        report(trees, "Posterior mean", truth, means, intervals, seconds)
        if python_with_ndd:
            for name, species in (("", None), (f", told of {len(census)} species", len(census))):
                report(trees, f"ndd's NSB{name}", truth, *nsb(python_with_ndd, draws, species))
    print(f"\nThe census has {truth:.3f} bits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
