"""From the journal's records to signs, situations and notices. It has no store and no clock."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby

import msgspec
import numpy as np

from bitspike.packing import pack, unpacker
from bitspike.service.names import id_of
from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.changes import Change, Scored
from bitspike.shards.head import Head
from bitspike.shards.incidents import IncidentNotice
from bitspike.shards.notices import SituationNotice
from bitspike.shards.situations import Situation
from bitspike.situations.cases import Case
from bitspike.situations.evidence import Departure
from bitspike.situations.identity import place_of
from bitspike.situations.jobs import JobProfile
from bitspike.situations.judge import Judge
from bitspike.situations.links import Links
from bitspike.situations.lone import LoneStreams
from bitspike.situations.notices import news_of, notice_of, situation_of
from bitspike.situations.registry import LAYOUTS, LineRegistry
from bitspike.situations.tracker import OF_INSTANCE, SILENCE_BITS, DepartureTracker
from bitspike_core.arrays import State
from bitspike_core.situations.attendance import take_attendance
from bitspike_core.situations.departures import Found
from bitspike_core.situations.signs import NO_FIELD, SIGN, signs_of_deletion
from bitspike_core.table.facts import TABLE_FIELDS
from bitspike_core.table.rows import FIELD_SIZE, FIRST_FIELD, TIME

_LATE_SECONDS, _MOST_ENDED = 120.0, 10_000
"""By the server's clock: how long what has ended waits for evidence that belongs with it."""
_IDLE_SECONDS = 600.0

_unpack = unpacker(LAYOUTS)

Event = tuple[float, Callable[[], list[Departure]]]


@dataclass
class Unsaved:
    signs: list[bytes] = field(default_factory=list)
    situations: dict[str, Situation] = field(default_factory=dict)
    notices: list[SituationNotice] = field(default_factory=list)


