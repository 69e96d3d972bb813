"""A stream with no labels is its own scope: each of its incidents is a situation at once."""

import math
from collections.abc import Iterator

from msgspec import Struct

from bitspike.model.incidents import Severity
from bitspike.service.incident_search import span_of
from bitspike.shards.incidents import IncidentNotice, IncidentRecord
from bitspike.shards.notices import SituationNotice
from bitspike.shards.situations import Moment, Situation, Suspect, Trait
from bitspike.situations.identity import key_of
from bitspike.situations.notices import LONG_PAST_SECONDS
from bitspike.situations.verdicts import FalseAlarms


def trait_of_incident(record: IncidentRecord) -> Trait:
    incident = record.incident
    observed, expected = incident.observed, incident.expected
    change = observed - expected if isinstance(observed, float) and expected is not None else 0.0
    return Trait(
        key=key_of(record.stream, incident.field),
        stream=record.stream,
        field=incident.field,
        direction="down" if change < 0 else "up",
        observed=observed,
        distance=abs(change),
    )


class LoneStreams(Struct):
    """What must be remembered of their open incidents, by id."""

    quieted: dict[str, str] = {}
    """With the false alarm that each is like."""
    told: dict[str, Severity] = {}
    acknowledged: set[str] = set()

    def acknowledge(self, ids: set[str]) -> list[str]:
        """These are now all that are acknowledged. Returns those of which that is news."""
        before, self.acknowledged = self.acknowledged, ids & self.told.keys()
        return sorted((self.acknowledged ^ before) & self.told.keys())

    def weigh(
        self, notices: list[IncidentNotice], false_alarms: FalseAlarms
    ) -> Iterator[tuple[Situation, SituationNotice | None]]:
        """For the notices of one record of the journal."""
        # An uploaded history's old incidents are over before anyone could be told of them.
        past = {
            record.id
            for record in (notice.record for notice in notices if notice.kind == "resolved")
            if record.updated_at - (span_of(record)[1] or math.inf) > LONG_PAST_SECONDS
            and record.updated_at == record.detected_at
        }
        for notice in notices:
            record, kind, id = notice.record, notice.kind, notice.record.id
            if kind != "resolved":
                self.quieted.pop(id, None)
                if like := false_alarms.like(trait_of_incident(record)):
                    self.quieted[id] = like
            situation = lone_situation(record, self.quieted.get(id))
            is_silent = id in past or (id in self.quieted and id not in self.told)
            if kind == "resolved":
                self.quieted.pop(id, None)
                self.told.pop(id, None)
            elif is_silent or self.told.get(id) == situation.severity:
                is_silent = True
            else:
                self.told[id] = situation.severity
            told = SituationNotice(notice.id, kind, notice.at, situation)
            yield situation, None if is_silent else told


def lone_situation(record: IncidentRecord, quieted_by: str | None = None) -> Situation:
    incident, (opened_at, resolved_at) = record.incident, span_of(record)
    is_critical = incident.severity == "critical" and quieted_by is None
    is_at_once = incident.row in (None, incident.opened_row)
    worst_at = opened_at if is_at_once else incident.at or record.updated_at
    timeline = [Moment(opened_at, "opened", incident.explanation if is_at_once else "A warning.")]
    if not is_at_once:
        timeline.append(
            Moment(min(worst_at, resolved_at or worst_at), "escalated", incident.explanation)
        )
    if resolved_at is not None:
        ending = f"Resolved: {incident.resolution}.".replace("_", " ")
        timeline.append(Moment(resolved_at, "resolved", ending))
    suspect = Suspect(
        stream=record.stream,
        labels=record.labels,
        field=incident.field,
        bits=round(incident.score, 1),
        explanation=incident.explanation,
        count=1,
        streams=[record.stream],
        since=opened_at,
        observed=incident.observed,
        expected=incident.expected,
    )
    return Situation(
        id=record.id,
        state=incident.state,
        severity="critical" if is_critical else "warning",
        summary=f"{record.stream}: {incident.explanation}",
        started_at=opened_at,
        opened_at=opened_at,
        escalated_at=timeline[not is_at_once].at if is_critical else None,
        resolved_at=resolved_at,
        resolution=incident.resolution,
        detected_at=record.detected_at,
        updated_at=record.updated_at,
        labels=record.labels,
        series=1,
        suspects=[suspect],
        notes=[],
        timeline=timeline,
        pattern=[trait_of_incident(record)],
        quieted_by=quieted_by,
        incident=record,
    )
