"""Whichever worker is asked, a stream is what the library makes of the same rows."""

import asyncio

import numpy as np
import pytest

from bitspike import Stream
from bitspike.archive.streams import PutIn, TakeOut
from bitspike.errors import (
    Conflict,
    DamagedState,
    Gone,
    InvalidInput,
    NotFound,
    TooLarge,
    Unavailable,
)
from bitspike.model.inputs import to_batch
from bitspike.service.commands import Command
from bitspike.service.names import id_of
from bitspike.service.service import MAX_QUEUED_WEIGHT
from bitspike.shards.changes import Change
from bitspike.shards.records import seal
from bitspike.store.contract import Wanted, Write
from tests.stores import count, pack

pytestmark = pytest.mark.anyio

NOISE = np.random.default_rng(0).normal(size=20_000).round(3)


def random_batch(random):
    size = int(random.choice([0, 1, 1, 1, 2, 30, 900, 5000], p=[0.04, *[0.15] * 6, 0.06]))
    columns = {
        "x": np.where(random.random(size) < 0.1, np.nan, random.standard_cauchy(size)),
        "label": [["a", 'é,"', None, True, 2**70, 1.5][i] for i in random.integers(6, size=size)],
        "late": random.poisson(3, size),
        "secret": ["left out"] * size,
    }
    chosen = {name: column for name, column in columns.items() if random.random() < 0.7}
    times = random.uniform(0, 1e6, size) if random.random() < 0.5 else None
    return to_batch(chosen or {"x": columns["x"]}, times)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
async def test_any_mix_of_workers_and_restarts_equals_the_library(
    new_worker, service, other, model
):
    config = {"model": model, "ignore": ["secret"], "history": 300}
    config["fields"] = {"label": {"type": "category"}}
    random, library, everything = np.random.default_rng(1), Stream(config), []
    await service.configure("s", config)
    for step in range(40):
        batch = random_batch(random)
        async with new_worker() as restarted:
            chosen = (service, other, restarted)[random.integers(3)]
            if step % 7 == 0:
                await chosen.score("s", random_batch(random))
            reply = await chosen.observe("s", batch)
            if step % 5 == 0:
                await pack(chosen)
        everything.append(scores := library.observe(batch))
        np.testing.assert_equal(reply, scores.to_dict())

        history = (await other.history("s")).to_dict()
        assert history["first_row"] == max(0, library.n - 300)
        lines = {"bits": "bits", "score": "score", "total_bits": "running_bits", "alert": "alert"}
        for line, attribute in lines.items():
            given = [value for scores in everything[-300:] for value in getattr(scores, attribute)]
            assert list(history[line]) == given[-300:]
        assert "secret" not in history["columns"]


async def test_single_rows_keep_a_bounded_log_and_a_full_history(new_worker, service):
    await service.configure("s", {"history": 100})
    for start in range(0, 3000, 50):
        await asyncio.gather(
            *(service.observe("s", to_batch(x)) for x in NOISE[start : start + 50])
        )
    library = Stream()
    expected = library.observe(NOISE[:3000])
    history = await service.history("s")
    assert history.batch.columns["value"].tolist() == NOISE[2900:3000].tolist()
    assert history.fields["value"]["low"].tolist() == expected.band()[0][2900:].tolist()
    assert (await service.history("s", since_row=2998)).batch.size == 2
    assert (await service.history("s", since_row=3000)).to_dict()["bits"].size == 0
    assert len((await service.store.read(0, [Wanted(id_of("s"), 0, False)]))[0].entries) < 1000
    async with new_worker() as restarted:
        assert (await restarted.model("s")).total_bits == library.total_bits


async def test_racing_workers_lose_and_repeat_nothing(service, other):
    async def write(worker, batches):
        return [(await worker.observe("s", to_batch(batch)), batch) for batch in batches]

    parts = NOISE[:1200].reshape(8, 30, 5)
    done = await asyncio.gather(*map(write, (service, other) * 4, parts))
    library = Stream()
    for reply, batch in sorted(sum(done, []), key=lambda pair: pair[0]["n"]):  # noqa: RUF017
        np.testing.assert_equal(reply, library.observe(batch).to_dict())
    assert service.statistics()["conflicts_total"] + other.statistics()["conflicts_total"] > 0


async def test_a_slow_batch_gets_through_a_stream_of_quick_ones(service, other):
    async def keep_writing():
        count = 0
        while not slow.done():
            await other.observe("s", to_batch(1.0))
            count += 1
        return count

    slow = asyncio.ensure_future(service.observe("s", to_batch(np.tile(NOISE, 5))))
    quick = await keep_writing()
    await slow
    assert (await service.describe("s"))["n"] == 100_000 + quick


@pytest.mark.parametrize("batches", [1, 2, 3])
async def test_a_worker_sees_a_stream_that_was_deleted_and_made_again(service, other, batches):
    for _ in range(2):
        await service.observe("s", to_batch([1.0, 2.0]))
    await other.delete("s")
    for _ in range(batches):
        await other.observe("s", to_batch(["a", "b"]))
    assert (await service.observe("s", to_batch(["c"])))["n"] == 2 * batches + 1
    await other.delete("s")
    with pytest.raises(NotFound):
        await service.describe("s")


