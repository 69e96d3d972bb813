"""The duty of feeding the journals to the weigher, and of committing what comes of that."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from bitspike.errors import DamagedState, Unavailable
from bitspike.service.patterns import METRIC_LABEL
from bitspike.service.service import Service
from bitspike.shards.changes import Change, ChangeWrite
from bitspike.shards.claims import Claims, Hold
from bitspike.shards.notices import Kind, SituationNotice
from bitspike.shards.records import seal
from bitspike.shards.situations import Situation
from bitspike.situations import storage
from bitspike.situations.cursor import JournalCursor
from bitspike.situations.lessons import LESSONS, apply_lesson, unseal_lesson
from bitspike.situations.lone import lone_situation
from bitspike.situations.verdicts import ACKNOWLEDGEMENTS, FEEDBACK, FalseAlarms, unseal_feedback
from bitspike.situations.weigher import Unsaved, Weigher
from bitspike.store.contract import EMPTY

Answer = TypeVar("Answer")

_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
"""Meanwhile the journals' new records wait in memory."""
_DOCUMENT_SECONDS = 1.0
_SAVED_BYTES_A_SECOND, _SAVED_BYTES_A_ROW = 200_000, 2
_LEAST_SAVE_SECONDS, _IDLE_SAVE_SECONDS = 0.4, 2.0
_RENEW_SECONDS = 86_400
"""Then the weigher is made again from its state, which leaves out what is long gone."""

_logger = logging.getLogger(__name__)


class WeighingLoop:
    """Every worker has one, and the one with the lease runs it."""

    def __init__(self, service: Service, mirror: storage.SituationMirror) -> None:
        self._service, self._mirror = service, mirror
        self._turn = asyncio.Lock()
        self._tenure: _Tenure | None = None

    async def run(self) -> None:
        await self._service.catalogues()
        tenure = _Tenure(self._service, self._mirror)
        try:
            await tenure.load()
            self._tenure = tenure
            while await self.step():
                await asyncio.sleep(0 if tenure.is_far_behind else tenure.pause)
        except asyncio.CancelledError:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(5):
                    await self.step(is_awaited=True)
            raise
        finally:
            self._tenure = None
            tenure.close()
        raise Unavailable("situations must be loaded again")

    async def step(self, is_awaited: bool = False) -> bool:
        """Weigh what has come. False unless this worker keeps the duty, and all went well."""
        # A step that was cut short would leave the weigher half changed.
        return await asyncio.shield(self._step(is_awaited))

    async def _step(self, is_awaited: bool) -> bool:
        async with self._turn:
            if (tenure := self._tenure) is None:
                return False
            is_sound = False
            try:
                with suppress(Unavailable):
                    is_sound = await tenure.step(is_awaited)
            finally:
                if not is_sound and self._tenure is tenure:
                    self._tenure = None
            return is_sound

    async def ask(self, question: Callable[[Weigher], Answer]) -> Answer:
        await self.step(is_awaited=True)
        async with self._turn:
            if self._tenure is None:
                raise Unavailable("another worker is weighing the situations")
            return question(self._tenure.weigher)


