"""From a metric protocol's request to one commit of every stream that it touches."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from bitspike.errors import TooLarge
from bitspike.protocols.plan import Plan
from bitspike.protocols.routing import Router
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import MAX_BODY_BYTES, Reason, Samples
from bitspike.protocols.tally import Tally
from bitspike.service.service import Service
from bitspike.service.sources import METRIC_TYPE_DOCUMENTS

ACCEPTED, SKIPPED = "samples_accepted", "samples_skipped"
"""In the tally, followed by the protocol and, for skipped samples, the reason."""

_QUICK_BYTES = 16_384
"""A smaller body takes less time to decode than to hand to a thread."""

Decoder = Callable[[bytes, float], Samples]


class Outcome(NamedTuple):
    skipped: Counter[Reason]
    problem: str | None
    """Why some samples were not taken, if that is the sender's to know. A retry would not help."""


class Ingestor:
    def __init__(self, service: Service, settings: IngestSettings, tally: Tally) -> None:
        self._service = service
        self._wait = settings.wait
        self._router = Router(settings, service.settings.model)
        self._tally = tally
        self._decoding = asyncio.Lock()

    async def ingest(self, protocol: str, body: bytes, decode: Decoder) -> Outcome:
        """Valid samples are kept even if others are not, as the protocols' own servers do."""
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"a body of metrics is at most {MAX_BODY_BYTES:,} bytes, decompressed")
        store, router = self._service.store, self._router
        shared_types = await store.documents(METRIC_TYPE_DOCUMENTS)

        def prepare() -> tuple[Samples, Plan]:
            samples = decode(body, time.time())
            if router.types.update(shared_types, samples.types):
                router.forget()
            return samples, Plan(samples, router, self._wait)

        # One at a time: the router is not for sharing, and a decoded body is many times its size.
        async with self._decoding:
            is_quick = len(body) < _QUICK_BYTES
            samples, plan = prepare() if is_quick else await asyncio.to_thread(prepare)
            for metric, declared in list(router.types.unshared.items()):
                await store.put_document(METRIC_TYPE_DOCUMENTS, metric, declared)
                del router.types.unshared[metric]
        result = await self._service.ingest(plan.writes)

        refused = dict(result.refused)
        dropped: Counter[Reason] = Counter()
        dropped["resent"] = result.resent
        dropped["refused"] = sum(plan.sizes[name] for name in refused)
        for name, assembly in plan.assemblies.items():
            if name not in refused:
                dropped.update(assembly.skipped)
        skipped = samples.skipped + dropped
        self._tally.add((ACCEPTED, protocol), sum(plan.sizes.values()) - dropped.total())
        for reason, count in skipped.items():
            self._tally.add((SKIPPED, protocol, reason), count)
        problems = (f"{name}: {error}" for name, error in refused.items())
        return Outcome(skipped, samples.problem or next(problems, None))
