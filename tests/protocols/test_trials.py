"""Series whose names or metadata mislead, against two real workers."""

import random
from itertools import cycle

import httpx
import numpy as np
import pytest

from bitspike.protocols.released import ForgetReleased
from tests.notify.receivers import configured
from tests.programs import wait_until
from tests.protocols import wire
from tests.protocols.reading import column, incidents, is_counter, names, read
from tests.protocols.wire import remote_write

START = 1_700_000_040
USUAL = [0.05] * 95 + [0.7] * 5


def timed(values, first=0):
    return [(START + 15 * step, value) for step, value in enumerate(values, first)]


def near_50(count, seed=0):
    return np.random.default_rng(seed).normal(50, 2, count).round().tolist()


def send(workers, series, size):
    """Each series' points, `size` to a request, to the workers in turn."""
    turns = cycle(workers)
    for start in range(0, len(series[0][2]), size):
        some = [(metric, labels, points[start : start + size]) for metric, labels, points in series]
        remote_write(next(turns).http, some).raise_for_status()


@pytest.mark.parametrize("size", [1, 600])
@pytest.mark.parametrize("suffixes", [["count"], ["sum"], ["count", "sum"]], ids="-".join)
def test_gauges_named_as_parts_are_plain_and_alert(workers, suffixes, size):
    family = f"g{size}{''.join(suffixes)}x"
    values = {f"{family}_{each}": near_50(600, len(each)) + [0] * 30 for each in suffixes}
    series = [(name, {}, timed(each)) for name, each in values.items()]
    send(workers, [(name, {}, points[:40]) for name, _, points in series], size)
    send(workers, [(name, {}, points[40:600]) for name, _, points in series], 600)
    send(workers[::-1], [(name, {}, points[600:]) for name, _, points in series], size)
    assert names(workers[0], family) == list(values)
    for name, own in values.items():
        assert read(workers[1], name)["n"] == 630 and column(workers[0], name) == own[-512:]
        assert incidents(workers[0], name) and not is_counter(workers[0], name)


def test_a_worker_that_missed_the_verdict_follows_it(workers):
    for worker, points in zip(workers, (timed(near_50(50)), timed([0] * 50, 50)), strict=True):
        remote_write(worker.http, [(f"missed_{each}", {}, points) for each in ("count", "sum")])
    assert names(workers[0], "missed") == ["missed_count", "missed_sum"]
    assert read(workers[0], "missed_sum")["n"] == 100


def test_what_waits_for_other_parts_is_settled_when_none_come(workers):
    """A lone part that only rises is a counter, but a histogram may come a part at a time."""
    send(workers, [("lone_sum", {}, timed(range(0, 900, 9)))], 100)
    scrapes = [wire.classic_histogram("slow", {}, at, USUAL * n) for at, n in timed(range(50))]
    for parts, worker in zip(zip(*scrapes, strict=True), cycle(workers)):
        whole = (*parts[0][:2], [point for _, _, [point] in parts])
        remote_write(worker.http, [whole]).raise_for_status()
    wait_until(
        lambda: names(workers[0], "lone_") == ["lone_sum"] and not names(workers[0], "lone:")
    )
    assert read(workers[0], "lone_sum")["n"] == 100 and is_counter(workers[0], "lone_sum")
    wait_until(lambda: read(workers[0], "slow:histogram")["n"])
    assert column(workers[0], "slow:histogram", "p99") == [0.9] * 49
    assert names(workers[0], "slow") == ["slow:histogram"]


@pytest.mark.parametrize("parts", [2, 7], ids=["summary", "histogram"])
def test_real_parts_in_any_order_lose_nothing(workers, parts):
    chance, name = random.Random(parts), f"real{parts}"
    for step, count in enumerate([*range(100, 110), *range(1, 11)]):
        scrape = wire.classic_histogram(name, {}, START + 15 * step, USUAL * count)[:parts]
        for part in chance.sample(scrape, parts):
            remote_write(chance.choice(workers).http, [part]).raise_for_status()
    assert names(workers[0], name) == [f"{name}:histogram"]
    assert column(workers[0], f"{name}:histogram", "mean") == [0.0825] * 18
    assert read(workers[0], f"{name}:histogram")["skipped"] == {}


