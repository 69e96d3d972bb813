"""How early a filling disk is reported, and what else is: python -m benchmarks.limits [DATA]"""

import sys

import numpy as np

from benchmarks.corpora import cloud, nab, servers
from tests.forecasts.sources import DAY, HARMLESS, HOUR, clock, filling_disk, limit_events

RUNS = 100
SEED = 2027
INTERVALS = (60, 300, 3600)


def main():
    rng = np.random.default_rng(SEED)
    print(
        "| Seconds apart | Limit | Reported a day ahead | Hours ahead: least, median | Reopened |"
    )
    print("|---|---|---|---|---|")
    for interval in (15, *INTERVALS, 6 * 3600):
        for is_declared in (True, False):
            leads, reopened = [], 0
            for run in range(RUNS // 4):
                shape = rng.uniform(0.1, 2), rng.uniform(1, 15), 3 * (run % 2)
                times, used, full = filling_disk(rng, interval, *shape)
                events = limit_events(used, times, is_declared)
                opened = [event.incident.at for event in events if event.kind == "opened"]
                leads.append((full - opened[0]) / HOUR if opened else 0)
                reopened += len(opened) > 1
            print(
                f"| {interval:,} | {'max' if is_declared else 'zero'} "
                f"| {np.mean(np.array(leads) >= 24):.0%} "
                f"| {min(leads):.0f}, {np.median(leads):.0f} | {reopened} |"
            )

    print(f"\n| Of {RUNS} series of two weeks | Reported, with a max | With zero alone |")
    print("|---|---|---|")
    for name, source in HARMLESS.items():
        clocks = [clock(14, INTERVALS[run % 3]) + rng.uniform(0, DAY) for run in range(RUNS)]
        runs = [(source(rng, times).clip(0, 100), times) for times in clocks]
        counts = [sum(bool(limit_events(*run, way)) for run in runs) for way in (True, False)]
        print(f"| {name} | {counts[0]} | {counts[1]} |")

    if len(sys.argv) > 1:
        corpus = [*nab(sys.argv[1]), *cloud(sys.argv[1]), *servers(sys.argv[1])]
        columns = [
            (one, series.times) for series in corpus for one in np.atleast_2d(series.values.T)
        ]
        told = sum(bool(limit_events(values, times)) for values, times in columns)
        days = sum(np.ptp(times) for _, times in columns) / DAY
        print(f"\nPublic series said to near zero: {told} of {len(columns)}, in {days:,.0f} days")


if __name__ == "__main__":
    main()
