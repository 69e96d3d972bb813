"""Derived streams that are sent stray times, earlier history and resends."""

import math
import random
import time
from itertools import accumulate, cycle

import pytest

from bitspike.protocols import batches, otlp
from bitspike.protocols.seen import Seen
from tests.protocols import wire
from tests.protocols.derived import KINDS, delta_sum, export, problem_in
from tests.protocols.pipeline import DAY, NOW, Pipeline
from tests.protocols.reading import column, read
from tests.servers import stream_path


def minutes(days_ago, steps):
    start = (int(time.time()) - days_ago * DAY) // 60 * 60
    return [(start + 60 * step, step) for step in steps]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("days_ago", [1, 90], ids=["future", "past"])
@pytest.mark.parametrize("place", [0, 1, 10])
def test_a_stray_time_does_not_stall_the_stream(workers, kind, days_ago, place):
    send, stream, field = KINDS[kind]
    name, moments = f"stray{kind}{days_ago}at{place}", minutes(days_ago, range(20))
    last = moments[-1][0]
    moments.insert(place, (moments[place][0] + 30 * DAY, place))
    for moment, worker in zip(moments, cycle(workers)):
        assert not problem_in(send(worker.http, name, [moment]))
    found = read(workers[0], stream.format(name))
    rates = column(workers[0], found["name"], field)
    assert found["timestamp"] == last and set(rates) == {2} and len(rates) >= 19
    # A first delta is a row at once.
    assert set(found["skipped"]) == (set() if (kind, place) == ("delta", 0) else {"set_aside"})


@pytest.mark.parametrize("days_ago", [1, 90], ids=["future", "past"])
def test_one_members_stray_time_leaves_the_aggregate_whole(workers, days_ago):
    name = f"member{days_ago}_total"
    for at, step in minutes(days_ago, range(20)):
        pods = [(name, {"pod": pod}, [(at, 60 * step)]) for pod in "ab"]
        if step in (8, 12):
            pods.append((name, {"pod": "a" if step == 8 else "c"}, [(at + 30 * DAY, 5)]))
        wire.remote_write(workers[step % 2].http, pods).raise_for_status()
    assert column(workers[0], f"{name}:sum_rate") == [2] * 19
    assert read(workers[0], f"{name}:sum_rate")["skipped"] == {"set_aside": 2}


@pytest.mark.parametrize("kind", KINDS)
def test_a_real_gap_in_a_history_is_believed(workers, kind):
    send, stream, _ = KINDS[kind]
    moments = minutes(90, range(8)) + minutes(60, range(8, 16))
    for moment in moments:
        send(workers[0].http, f"gap{kind}", [moment])
    found = read(workers[0], stream.format(f"gap{kind}"))
    assert (found["timestamp"], found["skipped"]) == (moments[-1][0], {})


@pytest.mark.parametrize("kind", KINDS)
def test_earlier_history_is_refused_with_advice_that_works(workers, kind):
    send, stream, _ = KINDS[kind]
    http, name, moments = workers[0].http, f"early{kind}", minutes(1, range(90))
    stream = stream.format(name)
    assert not problem_in(send(http, name, moments[30:]))
    rows = read(workers[0], stream)["n"]
    assert not problem_in(send(workers[1].http, name, moments[30:]))
    assert read(workers[0], stream)["skipped"] == {}
    between = [(moments[40][0] + 7, 40)]
    for late in (moments[:30], between):
        assert "DELETE its stream" in problem_in(send(workers[1].http, name, late))
    found = read(workers[0], stream)
    assert found["n"] == rows and set(found["skipped"]) == {"late"}
    http.delete(stream_path(stream)).raise_for_status()
    assert not problem_in(send(http, name, moments))
    assert read(workers[0], stream)["n"] == rows + 30


def test_a_deltas_value_that_is_not_finite_is_shown_and_is_no_zero(workers):
    spans = [(at - 60, at, math.nan if step == 2 else 120) for at, step in minutes(1, range(5))]
    export(workers[0].http, delta_sum("holes", spans))
    assert column(workers[0], "holes:rate") == [2] * 4
    assert read(workers[0], "holes:rate")["skipped"] == {"not_finite": 1}


@pytest.mark.parametrize("jitter", [0, 0.02, 3])
def test_every_time_that_came_is_known_and_no_outage_is(jitter):
    chance = random.Random(0)
    steps = [900 if n % 100 == 50 else 15 + chance.uniform(0, jitter) for n in range(500)]
    first, *times = accumulate(steps, initial=NOW)
    seen = Seen.only(first)
    for each in times:
        seen.add(each)
    assert all(each in seen for each in (first, *times))
    assert not any(times[n] - 450 in seen for n in range(50, 500, 100))
    assert first - 15 not in seen and times[-2] + 1 not in seen


def test_a_large_request_is_assembled_in_slices_to_the_same_rows(monkeypatch):
    scrapes = [wire.classic_histogram("wait", {}, NOW + 10 * n, [1] * n * n) for n in range(60)]
    spans = [(NOW + n, NOW + n + 1, n) for n in range(300)]

    def run():
        pipeline, body = Pipeline(), wire.export_request(delta_sum("jobs", spans))
        plans = [
            pipeline.write(*(part for scrape in scrapes for part in scrape)),
            pipeline.take(otlp.decode(body.SerializeToString(), NOW)),
        ]
        sizes = [sum(each.size for each in batch) for plan in plans for batch in plan.batches]
        return pipeline.rows, max(sizes)

    whole, _ = run()
    monkeypatch.setattr(batches, "_SAMPLES", 50)
    sliced, largest = run()
    assert sliced == whole and len(whole["wait:histogram"]) == 59 and largest <= 50
