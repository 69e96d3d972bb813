"""Many streams at once, as the metric protocols write them."""

import asyncio

import numpy as np
import pytest

from bitspike import Stream
from bitspike.archive.streams import PutIn, TakeOut
from bitspike.model.inputs import to_batch
from bitspike.service.arrivals import Ingested
from bitspike.service.names import id_of
from bitspike.shards.head import config_of
from bitspike.store.contract import Wanted
from tests.service.series import END, Rows, arrivals, source
from tests.stores import count, pack

pytestmark = pytest.mark.anyio

COUNTER = {"fields": {"value": {"type": "counter"}}}


async def test_a_resent_sample_counts_once_whichever_worker_gets_it(service, other):
    series = arrivals(*((source(f"s{number}"), [10]) for number in range(700)))
    both = await asyncio.gather(service.ingest(series), other.ingest(series))
    assert sum(part.accepted for part in both) == sum(part.resent for part in both) == 700
    assert await service.ingest(arrivals((source("s1"), [10, 12, 12, 13]))) == Ingested(2, 2)
    assert await other.ingest(arrivals((source("s1"), [10, 12, 14]))) == Ingested(1, 2)
    assert (await other.history("s1")).batch.timestamps.tolist() == [10, 12, 13, 14]


async def test_one_refused_series_spares_the_rest(service):
    bounded = [source(name, fields={"value": {"max": 2}}) for name in ("a", "b")]
    for time, value, accepted in ((1, 3, 2), (2, 1, 3), (3, 1, 3), (4, 3, 2)):
        series = [(bounded[0], [time], [value]), (bounded[1], [time]), (source(), [time])]
        ingested = await service.ingest(arrivals(*series))
        assert ingested.accepted == accepted
        assert [name for name, _ in ingested.refused] == ["a"] * (3 - accepted)
        assert await count(service) == 2 + (time > 1)


async def test_series_past_the_limit_on_streams_are_refused(new_worker):
    async with new_worker(max_streams=3) as service:
        ingested = await service.ingest(arrivals(*((source(name), [1]) for name in "abcde")))
        assert (ingested.accepted, len(ingested.refused), await count(service)) == (3, 2, 3)


async def test_the_unfinished_passes_between_workers(new_worker, service, other):
    unfinished = []
    for worker in (service, other, service, other):
        await worker.ingest(arrivals(derived=[rows := Rows(source(), [], {})]))
        unfinished.append(rows.unfinished)
    await pack(service)
    async with new_worker() as restarted:
        ingested = await restarted.ingest(
            arrivals(derived=[rows := Rows(source(), [1], {"x": [7]})])
        )
    assert ([*unfinished, rows.unfinished], ingested.accepted) == (
        [None, b".", b"..", b"...", b"...."],
        1,
    )


async def test_a_config_set_by_hand_lasts_until_the_sources_changes(service, other):
    await service.ingest(arrivals((source(), [1])))
    await other.configure("s", {"direction": "up"})
    await service.ingest(arrivals((source(), [2])))
    assert (await other.model("s")).config.direction == "up"
    await other.ingest(arrivals((source(direction="down"), [3])))
    stream = await service.model("s")
    assert (stream.config.direction, stream.n) == ("down", 3)


@pytest.mark.parametrize("change", [COUNTER, {"model": "universal"}])
async def test_a_source_that_asks_for_another_model_erases_nothing(service, other, change):
    values = [*np.random.default_rng(0).normal(size=300), 100.0]
    await service.ingest(arrivals((source(), range(301), values)))
    before = await service.history("s")
    for time in range(301, 305):
        await other.ingest(arrivals((source(**change), [time], [time**2])))
    after, described = await service.history("s"), await service.describe("s")
    assert (described["n"], described["labels"], described["ready"]) == (305, {"job": "api"}, True)
    assert after.bits[:301].tolist() == before.bits.tolist()
    library = Stream(change).observe([*values, *(time**2 for time in range(301, 305))], range(305))
    assert after.bits[301:].tolist() == library.bits[301:].tolist()
    assert (await service.incidents("s"))[-1].incident.resolution == "reset"


async def test_a_stale_series_closes_its_incident_and_makes_no_stream(service):
    values = [*np.random.default_rng(0).normal(size=1000), 100.0]
    await service.ingest(arrivals((source(), range(1001), values)))
    await service.ingest(arrivals(*((source(name), [2000], [END]) for name in ("s", "absent"))))
    assert [record.incident.resolution for record in await service.incidents()] == ["stale"]
    assert await count(service) == 1


class Twin:
    """A series, and the library's stream of the same rows."""

    def __init__(self, number):
        kinds = [{}, COUNTER, {"pairs": False}, {"direction": "up"}, {"model": "universal"}]
        self.source = source(f"s{number}", history=100, **kinds[number % len(kinds)])
        self.library, self.results = Stream(config_of(self.source.config)), []
        self.random, self.total = np.random.default_rng(number), 0

    def rows(self, size):
        times = 15.0 * np.arange(self.library.n, self.library.n + size)
        spikes = 500 * (self.random.random((3, size)) < 0.004)
        noise = (self.random.normal(100, 5, (3, size)) + spikes).round(1)
        if "counter" in self.source.config:
            noise[0] = self.total + noise[0].cumsum()
            self.total = noise[0, -1]
        columns = {"value": noise[0]}
        if "pairs" in self.source.config:
            noise[1:, (self.random.random(size) < 0.3) | (times < 15 * self.source.id % 7)] = np.nan
            columns = dict(zip(("rate", "mean", "p99"), noise, strict=True))
        muted = (times >= 3000) & (times < 3300) & self.source.name.endswith(("1", "2", "3"))
        self.results.append(self.library.observe_batch(to_batch(columns, times), muted))
        return times, columns

    async def check(self, service):
        history = (await service.history(self.source.name)).to_dict()
        for line in ("bits", "score", "running_bits", "severity", "alert"):
            given = [value for scores in self.results for value in getattr(scores, line)]
            assert list(history[line.replace("running", "total")]) == given[-100:]
        model = await service.model(self.source.name)
        assert model.summary() == self.library.summary()
        incidents = {each.id: each for scores in self.results for each in scores.incidents}
        stored = await service.incidents(self.source.name)
        assert {record.incident.id: record.incident for record in stored} == incidents


