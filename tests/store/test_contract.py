"""One suite for every store."""

import asyncio
import time

import pytest
from msgspec.structs import replace

from bitspike.service.lifetime import open_store
from bitspike.service.settings import StoreSettings
from bitspike.store.contract import (
    ABSENT,
    Loaded,
    Recalled,
    Receipt,
    Snapshot,
    StoredIncident,
    Write,
)
from tests.stores import store_servers

pytestmark = pytest.mark.anyio

AWKWARD_NAME = 'a/b{c="é \\ }{x} %s \' 😀"}'


@pytest.fixture(scope="module", params=["sqlite", "redis", "cluster"])
def empty_store(request, tmp_path_factory):
    with store_servers(request.param, tmp_path_factory.mktemp("store")) as emptied:
        yield emptied


@pytest.fixture
def settings(empty_store, tmp_path):
    return StoreSettings(**empty_store(tmp_path))


@pytest.fixture
async def store(settings):
    async with open_store(settings) as opened:
        yield opened


def entry(position, size=40):
    return (b"\0\xff%d." % position).ljust(size, b"\0")


def entries(first, last, size=40):
    return [entry(position, size) for position in range(first, last + 1)]


def version(position):
    return (position, 2**61 + position) if position else ABSENT


def append(name, first, last=None, size=40, **more):
    last = last or first
    if first == 1:
        more.setdefault("snapshot", Snapshot(0, b"first\0snapshot"))
    summary = b"summary %d" % last
    return Write(
        name, version(first - 1), version(last), summary, entries(first, last, size), **more
    )


def receipt(key, position, seconds=3600):
    return Receipt(key, b"\0 digest \xff", position, int(time.time()) + seconds)


async def commit(store, *writes, holder="me"):
    return await store.commit(writes, holder)


async def load(store, name, known=ABSENT):
    return (await store.load({name: known}))[0]


async def test_an_absent_stream_has_nothing(store):
    assert await load(store, "a") == Loaded(ABSENT)
    assert await load(store, "a", version(3)) == Loaded(ABSENT)
    assert await store.recent("a", 5) is None
    assert await store.dump("a") is None
    assert await store.recall([("a", "key")]) == [None]


@pytest.mark.parametrize("name", ["a", AWKWARD_NAME, "123", "x" * 1024])
async def test_a_commit_is_there_for_another_connection(store, settings, name):
    assert await commit(store, append(name, 1, 2, carry=b"\0carry")) == [True]
    async with open_store(settings) as other:
        expected = Loaded(version(2), b"summary 2", b"\0carry", b"first\0snapshot", entries(1, 2))
        assert await load(other, name) == expected
        assert await load(other, name, version(2)) == Loaded(version(2))


async def test_each_write_of_a_commit_stands_or_falls_alone(store):
    await commit(store, append("old", 1), append("other", 1))
    stale = append("old", 1, events=[b"event"], receipts=[receipt("key", 1)])
    outcomes = await commit(store, append("new", 1), stale, append("other", 2), append("none", 2))
    assert outcomes == [True, False, True, False]
    assert await store.recent("old", 9) == (b"summary 1", entries(1, 1))
    assert await store.events(0, 9) == []
    assert await store.recall([("old", "key")]) == [None]
    assert await store.count() == 3


async def test_the_same_position_under_another_token_is_a_conflict(store):
    await commit(store, append("a", 1))
    assert await commit(store, replace(append("a", 2), expected=(1, 99))) == [False]


async def test_one_of_many_racing_writers_wins(store, settings):
    await commit(store, append("a", 1))
    async with open_store(settings) as other:
        racers = [commit(either, append("a", 2)) for either in (store, other) * 8]
        assert sorted(await asyncio.gather(*racers)) == [[False]] * 15 + [[True]]


@pytest.mark.parametrize("size", [40, 700, 70_000])
async def test_a_reader_gets_only_what_it_lacks(store, size):
    for position in range(1, 61):
        saved = {"snapshot": Snapshot(30, b"thirty")} if position == 30 else {}
        await commit(store, append("a", position, size=size, **saved))
    for known in (30, 31, 47, 59):
        loaded = await load(store, "a", version(known))
        assert (loaded.snapshot, loaded.entries) == (None, entries(known + 1, 60, size))
    for known in (ABSENT, version(29), (60, 1), version(61)):
        loaded = await load(store, "a", known)
        assert (loaded.snapshot, loaded.entries) == (b"thirty", entries(31, 60, size))
    for count in (1, 7, 60, 99):
        assert (await store.recent("a", count))[1] == entries(1, 60, size)[-count:]


async def test_trimming_keeps_what_it_must_and_receipts_outlive_their_entries(store):
    for position in range(1, 201):
        await commit(store, append("a", position, receipts=[receipt(f"key {position}", position)]))
    await commit(store, append("a", 201, snapshot=Snapshot(201, b"late"), keep_from=150))
    _, kept = await store.recent("a", 999)
    assert 52 <= len(kept) < 100
    assert kept == entries(202 - len(kept), 201)
    assert (await load(store, "a")).entries == []
    found = await store.recall([("a", f"key {position}") for position in range(1, 201)])
    assert [recalled.entry for recalled in found] == [None] * (201 - len(kept)) + kept[:-1]


async def test_a_receipt_is_for_one_stream_and_expires(store):
    receipts = [receipt("live", 1), receipt("late", 1, 86_401), receipt("expired", 1, -1)]
    await commit(store, append("a", 1, receipts=receipts), append("b", 1))
    found = await store.recall([("b", "live"), ("a", "live"), ("a", "late"), ("a", "expired")])
    assert found == [None, *[Recalled(b"\0 digest \xff", entry(1))] * 2, None]


