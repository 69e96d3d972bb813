"""From a metric protocol's request to one commit of every stream that it touches."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from bitspike.errors import TooLarge, Unavailable
from bitspike.protocols.accounts import Accounts, Outcome
from bitspike.protocols.assembly import Assembly, Terms
from bitspike.protocols.metadata import METRIC_TYPE_DOCUMENTS
from bitspike.protocols.plan import Plan, derived_alone
from bitspike.protocols.released import ForgetReleased, Released
from bitspike.protocols.router import Router
from bitspike.protocols.routing import Decider
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import MAX_BODY_BYTES, Samples
from bitspike.protocols.tally import Tally
from bitspike.protocols.verdicts import Held, Rulings
from bitspike.protocols.warm_up import warm_up_decoders
from bitspike.service.arrivals import Arrivals
from bitspike.service.names import id_of
from bitspike.service.service import Service

# Work that is smaller than these takes a few milliseconds, and is not worth handing to a thread.
_QUICK_SCAN_BYTES = 2**20
_QUICK_PARSE_BYTES = 16_384
_QUICK_SAMPLES = 10_000
_QUICK_TRIALS = 20

_TYPES_AT_ONCE = 200
_TYPES_SECONDS = 1
"""How long a known series may go on with a type that another worker has since corrected."""

Decoder = Callable[[bytes, float], Samples]
Result = TypeVar("Result")


class Ingestor:
    def __init__(self, service: Service, settings: IngestSettings, tally: Tally) -> None:
        self.tap: Callable[[Arrivals, list[Assembly]], None] | None = None
        """Is given all that has been written."""
        self._service = service
        self._wait = settings.wait
        self._decider = decider = Decider(settings, service.settings.stream_defaults)
        self._types, self._router = decider.types, Router(decider)
        self._accounts = Accounts(tally)
        self._up_since = time.time()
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
        outcome = Outcome()
        try:
            async with self._usual_lane if is_quick else self._large_lane:
                samples = await _run(partial(decode, body, time.time()), is_quick)
                plan = await self._plan(samples, len(body) < _QUICK_PARSE_BYTES)
                samples.release()
            await self._share_types()
            with self._service.deliveries.under_way():
                await self._deliver(samples, plan, outcome)
        except Unavailable:
            self._up_since = time.time()
            raise
        outcome.count_written(samples)
        self._accounts.enter(protocol, len(samples.points), outcome)
        return outcome

    async def take(self, samples: Samples) -> Outcome:
        """Samples that came in no request, and so are in no tally."""
        await self._deliver(samples, await self._plan(samples, is_tiny=False), outcome := Outcome())
        return outcome

    async def declare(self, types: Iterable[tuple[str, str]]) -> None:
        """Metric families' types, as remote-write's metadata would."""
        await self._learn_types(self._router, types)
        await self._share_types()

    async def end_trials(self, trials: Sequence[Held]) -> None:
        """Those that have a verdict, outside any request."""
        await self._end_trials(trials, outcome := Outcome())
        # Other protocols' samples are seldom on trial.
        self._accounts.enter("remote_write", 0, outcome)

    def _terms(self) -> Terms:
        return Terms(self._wait, time.time(), self._up_since)

    async def _learn_types(self, router: Router, heard: Iterable[tuple[str, str]]) -> None:
        self._types_read_at = time.monotonic()
        shared = await self._service.store.documents(METRIC_TYPE_DOCUMENTS)
        async with self._routing:
            router.learn_types(shared, heard)

    async def _share_types(self) -> None:
        put, unshared = self._service.store.put_document, self._types.unshared
        while some := list(islice(unshared.items(), _TYPES_AT_ONCE)):
            await asyncio.gather(*(put(METRIC_TYPE_DOCUMENTS, *each) for each in some))
            for metric, heard in some:
                if unshared.get(metric) == heard:
                    del unshared[metric]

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
            await self._learn_types(router, samples.types)
            async with self._routing:
                has_new = len(router.undecided(samples, numbers)) > 0

        turns = router.decide(samples, numbers)
        while has_new:
            async with self._routing:
                has_new = await _run(partial(next, turns, False), is_tiny)
        async with self._routing:
            return await _run(partial(Plan, samples, numbers, router, self._terms()), is_small)

    async def _deliver(self, samples: Samples, plan: Plan, outcome: Outcome) -> None:
        outcome.add_decoded(samples)
        for number, batch in enumerate(plan.batches):
            arrivals = derived_alone(batch) if number else plan.arrivals
            if refused := await self._write(arrivals, batch, outcome):
                rows = plan.rows_of(refused, batch)
                samples.rejected[rows] = True
                outcome.skipped["refused"] += len(rows)
            trials = [Held(each.source.name, each.trial) for each in batch if each.trial]
            if trials := [each for each in trials if id_of(each.name) not in refused]:
                await self._end_trials(trials, outcome)

    async def _write(self, arrivals: Arrivals, batch: list[Assembly], outcome: Outcome) -> set[int]:
        """Returns the streams that refused their samples."""
        ingested = await self._service.ingest(arrivals)
        if self.tap is not None:
            self.tap(arrivals, batch)
        return outcome.add_written(ingested, batch)

    async def _end_trials(self, trials: Sequence[Held], outcome: Outcome) -> None:
        """Until the last step the samples are still stored as unfinished, so a crash loses none."""
        catalogues = await self._service.catalogues()
        async with self._routing:
            rule = partial(Rulings, trials, catalogues, self._decider, self._terms())
            rulings = await _run(rule, len(trials) < _QUICK_TRIALS)
            if rulings.ended:
                self._router.leave([id_of(each.name) for each in rulings.ended])
        if rulings.acquitted:
            await self._write(derived_alone(rulings.acquitted), rulings.acquitted, outcome)
        if rulings.ended:
            samples = Released(rulings.released, time.time())
            await self._deliver(samples, await self._plan(samples, is_tiny=False), outcome)
            forget = [ForgetReleased(each.name, each.trial) for each in rulings.ended]
            await self._service.run_all(forget)


async def _run(work: Callable[[], Result], is_quick: bool) -> Result:
    return work() if is_quick else await asyncio.to_thread(work)
