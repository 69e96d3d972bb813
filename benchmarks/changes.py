"""Change points on generated series, beside ruptures: python -m benchmarks.changes"""

import time
import warnings
from itertools import product

import numpy as np
import ruptures

from bitspike import change_points
from tests.forecasts.sources import NOISES, UNCHANGING, changing, f1, length

RUNS, NULL_RUNS = 10, 100
SEED = 2027


def _standardised(values):
    """By the noise that the steps between values show."""
    return values / (np.median(np.abs(np.diff(values))) / 0.954)


def _pelt(values):
    search = ruptures.KernelCPD("linear", min_size=2).fit(_standardised(values))
    return search.predict(pen=2 * np.log(len(values)))[:-1]


def _binary(values):
    search = ruptures.Binseg("l2", min_size=2, jump=5).fit(_standardised(values))
    return search.predict(pen=2 * np.log(len(values)))[:-1]


def _binary_normal(values):
    search = ruptures.Binseg("normal", min_size=5, jump=5).fit(values)
    return search.predict(pen=3 * np.log(len(values)))[:-1]


METHODS = {
    "bitspike": change_points,
    "PELT": _pelt,
    "Binary segmentation": _binary,
    "The same, for mean and variance": _binary_normal,
}


def main():
    warnings.filterwarnings("ignore", "New behaviour", module="ruptures")
    rng = np.random.default_rng(SEED)
    print("| F1 | " + " | ".join(METHODS) + " |\n" + "|---" * (len(METHODS) + 1) + "|")
    scores = {}
    for kind, noise in product(("level", "spread", "slope"), NOISES):
        cases = [changing(rng, length(rng), noise, kind) for _ in range(RUNS)]
        found = [[f1(find(values), rows) for find in METHODS.values()] for values, rows in cases]
        for name in (kind, noise, "all"):
            scores.setdefault(name, []).extend(found)
    for name in ("level", "spread", "slope", *NOISES, "all"):
        print(f"| {name} | " + " | ".join(f"{one:.2f}" for one in np.mean(scores[name], 0)) + " |")

    print("\n| With no change | Share that get one |\n|---|---|")
    for name, source in UNCHANGING.items():
        wrong = [bool(change_points(source(rng, length(rng)))) for _ in range(NULL_RUNS)]
        print(f"| {name} | {np.mean(wrong):.0%} |")

    print("\n| Rows | Series | CPU seconds |\n|---|---|---|")
    for rows, noise in product((5000, 1_000_000), ("Gaussian", "season")):
        values, _ = changing(rng, rows, noise, "level")
        started = time.process_time()
        change_points(values)
        print(f"| {rows:,} | {noise} | {time.process_time() - started:.3f} |")


if __name__ == "__main__":
    main()
