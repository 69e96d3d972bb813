import math
import random
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitspike.protocols import otlp
from bitspike.protocols.histograms import Histogram
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline

BY_POD = [{"drop_labels": ["pod"]}]
USUAL = [0.05] * 50 + [0.3] * 45 + [0.7] * 5


def scrapes(count, labels=None, every=10):
    return [
        wire.classic_histogram("wait", labels or {}, NOW + every * step, USUAL * (step + 1))
        for step in range(count)
    ]


def counter(pod, start, stop, rate=10, every=15):
    """One request for each scrape, the last holding the stale marker."""
    times = range(start, stop, every)
    points = [(NOW + time, rate * (time - start)) for time in times]
    points.append((NOW + times[-1] + every, wire.STALE))
    return [("jobs_total", {"pod": pod}, [point]) for point in points]


def in_time_order(*series):
    return sorted((each for one in series for each in one), key=lambda each: each[2][0][0])


def run(requests, **settings):
    pipeline = Pipeline(**settings)
    for series in requests:
        pipeline.write(series)
    return pipeline


class TestHistograms:
    def test_rate_mean_and_p99(self):
        pipeline = run(part for scrape in scrapes(3) for part in scrape)
        # The 99th of 100 is the fourth of the five in the bucket from 0.5 to 1.
        expected = {"time": NOW + 20, "rate": 10, "mean": pytest.approx(np.mean(USUAL)), "p99": 0.9}
        assert len(pipeline.rows["wait:histogram"]) == 2
        assert pipeline.rows["wait:histogram"][-1] == expected

    @given(st.randoms(use_true_random=False))
    def test_shards_may_lag_and_resend(self, chance):
        first, *later = scrapes(8)
        pipeline = Pipeline()
        pipeline.write(*first)
        shards = [list(parts) for parts in zip(*later, strict=True)]
        resent = 0
        while shards := [shard for shard in shards if shard]:
            shard = chance.choice(shards)
            pipeline.write(part := shard.pop(0))
            if chance.random() < 0.2:
                pipeline.write(part)
                resent += 1
        assert pipeline.column("wait:histogram", "p99") == [0.9] * 7
        assert pipeline.column("wait:histogram", "rate") == [10] * 7
        assert pipeline.skipped.total() == pipeline.skipped["resent"] == resent

    def test_a_restart_gives_no_row(self):
        sizes = [1, 2, 3, 1, 2]
        requests = [
            wire.classic_histogram("wait", {}, 10 * at, USUAL * n) for at, n in enumerate(sizes)
        ]
        pipeline = run(part for request in requests for part in request)
        assert pipeline.column("wait:histogram", "rate") == [10, 10, 10]

    def test_an_empty_interval_has_a_rate_but_no_mean(self):
        pipeline = run(
            part for at in (1, 2) for part in wire.classic_histogram("wait", {}, at, USUAL)
        )
        [row] = pipeline.rows["wait:histogram"]
        assert row["rate"] == 0 and math.isnan(row["mean"]) and math.isnan(row["p99"])

    def test_a_part_that_stops_only_delays_the_rows(self):
        requests = [part for step, scrape in enumerate(scrapes(30)) for part in scrape
                    if step < 5 or part[1].get("le") != "0.1"]  # fmt: skip
        assert run(requests).column("wait:histogram", "p99") == [0.9] * 29

    def test_buckets_alone_will_do(self):
        pipeline = run(part for scrape in scrapes(20) for part in scrape[2:])
        pipeline.rest(10)
        assert pipeline.column("wait:histogram", "p99")[-1] == 0.9

    def test_a_lone_bucket_is_counted_as_incomplete(self):
        pipeline = run(scrape[2] for scrape in scrapes(20))
        pipeline.rest(10)
        assert not pipeline.rows and pipeline.skipped["incomplete"] > 0

    def test_pods_are_added_up_before_the_quantile(self):
        slow = [
            wire.classic_histogram("wait", {"pod": "b"}, NOW + 10 * step, [3] * 100 * step)
            for step in range(20)
        ]
        parts = (
            [part for scrape in pod for part in scrape] for pod in (scrapes(20, {"pod": "a"}), slow)
        )
        row = run(in_time_order(*parts), rules=BY_POD).rows["wait:sum_histogram"][-1]
        assert (row["rate"], row["p99"]) == (20, 1 + 4 * 0.98)

    @given(*[st.lists(st.integers(0, 15), max_size=30)] * 2, *[st.sets(st.integers(0, 15))] * 2)
    def test_sums_of_differing_layouts_are_exact(self, first, second, first_bounds, second_bounds):
        def histogram(values, bounds):
            below = [sum(x <= bound for x in values) for bound in sorted(bounds)]
            return Histogram(len(values), sum(values), sorted(bounds), below)

        both = histogram(first, first_bounds) + histogram(second, second_bounds)
        assert both == histogram(first + second, both.bounds)
        assert set(both.bounds) >= first_bounds & second_bounds


