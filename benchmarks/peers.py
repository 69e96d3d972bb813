"""The detectors that bitspike is measured beside."""

import time

import numpy as np

from bitspike_core.alerts.incidents import (
    CHANGE,
    CRITICAL_AT,
    OPENED,
    WARNING_AT,
    WATCH_SIZE,
    watch_rows,
)
from bitspike_core.trace import LONE_LINES


def forest_scores(rows, seed=0):
    """Random Cut Forest (30 trees, 256 samples, shingle 8): score, then update."""
    from krcf import RandomCutForest

    points = np.asarray(rows, dtype=float).reshape(len(rows), -1).tolist()
    forest = RandomCutForest(
        {
            "dimensions": len(points[0]),
            "shingle_size": 8,
            "num_trees": 30,
            "sample_size": 256,
            "random_seed": seed,
        }
    )
    scores = np.empty(len(points))
    for row, point in enumerate(points):
        scores[row] = forest.score(point)
        forest.update(point)
    return scores


def half_space_scores(values, seed=0):
    """river's HalfSpaceTrees with its defaults, behind its running min-max scaler."""
    from river import anomaly, preprocessing

    scaler, trees = preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(seed=seed)
    scores = np.empty(len(values))
    for row, value in enumerate(np.asarray(values, dtype=float).tolist()):
        scaler.learn_one({"value": value})
        point = scaler.transform_one({"value": value})
        scores[row] = trees.score_one(point)
        trees.learn_one(point)
    return scores


def half_space_work(values):
    """To be timed: HalfSpaceTrees scoring and learning values that are already scaled."""
    from river import anomaly

    points = [{"value": value} for value in ((values - values.min()) / np.ptp(values)).tolist()]

    def work():
        trees = anomaly.HalfSpaceTrees(seed=0)
        for point in points:
            trees.score_one(point)
            trees.learn_one(point)

    return work


def opening_rows(flagged, times=()):
    """The flagged rows that would open an incident, under bitspike's own cool-down."""
    watch = np.zeros(WATCH_SIZE)
    watch[WARNING_AT], watch[CRITICAL_AT] = 1, np.inf
    totals, marks = np.array([flagged, flagged], float), np.empty((2, len(flagged)), np.uint8)
    traces = np.zeros((1, LONE_LINES, len(flagged)))
    watch_rows(watch, traces, totals, np.array(times, float), 0, False, marks)
    changes = np.flatnonzero(marks[CHANGE])
    is_opening = marks[CHANGE, changes] == OPENED
    # A flag has no size, so it cannot be a second fault.
    return changes[is_opening & ~np.r_[False, is_opening][:-1]]


def best_seconds(work, repeats=3, clock=time.perf_counter):
    """The shortest of several runs."""
    spans = []
    for _ in range(repeats):
        start = clock()
        work()
        spans.append(clock() - start)
    return min(spans)


def forest_rate(rows=None, clock=time.perf_counter):
    """Random Cut Forest's rows per second, by default on one field of Gaussian noise."""
    if rows is None:
        rows = np.random.default_rng(0).normal(size=20_000)
    return len(rows) / best_seconds(lambda: forest_scores(rows), clock=clock)