async def test_a_bad_batch_does_not_touch_its_neighbours(service):
    batches = [[1.0], [2.0, "two"], [3.0]]
    calls = [service.observe("s", to_batch(batch)) for batch in batches]
    first, refused, last = await asyncio.gather(*calls, return_exceptions=True)
    assert (first["n"], refused.row, last["n"]) == (1, 1, 2)
    with pytest.raises(InvalidInput):
        await service.observe("new", to_batch([1.0, float("inf")]))
    assert await count(service) == 1


async def test_a_fault_halfway_through_a_change_leaves_no_trace(service):
    class HalfDone(Command):
        def apply(self, draft):
            draft.learn(to_batch(5.0), pairs=False)
            raise RuntimeError("a fault")

    await service.observe("s", to_batch(1.0))
    with pytest.raises(RuntimeError):
        await service.run(HalfDone("s"))
    assert (await service.observe("s", to_batch(2.0)))["n"] == 2


async def test_a_key_counts_once_on_any_worker(service, other):
    batch = to_batch(NOISE[:50])
    replies = await asyncio.gather(
        *(worker.observe("s", batch, "key", b"digest") for worker in (service, other) * 3)
    )
    for reply in replies:
        np.testing.assert_equal(reply, Stream().observe(batch).to_dict())
    assert (await other.describe("s"))["n"] == 50
    with pytest.raises(InvalidInput, match="different request"):
        await other.observe("s", batch, "key", b"another")


async def test_a_key_whose_results_were_trimmed_is_never_applied_again(service):
    batch = to_batch(NOISE[:5000])
    for number in range(40):
        await service.observe("s", batch, f"key {number}")
    assert len((await service.observe("s", batch, "key 10"))["bits"]) == 5000
    with pytest.raises(Gone):
        await service.observe("s", batch, "key 0")
    assert (await service.describe("s"))["n"] == 200_000


async def test_the_cache_keeps_to_its_budget(new_worker):
    async with new_worker(cache_mb=1) as service:
        for part in NOISE[:200].reshape(2, -1):
            batch = to_batch(part)
            replies = await asyncio.gather(*(service.observe(f"s{n}", batch) for n in range(300)))
        statistics = service.statistics()
    assert statistics["cache_bytes"] <= 1 << 20
    assert statistics["cached_streams"] < 300
    assert {reply["total_bits"] for reply in replies} == {Stream().observe(NOISE[:200]).total_bits}


async def test_limits_on_streams_and_queued_work(new_worker):
    class Heavy(Command):
        weight = MAX_QUEUED_WEIGHT

        def apply(self, draft):
            pass

    async with new_worker(max_streams=1) as service:
        await service.observe("a", to_batch(1.0))
        with pytest.raises(TooLarge):
            await service.observe("b", to_batch(1.0))
        queued = asyncio.ensure_future(service.run(Heavy("a")))
        await asyncio.sleep(0)
        with pytest.raises(Unavailable):
            await service.observe("a", to_batch(1.0))
        await queued
        await service.delete("a")
        await service.observe("b", to_batch(1.0))


async def test_settings_change_live_and_models_only_by_reset(service, other):
    await service.observe("s", to_batch(NOISE[:1000]))
    await other.configure("s", {"direction": "down"})
    assert (await service.observe("s", to_batch(50.0)))["alert"] == [None]
    with pytest.raises(Conflict):
        await other.configure("s", {"model": "universal"})
    await other.configure("s", {"model": "universal"}, reset=True)
    reply = await service.observe("s", to_batch(1.0))
    assert (reply["model"], reply["n"]) == ("universal", 1)


def flip_a_bit(content):
    return content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]


async def harm_stored(service, part, harm):
    """Make the stream `harmed`, with a snapshot and an entry after it, and spoil a part of it."""
    await service.observe("harmed", to_batch(NOISE))
    await service.observe("harmed", to_batch(1.0))
    stored = await service.run(TakeOut("harmed"))
    if part == "snapshot":
        stored.snapshot = harm(stored.snapshot)
    elif part == "entry":
        stored.entries[-1] = (stored.entries[-1][0], harm(stored.entries[-1][1]))
    await service.run(PutIn("harmed", stored, True))
    await pack(service)
    stream, write = id_of("harmed"), Write(b"", seal(Change()))
    if part == "head":
        write.heads = [(stream, harm(seal(stored.head)))]
    elif part == "record":
        write = Write(stream.to_bytes(8, "little"), harm(seal(Change(heads=[stored.head]))))
    await service.store.commit(0, (await service.store.follow(0, None)).latest, 1, [write])
    await pack(service)


@pytest.mark.parametrize(
    ("part", "harm", "reason"),
    [
        ("snapshot", flip_a_bit, "checksum"),
        ("snapshot", lambda content: content[:8] + b"\xff" + content[9:], "upgrade"),
        ("entry", flip_a_bit, "checksum"),
        ("entry", lambda content: b"\xff" + content[1:], "upgrade"),
        ("head", flip_a_bit, "checksum"),
        ("record", flip_a_bit, "checksum"),
    ],
)
async def test_a_damaged_stream_is_refused_by_name_until_it_is_deleted(
    new_worker, other, part, harm, reason
):
    await other.observe("whole", to_batch(NOISE))
    await harm_stored(other, part, harm)
    async with new_worker() as service:
        for _ in range(2):
            with pytest.raises(DamagedState, match=f"'harmed'.*{reason}"):
                await service.observe("harmed", to_batch(1.0))
        assert "whole" in [summary["name"] for summary in (await service.streams())[0]]
        await service.delete("harmed")
        assert (await service.observe("harmed", to_batch(1.0)))["n"] == 1
