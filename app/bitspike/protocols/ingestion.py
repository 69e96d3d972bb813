"""From a metric protocol's request to one commit of every stream that it touches."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from bitspike.errors import TooLarge
from bitspike.protocols.metadata import METRIC_TYPE_DOCUMENTS
from bitspike.protocols.plan import Plan
from bitspike.protocols.router import Router
from bitspike.protocols.routing import Decider
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import MAX_BODY_BYTES, Reason, Samples
from bitspike.protocols.tally import Tally
from bitspike.protocols.warm_up import warm_up_decoders
from bitspike.service.arrivals import Ingested
from bitspike.service.names import id_of
from bitspike.service.service import Service

ACCEPTED, SKIPPED = "samples_accepted", "samples_skipped"
"""In the tally, followed by the protocol and, for skipped samples, the reason."""

# Work that is smaller than these takes a few milliseconds, and is not worth handing to a thread.
_QUICK_SCAN_BYTES = 2**20
_QUICK_PARSE_BYTES = 16_384
_QUICK_SAMPLES = 10_000

_TYPES_SECONDS = 1
"""How long a known series may go on with a type that another worker has since corrected."""

Decoder = Callable[[bytes, float], Samples]
Result = TypeVar("Result")


class Outcome(NamedTuple):
    skipped: Counter[Reason]
    problem: str | None
    """Why some samples were not taken, if that is the sender's to know. A retry would not help."""
    numbers: int = 0
    histograms: int = 0
    exemplars: int = 0
    """How many of each the request held, less those that were invalid or refused."""


class Ingestor:
    def __init__(self, service: Service, settings: IngestSettings, tally: Tally) -> None:
        self._service = service
        self._wait = settings.wait
        decider = Decider(settings, service.settings.model)
        self._types, self._router = decider.types, Router(decider)
        self._tally = tally
        # A decoded body can be many times its size, so few are decoded at once.
        self._large_lane, self._usual_lane = asyncio.Semaphore(1), asyncio.Semaphore(4)
        self._routing = asyncio.Lock()
        self._is_compiled = False
        self._types_read_at = -math.inf

    async def ingest(
        self, protocol: str, body: bytes, decode: Decoder, is_json: bool = False
    ) -> Outcome:
        """Valid samples are kept even if others are not, as the protocols' own servers do."""
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"a body of metrics is at most {MAX_BODY_BYTES:,} bytes, decompressed")
        if not self._is_compiled:
            async with self._large_lane:
                await asyncio.to_thread(warm_up_decoders)
            self._is_compiled = True

        is_quick = len(body) < (_QUICK_PARSE_BYTES if is_json else _QUICK_SCAN_BYTES)
        async with self._usual_lane if is_quick else self._large_lane:
            samples = await _run(partial(decode, body, time.time()), is_quick)
            plan = await self._plan(samples, len(body) < _QUICK_PARSE_BYTES)
            samples.release()
        for metric, declared in list(self._types.unshared.items()):
            await self._service.store.put_document(METRIC_TYPE_DOCUMENTS, metric, declared)
            self._types.unshared.pop(metric, None)
        return self._account(protocol, samples, plan, await self._service.ingest(plan.arrivals))

    async def _plan(self, samples: Samples, is_tiny: bool) -> Plan:
        if samples.has_rest:
            await _run(samples.read_rest, is_tiny)
        router = self._router = self._router.renewed()
        is_small = len(samples.points) < _QUICK_SAMPLES
        async with self._routing:
            numbers = await _run(partial(router.number, samples), is_small)
            has_new = len(router.undecided(samples, numbers)) > 0

        is_due = time.monotonic() > self._types_read_at + _TYPES_SECONDS
        if samples.follows_metadata and (has_new or is_due or samples.types):
            self._types_read_at = time.monotonic()
            shared = await self._service.store.documents(METRIC_TYPE_DOCUMENTS)
            async with self._routing:
                router.learn_types(shared, samples.types)
                has_new = len(router.undecided(samples, numbers)) > 0

        turns = router.decide(samples, numbers)
        while has_new:
            async with self._routing:
                has_new = await _run(partial(next, turns, False), is_tiny)
        async with self._routing:
            return await _run(partial(Plan, samples, numbers, router, self._wait), is_small)

    def _account(self, protocol: str, samples: Samples, plan: Plan, result: Ingested) -> Outcome:
        refused = {id_of(name) for name, _ in result.refused}
        if refused:
            rows = plan.rows_of(list(refused))
            samples.skip(rows, "refused")
            samples.rejected[rows] = True
        taken = (each for each in plan.assemblies.values() if each.id not in refused)
        dropped = Counter(chain.from_iterable(each.skipped for each in taken))
        dropped["resent"] += result.resent
        skipped = samples.skipped + dropped
        self._tally.add((ACCEPTED, protocol), len(samples.points) - skipped.total())
        for reason, count in skipped.items():
            self._tally.add((SKIPPED, protocol, reason), count)

        problems = (f"{name}: {error}" for name, error in result.refused)
        is_histogram = samples.points["is_histogram"][~samples.rejected]
        histograms = int(np.count_nonzero(is_histogram))
        counts = len(is_histogram) - histograms, histograms, samples.exemplars
        return Outcome(skipped, samples.problem or next(problems, None), *counts)


async def _run(work: Callable[[], Result], is_quick: bool) -> Result:
    return work() if is_quick else await asyncio.to_thread(work)
