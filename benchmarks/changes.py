"""Change points on generated series, beside ruptures: python -m benchmarks.changes"""

import time
import warnings
from itertools import product

import numpy as np
import pandas as pd
import ruptures

from bitspike import change_points
from tests.forecasts.sources import NOISES, RECORDED, SHORT, UNCHANGING, changing, f1, length

RUNS, SHORT_RUNS, NULL_RUNS = 10, 100, 1000
NULL_ROWS = (50, 100, 300)
SEED = 2027


def _standardised(values):
    """By the noise that the steps between values show."""
    return values / (np.median(np.abs(np.diff(values))) / 0.954 or 1.0)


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


def _scores(cases):
    """ruptures takes no missing values, so it gets them interpolated."""
    scores = []
    for values, rows in cases:
        filled = pd.Series(values).interpolate(limit_direction="both").to_numpy()
        found = (find(values if find is change_points else filled) for find in METHODS.values())
        scores.append([f1(one, rows) for one in found])
    return scores


def _print_scores(title, scores):
    print(f"| {title} | " + " | ".join(METHODS) + " |\n" + "|---" * (len(METHODS) + 1) + "|")
    for name, found in scores.items():
        print(f"| {name} | " + " | ".join(f"{one:.2f}" for one in np.mean(found, 0)) + " |")
    print()


def of_every_length(rng):
    kinds = ("level", "spread", "slope")
    scores = {name: [] for name in (*kinds, *NOISES, "all")}
    for kind, noise in product(kinds, NOISES):
        found = _scores(changing(rng, length(rng), noise, kind) for _ in range(RUNS))
        for name in (kind, noise, "all"):
            scores[name] += found
    _print_scores("F1", scores)


def short(rng):
    for title, sources in (("F1 in short series", SHORT), ("F1 in series like records", RECORDED)):
        scores = {
            name: _scores(one(rng) for _ in range(SHORT_RUNS)) for name, one in sources.items()
        }
        _print_scores(title, scores | {"all": np.concatenate(list(scores.values()))})


def unchanging(rng):
    print("| Share with no change that get one | 50 to 5,000 rows | ", end="")
    print(" | ".join(map(str, NULL_ROWS)) + " | PELT, 100 |")
    print("|---" * (len(NULL_ROWS) + 3) + "|")
    for name, source in UNCHANGING.items():
        shares = [
            np.mean([bool(find(source(rng, n or length(rng)))) for _ in range(NULL_RUNS)])
            for find, n in (*product([change_points], (None, *NULL_ROWS)), (_pelt, 100))
        ]
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")


def speed(rng):
    print("\n| Rows | Series | CPU seconds |\n|---|---|---|")
    for rows, noise in product((500, 5000, 1_000_000), ("Gaussian", "season")):
        values, _ = changing(rng, rows, noise, "level")
        started = time.process_time()
        change_points(values)
        print(f"| {rows:,} | {noise} | {time.process_time() - started:.4f} |")


def main():
    warnings.filterwarnings("ignore", "New behaviour", module="ruptures")
    for table in (of_every_length, short, unchanging, speed):
        table(np.random.default_rng(SEED))


if __name__ == "__main__":
    main()
