"""`mutual_information` beside scikit-learn's, on sources whose information is known."""

import time

import numpy as np
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from benchmarks.informative import SOURCES
from bitspike import mutual_information
from bitspike.analysis.sample import as_numbers

RUNS, ROWS = 30, 1000


def scikit_learn(x, y):
    estimate = mutual_info_classif if isinstance(y, list) else mutual_info_regression
    is_label = isinstance(x, list)
    nats = estimate(as_numbers(x)[:, None], as_numbers(y), discrete_features=is_label)
    return nats[0] / np.log(2)


def measure(estimate, samples, truth):
    """The mean estimate, the mean absolute error, and milliseconds."""
    estimate(*samples[0])
    start = time.process_time()
    found = np.array([estimate(*sample) for sample in samples])
    return found.mean(), np.abs(found - truth).mean(), 1000 * (time.process_time() - start) / RUNS


def main():
    print("| Source | True bits | Mean | scikit-learn's | Error | Its error | ms | Its ms |")
    print("|---|" + "---:|" * 7)
    rng, table = np.random.default_rng(2026), []
    for name, (draw, truth) in SOURCES.items():
        samples = [draw(rng, ROWS) for _ in range(RUNS)]
        both = [measure(own, samples, truth) for own in (mutual_information, scikit_learn)]
        table.append(np.transpose(both).ravel())
        print(f"| {name} | {truth:.3f} | " + " | ".join(f"{own:.3f}" for own in table[-1]) + " |")
    print("| Mean | | | | " + " | ".join(f"{own:.3f}" for own in np.mean(table, 0)[2:]) + " |")


if __name__ == "__main__":
    main()
