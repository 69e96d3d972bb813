"""The library's speed beside its peers: python -m benchmarks.library"""

import numpy as np

from benchmarks.peers import best_seconds, forest_rate, half_space_rate
from bitspike import Stream

ROWS = 1_000_000


def metric(rows, seed=7):
    """A daily wave with drift, skewed noise and faults: nothing that the model was tuned on."""
    random = np.random.default_rng(seed)
    times = 1.7e9 + 60.0 * np.arange(rows)
    values = 30 * np.sin(times * 2 * np.pi / 86_400) + 0.1 * random.normal(size=rows).cumsum()
    values += random.gamma(4, 2, rows) + 200 * (random.random(rows) < 1e-4)
    return values.round(3), times


def in_batches(size, rows, model="adaptive"):
    values, times = metric(rows)

    def work():
        stream = Stream({"model": model})
        for start in range(0, rows, size):
            stream.observe(values[start : start + size], times[start : start + size])

    return rows / best_seconds(work)


def one_at_a_time(rows, timed):
    values, times = (line.tolist() for line in metric(rows))

    def work():
        stream = Stream()
        for value, time in zip(values, times if timed else [None] * rows, strict=True):
            stream.observe(value, time)

    return rows / best_seconds(work)


def short_streams(count, rows):
    values, times = metric(rows)
    seconds = best_seconds(lambda: [Stream().observe(values, times) for _ in range(count)])
    return count * rows / seconds


def main():
    sample, _ = metric(20_000)
    forest = forest_rate(sample)
    trees = half_space_rate(sample)
    rates = {
        "Batches of 100,000": in_batches(100_000, ROWS),
        "Batches of 1,000": in_batches(1000, ROWS),
        "New streams of 1,000 rows": short_streams(100, 1000),
        "`universal`, batches of 100,000": in_batches(100_000, 4 * ROWS, "universal"),
        "`universal`, batches of 1,000": in_batches(1000, ROWS, "universal"),
        "One value per call": one_at_a_time(50_000, timed=False),
        "One value and its time per call": one_at_a_time(50_000, timed=True),
        "Random Cut Forest": forest,
        "HalfSpaceTrees": trees,
    }
    print("| One numeric field | Rows a second | Times the forest | Times the trees |")
    print("|---|---:|---:|---:|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {rate / forest:.1f} | {rate / trees:.1f} |")
    stream = Stream()
    stream.observe(*metric(ROWS))
    print(f"\nSnapshot after {ROWS:,} rows: {len(stream.snapshot()):,} bytes")


if __name__ == "__main__":
    main()
