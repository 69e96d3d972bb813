"""A server's side of a backfill, on both stores, beside a twin that is sent every sample."""

import asyncio
import time

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from bitspike.archive.backfill import checked_grafts, graft_all
from bitspike.archive.handover import Parcel, Past, read_parcel
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.notify.silence import SilenceWatch
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Member
from bitspike.protocols.unfinished import Unfinished, write_unfinished
from bitspike.service.arrivals import Basis, Source
from bitspike.shards.incidents import unseal_incident
from tests.service.series import arrivals
from tests.stores import pack

pytestmark = pytest.mark.anyio

SIZE = 3000
NOISE = np.random.default_rng(0).normal(100, 1, SIZE + 50).round(2)
TIMES = 1_700_000_000 + 15.0 * np.arange(len(NOISE))
COUNTER = '{"fields":{"value":{"type":"counter"}},"history":512}'


def series(name="s", config='{"history":512}', basis=Basis.NAME):
    return Source(name, {"__name__": name}, config, basis)


def past(rows=slice(SIZE), source=None, values=NOISE, times=TIMES):
    batch = Batch(len(times[rows]), {"value": values[rows]}, times[rows])
    return Past.of(source or series(), batch, None)


async def graft(service, *arguments, **options):
    [result] = await graft_all(service, checked_grafts([past(*arguments, **options)]))
    return result


async def send(service, start, stop, source=None, values=NOISE, times=TIMES):
    return await service.ingest(
        arrivals((source or series(), times[start:stop], values[start:stop]))
    )


async def assert_as_warm(service, start=SIZE, values=NOISE, sources=None, twin_has=0):
    own, twin = sources or (series(), series("twin"))
    await send(service, twin_has, None, twin, values)
    assert (await send(service, start, None, own, values)).accepted == len(values) - start
    computed, reference = [await service.history(each.name, 50) for each in (own, twin)]
    assert computed.n == reference.n == len(values)
    assert computed.bits.tolist() == reference.bits.tolist()
    assert computed.score.tolist() == reference.score.tolist()


async def incidents(service, name="s"):
    stored = await service.store.incidents(name, None, None, 100)
    return [unseal_incident(each.content) for each in stored]


async def test_a_new_stream_is_as_if_it_had_been_sent_and_nothing_is_reported(service, other):
    values = NOISE.copy()
    values[[900, SIZE - 1]] = 500
    result = await graft(service, values=values)
    assert (result.effect, result.rows) == ("created", SIZE)
    assert await service.feed.latest() == 0
    assert await incidents(service) == []
    retained = (await other.history("s")).to_dict()
    assert retained["timestamps"].tolist() == TIMES[SIZE - 512 : SIZE].tolist()
    assert retained["severity"][-1] == "critical" and not any(retained["alert"])
    assert (await send(other, SIZE - 2, SIZE, values=values)).resent == 2
    await assert_as_warm(other, values=values)
    totals = [(await service.history(name, 1)).total_bits.item() for name in ("s", "twin")]
    assert totals[0] == pytest.approx(totals[1], rel=1e-12)


@pytest.mark.parametrize("first_live", [SIZE - 1, SIZE - 100, 700])
async def test_a_live_stream_keeps_its_rows_and_results(service, other, first_live):
    for start in range(first_live, SIZE, 400):
        await send(other, start, min(start + 400, SIZE))
        await pack(other)
    before = await service.history("s")
    assert (await graft(service, slice(SIZE - 1))).rows == first_live
    await pack(other)
    after = await other.history("s")
    assert after.batch.timestamps.tolist() == TIMES[SIZE - 512 : SIZE].tolist()
    for part in ("bits", "score", "arrived"):
        assert getattr(after, part)[-before.batch.size :].tolist() == getattr(before, part).tolist()
    assert (await graft(other, slice(SIZE - 1))).effect == "unchanged"
    await assert_as_warm(other)


async def test_it_lasts_through_packing_and_a_restart(new_worker):
    async with new_worker() as first:
        await send(first, SIZE - 9, SIZE - 5)
        await pack(first)
        await send(first, SIZE - 5, SIZE)
        await graft(first)
    async with new_worker() as second:
        await assert_as_warm(second)
        await pack(second)
    async with new_worker() as third:
        assert (await third.history("s")).batch.timestamps.tolist() == TIMES[-512:].tolist()


async def test_live_samples_flow_on_another_worker_meanwhile(service, other):
    async def keep_sending():
        for row in range(SIZE - 40, SIZE):
            assert (await send(other, row, row + 1)).accepted == 1
            if not row % 4:
                await pack(other)

    await send(other, SIZE - 41, SIZE - 40)
    await asyncio.gather(
        keep_sending(), *(graft(each, slice(SIZE - 41)) for each in (service, other))
    )
    assert (await service.history("s")).batch.timestamps.tolist() == TIMES[:SIZE][-512:].tolist()
    await assert_as_warm(service)


