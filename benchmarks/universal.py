"""The speed of the paper's measure beside Random Cut Forest: `python -m benchmarks.universal`."""

import time

import numpy as np

from benchmarks.peers import best_seconds, forest_rate
from bitspike import Stream
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.measure import UniversalMeasure

ROWS = 2_000_000


def through_stream(values, batch, **field):
    stream = Stream({"model": "universal", "fields": {"value": field}})
    for start in range(0, len(values), batch):
        stream.observe(values[start : start + batch])


def measure_alone(values):
    UniversalMeasure(Domain()).observe(values, np.empty(len(values)))


def main():
    rng = np.random.default_rng(0)
    noise, counts = rng.normal(size=ROWS), rng.poisson(5, ROWS).astype(float)
    labels = rng.choice(["red", "green", "blue"], ROWS // 4).tolist()
    cases = [
        ("Real, code lengths alone", noise, measure_alone),
        ("Real, batches of 100,000", noise, lambda x: through_stream(x, 100_000)),
        ("Real, batches of 1,000", noise, lambda x: through_stream(x, 1000)),
        ("Real, one row at a time", noise[:30_000], lambda x: through_stream(x, 1)),
        ("Real, a short stream", noise[:10_000], lambda x: through_stream(x, 10_000)),
        (
            "Integer, batches of 100,000",
            counts,
            lambda x: through_stream(x, 100_000, type="integer"),
        ),
        (
            "Category, batches of 100,000",
            labels,
            lambda x: through_stream(x, 100_000, type="category"),
        ),
    ]
    forest = forest_rate(clock=time.process_time)
    print("| One universal field | Rows | Rows a second | Times krcf |\n|---|---:|---:|---:|")
    for name, values, work in cases:
        seconds = best_seconds(lambda: work(values), clock=time.process_time)  # noqa: B023
        rate = len(values) / seconds
        print(f"| {name} | {len(values):,} | {rate:,.0f} | {rate / forest:,.0f} |")
    print(f"\nkrcf: {forest:,.0f} rows a second. All in processor time.")


if __name__ == "__main__":
    main()
