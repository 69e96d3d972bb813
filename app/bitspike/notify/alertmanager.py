"""Keeps an Alertmanager's alerts in step with the open incidents."""

import math
from http import HTTPStatus
from itertools import islice
from typing import Any

import msgspec
import orjson
from pydantic import HttpUrl

from bitspike.notify.events import prometheus_labels, rfc3339, stream_page
from bitspike.notify.outbox import Message, Outbox
from bitspike.notify.settings import Alertmanager
from bitspike.shards.incidents import IncidentRecord, Notice

ALERT_NAME = "BitspikeIncident"
INCIDENT_LABEL = "bitspike_incident"
"""Alertmanager tells alerts apart by labels alone, and does not announce the same one twice."""

_MAX_ALERTS = 1000
"""In one request, and not yet delivered."""
_MISSED_RESENDS = 4
"""After this many, Alertmanager resolves an alert itself. Prometheus allows the same."""
_RESEND_RESOLVED = 300


class _Alert(msgspec.Struct):
    content: dict[str, Any]
    due: float = 0.0
    held_until: float | None = None
    """Set when Alertmanager first takes it. A shorter alert would resolve before it paged."""
    is_over: bool = False
    ended_at: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.content["annotations"]["incident"], self.content["labels"]["severity"]


class _Alerts(msgspec.Struct, tag=1):
    """The tag is the format's version."""

    by_key: dict[tuple[str, str], _Alert] = {}


class AlertmanagerOutbox(Outbox):
    def __init__(self, destination: Alertmanager, public_url: HttpUrl | None, state: bytes) -> None:
        self._destination = destination
        self._public_url = public_url
        stored = msgspec.msgpack.decode(state, type=_Alerts) if state else _Alerts()
        # A stored key may name the stream rather than the incident.
        self._alerts = {alert.key: alert for alert in stored.by_key.values()}
        firing = (alert for alert in self._alerts.values() if not alert.is_over)
        self._firing = {alert.content["labels"]["stream"]: alert for alert in firing}
        self._in_flight: list[tuple[str, str]] = []

    def state(self) -> bytes:
        return msgspec.msgpack.encode(_Alerts(self._alerts))

    def room(self) -> int:
        return _MAX_ALERTS - sum(alert.held_until is None for alert in self._alerts.values())

    def take(self, notice: Notice, now: float) -> None:
        record = notice.record
        if alert := self._firing.pop(record.stream, None):
            alert.is_over = True
            if alert.held_until is not None:
                alert.due = min(alert.due, alert.held_until)
        severity = record.incident.severity
        if notice.kind != "resolved" and self._destination.wants(
            record.stream, record.labels, severity
        ):
            alert = _Alert(self._content(record, min(notice.at, now)))
            self._alerts[alert.key] = self._firing[record.stream] = alert

    def due(self) -> float:
        return min((alert.due for alert in self._alerts.values()), default=math.inf)

    def message(self, now: float) -> Message:
        due = (key for key, alert in self._alerts.items() if alert.due <= now)
        self._in_flight = list(islice(due, _MAX_ALERTS))
        expiry = now + _MISSED_RESENDS * self._destination.resend_every
        posted = []
        for key in self._in_flight:
            alert = self._alerts[key]
            if alert.is_over and alert.held_until is not None and alert.held_until <= now:
                alert.ended_at = alert.ended_at or now
            posted.append({**alert.content, "endsAt": rfc3339(alert.ended_at or expiry)})
        return Message(orjson.dumps(posted), {})

    def answered(self, status: int, now: float) -> bool:
        # With a 400, Alertmanager has still stored every valid alert.
        if status not in (HTTPStatus.OK, HTTPStatus.BAD_REQUEST):
            return False
        every = self._destination.resend_every
        for key in self._in_flight:
            alert = self._alerts[key]
            # On a shared beat, so that the repeats travel together.
            alert.due = (now // every + 1) * every
            alert.held_until = alert.held_until or now + self._destination.hold
            if alert.ended_at is None and alert.is_over:
                alert.due = min(alert.due, alert.held_until)
            elif alert.ended_at is not None and alert.due > alert.ended_at + _RESEND_RESOLVED:
                del self._alerts[key]
        return True

    def _content(self, record: IncidentRecord, starts_at: float) -> dict[str, Any]:
        incident = record.incident
        labels = prometheus_labels(record.stream, record.labels)
        details = {
            "summary": f"{record.stream}: {incident.explanation}",
            "incident": record.id,
            "score": round(incident.score, 1),
            "field": incident.field,
            "observed": incident.observed,
            "expected": incident.expected,
        }
        ours = {"alertname": ALERT_NAME, "severity": incident.severity, INCIDENT_LABEL: record.id}
        content = {
            "labels": labels | ours,
            "annotations": {key: str(value) for key, value in details.items() if value is not None},
            "startsAt": rfc3339(starts_at),
        }
        url = stream_page(self._public_url, record.stream)
        return {**content, "generatorURL": url} if url else content
