"""Incidents on stationary noise, and how soon faults show: python -m benchmarks.false_alerts"""

import numpy as np

from bitspike import Stream
from tests.alerts.sources import SOURCES, false_alerts, noise

RUNS = 100
SEEDS = range(1000, 1000 + RUNS)


def delays(change):
    """Rows from a change at row 1,000 to the next alert."""
    found = []
    for seed in SEEDS:
        values = noise(1100, seed)
        change(values[1000:])
        alerts = np.flatnonzero(Stream().observe(values).alert_codes[1000:])
        found.append(alerts[0] if len(alerts) else np.inf)
    return np.array(found)


def main():
    print("| Source | Incidents per 10,000 rows | Critical per 100,000 | In the first 1,000 rows |")
    print("|---|---|---|---|")
    for name, source in SOURCES.items():
        runs = [Stream().observe(source(np.random.default_rng(seed), 20_000)) for seed in SEEDS]
        opened, critical = np.mean([false_alerts(scores) for scores in runs], axis=0)
        early = np.mean([len(scores.incidents) for scores in runs]) - opened
        print(f"| {name} | {opened / 1.9:.2f} | {critical / 0.19:.2f} | {early:.2f} |")
    spikes = delays(lambda values: values.put(0, 10))
    shifts = delays(lambda values: np.add(values, 3, out=values))
    print(f"\n10-sigma spikes that alert on their own row: {(spikes == 0).sum()} of {RUNS}")
    print(f"3-sigma shifts: median {np.median(shifts):.0f} rows, longest {shifts.max():.0f}")


if __name__ == "__main__":
    main()
