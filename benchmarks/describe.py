"""How often the generating family has the shortest message: `python -m benchmarks.describe`."""

import time

import numpy as np

from bitspike.analysis.describe import describe_values

ROWS, RUNS, RUNS_OF_EVERY_METHOD = 500, 100, 3
ALIKE = {"exponential", "geometric"}


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def normal(rng):
    sd = log_uniform(rng, 0.1, 1000)
    return rng.normal(sd * rng.choice([0, 3, 5, 10, 30, 1000]), sd, ROWS).round(3)


def histogram(rng):
    cells = rng.choice([4, 8])
    chances = rng.dirichlet(np.full(cells, 3))
    return (rng.choice(cells, ROWS, p=chances) + rng.random(ROWS)).round(3)


SOURCES = {
    "normal": ("sd 0.1 to 1,000; mean 0 to 1,000 sd", normal),
    "log-normal": (
        "sigma 0.25 to 2",
        lambda rng: rng.lognormal(rng.uniform(0, 5), log_uniform(rng, 0.25, 2), ROWS).round(4),
    ),
    "exponential": (
        "mean 0.1 to 1,000",
        lambda rng: rng.exponential(log_uniform(rng, 0.1, 1000), ROWS).round(3),
    ),
    "poisson": ("mean 0.5 to 500", lambda rng: rng.poisson(log_uniform(rng, 0.5, 500), ROWS)),
    "geometric": (
        "mean 0.5 to 100",
        lambda rng: rng.geometric(1 / (1 + log_uniform(rng, 0.5, 100)), ROWS) - 1,
    ),
    "gamma": (
        "shape 2 to 10",
        lambda rng: rng.gamma(log_uniform(rng, 2, 10), log_uniform(rng, 1, 100), ROWS).round(3),
    ),
    "student-t": (
        "1 to 4 degrees of freedom",
        lambda rng: (log_uniform(rng, 1, 100) * rng.standard_t(rng.uniform(1, 4), ROWS)).round(3),
    ),
    "negative-binomial": (
        "size 2 to 5; mean 3 to 30",
        lambda rng: rng.poisson(rng.gamma(rng.uniform(2, 5), log_uniform(rng, 1.5, 6), ROWS)),
    ),
    "mixture": (
        "two normals, 3 to 10 sd apart; shares from 0.2",
        lambda rng: rng.normal(rng.uniform(3, 10) * (rng.random(ROWS) < rng.uniform(0.2, 0.8))),
    ),
    "multinomial": (
        "6 of the integers below 20",
        lambda rng: rng.choice(rng.choice(20, 6, replace=False), ROWS, p=rng.dirichlet([2] * 6)),
    ),
    "histogram": ("4 or 8 cells", histogram),
}


def gap_between_methods(values, family):
    totals = [
        next(model["total_bits"] for model in found["models"] if model["family"] == family)
        for found in (
            describe_values(values, method=method)
            for method in ("wallace-freeman", "region", "mmld")
        )
    ]
    return max(totals) - min(totals)


def main():
    rng = np.random.default_rng(0)
    print(
        "| Source | Parameters | Ranked first | Greatest gap between methods, bits | Milliseconds |"
    )
    print("|---|---|---:|---:|---:|")
    for family, (parameters, draw) in SOURCES.items():
        samples = [draw(rng) for _ in range(RUNS)]
        start = time.process_time()
        best = [describe_values(values)["models"][0]["family"] for values in samples]
        milliseconds = 1000 * (time.process_time() - start) / RUNS
        share = np.mean([found == family or {found, family} == ALIKE for found in best])
        gap = max(gap_between_methods(values, family) for values in samples[:RUNS_OF_EVERY_METHOD])
        print(f"| {family} | {parameters} | {share:.1%} | {gap:.2f} | {milliseconds:.0f} |")


if __name__ == "__main__":
    main()
