"""How the ingestor shares a worker and its store, with a service that only records."""

import asyncio
import threading
from types import SimpleNamespace

from bitspike.protocols import ingestion, remote_write, routing
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.tally import Tally
from bitspike.service.arrivals import Ingested
from bitspike.service.deliveries import Deliveries
from tests.protocols import wire


class Worker:
    def __init__(self, shared):
        self.store, self.settings = self, SimpleNamespace(stream_defaults={})
        self.shared, self.reads, self.arrivals = shared, 0, []
        self.deliveries = Deliveries([])
        self.ingestor = Ingestor(self, IngestSettings(), Tally(self))

    async def documents(self, _kind):
        self.reads += 1
        return dict(self.shared)

    async def put_document(self, _kind, key, content):
        self.shared[key] = content

    async def ingest(self, arrivals):
        self.arrivals.append(arrivals)
        return Ingested()

    async def write(self, *metrics, types=None):
        body = wire.write_request([(metric, {}, [(1, 1)]) for metric in metrics], types)
        await self.ingestor.ingest("remote_write", body, remote_write.decode)
        return self.arrivals[-1].sources


def test_shared_types_are_read_for_a_new_series_and_otherwise_by_the_clock(monkeypatch):
    clock = SimpleNamespace(time=lambda: 2.0, monotonic=lambda: 0.0)
    monkeypatch.setattr(ingestion, "time", clock)
    shared = {}
    first, second = Worker(shared), Worker(shared)

    async def is_counter(worker, metric):
        [source] = await worker.write(metric)
        return "counter" in source.config

    async def run():
        assert not await is_counter(second, "known")
        await first.write("known", "new", types={"known": "counter", "new": "counter"})
        await second.write("known")
        assert second.reads == 1
        clock.monotonic = lambda: 2.0
        assert await is_counter(second, "known")
        await first.write("newer", types={"newer": "counter"})
        assert await is_counter(second, "newer")

    asyncio.run(run())


def test_a_small_request_does_not_wait_for_all_of_a_large_ones_new_series(monkeypatch):
    worker, decided, decide = Worker({}), [], routing.Decider.decide
    has_begun = threading.Event()

    def recording(decider, series):
        decided.append(series.metric)
        has_begun.set()
        return decide(decider, series)

    monkeypatch.setattr(routing.Decider, "decide", recording)

    async def run():
        large = asyncio.create_task(worker.write(*(f"m{n}" for n in range(50_000))))
        await asyncio.to_thread(has_begun.wait)
        await worker.write("small")
        await large

    asyncio.run(run())
    assert decided[-1] != "small"
    assert [len(each.ids) for each in worker.arrivals] == [1, 50_000]