async def test_deleting_leaves_only_the_events(store):
    incident = StoredIncident("01", "open", b"incident")
    extras = {"carry": b"carry", "receipts": [receipt("key", 1)], "incidents": [incident]}
    await commit(store, append("a", 1, 99, events=[b"opened"], **extras))
    assert await commit(store, Write("a", version(99), ABSENT, events=[b"closed"], erase=True))
    assert (await store.count(), await load(store, "a")) == (0, Loaded(ABSENT))
    await commit(store, append("a", 1))
    assert (await load(store, "a")).carry is None
    assert (await store.recent("a", 999))[1] == entries(1, 1)
    assert await store.recall([("a", "key")]) == [None]
    assert await store.incidents(None, None, None, 9) == []
    assert await store.events(0, 9) == [(1, b"opened"), (2, b"closed")]


async def test_a_dump_makes_a_copy(store):
    await commit(store, append("a", 1, 2500, carry=b"carry", receipts=[receipt("key", 7)]))
    await commit(store, append("a", 2501, snapshot=Snapshot(2501, b"late")))
    assert await commit(store, replace(await store.dump("a"), name="b")) == [True]
    assert await load(store, "b") == await load(store, "a")
    assert await store.recent("b", 9999) == await store.recent("a", 9999)
    assert (await store.recall([("b", "key")]))[0].entry == entry(7)


async def test_a_large_commit_is_listed_once(store):
    names = [f"stream {number}" for number in range(1500)]
    assert all(await commit(store, *(append(name, 1) for name in names)))
    listed = [item async for page in store.summaries() for item in page.items()]
    assert sorted(listed) == [(name, b"summary 1") for name in sorted(names)]
    known = {name: version(index % 2) for index, name in enumerate(names)}
    assert [loaded.snapshot is None for loaded in await store.load(known)] == [False, True] * 750


async def test_incidents_are_found_by_stream_and_status_newest_first(store):
    def incidents(*pairs):
        return [StoredIncident(id, status, b"\0" + status.encode()) for id, status in pairs]

    async def ids(*query):
        return [incident.id for incident in await store.incidents(*query)]

    first = incidents(("01", "open"), ("01", "resolved"), ("03", "open"))
    await commit(store, append("a", 1, incidents=first))
    await commit(store, append("ab", 1, incidents=incidents(("02", "open"))))
    later = incidents(("03", "resolved"), ("04", "resolved"), ("05", "open"))
    await commit(store, append("a", 2, incidents=later))
    assert await ids(None, None, None, 9) == ["05", "04", "03", "02", "01"]
    assert await ids(None, "open", None, 9) == ["05", "02"]
    assert await ids("a", None, "05", 2) == ["04", "03"]
    assert await ids("a", "resolved", None, 1) == ["04"]
    assert await store.incidents("a", None, "02", 9) == incidents(("01", "resolved"))
    await store.tidy(0, 1)
    assert await ids(None, None, None, 9) == ["05", "04", "02"]


async def test_the_feed_keeps_each_streams_order_and_never_reuses_a_cursor(store):
    assert await store.last_cursor() == 0
    for position in (1, 2):
        events = {
            name: [b"%b%d" % (name.encode(), 2 * position + n) for n in (0, 1)] for name in "abc"
        }
        await commit(store, *(append(name, position, events=events[name]) for name in "abc"))
    feed = await store.events(0, 99)
    assert [cursor for cursor, _ in feed] == list(range(1, 13))
    assert [event for _, event in feed if event.startswith(b"b")] == [b"b2", b"b3", b"b4", b"b5"]
    assert await store.events(4, 3) == feed[4:7]
    await store.tidy(10, 0)
    assert await store.events(0, 99) == feed[10:]
    await store.tidy(12, 0)
    assert await store.last_cursor() == 12
    await commit(store, append("a", 3, events=[b"last"]))
    assert await store.events(0, 99) == [(13, b"last")]


async def test_a_streams_lease_holds_off_others_until_its_holder_commits(store):
    await commit(store, append("a", 1))
    assert await store.lease_stream("a", "slow", 60)
    assert not await store.lease_stream("a", "quick", 60)
    assert await commit(store, append("a", 2), append("b", 1), holder="quick") == [False, True]
    assert await commit(store, append("a", 2), holder="slow") == [True]
    assert await commit(store, append("a", 3), holder="quick") == [True]
    assert await store.lease_stream("a", "dead", 0)
    assert await commit(store, append("a", 4), holder="quick") == [True]


async def test_a_tasks_lease_has_one_holder(store):
    assert await store.lease("task", "first", 60)
    assert await store.lease("task", "first", 60)
    await store.release("task", "second")
    assert not await store.lease("task", "second", 60)
    await store.release("task", "first")
    assert await store.lease("task", "second", 60)


async def test_documents_and_counts(store):
    await store.put_document("kind", "é", b"\0old")
    await store.put_document("kind", "é", b"\0new")
    await store.put_document("other", "key", b"")
    assert await store.documents("kind") == {"é": b"\0new"}
    assert [await store.delete_document("kind", "é") for _ in range(2)] == [True, False]
    await store.add_counts({"a": 2, "b": 2**40})
    assert await store.add_counts({"a": 3}) == await store.add_counts({}) == {"a": 5, "b": 2**40}
    await store.probe()
