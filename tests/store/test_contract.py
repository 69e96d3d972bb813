"""One suite for every store."""

import asyncio
import secrets
import struct
import time

import pytest

from bitspike.service.lifetime import open_store
from bitspike.service.settings import StoreSettings
from bitspike.store.contract import (
    EMPTY,
    PAGE_BYTES,
    Kept,
    Recalled,
    Receipt,
    StoredIncident,
    Wanted,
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


A, B, C = 2, 2**63 - 2, 2**53 + 2


def entry(end, size=40):
    return (b"\0\xff%d." % end).ljust(size, b"\0")


def entries(first, last, size=40):
    return [entry(end, size) for end in range(first, last + 1)]


def claims(*streams):
    return struct.pack(f"{len(streams)}q", *streams)


def write(*streams, record=b"\0record", **more):
    return Write(claims(*streams), record, **more)


def append(stream, first, last=None, size=40, **more):
    ends = range(first, (last or first) + 1)
    return write(stream, entries=[(stream, end, entry(end, size)) for end in ends], **more)


def receipt(key, end, seconds=3600, stream=A):
    return Receipt(stream, key, b"\0 digest \xff", end, int(time.time()) + seconds)


async def records(store, seen=None):
    found = []
    while (page := await store.follow(0, seen)).records:
        found += page.records
        seen = found[-1].position, found[-1].token
    assert page.latest == (seen or EMPTY)
    return found


async def version(store):
    return (await store.follow(0, None)).latest


async def commit(store, *writes, seen=None):
    seen = await version(store) if seen is None else seen
    committed = await store.commit(0, seen, secrets.randbits(62), writes)
    await store.publish(0)
    return committed.applied


async def kept(store, stream, after=0):
    return (await store.read(0, [Wanted(stream, after, True)]))[0]


async def heads(store):
    return dict([head async for page in store.heads(0) for head in page])


async def test_an_empty_store_has_nothing(store):
    assert (await records(store), await records(store, EMPTY), await heads(store)) == ([], [], {})
    assert await kept(store, A) == Kept(None, [])
    assert await store.recall(0, [(A, "key")]) == [None]
    assert await store.receipts(0, A) == await store.former_streams(9) == []


@pytest.mark.parametrize("stream", [0, A, B, C])
async def test_a_commit_is_there_for_another_connection(store, settings, stream):
    saved = {"heads": [(stream, b"\0head")], "snapshots": [(stream, b"\0snapshot")]}
    assert await commit(store, append(stream, 1, 2, **saved)) == [True]
    async with open_store(settings) as other:
        assert await kept(other, stream) == Kept(b"\0snapshot", entries(1, 2))
        assert await heads(other) == {stream: b"\0head"}
        [record] = await records(other)
        assert (record.position, record.claims, record.content) == (1, claims(stream), b"\0record")


async def test_each_write_of_a_commit_stands_or_falls_alone(store):
    await commit(store, append(A, 1))
    seen = await version(store)
    await commit(store, append(A, 2, record=b"missed"))
    stale = append(A, 3, events=[b"event"], receipts=[receipt("key", 3)], heads=[(A, b"head")])
    committed = await store.commit(0, seen, 7, [append(B, 1), stale, append(C, 1)])
    assert committed.applied == [True, False, True]
    assert committed.missed == (await records(store))[1:2]
    assert [(await kept(store, each)).entries for each in (A, B, C)] == [
        entries(1, count) for count in (2, 1, 1)
    ]
    assert (await store.events(0, 9), await heads(store)) == ([], {})
    assert await store.recall(0, [(A, "key")]) == [None]
    assert await version(store) == (4, 7)


async def test_the_same_position_under_another_token_is_not_continued(store):
    await commit(store, append(A, 1))
    await commit(store, append(A, 2))
    for seen in ((1, 99), (2, 99), (3, 99)):
        assert await store.commit(0, seen, 7, [append(B, 1)]) is None
        assert await store.follow(0, seen) is None
    assert len(await records(store)) == 2


async def test_one_of_many_racing_writers_of_a_stream_wins_and_others_are_unhindered(
    store, settings
):
    await commit(store, append(A, 1))
    seen = await version(store)
    async with open_store(settings) as other:
        racers = [
            commit(either, write(A, 100 + 2 * number), write(200 + 2 * number), seen=seen)
            for number, either in enumerate((store, other) * 8)
        ]
        assert sorted(await asyncio.gather(*racers)) == [[False, True]] * 15 + [[True, True]]


async def test_a_follower_gets_the_journal_in_pages_until_it_is_trimmed_past_it(store):
    for number in range(40):
        await commit(store, write(A, record=bytes([number]) * (PAGE_BYTES // 10)))
    assert len((await store.follow(0, EMPTY)).records) < 20
    found = await records(store, EMPTY)
    assert [record.content[0] for record in found] == list(range(40))
    versions = [(record.position, record.token) for record in found]
    await store.trim_journal(0, 30, (35, 99))
    await store.trim_journal(0, 21, versions[30])
    assert await records(store) == await records(store, versions[19]) == found[20:]
    assert await store.follow(0, versions[18]) is await store.follow(0, EMPTY) is None
    await store.trim_journal(0, 40, versions[-1])
    assert await commit(store, write(A), seen=versions[-1]) == [True]


@pytest.mark.parametrize("size", [40, 700, 70_000])
async def test_a_reader_gets_only_what_it_lacks(store, size):
    for end in range(1, 61):
        await commit(store, append(A, end, size=size, snapshots=[(A, b"%d" % end)]))
    afters = (0, 1, 30, 31, 47, 59, 60, 61)
    found = await store.read(0, [Wanted(A, after, after < 31) for after in afters])
    assert found == [
        Kept(b"60" if after < 31 else None, entries(after + 1, 60, size)) for after in afters
    ]


async def test_an_end_is_stored_once(store):
    await commit(store, append(A, 5))
    await commit(store, write(A, entries=[(A, 5, b"again"), (A, 6, entry(6))]))
    assert (await kept(store, A)).entries == entries(5, 6)


async def test_trimming_keeps_what_it_must_and_receipts_outlive_their_entries(store):
    for end in range(1, 201):
        await commit(store, append(A, end, receipts=[receipt(f"key {end}", end)]))
    await commit(store, append(A, 201, trims=[(A, 149), (B, 5)]))
    assert (await kept(store, A)).entries == entries(150, 201)
    found = await store.recall(0, [(A, f"key {end}") for end in range(1, 201)])
    assert [recalled.entry for recalled in found] == [None] * 149 + entries(150, 200)


async def test_a_receipt_is_for_one_stream_and_expires(store):
    receipts = [receipt(AWKWARD_NAME, 1), receipt("late", 1, 86_401), receipt("expired", 1, -1)]
    receipts[1].reply = b"\0reply"
    await commit(store, append(A, 1, receipts=receipts), append(B, 1))
    asked = [(B, AWKWARD_NAME), (A, AWKWARD_NAME), (A, "late"), (A, "expired")]
    live = [Recalled(b"\0 digest \xff", reply, entry(1)) for reply in (b"", b"\0reply")]
    assert await store.recall(0, asked) == [None, *live, None]
    listed = await store.receipts(0, A)
    assert all(each in listed for each in receipts[:2])


async def test_erasing_leaves_only_the_events(store):
    extras = {
        "heads": [(A, b"head")],
        "snapshots": [(A, b"snapshot")],
        "receipts": [receipt("key", 1)],
        "incidents": [StoredIncident(AWKWARD_NAME, "01", "open", b"incident")],
    }
    await commit(store, append(A, 1, 99, events=[b"opened"], **extras))
    await commit(store, append(A, 1, events=[b"closed"], erased=[(A, AWKWARD_NAME)]))
    assert (await kept(store, A), await heads(store)) == (Kept(None, entries(1, 1)), {})
    assert await store.recall(0, [(A, "key")]) == [None]
    assert await store.incidents(None, None, None, 9) == []
    assert await store.events(0, 9) == [(1, b"opened"), (2, b"closed")]


async def test_a_large_commit_is_all_there(store):
    streams = range(0, 10_000, 2)
    saved = [(stream, b"%d" % stream) for stream in streams]
    rows = [(stream, 1, content) for stream, content in saved]
    await commit(store, write(*streams, heads=saved, snapshots=saved, entries=rows))
    assert await heads(store) == dict(saved)
    found = await store.read(0, [Wanted(stream, 0, True) for stream in streams])
    assert found == [Kept(content, [content]) for _, content in saved]
    assert all(await commit(store, *(append(stream, 2) for stream in streams[:1500])))


async def test_incidents_are_found_by_stream_and_status_newest_first(store):
    def incidents(name, *pairs):
        return [StoredIncident(name, id, status, b"\0" + status.encode()) for id, status in pairs]

    async def ids(*query):
        return [incident.id for incident in await store.incidents(*query)]

    first = incidents("a", ("01", "open"), ("01", "resolved"), ("03", "open"))
    await commit(store, write(A, incidents=first))
    await commit(store, write(B, incidents=incidents("ab", ("02", "open"))))
    later = incidents("a", ("03", "resolved"), ("04", "resolved"), ("05", "open"))
    await commit(store, write(A, incidents=later))
    assert await ids(None, None, None, 9) == ["05", "04", "03", "02", "01"]
    assert await ids(None, "open", None, 9) == ["05", "02"]
    assert await ids("a", None, "05", 2) == ["04", "03"]
    assert await ids("a", "resolved", None, 1) == ["04"]
    assert await store.incidents("a", None, "02", 9) == incidents("a", ("01", "resolved"))
    await store.tidy(0, 1)
    assert await ids(None, None, None, 9) == ["05", "04", "02"]


async def test_the_feed_keeps_each_streams_order_and_never_reuses_a_cursor(store):
    assert await store.last_cursor() == 0
    for step in (1, 2):
        events = [[b"%c%d" % (name, 2 * step + n) for n in (0, 1)] for name in b"abc"]
        await commit(store, *(write(2 * at, events=own) for at, own in enumerate(events)))
    feed = await store.events(0, 99)
    assert [cursor for cursor, _ in feed] == list(range(1, 13))
    assert [event for _, event in feed if event.startswith(b"b")] == [b"b2", b"b3", b"b4", b"b5"]
    assert await store.events(4, 3) == feed[4:7]
    await store.tidy(10, 0)
    assert await store.events(0, 99) == feed[10:]
    await store.tidy(12, 0)
    assert await store.last_cursor() == 12
    await commit(store, write(A, events=[b"last"]))
    assert await store.events(0, 99) == [(13, b"last")]


async def test_a_lease_holds_off_others_until_its_holder_commits(store):
    assert await store.lease_claims(0, "slow", claims(A), 60)
    assert await commit(store, write(A), write(B)) == [False, True]
    assert await commit(store, write(A, holder="slow")) == [True]
    assert await commit(store, write(A)) == [True]
    assert await store.lease_claims(0, "dead", claims(A), 0)
    assert await commit(store, write(A)) == [True]


async def test_leases_are_granted_in_the_order_that_they_were_asked_for(store):
    async def has_turn(*holders):
        return [await store.lease_claims(0, holder, asked[holder], 60) for holder in holders]

    asked = {"first": claims(A), "second": claims(A, B), "third": claims(B), "apart": claims(C)}
    assert await has_turn(*asked) == [True, False, False, True]
    assert await commit(store, write(A, B, holder="second")) == [False]
    assert await commit(store, write(A, holder="first")) == [True]
    assert await has_turn("third", "first", "second") == [False, False, True]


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
