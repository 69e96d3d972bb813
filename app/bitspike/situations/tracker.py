"""Departures from their three sources: lines' reports, attendance, and incidents that say more."""

import math
from collections.abc import Callable

import numpy as np

from bitspike.model.incidents import Incident
from bitspike.service.names import id_of
from bitspike.shards.head import Head, config_of
from bitspike.shards.incidents import IncidentNotice
from bitspike.situations.evidence import Departure, harm_done, lasting, size_of
from bitspike.situations.identity import Place, key_of, kin_name, place_of
from bitspike.situations.jobs import SURGE_SECONDS, JobProfile
from bitspike.situations.links import Links
from bitspike.situations.ranking import bits_of
from bitspike.situations.registry import LineRegistry
from bitspike.situations.thresholds import WARNING_SHARE
from bitspike.situations.wording import SILENCE
from bitspike_core.situations.attendance import JOINED, LATE, SETTLED_SCRAPES, SILENT
from bitspike_core.situations.departures import (
    ACCEPTED,
    FIRST_ROWS,
    LASTS,
    NO_HARM,
    OUTAGE,
    RETURNED,
    STALE,
    UNKNOWN_INTERVAL,
)

OF_INCIDENT, OF_INSTANCE = -1, -2
"""In place of a field's index."""
SILENCE_BITS = 100.0

_UNSEEN_VIEWS = {"absence", "floor", "limit", "max_bits"}
"""These find faults in values that may be well within their band."""
_ACCEPTED_SECONDS = 86_400.0
_RESOLUTIONS = {RETURNED: "recovered", ACCEPTED: "new_normal", STALE: "stale"}
_GROWING_ROWS = 32


