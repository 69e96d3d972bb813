"""Alerts on points; ratios' accuracy and speed: `python -m benchmarks.proximity DATA_FOLDER`."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.neighbors import KernelDensity

from benchmarks.peers import best_seconds
from bitspike import RelativeDensity, Stream
from bitspike_core.proximity.metrics import EARTH_RADIUS_KM

RUNS, QUERIES = 10, 4000
OCEAN = [[30, -40], [0, -140], [-30, -20], [-20, 80]]


def stream_of(kind):
    return Stream({"fields": {"value": {"type": kind}}})


def report_alerts(name, kind, draw, outliers):
    incidents = rows = 0
    severities, start = [], time.process_time()
    for run in range(RUNS):
        stream, points = stream_of(kind), draw(np.random.default_rng(run))
        incidents += sum(event.kind == "opened" for event in stream.observe(points).events)
        rows += len(points)
        severities += [stream.score([point]).severity[0] for point in outliers]
    rate = rows / (time.process_time() - start)
    flagged = f"{sum(map(bool, severities))} of {len(severities)}"
    print(f"| {name} | {10_000 * incidents / rows:.1f} | {flagged} | {rate:,.0f} |")


def report_accuracy(name, law, rows):
    rng, x, y = np.random.default_rng(0), [0] * law.dim, [1] * law.dim
    samples = (law.rvs(rows, random_state=rng) for _ in range(40 if rows < 2000 else RUNS))
    found = [RelativeDensity(sample).compare(x, y) for sample in samples]
    truth, ratios = law.pdf(x) / law.pdf(y), np.array([own["ratio"] for own in found])
    near = np.mean(np.abs(ratios / truth - 1) < 0.15)
    covered = np.mean([low <= truth <= high for low, high in (own["interval"] for own in found)])
    figures = f"{truth:.2f} | {np.median(ratios):.2f} | {near:.0%} | {covered:.0%}"
    print(f"| {name} | {rows:,} | {figures} |")


def report_speed(name, kind, points):
    stream, queries = stream_of(kind), points[:QUERIES]
    stream.observe(points[-2000:])
    sample = stream.field().reservoir.sample
    bandwidth = stream.summary()["fields"]["value"]["bandwidth"]
    found = stream.relative_density(queries, queries[0], bandwidth=bandwidth)
    if kind == "geo":
        peer = KernelDensity(bandwidth=found["bandwidth"] / EARTH_RADIUS_KM, metric="haversine")
        fitted, asked = peer.fit(np.radians(sample)), np.radians(queries)
    else:
        fitted, asked = KernelDensity(bandwidth=found["bandwidth"]).fit(sample), queries
    logs = fitted.score_samples(asked) / np.log(2)
    gap = np.median(np.abs(logs - logs[0] - found["log2_ratio"]))
    usual, own, other = (
        len(queries) / best_seconds(work, clock=time.process_time)
        for work in (
            lambda: stream.relative_density(queries, queries[0]),
            lambda: stream.relative_density(queries, queries[0], bandwidth=bandwidth),
            lambda: fitted.score_samples(asked),
        )
    )
    print(f"| {name} | {usual:,.0f} | {own:,.0f} | {other:,.0f} | {gap:.0e} |")


def main(data):
    airports = pd.read_csv(Path(data, "vega/airports.csv"))[["latitude", "longitude"]].to_numpy()
    print("| Stream | Incidents in 10,000 rows | Outliers flagged | Rows a second |")
    print("|---|---:|---:|---:|")
    report_alerts(
        "Airports; four mid-ocean places", "geo", lambda rng: rng.permutation(airports), OCEAN
    )
    for name, draw, outlier in [
        ("Gaussian, 2 dimensions; 6 sd out", lambda rng: rng.normal(size=(5000, 2)), [6, 0]),
        (
            "Gaussian, 10 dimensions; 10 sd out",
            lambda rng: rng.normal(size=(5000, 10)),
            [10] + [0] * 9,
        ),
        (
            "Student's t (3), 2 dimensions; 30 out",
            lambda rng: rng.standard_t(3, (5000, 2)),
            [30, 0],
        ),
    ]:
        report_alerts(name, "vector", draw, [outlier])
    print("\n| Origin against (1, 1, ..) | Points | Truth | Median | Within 15% | Covered |")
    print("|---|---:|---:|---:|---:|---:|")
    for rows in (1024, 20_000):
        report_accuracy("Gaussian, 2 dimensions", stats.multivariate_normal([0, 0]), rows)
        report_accuracy("Student's t (4), 2 dimensions", stats.multivariate_t([0, 0], df=4), rows)
        report_accuracy("Gaussian, 10 dimensions", stats.multivariate_normal([0] * 10), rows)
    print("\n| 1,024 points | Queries a second | With a bandwidth | scikit-learn | Gap, bits |")
    print("|---|---:|---:|---:|---:|")
    rng = np.random.default_rng(0)
    report_speed("Airports", "geo", rng.permutation(airports))
    for dimensions in (2, 10, 100):
        points = rng.normal(size=(2 * QUERIES, dimensions))
        report_speed(f"Gaussian, {dimensions} dimensions", "vector", points)


if __name__ == "__main__":
    main(sys.argv[1])