class _Tenure:
    """One unbroken spell of the duty."""

    def __init__(self, service: Service, mirror: storage.SituationMirror) -> None:
        self._service, self._mirror, self._home = service, mirror, service.journals[0]
        # If another worker saves after this, the claim is spoiled, and nothing here is committed.
        self._hold = Hold()
        self._hold.claims = Claims(storage.STATE)
        self._claim = self._hold.claims.tobytes()
        self._home.holds.append(self._hold)
        self._cursors: list[JournalCursor] = []
        self.pause = _PAUSE
        self._is_fed = self._has_passed = False
        self._rows = self._state_bytes = 0
        self._saved_at = self._save_seconds = self._read_at = 0.0
        self._renewed_at = time.monotonic()
        self._feedback: dict[str, bytes] = {}

    @property
    def is_far_behind(self) -> bool:
        return any(cursor.is_far_behind for cursor in self._cursors)

    def close(self) -> None:
        self._home.holds.remove(self._hold)
        for cursor in self._cursors:
            cursor.close()

    async def load(self) -> None:
        journals, self.weigher = self._service.journals, Weigher(self._service.head_of)
        try:
            self._progress = await storage.read_progress(self._home)
            if stored := await storage.read_snapshot(self._home, storage.STATE):
                await asyncio.to_thread(self._restore, storage.unseal_state(stored))
        except DamagedState as error:
            _logger.error("Situations start afresh: %s", error)
            await self._start_afresh()
        versions = self._progress.versions or [EMPTY] * len(journals)
        self._cursors = [*map(JournalCursor, journals, versions)]
        await self._adopt_incidents()

    async def _adopt_incidents(self) -> None:
        """An upgrade or an import brings open incidents of which no journal tells."""
        known = await self._mirror.current()
        for catalogue in await self._service.catalogues():
            for head in (catalogue.heads[slot] for slot in catalogue.slot_of.values()):
                record = head.incident
                if record and METRIC_LABEL not in head.labels and record.id not in known:
                    self.weigher.unsaved.situations[record.id] = lone_situation(record)

    def _restore(self, state: bytes) -> None:
        self.weigher, self._state_bytes = Weigher.restored(state, self._service.head_of), len(state)
        self._feedback, self._read_at, self._renewed_at = {}, 0.0, time.monotonic()

    async def _start_afresh(self) -> None:
        """Nothing would ever resolve the situations that were open."""
        unsaved, now, self._is_fed = self.weigher.unsaved, time.time(), True
        versions = [journal.version for journal in self._service.journals]
        self._progress = storage.Progress(versions, await storage.read_ends(self._home))
        for id, (_, situation) in (await self._mirror.current()).items():
            if situation.state == "open" and situation.incident is None:
                ended = replace(situation, state="resolved", resolved_at=now, resolution="reset")
                unsaved.situations[id] = ended
                unsaved.notices.append(SituationNotice(f"{id}-reset", "resolved", now, ended))

    async def step(self, is_awaited: bool) -> bool:
        if is_awaited or time.monotonic() > self._read_at + _DOCUMENT_SECONDS:
            await self._read_documents()
        targets = [cursor.journal.version[0] for cursor in self._cursors]
        await self._weigh(is_awaited)
        while is_awaited and any(
            cursor.version[0] < target and cursor.is_behind
            for cursor, target in zip(self._cursors, targets, strict=True)
        ):
            await self._weigh(is_awaited)
        return not self._hold.spoiled and (not self._is_due(is_awaited) or await self._save())

    async def _read_documents(self) -> None:
        store, weigher, self._read_at = self._service.store, self.weigher, time.monotonic()
        if (feedback := await store.documents(FEEDBACK)) != self._feedback:
            weigher.judge.false_alarms = FalseAlarms(map(unseal_feedback, feedback.values()))
            self._feedback = feedback
        weigher.acknowledged = set(await store.documents(ACKNOWLEDGEMENTS))
        if news := weigher.lone.acknowledge(weigher.acknowledged):
            known, now = await self._mirror.current(), time.time()
            for situation in (known[id][1] for id in news if id in known):
                kind: Kind = (
                    "acknowledged" if situation.id in weigher.acknowledged else "unacknowledged"
                )
                id = f"{situation.id}-{now:.3f}-{kind}"
                weigher.unsaved.notices.append(SituationNotice(id, kind, now, situation))
        for key, lesson in (await store.documents(LESSONS)).items():
            apply_lesson(weigher, unseal_lesson(lesson))
            self._is_fed = True
            if await self._save():
                await store.delete_document(LESSONS, key)

    async def _weigh(self, is_awaited: bool) -> None:
        read = []
        for shard, cursor in enumerate(self._cursors):
            whole_through = self._service.deliveries.whole_through(shard)
            read += await cursor.read(math.inf if is_awaited else whole_through)
        changes = [change for _, change in read]
        self._has_passed |= any(record.claims != self._claim for record, _ in read)
        if any(change.has_evidence for change in changes):
            self._is_fed = True
            self._rows += sum(len(scored.ids) // 8 for each in changes for scored in each.scored)
            await asyncio.to_thread(self._take, changes)
        else:
            self._take(changes)

    def _take(self, changes: list[Change]) -> None:
        started = time.thread_time()
        try:
            self.weigher.take(changes, time.time())
        except Exception:
            # Reading the same records again would fail again, and hold up every later page.
            _logger.exception("Some rows could not be weighed")
        # A step's cost is partly that of all open situations, so long ones are spaced out.
        self.pause = min(max(time.thread_time() - started, _PAUSE), _LONGEST_PAUSE)

    def _is_due(self, is_awaited: bool) -> bool:
        """A large state is saved less often, unless someone is to be told or is waiting."""
        unsaved, waited = self.weigher.unsaved, time.monotonic() - self._saved_at
        if not (self._is_fed or unsaved.situations or unsaved.notices):
            return self._has_passed and waited > _IDLE_SAVE_SECONDS
        owed = (self._state_bytes - _SAVED_BYTES_A_ROW * self._rows) / _SAVED_BYTES_A_SECOND
        least = 10 * self._save_seconds if unsaved.notices else max(owed, _LEAST_SAVE_SECONDS)
        return is_awaited or waited >= least

    async def _save(self) -> bool:
        started, progress = time.thread_time(), self._progress
        unsaved, self.weigher.unsaved = self.weigher.unsaved, Unsaved()
        write, state = ChangeWrite(self._claim, events=[*map(seal, unsaved.notices)]), b""
        if self._is_fed or unsaved.situations or unsaved.notices:
            state = self.weigher.packed()
            write.snapshots.append((storage.STATE, seal(state)))
            self._state_bytes, self._save_seconds = len(state), time.thread_time() - started
        if unsaved.signs:
            progress.append(write, storage.SIGNS, b"".join(unsaved.signs))
        if unsaved.situations:
            kept = await self._carried_forward() | unsaved.situations
            progress.append(write, storage.SITUATIONS, seal([*kept.values()]))
        progress.versions = [cursor.version for cursor in self._cursors]
        write.snapshots.append((storage.PROGRESS, seal(progress)))
        if await self._home.commit([write.close()], self._hold) != [True]:
            return False
        self._service.feed.announce()
        self._is_fed = self._has_passed = False
        self._rows, self._saved_at = 0, time.monotonic()
        if state and self._saved_at > self._renewed_at + _RENEW_SECONDS:
            await asyncio.to_thread(self._restore, state)
        return True

    async def _carried_forward(self) -> dict[str, Situation]:
        """Now and then the log is cut. The open situations in that part are written again."""
        progress = self._progress
        cut = progress.ends.get(storage.SITUATIONS, 0) - storage.KEPT_BYTES * 3 // 4
        if cut < progress.kept_from + storage.KEPT_BYTES // 4:
            return {}
        progress.kept_from, known = cut, await self._mirror.current()
        return {
            id: each for id, (end, each) in known.items() if end <= cut and each.state == "open"
        }