def test_gauge_metadata_that_comes_a_minute_late_loses_no_row(workers):
    send(workers, [("thread_count", {}, timed([8] * 4))], 1)
    remote_write(workers[0].http, types={"thread_count": "gauge"})
    send(workers, [("thread_count", {}, timed([8] * 4, 4))], 1)
    assert names(workers[0], "thread") == ["thread_count"]
    assert column(workers[1], "thread_count") == [8] * 8


def test_one_jobs_gauge_and_anothers_histogram_share_a_name(workers):
    remote_write(workers[0].http, types={"both_count": "gauge"})
    remote_write(workers[1].http, types={"both": "histogram"})
    for (at, step), value in zip(timed(range(20)), near_50(20), strict=True):
        parts = wire.classic_histogram("both", {"job": "b"}, at, USUAL * step)
        for worker, series in zip(workers, (parts[:1], parts[1:]), strict=True):
            remote_write(worker.http, series).raise_for_status()
        remote_write(workers[step % 2].http, [("both_count", {"job": "a"}, [(at, value)])])
    assert names(workers[0], "both") == ['both:histogram{job="b"}', 'both_count{job="a"}']
    assert [read(workers[0], name)["n"] for name in names(workers[0], "both")] == [19, 20]


def test_jobs_may_differ_on_a_type(workers):
    first, second = workers
    rising = timed(range(0, 200, 10))
    remote_write(first.http, [("work", {"job": "a"}, rising[:10])], {"work": "counter"})
    remote_write(second.http, [("work", {"job": "b"}, timed(near_50(3)))], {"work": "gauge"})
    send(workers[::-1], [("work", {"job": "a"}, rising[10:])], 5)
    assert is_counter(first, 'work{job="a"}') and not is_counter(first, 'work{job="b"}')
    assert read(first, 'work{job="a"}')["n"] == 20


@pytest.mark.parametrize("metric", ["pool_total", "queue_count"])
def test_an_aggregates_members_are_gauges_if_they_act_so(workers, metric):
    pods = [(metric, {"pod": pod}, timed(near_50(81, ord(pod)))) for pod in "ab"]
    send(workers, pods, 3)
    assert names(workers[0], metric.split("_")[0]) == [f"{metric}:mean"]
    assert column(workers[0], f"{metric}:mean") == pytest.approx([50] * 20, abs=3)


def test_influx_names_are_only_hints(workers):
    lines = [
        f"box swap_total={value},read_bytes={1000 * step + value} {START + 10 * step}"
        for step, value in enumerate(near_50(100))
    ]
    workers[0].http.post("/write?precision=s", content="\n".join(lines)).raise_for_status()
    assert is_counter(workers[0], "box_read_bytes") and not is_counter(workers[0], "box_swap_total")


def test_a_crash_in_the_middle_of_the_move_loses_nothing(tmp_path):
    """The server kills itself once the samples are in both places."""
    (tmp_path / "sitecustomize.py").write_text(
        f"import os\nfrom {ForgetReleased.__module__} import ForgetReleased\n"
        "ForgetReleased.apply = lambda *_: os.kill(os.getpid(), 9)\n"
    )
    points = timed([50, 48, 51, 47, 52, 46, 50])
    with configured(tmp_path, env={"PYTHONPATH": str(tmp_path)}) as server:
        send([server], [("crash_count", {}, points[:5])], 1)
        with pytest.raises(httpx.TransportError):
            remote_write(server.http, [("crash_count", {}, points[5:6])])
    with configured(tmp_path) as server:
        send([server], [("crash_count", {}, points[5:])], 1)
        assert names(server, "crash") == ["crash_count"]
        assert column(server, "crash_count") == [value for _, value in points]
