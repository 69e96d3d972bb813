"""Incidents as the server keeps them, and the notices that report their changes."""

import secrets
from typing import Any, Literal

import msgspec
from msgspec import Struct

from bitspike.model.incidents import Event, Incident
from bitspike.shards.records import Unsealer, seal
from bitspike.store.contract import StoredIncident


class IncidentReply(Incident, frozen=True, kw_only=True):
    """An incident as replies to observations give it, and where and when it happened."""

    uid: str
    stream: str
    labels: dict[str, str]
    detected_at: float
    updated_at: float


class IncidentRecord(Struct, frozen=True):
    id: str
    """Unique in the store, and in order of detection."""
    stream: str
    labels: dict[str, str]
    detected_at: float
    """By the server's clock, like `updated_at`. The incident's own times are its rows'."""
    updated_at: float
    incident: Incident

    def to_reply(self) -> IncidentReply:
        return IncidentReply(
            uid=self.id,
            stream=self.stream,
            labels=self.labels,
            detected_at=self.detected_at,
            updated_at=self.updated_at,
            **msgspec.structs.asdict(self.incident),
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self.to_reply()))

    def to_stored(self) -> StoredIncident:
        return StoredIncident(self.stream, self.id, self.incident.state, seal(self))


class IncidentNotice(Struct, frozen=True):
    kind: Literal["opened", "escalated", "resolved"]
    record: IncidentRecord
    is_weighed: bool = False
    """False in an event that was stored with no situation to stand for it."""

    @property
    def id(self) -> str:
        """The same each time the notice is read. An incident has at most one of each kind."""
        return f"{self.record.id}-{self.kind}"

    @property
    def at(self) -> float:
        return self.record.updated_at


unseal_incident = Unsealer(IncidentRecord, "an incident")


def report(
    stream: str,
    labels: dict[str, str],
    record: IncidentRecord | None,
    events: list[Event],
    now: float,
) -> tuple[list[IncidentNotice], IncidentRecord | None]:
    """`record` is the stream's open incident. Returns the notices, and the open incident after."""
    notices = []
    for event in events:
        if record is None:
            uid = f"{int(now * 1e6):014x}{event.incident.id:08x}{secrets.token_hex(5)}"
            changed = IncidentRecord(uid, stream, labels, now, now, event.incident)
        else:
            changed = IncidentRecord(
                record.id, stream, labels, record.detected_at, now, event.incident
            )
        notices.append(IncidentNotice(event.kind, changed, is_weighed=True))
        record = None if event.kind == "resolved" else changed
    return notices, record