class TestAggregates:
    @pytest.mark.parametrize("markers", [True, False])
    def test_a_deploy_leaves_the_rate_level(self, markers):
        old = [counter(f"old-{n}", 5 * n, 600 + 90 * n) for n in range(3)]
        new = [counter(f"new-{n}", 600 + 95 * n, 1500) for n in range(3)]
        requests = [
            each for each in in_time_order(*old, *new) if markers or each[2][0][1] is not wire.STALE
        ]
        pipeline = run(requests, rules=BY_POD)
        assert list(pipeline.rows) == ["jobs_total:sum_rate"]
        assert pipeline.column("jobs_total:sum_rate")[1:23] == pytest.approx([30] * 22, rel=0.045)

    @pytest.mark.parametrize("handover", [600, 615, 630, 645])
    def test_a_successor_that_is_heard_of_last_leaves_no_dip(self, handover):
        pods = [
            counter("old", 0, handover),
            counter("steady", 0, 1200),
            counter("new", handover, 1200),
        ]
        rates = run(in_time_order(*pods), rules=BY_POD).column("jobs_total:sum_rate")
        assert rates == [20] * 19

    def test_a_reset_leaves_the_rate_level(self):
        values = [150 * step for step in range(10)] + [150 * step for step in range(10)]
        points = [(NOW + 15 * step, value) for step, value in enumerate(values)]
        pipeline = run([("jobs_total", {"pod": "a"}, points)], rules=BY_POD)
        assert pipeline.column("jobs_total:sum_rate") == [10] * 4

    def test_an_outage_leaves_a_gap_not_a_dip(self):
        pods = [counter(pod, start + offset, start + 400)[:-1]
                for pod, offset in (("a", 0), ("b", 7)) for start in (0, 7200)]  # fmt: skip
        rates = run(in_time_order(*pods), rules=BY_POD).column("jobs_total:sum_rate")
        assert rates == pytest.approx([20] * 12, rel=0.01)

    def test_series_sampled_less_often_than_the_wait(self):
        pods = [counter(pod, 100 * n, 6000, every=300)[:-1] for n, pod in enumerate("abc")]
        rules = [{"drop_labels": ["pod"], "every": 300}]
        assert (
            run(in_time_order(*pods), rules=rules).column("jobs_total:sum_rate")[-15:] == [30] * 15
        )

    @pytest.mark.parametrize(
        ("aggregate", "expected"), [(None, 4), ("sum", 12), ("min", 1), ("max", 8)]
    )
    def test_gauges(self, aggregate, expected):
        requests = [
            ("heat", {"pod": pod, "zone": "z"}, [(NOW + time + value, value)])
            for time in range(0, 300, 15)
            for pod, value in {"a": 1, "b": 3, "c": 8}.items()
        ]
        pipeline = run(requests, rules=[{"keep_labels": ["zone"], "aggregate": aggregate}])
        assert pipeline.column(f'heat:{aggregate or "mean"}{{zone="z"}}')[1:] == [expected] * 3

    def test_resends_and_splits_change_nothing(self):
        chance = random.Random(0)
        totals = {pod: list(accumulate(chance.choices(range(99), k=60))) for pod in "abc"}
        points = {pod: [(NOW + 15 * n, x) for n, x in enumerate(totals[pod])] for pod in totals}
        whole = Pipeline(rules=BY_POD)
        whole.write(*(("jobs_total", {"pod": pod}, points[pod]) for pod in points))
        singles = in_time_order(
            *([("jobs_total", {"pod": pod}, [x]) for x in points[pod]] for pod in points)
        )
        twice = run((each for each in singles for _ in range(2)), rules=BY_POD)
        increases = np.diff(np.sum(list(totals.values()), axis=0)[::4])
        assert whole.column("jobs_total:sum_rate") == pytest.approx(increases / 60, rel=1e-5)
        assert twice.rows == whole.rows
        assert twice.skipped == {"resent": 180}

    def test_samples_for_a_finished_row_are_counted_as_late(self):
        pipeline = run([*counter("a", 0, 600)[:-1], counter("b", 30, 45)[0]], rules=BY_POD)
        assert pipeline.skipped == {"late": 1}

    def test_pods_that_come_and_go_leave_the_unfinished_bounded(self):
        pipeline = run(
            in_time_order(
                *(counter(f"p{n}", 600 * n, 600 * n + 600, every=60) for n in range(100))
            ),
            rules=BY_POD,
        )
        assert len(pipeline.unfinished["jobs_total:sum_rate"]) < 1000


def test_shards_that_catch_up_at_different_speeds_lose_nothing():
    labels = [{"pod": pod} for pod in "ab"]
    live, *backlog = zip(*(scrapes(102, each) for each in labels), strict=True)
    pipeline = Pipeline(rules=BY_POD)
    pipeline.write(*live[0], *live[1])
    pipeline.write(*backlog[0][0], *backlog[0][1])
    # The first shard has all of one pod and a part of the other.
    shards = [[[*a, b[0]] for a, b in backlog[1:]], [b[1:] for _, b in backlog[1:]]]
    for shard in shards:
        for start in range(0, 100, 20):
            pipeline.write(*(part for scrape in shard[start : start + 20] for part in scrape))
    assert not pipeline.skipped
    assert pipeline.column("wait:sum_histogram", "rate") == [20] * 16
    assert pipeline.column("wait:sum_histogram", "p99") == [0.9] * 16


def test_deltas_become_rates_and_idle_spans_become_zero():
    spans = [(10, 20, 50), (20, 30, 70), (60, 70, 10)]
    points = [
        {"start_time_unix_nano": start * 10**9, "time_unix_nano": end * 10**9, "as_int": value}
        for start, end, value in spans
    ]
    request = wire.export_request(
        {"name": "jobs", "sum": {"aggregation_temporality": 1, "data_points": points}}
    )
    pipeline = Pipeline()
    for _ in range(2):
        pipeline.take(otlp.decode(request.SerializeToString(), NOW))
    assert pipeline.column("jobs:rate") == [5, 7, 0, 1]
    assert pipeline.skipped == {"resent": 3}
