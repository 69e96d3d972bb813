"""OpenTelemetry applications, whose `service.instance.id` is new at each start."""

import random
import uuid
from itertools import pairwise

import pytest
from opentelemetry.sdk.resources import Resource

from bitspike.protocols import otlp
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline

DEPTH, ORDERS, REFUNDS, WAIT = (
    f'{name}{{service.name="shop"}}'
    for name in ("depth:mean", "orders:sum_rate", "refunds:sum_rate", "wait:sum_histogram")
)


def exports(start, stop, load=1, instance=None, jitter=0):
    """One process's exports, a minute apart, with their times."""
    chance = random.Random(f"{start} {load}")
    identity = {
        "service.name": "shop",
        "service.instance.id": instance or str(uuid.UUID(int=chance.getrandbits(128), version=4)),
        "process.pid": str(chance.randrange(2**22)),
    }
    times = [start + 60 * n + chance.uniform(0, jitter) for n in range((stop - start) // 60 + 1)]
    for before, time in pairwise(times):
        at = {"time_unix_nano": int((NOW + time) * 1e9)}
        since = {"start_time_unix_nano": int((NOW + before) * 1e9)}
        count = round(load * 1000 * (time - start))
        cumulative = {"aggregation_temporality": 2}
        total = {**at, "as_double": load * (time - start)}
        added = {**at, **since, "as_double": load * (time - before)}
        request = wire.export_request(
            {"name": "depth", "gauge": {"data_points": [{**at, "as_double": load}]}},
            {"name": "orders", "sum": {**cumulative, "is_monotonic": True, "data_points": [total]}},
            {"name": "refunds", "sum": {"aggregation_temporality": 1, "data_points": [added]}},
            {
                "name": "wait",
                "histogram": {
                    **cumulative,
                    "data_points": [{**at, "count": count, "sum": count * load}],
                },
            },
            resource=wire.attributes(**identity),
        )
        yield time, request.SerializeToString()


def run(*processes, copies=1, **settings):
    pipeline = Pipeline(**settings)
    for _, body in sorted(each for process in processes for each in process):
        for _ in range(copies):
            pipeline.take(otlp.decode(body, NOW))
    return pipeline


@pytest.mark.parametrize("pause", [-50, 0, 5, 3600])
def test_a_restart_goes_on_in_the_same_streams(pause):
    pipeline = run(exports(0, 600), exports(600 + pause, 1200 + pause))
    assert set(pipeline.rows) == {DEPTH, ORDERS, REFUNDS, WAIT}
    for name in (DEPTH, ORDERS, REFUNDS):
        values = pipeline.column(name)
        assert set(values) == {1} and len(values) >= 17
        assert pipeline.rows[name][-1]["time"] == NOW + 1200 + pause


@pytest.mark.parametrize(("apart", "jitter"), [(0, 0), (0, 2), (17, 0), (29, 2)])
def test_replicas_are_added_up_or_averaged(apart, jitter):
    loads = enumerate((1, 2, 6))
    pipeline = run(*(exports(n * apart, 1800, load, jitter=jitter) for n, load in loads))
    assert set(pipeline.column(DEPTH)) == {3} and len(pipeline.rows[DEPTH]) >= 28
    assert set(pipeline.column(ORDERS)) == {9}
    # A delta's first point is a row at once, before the other replicas are heard of.
    assert set(pipeline.column(REFUNDS)[1:]) == {9}
    assert pipeline.column(WAIT, "mean") == pytest.approx([41 / 9] * len(pipeline.rows[WAIT]), 1e-4)


def test_one_of_two_replicas_is_replaced():
    pipeline = run(exports(0, 1800, 1), exports(20, 920, 2), exports(925, 1800, 2))
    for name in (ORDERS, REFUNDS):
        values = pipeline.column(name)[1:]
        assert set(values) == {3} and len(values) >= 25


def test_resends_change_nothing():
    once, twice = (run(exports(0, 900), exports(20, 900, 2), copies=n) for n in (1, 2))
    assert twice.rows == once.rows and set(twice.skipped) == {"resent"}


def test_short_lived_processes_neither_stop_the_rows_nor_fill_the_unfinished():
    pipeline = run(exports(0, 36_000), *(exports(n, n + 60) for n in range(7, 36_000, 45)))
    assert len(pipeline.rows[ORDERS]) >= 36_000 / (4 * 60)
    assert len(pipeline.unfinished[ORDERS]) < 2000


@pytest.mark.parametrize("instance", ["web-1:9100", str(uuid.uuid5(uuid.NAMESPACE_DNS, "web"))])
def test_an_id_that_lasts_keeps_its_own_streams(instance):
    names = run(exports(0, 180, instance=instance)).rows
    assert len(names) == 4 and all(instance in name for name in names)


def test_the_sdks_own_id_is_merged_unless_the_settings_say_not():
    instance = Resource.create().attributes["service.instance.id"]
    assert DEPTH in run(exports(0, 180, instance=instance)).rows
    for settings in (
        {"merge_instances": False},
        {"rules": [{"keep_labels": ["service.instance.id"]}]},
    ):
        names = run(exports(0, 180, instance=instance), **settings).sources
        assert len(names) == 4 and all(instance in name for name in names)
