"""Stored incidents, their feed, mute windows and expiry."""

import asyncio
import time

import numpy as np
import pytest

from bitspike import Stream
from bitspike.model.inputs import to_batch
from bitspike.service import feed
from bitspike.service.commands import Expire, OpenSilence

pytestmark = pytest.mark.anyio

NOISE = np.random.default_rng(0).normal(size=1000)


async def open_incident(service, name):
    reply = await service.observe(name, to_batch([*NOISE, 100.0]))
    assert reply["alert"][-1] == "critical"
    return reply["incidents"][-1]


async def kinds(service):
    return [notice.kind for _, notice in await service.feed.read(0, 99)]


async def test_an_incident_is_stored_with_its_rows_and_reported_once(new_worker, service, other):
    waiting = asyncio.ensure_future(other.feed.wait(0, 9, 60))
    incident = await open_incident(service, "s")
    ((cursor, opened),) = await waiting
    assert opened.record.to_dict().items() >= incident.items()
    assert await other.incidents(status="open", severity="critical") == [opened.record]
    assert await other.incidents(severity="warning") == []

    async with new_worker() as restarted:
        await restarted.observe("s", to_batch(NOISE))
    ((_, resolved),) = await other.feed.read(cursor, 9)
    assert (resolved.kind, resolved.record.id) == ("resolved", opened.record.id)
    assert await other.incidents("s") == [resolved.record]
    assert (await service.describe("s"))["incident"] is None
    assert await kinds(service) == ["opened", "resolved"]


@pytest.mark.parametrize("resolution", ["deleted", "reset", "expired"])
async def test_removing_a_stream_resolves_its_incident(service, resolution):
    await open_incident(service, "s")
    if resolution == "deleted":
        await service.delete("s")
    elif resolution == "reset":
        await service.configure("s", {}, reset=True)
    else:
        await service.run(Expire("s", time.time() - 3600))
        assert await kinds(service) == ["opened"]
        await service.run(Expire("s", time.time()))
    (_, last) = (await service.feed.read(0, 9))[-1]
    assert (last.kind, last.record.incident.resolution) == ("resolved", resolution)
    assert await service.incidents() == []


async def test_a_change_that_is_no_row_reaches_other_workers(service, other):
    await other.observe("s", to_batch(NOISE))
    await service.run_all([OpenSilence(name, time.time()) for name in ("s", "absent")])
    reply = await other.observe("s", to_batch(0.0))
    assert [incident["state"] for incident in reply["incidents"]] == ["resolved"]
    assert await kinds(service) == ["opened", "resolved"]


async def test_events_wait_for_the_slowest_consumer(service, monkeypatch):
    monkeypatch.setattr(feed, "KEPT_EVENTS", 1)
    for name in "abc":
        await open_incident(service, name)
    assert await service.feed.droppable_through() == 2
    service.feed.consumers.add("pager")
    assert await service.feed.droppable_through() == 0
    await service.feed.save_checkpoint("pager", 1, b"notes")
    assert await service.feed.checkpoint("pager") == (1, b"notes")
    assert await service.feed.droppable_through() == 1


async def test_muted_rows_are_scored_but_not_learned_and_replay_the_same(service, other):
    values, times = np.concatenate([NOISE, np.full(50, 100.0), NOISE[:50]]), np.arange(1100.0)
    mute = await service.mutes.add("db-*", 1000, 1050, "upgrade")
    reply = await service.observe("db-1", to_batch(values, times))
    assert reply["incidents"] == []
    assert reply["score"][1049] > 30
    assert (await service.observe("web-1", to_batch(values, times)))["incidents"]

    await service.mutes.delete(mute.id)
    library, muted = Stream(), (times >= 1000) & (times < 1050)
    library.observe_batch(to_batch(values, times), muted)
    assert (await other.history("db-1")).muted.tolist() == muted.tolist()
    reply = await other.observe("db-1", to_batch(NOISE))
    np.testing.assert_equal(reply, library.observe(NOISE).to_dict())


async def test_a_row_with_no_timestamp_is_muted_by_its_arrival(service, other):
    await service.observe("s", to_batch(NOISE))
    await service.mutes.add("s", time.time() - 60, time.time() + 600, "")
    await other.mutes.refresh()
    assert (await other.observe("s", to_batch(100.0)))["alert"] == [None]
    assert (await other.observe("s", to_batch(100.0, 5.0)))["alert"] == ["critical"]
    await other.mutes.forget_old(time.time() + 8 * 86_400)
    assert await service.mutes.refresh() == []


async def test_a_late_row_in_the_elapsed_part_of_a_deleted_window_is_still_muted(service, other):
    await service.observe("s", to_batch(NOISE))
    mute = await service.mutes.add("s", time.time() - 60, time.time() + 600, "")
    await service.mutes.delete(mute.id)
    assert await other.mutes.refresh() == []
    assert (await other.observe("s", to_batch(100.0, time.time() - 30)))["alert"] == [None]
    assert (await other.observe("s", to_batch(100.0, time.time() + 30)))["alert"] == ["critical"]
