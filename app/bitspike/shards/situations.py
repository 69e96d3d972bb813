"""Situations as the server keeps them. Times are the rows', but for those that say otherwise."""

from typing import Literal

from msgspec import Struct

from bitspike.model.incidents import Severity
from bitspike.shards.incidents import IncidentRecord, IncidentReply

Verdict = Literal["false_alarm", "real"]


class Suspect(Struct, frozen=True, kw_only=True):
    """A series that changed, standing for all its siblings that changed alike."""

    stream: str
    labels: dict[str, str]
    field: str | None
    bits: float
    explanation: str
    count: int
    streams: list[str]
    """The first twenty of them."""
    since: float
    observed: float | str | None
    expected: float | None


class Moment(Struct, frozen=True):
    at: float
    kind: Literal["started", "opened", "escalated", "grew", "resolved"]
    text: str


class Trait(Struct, frozen=True, kw_only=True):
    """One part of a situation's pattern, by which its like is known again."""

    key: int
    """Stands for the field and its siblings."""
    stream: str
    field: str | None
    direction: Literal["up", "down"]
    observed: float | str | None
    distance: float
    """From the usual value."""
    count: int = 1


class _Shown(Struct, frozen=True, kw_only=True):
    id: str
    state: Literal["open", "resolved"]
    severity: Severity
    summary: str
    started_at: float
    opened_at: float
    escalated_at: float | None
    """When it became critical."""
    resolved_at: float | None
    resolution: str | None
    detected_at: float
    """By the server's clock, like `updated_at`."""
    updated_at: float
    labels: dict[str, str]
    series: int
    suspects: list[Suspect]
    notes: list[str]
    timeline: list[Moment]
    quieted_by: str | None
    """The false alarm that it is like, if it would otherwise be critical."""


class SituationReply(_Shown, frozen=True, kw_only=True):
    """Incidents that belong together, weighed together."""

    incident: IncidentReply | None
    acknowledged_at: float | None
    feedback: Verdict | None


class Situation(_Shown, frozen=True, kw_only=True):
    pattern: list[Trait]
    incident: IncidentRecord | None = None
    """Of a lone stream, each of whose incidents is a situation."""
    places: list[tuple[str, dict[str, str]]] = []
    """Further members' names and labels, until every job and instance has one among these."""

    def named_series(self) -> list[tuple[str, dict[str, str]]]:
        """What a pattern is matched against."""
        return [(suspect.stream, suspect.labels) for suspect in self.suspects] + self.places

    def to_reply(
        self, acknowledged_at: float | None = None, feedback: Verdict | None = None
    ) -> SituationReply:
        return SituationReply(
            incident=self.incident.to_reply() if self.incident else None,
            acknowledged_at=acknowledged_at,
            feedback=feedback,
            **{name: getattr(self, name) for name in _Shown.__struct_fields__},
        )