class Weigher:
    def __init__(self, head_of: Callable[[int], Head | None]) -> None:
        self.unsaved = Unsaved()
        """Since the caller last replaced it."""
        self.acknowledged: set[str] = set()
        self.registry, self.jobs, self.lone = LineRegistry(), dict[str, JobProfile](), LoneStreams()
        self._links = Links(self.registry, self.jobs)
        self.judge = Judge(self._links)
        self._stored_head, self._new_heads = head_of, dict[int, Head]()
        self._tracker = DepartureTracker(self.registry, self._links, self._head_of)
        self._ended: deque[tuple[float, Departure | Case]] = deque()
        self._started_at = math.nan

    def _head_of(self, stream: int) -> Head | None:
        return self._new_heads.get(stream) or self._stored_head(stream)

    def take(self, changes: Iterable[Change], now: float) -> None:
        self.judge.now, self._new_heads = now, {}
        self._started_at = now if math.isnan(self._started_at) else self._started_at
        found: list[Found] = []
        notices: list[IncidentNotice] = []
        deleted: list[int] = []
        for change in changes:
            for stream in change.deleted:
                self._dismiss(stream)
                self.registry.forget(stream)
            if change.deleted:
                deleted += change.deleted
                self.unsaved.signs.append(signs_of_deletion(change.deleted).tobytes())
            for head in change.heads:
                if METRIC_LABEL in head.labels:
                    self._note_head(head)
            found += map(self._follow, change.scored + change.drafted)
            self.unsaved.signs += [change.signs] if change.signs else []
            notices += [each for each in change.notices if METRIC_LABEL in each.record.labels]
            lone = [each for each in change.notices if METRIC_LABEL not in each.record.labels]
            for situation, notice in self.lone.weigh(lone, self.judge.false_alarms) if lone else ():
                self.unsaved.situations[situation.id] = situation
                self.unsaved.notices += [notice] if notice else []
        self._judge(sorted(self._events(found, notices, now), key=lambda event: event[0]))
        if deleted:
            self.judge.lose(self._tracker.end_streams(set(deleted)), self.registry.clocks())
        self._tell(now)
        self._forget(now)

    def _note_head(self, head: Head) -> None:
        self._new_heads[head.id], lines = head, self.registry.lines_of(head.id)
        if len(lines) and (lines[0]["epoch"], len(lines)) != (head.epoch, len(head.fields)):
            self._dismiss(head.id)

    def _dismiss(self, stream: int) -> None:
        if len(self.registry.lines_of(stream)):
            self._count_lines(stream, -1)
            self.registry.dismiss(stream)

    def _count_lines(self, stream: int, sign: int) -> None:
        lines = self.registry.lines_of(stream)
        name, _ = self.registry.instances.keys[lines[0]["instance"]]
        job = self.jobs.get(name) or self.jobs.setdefault(name, JobProfile())
        job.threshold.lines += sign * len(lines)
        job.harm_threshold.lines += sign * int(np.count_nonzero(lines["harm"]))

    def _follow(self, scored: Scored) -> Found:
        ids, counted, rows = scored.unpacked
        firsts, width = self.registry.firsts(ids), (scored.size - FIRST_FIELD) // FIELD_SIZE
        if len(strangers := np.flatnonzero(firsts < 0)):
            starts = rows[(counted[:, 0].cumsum() - counted[:, 0]).astype(np.int64), TIME]
            for member in strangers.tolist():
                head = self._head_of(ids.item(member))
                if (
                    head is not None
                    and 0 < len(head.fields) == width <= TABLE_FIELDS
                    and METRIC_LABEL in head.labels
                ):
                    self._enrol(head, starts.item(member))
            firsts = self.registry.firsts(ids)
        found = self.registry.follow(firsts, width, counted, rows)
        self.unsaved.signs += [found.signs.tobytes()] if len(found.signs) else []
        return found

    def _enrol(self, head: Head, time: float) -> None:
        if time == time:
            place = self.registry.enrol(head, time)
            self._count_lines(head.id, 1)
            self.jobs[place.job].note_versions(head.labels, time)
            instance, spokesmen = (place.job, place.instance), self._tracker.spokesmen
            if head.labels[METRIC_LABEL] == "up" or instance not in spokesmen:
                spokesmen[instance] = head

    def _events(
        self, found: list[Found], notices: list[IncidentNotice], now: float
    ) -> Iterator[Event]:
        tracker, registry = self._tracker, self.registry
        times = np.concatenate([np.empty(0), *(each.visit_times for each in found)])
        visitors = np.concatenate([np.empty(0, np.int64), *(each.visitors for each in found)])
        order = times.argsort(kind="stable")
        tables = registry.jobs.records, registry.instances.records
        news = take_attendance(*tables, visitors[order], times[order], now)
        for time, kind, number, last in news.tolist():
            yield time, partial(tracker.of_attendance, time, int(kind), int(number), last)
        for line in chain(*(each.reports for each in found), registry.stale() if found else ()):
            yield float(line["last"]), partial(tracker.of_line, line)
        for notice in notices:
            incident, job = notice.record.incident, place_of(notice.record.labels).job
            if job in self.jobs:
                clock = float(registry.jobs[job]["clock"])
                at = incident.resolved_at if notice.kind == "resolved" else incident.at
                time = min(at or clock, clock)
                yield time, partial(tracker.of_notice, notice, time)

    def _judge(self, events: list[Event]) -> None:
        clocks = self.registry.clocks()
        self._links.relations.clear()
        for time, at_once in groupby(events, key=lambda event: event[0]):
            self.judge.settle(clocks, time)
            self._consider([each for _, happen in at_once for each in happen()], float(time))
        for departure in self._tracker.accept_silences(clocks):
            self._consider([departure], departure.ended or 0.0)
        self.judge.settle(clocks)

    def _consider(self, reported: list[Departure], time: float) -> None:
        self.judge.consider(reported, time)
        for each in reported:
            if each.index == OF_INSTANCE and (each.ended is None or each.resolution == "withdrawn"):
                self._add_silence_sign(each, SILENCE_BITS if each.ended is None else -SILENCE_BITS)

    def _add_silence_sign(self, silence: Departure, score: float) -> None:
        sign = id_of(silence.stream), silence.began, math.nan, math.nan, 0.0, score, NO_FIELD
        self.unsaved.signs.append(np.array([sign], SIGN).tobytes())

    def _tell(self, now: float) -> None:
        judge = self.judge
        for case in [*judge.open]:
            job = self.registry.jobs[case.job]
            heard_at = max(float(job["heard_at"]), self._started_at)
            is_asked = any(each.index < 0 and each.ended is None for each in case.members)
            if now - heard_at > max(_IDLE_SECONDS, 3 * case.interval) and not is_asked:
                judge.close(case, float(job["clock"]), "idle")
        for case in {**judge.open, **judge.touched}:
            clock = float(self.registry.jobs[case.job]["clock"])
            kinds = news_of(case, clock, now, case.id in self.acknowledged)
            if kinds or case in judge.touched:
                situation = situation_of(case, clock, now, self.jobs, self.registry)
                self.unsaved.situations[case.id] = situation
                self.unsaved.notices += [notice_of(case, kind, situation, now) for kind in kinds]
            if case.resolved_at is not None:
                self._ended.append((now, case))
        judge.touched.clear()

    def _forget(self, now: float) -> None:
        ended, cases = self._ended, self.judge.cases
        ended += [(now, departure) for departure in self._tracker.ended]
        self._tracker.ended.clear()
        while ended and (len(ended) > _MOST_ENDED or ended[0][0] < now - _LATE_SECONDS):
            _, each = ended.popleft()
            if isinstance(each, Departure):
                self._tracker.forget(each)
            elif each.resolved_at is not None:
                cases.pop(each.id, None)

    def packed(self) -> bytes:
        cases = [*self.judge.open]
        members = {member for case in cases for member in case.members}
        others = [each for each in self._tracker.lasting.values() if each not in members]
        spokesmen = [head.id for head in self._tracker.spokesmen.values()]
        plain = PlainState(self.jobs, self.lone, cases, others, spokesmen)
        return pack({"registry": self.registry.state(), "plain": msgspec.msgpack.encode(plain)})

    @classmethod
    def restored(cls, packed: bytes, head_of: Callable[[int], Head | None]) -> "Weigher":
        weigher = cls(head_of)
        weigher._restore(_unpack(packed))
        return weigher

    def _restore(self, state: State) -> None:
        self.registry.restore(state["registry"])
        plain = msgspec.msgpack.decode(state["plain"], type=PlainState)
        self.jobs |= plain.jobs
        for job in self.jobs.values():
            job.threshold.lines = job.harm_threshold.lines = 0
        self.lone = plain.lone
        for case in plain.cases:
            self.judge.cases[case.id], self.judge.open[case] = case, None
        for each in plain.departures + [each for case in plain.cases for each in case.members]:
            if each.ended is None:
                self._tracker.begin(each)
        for head in filter(None, map(self._stored_head, plain.spokesmen)):
            place = place_of(head.labels)
            if (place.job, place.instance) in self.registry.instances.numbers:
                self._tracker.spokesmen[place.job, place.instance] = head


class PlainState(msgspec.Struct):
    jobs: dict[str, JobProfile]
    lone: LoneStreams
    cases: list[Case]
    departures: list[Departure]
    spokesmen: list[int]