async def test_incidents_stay_and_keep_to_their_rows(service):
    values = NOISE.copy()
    values[[SIZE - 200, SIZE - 1]] = 500, 900
    await send(service, SIZE - 400, SIZE, values=values)
    before, events = await incidents(service), await service.feed.latest()
    assert [each.incident.state for each in before] == ["open", "resolved"]
    await graft(service, values=values)
    after = await incidents(service)
    assert [(each.id, each.incident.state) for each in after] == [
        (each.id, each.incident.state) for each in before
    ]
    assert [each.incident.opened_row for each in after] == [SIZE - 1, SIZE - 200]
    assert TIMES[after[1].incident.resolved_row] == after[1].incident.resolved_at
    assert await service.feed.latest() == events
    await send(service, 0, 100, values=NOISE, times=TIMES + 15 * SIZE)
    ended = (await incidents(service))[0]
    assert (ended.id, ended.incident.state) == (before[0].id, "resolved")
    assert ended.incident.opened_row == SIZE - 1


async def test_a_config_set_by_hand_and_mutes_govern_the_history(service):
    options = {"model": "universal", "fields": {"value": {"max": 400}}}
    await service.mutes.add("*", TIMES.item(100), TIMES.item(200), "")
    for name in ("s", "twin"):
        await service.configure(name, options)
    values, times = np.insert(NOISE, 5, 999), np.insert(TIMES, 5, TIMES[5] - 1)
    assert (await graft(service, slice(SIZE + 1), values=values, times=times)).rows == SIZE
    await assert_as_warm(service)
    assert (await service.model("s")).config.model == "universal"


async def test_a_young_gauge_becomes_the_counter_that_its_history_shows(service):
    totals = NOISE.cumsum()
    await send(service, SIZE - 5, SIZE, values=totals)
    await graft(service, values=totals)
    assert (await service.model("s")).field().config.type == "counter"
    await assert_as_warm(service, values=totals, sources=(series(), series("twin", COUNTER)))


async def test_an_outage_is_filled_and_a_stopped_stream_is_brought_up_to_date(service):
    await send(service, 0, 100)
    await send(service, 300, 400)
    assert (await graft(service, slice(2000))).rows == 1800
    result = await graft(service, slice(1000, SIZE))
    assert (result.effect, result.rows) == ("extended", 1000)
    await assert_as_warm(service)


async def test_what_follows_a_live_streams_last_row_is_left_to_its_sender(service):
    times = time.time() - 15.0 * np.arange(SIZE)[::-1]
    await send(service, SIZE - 9, SIZE - 2, times=times)
    assert (await graft(service, times=times)).rows == SIZE - 9
    assert (await send(service, SIZE - 2, SIZE, times=times)).accepted == 2


async def test_another_replicas_scrapes_of_the_same_moments_are_not_added(service):
    await send(service, SIZE - 100, SIZE)
    assert (await graft(service, times=TIMES - 7)).rows == SIZE - 100 + 1


async def test_a_history_never_replaces_more_than_it_holds(service):
    await graft(service, slice(2000, SIZE))
    assert (await graft(service, slice(2200, SIZE))).effect == "unchanged"
    result = await graft(service, slice(1500))
    assert result.effect == "refused" and "would be lost" in result.problem
    assert (await graft(service, slice(2600))).rows == 2000
    await assert_as_warm(service)


async def test_a_history_that_nothing_follows_is_no_silence(service):
    source = series(config='{"silence_after":1.0}')
    await graft(service, source=source)
    [catalogue], watch = await service.catalogues(), SilenceWatch(service, 600)
    assert list(watch._overdue(catalogue, time.time() + 9, 9)) == []
    await send(service, SIZE, SIZE + 1, source)
    assert len(list(watch._overdue(catalogue, time.time() + 9, 9))) == 1
    assert await service.feed.latest() == 0


async def test_a_stream_past_the_limit_is_refused_alone(new_worker):
    async with new_worker(max_streams=1) as service:
        pasts = [past(slice(30), series(name)) for name in "ab"]
        results = await graft_all(service, checked_grafts(pasts))
        assert [each.effect for each in results] == ["created", "refused"]


def doubles(*numbers):
    return np.array(numbers, float).tobytes()


def unfinished_with(reading):
    return write_unfinished(Unfinished({1: Member("histogram", 5.0, reading)}))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"times": doubles(2, 1)}, "must rise"),
        ({"times": doubles(1, np.nan)}, "must rise"),
        ({"times": doubles(1, 1e10)}, "ahead of the server's clock"),
        ({"times": doubles(1)}, "one length"),
        ({"columns": {}}, "one length"),
        ({"columns": {"value": doubles(1, np.inf)}}, "infinite"),
        ({"columns": {"mean": doubles(1, 2)}}, "one value in each row"),
        ({"columns": {"other": doubles(1, 2)}}, "not what `bitspike backfill` sends"),
        ({"labels": {}}, "no metric name"),
        ({"config": "{"}, "s: "),
        ({"config": '{"history":0}'}, "history"),
        ({"unfinished": b"\x01"}, "cannot be read"),
        ({"unfinished": unfinished_with(1.0)}, "do not agree"),
        ({"unfinished": unfinished_with(Histogram(1, 1, [1.0, 2.0], [1.0]))}, "do not agree"),
    ],
)
def test_what_is_handed_over_is_checked(change, reason):
    body = msgspec.msgpack.encode(Parcel(streams=[replace(past(slice(2)), **change)]))
    with pytest.raises(InvalidInput, match=reason):
        checked_grafts(read_parcel(body).streams)
