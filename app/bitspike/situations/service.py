"""Everything that can be asked or said of situations, on any worker."""

import asyncio
import math
import secrets
import time
from functools import partial
from typing import Any

import numpy as np

from bitspike.errors import NotFound, TooLarge
from bitspike.service.incident_search import Filters
from bitspike.service.names import id_of
from bitspike.service.service import Service
from bitspike.shards.records import seal
from bitspike.shards.situations import Situation, Suspect, Verdict
from bitspike.situations import storage, verdicts
from bitspike.situations.lessons import LESSONS, check_lesson, lesson_of
from bitspike.situations.loop import WeighingLoop
from bitspike.situations.spans import Surprise, surprise_in, suspects_in
from bitspike.situations.verdicts import ACKNOWLEDGEMENTS, FEEDBACK, Feedback
from bitspike_core.table.figures import ARRIVED_AT, TIMESTAMP

_LONGEST_WAIT, _POLL_SECONDS = 0.8, 0.05
_DEFAULT_SPAN = 3600.0
_KEPT_ACKNOWLEDGEMENTS = 2000


class SituationService:
    def __init__(self, service: Service) -> None:
        self._service, self._store, self._home = service, service.store, service.journals[0]
        self._situations = storage.SituationMirror(self._home)
        self._signs = storage.SignMirror(self._home)
        self.loop = WeighingLoop(service, self._situations)
        for shard, packer in enumerate(service.packers):
            packer.weighed = partial(self._weighed, shard)

    async def _weighed(self, shard: int) -> int:
        return (await storage.read_progress(self._home)).position(shard)

    async def catch_up(self) -> None:
        """Wait for the rows that were committed before now to be weighed.

        Another worker's weigher is waited for only briefly.
        """
        await self._service.catalogues()
        needed = [journal.fed_at for journal in self._service.journals]
        deadline = time.monotonic() + _LONGEST_WAIT
        while not await self.loop.step(is_awaited=True) and time.monotonic() < deadline:
            progress = await storage.read_progress(self._home)
            if all(progress.position(shard) >= fed_at for shard, fed_at in enumerate(needed)):
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def open(self) -> list[Situation]:
        """As last stored, with no wait."""
        known = await self._situations.current()
        return [each for _, each in known.values() if each.state == "open" and self._is_kept(each)]

    def _is_kept(self, situation: Situation) -> bool:
        """A lone stream's situations go with its incidents, when it is deleted or reset."""
        if situation.incident is None:
            return True
        if (head := self._service.head_of(id_of(situation.incident.stream))) is None:
            return False
        is_its_open_one = head.incident is not None and head.incident.id == situation.id
        return is_its_open_one or head.created_at <= situation.detected_at

    async def find(self, **filters: Any) -> list[Situation]:
        """The latest opened first, by the members of `Filters`."""
        await self.catch_up()
        wanted, known = Filters(**filters), await self._situations.current()
        if wanted.before is not None and wanted.before not in known:
            return []
        last = _order(known[wanted.before][1]) if wanted.before else (math.inf, "")
        found = [
            each
            for _, each in known.values()
            if wanted.status in (None, each.state)
            and wanted.severity in (None, each.severity)
            and wanted.overlaps(each.opened_at, each.resolved_at)
            and _order(each) < last
            and self._is_kept(each)
            and any(wanted.matches(*series) for series in each.named_series())
        ]
        return sorted(found, key=_order, reverse=True)[: wanted.limit]

    async def get(self, id: str) -> Situation:
        await self.catch_up()
        known = (await self._situations.current()).get(id)
        if known is None or not self._is_kept(known[1]):
            raise NotFound(f"there is no situation {id!r:.60}")
        return known[1]

    async def acknowledgements(self) -> dict[str, float]:
        stored = await self._store.documents(ACKNOWLEDGEMENTS)
        return {id: verdicts.unseal_time(content) for id, content in stored.items()}

    async def acknowledge(self, situation: Situation) -> None:
        given = await self.acknowledgements()
        if situation.id not in given:
            await self._store.put_document(ACKNOWLEDGEMENTS, situation.id, seal(time.time()))
        spare = given.keys() - {each.id for each in await self.open()}
        for id in sorted(spare, key=given.__getitem__)[:-_KEPT_ACKNOWLEDGEMENTS]:
            await self._store.delete_document(ACKNOWLEDGEMENTS, id)

    async def unacknowledge(self, situation: Situation) -> None:
        await self._store.delete_document(ACKNOWLEDGEMENTS, situation.id)

    async def feedback(self) -> dict[str, Feedback]:
        """By situation, the latest given first."""
        given = map(verdicts.unseal_feedback, (await self._store.documents(FEEDBACK)).values())
        return {each.situation: each for each in sorted(given, key=lambda each: -each.given_at)}

    async def give_feedback(self, situation: Situation, verdict: Verdict) -> None:
        given = await self.feedback()
        if situation.id not in given and len(given) >= verdicts.MOST_FEEDBACK:
            real = [id for id, each in given.items() if each.verdict == "real"]
            if not real:
                raise TooLarge(f"there are {len(given):,} false alarms already; undo some")
            await self._store.delete_document(FEEDBACK, real[-1])
        feedback = Feedback(
            situation.id, verdict, situation.summary, time.time(), situation.pattern
        )
        await self._store.put_document(FEEDBACK, situation.id, seal(feedback))
        if verdict == "false_alarm":
            await self.acknowledge(situation)
        elif situation.quieted_by is not None:
            await self._store.delete_document(FEEDBACK, situation.quieted_by)
        await self.loop.step(is_awaited=True)

    async def undo_feedback(self, id: str) -> None:
        if not await self._store.delete_document(FEEDBACK, id):
            raise NotFound(f"there is no feedback on situation {id!r:.60}")
        await self.loop.step(is_awaited=True)

    async def suspects(self, **filters: Any) -> tuple[list[Suspect], float | None]:
        """And the time of the oldest sign that is kept."""
        await self.catch_up()
        signs, wanted = await self._signs.current(), await self._span(Filters(**filters))
        suspects = await asyncio.to_thread(suspects_in, signs, wanted, self._service.head_of)
        return suspects, float(signs["time"].min()) if len(signs) else None

    async def surprise(self, by: str, points: int, **filters: Any) -> Surprise:
        await self.catch_up()
        signs, wanted = await self._signs.current(), await self._span(Filters(**filters))
        return await asyncio.to_thread(
            surprise_in, signs, wanted, by, points, self._service.head_of
        )

    async def _span(self, wanted: Filters) -> Filters:
        """By default, the hour up to the latest row."""
        until = wanted.until
        if until == math.inf:
            figures = [
                each.figures[each.facts["listed"]] for each in await self._service.catalogues()
            ]
            stamped, arrived = np.concatenate(
                [each[:, [TIMESTAMP, ARRIVED_AT]] for each in figures]
            ).T
            times = np.where(np.isnan(stamped), arrived, stamped)
            until = float(np.nanmax(times, initial=-math.inf))
            until = max(until if until > -math.inf else time.time(), wanted.since)
        since = until - _DEFAULT_SPAN if wanted.since == -math.inf else wanted.since
        return Filters(since=since, until=until, match=wanted.match, limit=wanted.limit)

    async def lesson(self) -> bytes:
        """What this worker's weigher has learned of each job and kin."""
        await self.catch_up()
        return await self.loop.ask(lesson_of)

    async def learn(self, lesson: bytes) -> None:
        check_lesson(lesson)
        await self._store.put_document(LESSONS, secrets.token_hex(8), lesson)
        await self.loop.step(is_awaited=True)


def _order(situation: Situation) -> tuple[float, str]:
    return situation.opened_at, situation.id