class DepartureTracker:
    def __init__(
        self, registry: LineRegistry, links: Links, head_of: Callable[[int], Head | None]
    ) -> None:
        self.lasting: dict[tuple[int, int], Departure] = {}
        self.ended: list[Departure] = []
        """Since the caller last emptied this."""
        self._ended_lately: set[Departure] = set()
        self._stale: dict[tuple[int, int], Departure] = {}
        self.spokesmen: dict[tuple[str, str], Head] = {}
        """A series of each instance, by job and instance."""
        self._registry, self._links, self._jobs, self._head_of = (
            registry,
            links,
            links.jobs,
            head_of,
        )

    def begin(self, departure: Departure) -> Departure:
        self.lasting[departure.id, departure.index] = departure
        self._links.add(departure)
        return departure

    def end(self, departure: Departure, time: float, resolution: str) -> Departure:
        with self._links.changing(departure):
            departure.ended, departure.resolution = max(time, departure.began), resolution
        del self.lasting[departure.id, departure.index]
        self.ended.append(departure)
        self._ended_lately.add(departure)
        if resolution == "stale":
            self._stale[departure.id, departure.index] = departure
        return departure

    def forget(self, departure: Departure) -> None:
        """Some time after its end."""
        if departure in self._ended_lately:
            self._ended_lately.remove(departure)
            self._links.remove(departure)
            if self._stale.get(key := (departure.id, departure.index)) is departure:
                del self._stale[key]

    def _revive(self, key: tuple[int, int], began: float) -> Departure | None:
        """Its series had not stopped: its rows were only late."""
        if (departure := self._stale.pop(key, None)) is None or departure.began != began:
            return None
        with self._links.changing(departure):
            departure.ended = None
        self._ended_lately.remove(departure)
        self.lasting[key] = departure
        return departure

    def of_line(self, line: np.void) -> list[Departure]:
        key, time = (int(line["stream"]), int(line["field"])), float(line["last"])
        departure = self.lasting.get(key) or self._revive(key, float(line["began"]))
        if line["ending"] != LASTS:
            return [self.end(departure, time, _RESOLUTIONS[line["ending"]])] if departure else []
        usual, side = float(line["usual"]), int(line["side"])
        level, harm = usual + side * float(line["distance"]), harm_done(int(line["harm"]), side)
        is_new = departure is None
        if departure is None:
            head = self._head_of(key[0])
            if head is None or key[1] >= len(head.fields):
                return []
            departure = self._of_head(head, line)
        if 2 * line["repeats"] >= line["rows"] and "quantile" in departure.labels:
            harm = NO_HARM  # A summary repeats one slow event for as long as its window holds it.
        size = size_of(line, level, harm, departure.stream)
        if is_new:
            if not size:
                return []
            departure.harm, departure.is_sure = harm, harm == OUTAGE
            self.begin(departure)
        elif line["rows"] > _GROWING_ROWS and not harm:
            size = min(size, departure.size)  # By now the day's load has moved on from the band.
        if line["rows"] <= FIRST_ROWS or not (departure.level - level) * side > 0:
            departure.level = level
        if departure.harm != harm:
            with self._links.changing(departure):
                departure.harm = harm
        departure.size = size
        departure.bits = bits_of(
            float(line["bits"]), float(line["peak"]), usual, level, int(line["harm"])
        )
        departure.reweigh(time, size * lasting(int(line["rows"]), time - departure.began))
        return [departure]

    def _of_head(self, head: Head, line: np.void) -> Departure:
        index = int(line["field"])
        return Departure(
            id=head.id,
            index=index,
            stream=head.name,
            labels=head.labels,
            field=head.fields[index][0],
            place=place_of(head.labels),
            kin=self._registry.kins.keys[line["kin"]],
            began=float(line["began"]),
            is_rate=bool(line["is_rate"]),
            is_born=bool(line["is_born"]),
            interval=float(line["interval"]),
            usual=float(line["usual"]),
        )

    def of_attendance(self, time: float, kind: int, number: int, last: float) -> list[Departure]:
        name, instance = key = self._registry.instances.keys[number]
        job, interval = self._jobs[name], self._interval(key)
        if kind == SILENT:
            job.instances -= 1
            head = self.spokesmen.get(key)
            first = self._registry.instances[key]["first"]
            had_barely_begun = last - first < SETTLED_SCRAPES * interval
            if head is None or not instance or job.take_newcomer(last) or had_barely_begun:
                return []
            return [self.begin(self._silence(head, job, last + interval, time, interval))]
        job.instances += 1
        if kind != JOINED:
            silence = self.lasting.get((key_of(*key), OF_INSTANCE))
            if silence is not None and kind == LATE:
                return [self.end(silence, silence.began, "withdrawn")]
            return [self.end(silence, time, "recovered")] if silence else []
        if time > self._registry.jobs[name]["first"] + SETTLED_SCRAPES * interval:
            # The newcomer's rows may be weighed after later ones, which showed the silence.
            silences = self._links.kin_of(name, key_of(name, SILENCE), OUTAGE)
            lasting = silences.lasting_at(time + SURGE_SECONDS)
            if silence := next((each for each in lasting if each.ended is None), None):
                if time < silence.at:
                    return [self.end(silence, silence.began, "withdrawn")]
                return [self.end(silence, time, "replaced")]
            job.add_newcomer(time)
        return []

    def _interval(self, instance: tuple[str, str]) -> float:
        """Or that of any other in its job."""
        records = self._registry.instances.records
        own = self._registry.instances[instance]
        interval = float(own["interval"])
        if interval == math.inf:
            interval = float(records["interval"][records["job"] == own["job"]].min())
        return interval if interval < math.inf else UNKNOWN_INTERVAL

    @staticmethod
    def _silence(
        head: Head, job: JobProfile, began: float, time: float, interval: float
    ) -> Departure:
        place = place_of(head.labels)
        weight = WARNING_SHARE if job.is_elastic(time) else 1.0
        return Departure(
            id=key_of(place.job, place.instance),
            index=OF_INSTANCE,
            stream=head.name,
            labels=head.labels,
            field=None,
            place=place,
            kin=key_of(place.job, SILENCE),
            began=began,
            harm=OUTAGE,
            is_sure=True,
            sentence=SILENCE,
            interval=interval,
            at=time,
            bits=SILENCE_BITS,
            size=weight,
            weights=[(time, weight)],
        )

    def of_notice(self, notice: IncidentNotice, time: float) -> list[Departure]:
        record, incident = notice.record, notice.record.incident
        id = id_of(record.stream)
        if notice.kind == "resolved":
            resolution = incident.resolution or "recovered"
            is_from_outside = resolution not in ("recovered", "new_normal", "superseded")
            indexes = range(OF_INCIDENT, len(self._registry.lines_of(id)) if is_from_outside else 0)
            own = filter(None, (self.lasting.get((id, index)) for index in indexes))
            return [self.end(each, min(time, self.clock(each)), resolution) for each in own]
        place, head = place_of(record.labels), self._head_of(id)
        weight = _weight_of_incident(incident, head)
        if not weight or (place.job, place.instance) not in self._registry.instances.numbers:
            return []
        departure = self.lasting.get((id, OF_INCIDENT))
        departure = departure or self.begin(self._of_incident(notice, place, time))
        departure.sentence, departure.bits = incident.explanation, max(incident.score, 20.0)
        departure.size = weight
        departure.reweigh(time, weight)
        return [departure]

    def _of_incident(self, notice: IncidentNotice, place: Place, time: float) -> Departure:
        record = notice.record
        return Departure(
            id=id_of(record.stream),
            index=OF_INCIDENT,
            stream=record.stream,
            labels=record.labels,
            field=record.incident.field,
            place=place,
            kin=key_of(kin_name(record.stream, record.labels), record.incident.field),
            began=time,
            is_sure=True,
            interval=self._interval((place.job, place.instance)),
        )

    def clock(self, departure: Departure) -> float:
        return max(float(self._registry.jobs[departure.place.job]["clock"]), departure.at)

    def end_streams(self, deleted: set[int]) -> list[Departure]:
        """With the silences of the instances that they spoke for."""
        for each in [each for each in self.lasting.values() if id_of(each.stream) in deleted]:
            self.end(each, self.clock(each), "deleted")
        return [each for each in self.ended if id_of(each.stream) in deleted]

    def accept_silences(self, clocks: dict[str, float]) -> list[Departure]:
        """End those that have become the rule."""
        silences = [each for each in self.lasting.values() if each.index == OF_INSTANCE]
        old = (each for each in silences if clocks[each.place.job] > each.at + _ACCEPTED_SECONDS)
        return [self.end(each, each.at + _ACCEPTED_SECONDS, "new_normal") for each in old]


def _weight_of_incident(incident: Incident, head: Head | None) -> float:
    """Only for an alert that its owner asked for, or that no band shows."""
    views = {cause.view for cause in incident.causes[:1]}
    is_asked = incident.field is None or "max_bits" in views
    if head is not None and "duration" in views:
        config = config_of(head.config)
        durations = [config.min_duration, *(each.min_duration for each in config.fields.values())]
        is_asked |= any(durations)
    if is_asked or (views & _UNSEEN_VIEWS and incident.severity == "critical"):
        return 1.0
    return WARNING_SHARE if views & _UNSEEN_VIEWS else 0.0
