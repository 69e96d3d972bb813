"""Many streams at once, as the metric protocols write them."""

import asyncio

import numpy as np
import pytest

from bitspike import StreamConfig
from bitspike.model.inputs import to_batch
from bitspike.service.sources import Ingested, Series, Source

pytestmark = pytest.mark.anyio


def source(name="s", **config):
    return Source(name, {"job": "api"}, StreamConfig(**config))


def samples(source, *times, **more):
    return Series(source, to_batch([1.0] * len(times), times), **more)


async def test_a_resent_sample_counts_once_whichever_worker_gets_it(service, other):
    series = [samples(source(f"s{number}"), 10) for number in range(700)]
    both = await asyncio.gather(service.ingest(series), other.ingest(series))
    assert sum(part.accepted for part in both) == sum(part.resent for part in both) == 700
    assert await service.ingest([samples(source("s1"), 9, 10, 12, 11, 13)]) == Ingested(2, 3)
    assert (await other.history("s1")).batch.timestamps.tolist() == [10, 12, 13]


async def test_one_refused_series_spares_the_rest(service):
    bounded = source("bounded", fields={"value": {"max": 0}})
    ingested = await service.ingest([samples(bounded, 1), samples(source(), 1)])
    assert (ingested.accepted, [name for name, _ in ingested.refused]) == (1, ["bounded"])


async def test_the_carry_passes_between_workers(service, other):
    def add_part(carry):
        parts = (carry or b"") + b"."
        return to_batch([7.0], [1]) if len(parts) == 3 else to_batch([]), parts

    series = [Series(source(), assemble=add_part)]
    accepted = [(await worker.ingest(series)).accepted for worker in (service, other, service)]
    assert accepted == [0, 0, 1]


async def test_a_config_set_by_hand_lasts_until_the_sources_changes(service, other):
    await service.ingest([samples(source(), 1)])
    await other.configure("s", {"direction": "up"})
    await service.ingest([samples(source(), 2)])
    assert (await other.model("s")).config.direction == "up"
    await other.ingest([samples(source(direction="down"), 3)])
    stream = await service.model("s")
    assert (stream.config.direction, stream.n) == ("down", 3)
    await other.ingest([samples(source(fields={"value": {"type": "counter"}}), 4)])
    described = await service.describe("s")
    assert (described["n"], described["labels"]) == (1, {"job": "api"})


async def test_a_stale_series_closes_its_incident_and_makes_no_stream(service):
    values = [*np.random.default_rng(0).normal(size=1000), 100.0]
    await service.ingest([Series(source(), to_batch(values, range(1001)))])
    await service.ingest([Series(source(name), stale=True) for name in ("s", "absent")])
    assert [record.incident.resolution for record in await service.incidents()] == ["stale"]
    assert await service.store.count() == 1