async def send(service, twins, size):
    plain, derived = [], []
    for twin in twins:
        times, columns = twin.rows(size)
        if "value" in columns:
            plain.append((twin.source, times, columns["value"]))
        else:
            lists = {name: column.tolist() for name, column in columns.items()}
            derived.append(Rows(twin.source, times.tolist(), lists))
    ingested = await service.ingest(arrivals(*plain, derived=derived))
    assert ingested == Ingested(size * len(twins))


async def test_any_mix_of_workers_restarts_and_entrances_equals_the_library(
    new_worker, service, other
):
    random, twins = np.random.default_rng(0), [Twin(number) for number in range(15)]
    await service.mutes.add("s*[123]", 3000, 3300, "")
    for step in range(120):
        async with new_worker() as restarted:
            chosen = (service, service, other, other, restarted)[random.integers(5)]
            await chosen.mutes.refresh()
            some = [twin for twin in twins if random.random() < 0.8]
            await send(chosen, some, random.choice([1, 1, 1, 2, 40]))
            if step % 9 == 0:
                times, columns = (twin := random.choice(twins)).rows(3)
                await chosen.observe(twin.source.name, to_batch(columns, times))
            if step % 13 == 0:
                await pack(chosen)
            for packer in other.packers:
                await packer.tend()
    async with new_worker() as restarted:
        for worker in (service, other, restarted):
            for twin in twins:
                await twin.check(worker)
    assert await service.incidents()


async def test_racing_senders_and_packers_lose_and_repeat_nothing(service, other):
    twins = [Twin(number) for number in range(20, 100, 10)]

    async def keep_sending(own, workers):
        for step in range(150):
            await send(workers[step % 2], own, 1 + step % 3)

    async def keep_packing(worker):
        while not sending.done():
            await pack(worker)
            await asyncio.sleep(0.02)

    sending = asyncio.gather(*map(keep_sending, (twins[:4], twins[4:]), [(service, other)] * 2))
    await asyncio.gather(sending, keep_packing(service), keep_packing(other))
    for twin in twins:
        await twin.check(other)


async def test_a_table_that_is_too_small_stays_exact_and_within_its_budget(new_worker):
    twins = [Twin(number) for number in range(1000, 3000, 10)]
    async with new_worker(cache_mb=1) as service:
        for _ in range(4):
            for start in range(0, len(twins), 20):
                await send(service, twins[start : start + 20], 30)
            await pack(service)
        statistics = service.statistics()
        for twin in twins[::10]:
            await twin.check(service)
    assert statistics["cache_bytes"] <= 1 << 20
    assert statistics["cache_evictions_total"] > 0


async def test_what_is_stored_of_a_series_stops_growing(service):
    twin, sizes = Twin(0), []
    for _ in range(100):
        await send(service, [twin], 32)
        await pack(service)
        [kept] = await service.store.read(0, [Wanted(id_of("s0"), 0, True)])
        sizes.append(len(kept.entries))
    assert max(sizes) <= (1024 + 128) // 32
    assert len((await service.store.follow(0, None)).records) <= 2


async def test_a_damaged_series_is_refused_and_its_neighbours_go_on(service):
    twins = [Twin(0), Twin(10)]
    await send(service, twins, 1100)
    stored = await service.run(TakeOut("s0"))
    stored.snapshot = stored.snapshot[:-9]
    await service.run(PutIn("s0", stored, True))
    for time in (16_500, 16_515):
        ingested = await service.ingest(arrivals(*((twin.source, [time]) for twin in twins)))
        assert (ingested.accepted, [name for name, _ in ingested.refused]) == (1, ["s0"])


async def test_models_survive_the_growth_of_their_table_under_load(service):
    times, values = np.arange(40.0), np.random.default_rng(0).normal(size=40)

    async def send(lane):
        for row in range(40):
            names = [f"{lane}-{number}" for number in range(1 + 20 * row)]
            sample = times[row : row + 1], values[row : row + 1]
            await service.ingest(arrivals(*((source(name), *sample) for name in names)))

    await asyncio.gather(*map(send, range(3)))
    for lane in range(3):
        for first in (0, 5, 25):
            expected = Stream().observe(values[first:], timestamps=times[first:])
            summary = await service.describe(f"{lane}-{20 * first}")
            assert summary["total_bits"] == pytest.approx(expected.bits.sum(), rel=1e-12)


async def test_series_in_different_zones_equal_the_library(service, other):
    configs = {
        "utc": {},
        "berlin": {"timezone": "Europe/Berlin"},
        "sydney": {"timezone": "Australia/Sydney", "holidays": ["04-02"]},
    }
    times = 1_710_500_000 + 3600.0 * np.arange(700)
    values = 100 * (times % 86_400 < 30_000) + np.random.default_rng(0).normal(size=700).round(1)
    for worker, part in ((service, slice(300)), (other, slice(300, 700))):
        series = [(source(name, **own), times[part], values[part]) for name, own in configs.items()]
        await worker.ingest(arrivals(*series))
    totals = [(await service.model(name)).total_bits for name in configs]
    assert totals == [
        Stream(config).observe(values, times).total_bits for config in configs.values()
    ]
    assert len(set(totals)) == 3
