"""Every series' lines, and the kins, metrics, instances and jobs that they belong to."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from bitspike.service.names import metric_of
from bitspike.shards.head import Head
from bitspike.situations.identity import Place, harm_of, key_of, kin_name, place_of
from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.records import Records
from bitspike_core.situations.attendance import INSTANCE, JOB, MISSED_SCRAPES, new_instance, new_job
from bitspike_core.situations.departures import LINE, Found, Tables, follow_rows, report_stale
from bitspike_core.situations.kins import KIN, WEEK, new_kin
from bitspike_core.situations.ripples import RIPPLES
from bitspike_core.situations.signs import SIGN
from bitspike_core.table.facts import TABLE_FIELDS
from bitspike_core.table.index import Index

Key = TypeVar("Key", bound=Hashable)

LAYOUTS = (JOB, INSTANCE, KIN, RIPPLES, LINE)

_ENROLMENT = LINE[
    [
        *("stream", "epoch", "kin", "ripples", "instance", "width", "field"),
        *("harm", "is_rate", "is_coarse"),
    ]
]
_MOST_RIPPLES = 2048
_KIN_FORGOTTEN_AFTER = 3 * WEEK
_FORGOTTEN_AFTER = 2 * 86_400


def _with_room(records: Records, size: int) -> Records:
    if size <= len(records):
        return records
    larger = np.zeros(2 * size, records.dtype)
    larger[: len(records)] = records
    return larger


class KeyedRecords(Generic[Key]):
    """Records, each of which is found by its key and known by its number."""

    def __init__(self, layout: np.dtype[np.void]) -> None:
        self.keys: list[Key] = []
        self.numbers: dict[Key, int] = {}
        self._room: Records = np.zeros(0, layout)

    @property
    def records(self) -> Records:
        return self._room[: len(self.keys)]

    def __getitem__(self, key: Key) -> np.void:
        record: np.void = self._room[self.numbers[key]]
        return record

    def number(self, key: Key, new: tuple[object, ...]) -> int:
        """`new` is its record, if it has none yet."""
        if (number := self.numbers.get(key)) is None:
            number = self.numbers[key] = len(self.keys)
            self._room = _with_room(self._room, number + 1)
            self._room[number] = new
            self.keys.append(key)
        return number

    def restore(self, keys: list[Key], records: Records) -> None:
        self.keys, self._room = keys, records
        self.numbers = {key: number for number, key in enumerate(keys)}


class LineRegistry:
    """Only the lines that depart are stored. The rest are made again from the streams' heads."""

    def __init__(self) -> None:
        self.jobs: KeyedRecords[str] = KeyedRecords(JOB)
        self.instances: KeyedRecords[tuple[str, str]] = KeyedRecords(INSTANCE)
        self.kins: KeyedRecords[int] = KeyedRecords(KIN)
        self.ripples: KeyedRecords[int] = KeyedRecords(RIPPLES)
        self._lines, self._used = np.zeros(0, LINE), 0
        self._firsts = Index()
        self._waiting: dict[tuple[int, int], np.void] = {}
        """Lines that depart, by stream and field, until their streams are enrolled again."""

    def clocks(self) -> dict[str, float]:
        """Each job's latest time."""
        return dict(zip(self.jobs.keys, self.jobs.records["clock"].tolist(), strict=True))

    def firsts(self, ids: Ints) -> Ints:
        """Each stream's first line, or -1 if it has not been enrolled."""
        return self._firsts.slots(ids)

    def lines_of(self, stream: int) -> Records:
        if (first := self._firsts.slot_of.get(stream)) is None:
            return self._lines[:0]
        return self._lines[first : first + int(self._lines[first]["width"])]

    def dismiss(self, stream: int) -> None:
        lines = self.lines_of(stream)
        for field, line in enumerate(lines):
            if line["rows"] or line["wary_rows"]:
                self._waiting[stream, field] = line.copy()
        lines["rows"] = lines["wary_rows"] = 0
        self._firsts.pop(stream)

    def forget(self, stream: int) -> None:
        """After it has been dismissed."""
        for field in range(TABLE_FIELDS):
            self._waiting.pop((stream, field), None)

    def enrol(self, head: Head, time: float) -> Place:
        place, kin = place_of(head.labels), kin_name(head.name, head.labels)
        job = self.jobs.number(place.job, new_job(time))
        instance = self.instances.number((place.job, place.instance), new_instance(job))
        job_first = self.jobs[place.job]["first"]
        metric, width = metric_of(head.name), len(head.fields)
        self._firsts.put(head.id, first := self._used)
        self._used += width
        self._lines = lines = _with_room(self._lines, self._used)
        for field, (name, kind) in enumerate(head.fields):
            key = key_of(kin, name, kind == "counter")
            number = self.kins.number(key, new_kin(key, job, job_first))
            earlier = self._waiting.pop((head.id, field), None)
            if earlier is not None and earlier["kin"] == number:
                lines[first + field] = earlier
            harm = harm_of(head.name, head.labels, name)
            is_rate = kind == "counter" or name == "rate" or metric.endswith("rate")
            ripples = self._ripples_number(place.job, metric, name)
            where = head.id, head.epoch, number, ripples, instance, width, field
            lines.view(_ENROLMENT)[first + field] = *where, harm, is_rate, name == "p99"
        return place

    def _ripples_number(self, *name: str) -> int:
        if (key := key_of(*name)) in self.ripples.numbers or len(self.ripples.keys) < _MOST_RIPPLES:
            return self.ripples.number(key, (key, 0, 0, 0))
        return -1

    def follow(self, firsts: Ints, width: int, counted: Floats, rows: Floats) -> Found:
        """What the kernel finds in these rows."""
        values = len(rows) * width
        found = Found(
            np.empty(2 * values, LINE),
            np.empty(values, SIGN),
            np.empty(len(rows), np.int64),
            np.empty(len(rows)),
            np.zeros(3, np.int64),
        )
        tables = Tables(
            self._lines, self.kins.records, self.ripples.records, self.instances.records
        )
        follow_rows(tables, firsts, width, counted, rows, found)
        reports, signs, visits = found.counts
        return found._replace(
            reports=found.reports[:reports].copy(),
            signs=found.signs[:signs].copy(),
            visitors=found.visitors[:visits].copy(),
            visit_times=found.visit_times[:visits].copy(),
        )

    def stale(self) -> Records:
        """Reports of the departures whose series have stopped."""
        kins, clocks = self.kins.records, self.jobs.records["clock"]
        waiting = np.array([*self._waiting.values()], LINE)
        enrolled = self._lines[: self._used]
        reports = [report_stale(lines, kins, clocks) for lines in (enrolled, waiting)]
        self._waiting = dict(zip(self._waiting, waiting, strict=True))
        return np.concatenate(reports)

    def state(self) -> State:
        """Without the lines, kins and instances that have long been gone."""
        jobs, instances, kins = self.jobs.records, self.instances.records, self.kins.records
        lines = self._lines[: self._used]
        lines = lines[(lines["rows"] > 0) | (lines["wary_rows"] > 0)]
        lines = np.concatenate([lines, np.array([*self._waiting.values()], LINE)])
        gone_before = jobs["clock"] - _FORGOTTEN_AFTER
        unseen = gone_before[kins["job"][lines["kin"]]] - lines["seen"]
        lines = lines[~(unseen > MISSED_SCRAPES * lines["interval"])]
        is_here = ~instances["is_silent"] | (instances["last"] >= gone_before[instances["job"]])
        is_used = np.isin(np.arange(len(kins)), lines["kin"])
        is_used |= kins["week"] * WEEK >= jobs["clock"][kins["job"]] - _KIN_FORGOTTEN_AFTER
        lines["kin"] = (is_used.cumsum() - 1)[lines["kin"]]
        return {
            "jobs": (self.jobs.keys, jobs),
            "instances": (
                [key for key, kept in zip(self.instances.keys, is_here, strict=True) if kept],
                instances[is_here],
            ),
            "kins": kins[is_used],
            "ripples": self.ripples.records,
            "lines": lines,
        }

    def restore(self, state: State) -> None:
        self.jobs.restore(*state["jobs"])
        keys, instances = state["instances"]
        self.instances.restore([*map(tuple, keys)], instances)
        self.kins.restore(state["kins"]["key"].tolist(), state["kins"])
        self.ripples.restore(state["ripples"]["key"].tolist(), state["ripples"])
        self._waiting = {(int(each["stream"]), int(each["field"])): each for each in state["lines"]}
