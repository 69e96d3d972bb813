"""Incidents as the server keeps them, and the notices that report their changes."""

import secrets
from typing import Any, Literal

import msgspec
from msgspec import Struct

from bitspike.model.incidents import Incident
from bitspike.service.records import Unsealer, seal
from bitspike.store.contract import StoredIncident


class IncidentRecord(Struct, frozen=True):
    id: str
    """Unique in the store, and in order of detection."""
    stream: str
    labels: dict[str, str]
    detected_at: float
    """By the server's clock, like `updated_at`. The incident's own times are its rows'."""
    updated_at: float
    incident: Incident

    def to_dict(self) -> dict[str, Any]:
        """The incident as replies to observations give it, and where and when it happened."""
        return {
            "uid": self.id,
            "stream": self.stream,
            "labels": self.labels,
            "detected_at": self.detected_at,
            "updated_at": self.updated_at,
            **msgspec.to_builtins(self.incident),
        }

    def to_stored(self) -> StoredIncident:
        return StoredIncident(self.id, self.incident.state, seal(self))


class Notice(Struct, frozen=True):
    kind: Literal["opened", "escalated", "resolved"]
    record: IncidentRecord

    @property
    def id(self) -> str:
        """The same each time the notice is read. An incident has at most one of each kind."""
        return f"{self.record.id}-{self.kind}"

    @property
    def at(self) -> float:
        return self.record.updated_at


unseal_incident = Unsealer(IncidentRecord, "an incident")
unseal_notice = Unsealer(Notice, "an event")


def new_incident_id(now: float, incident: Incident) -> str:
    return f"{int(now * 1e6):014x}{incident.id:08x}{secrets.token_hex(5)}"
