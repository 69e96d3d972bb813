"""Keeps an Alertmanager's alerts in step with the open situations or incidents."""

import math
import re
from http import HTTPStatus
from itertools import islice
from typing import Any

import msgspec
import orjson
from pydantic import HttpUrl

from bitspike.notify.events import (
    incident_in,
    is_of,
    page_of,
    prometheus_labels,
    rfc3339,
    severity_in,
)
from bitspike.notify.outbox import Message, Outbox
from bitspike.notify.settings import Alertmanager
from bitspike.shards.incidents import IncidentNotice
from bitspike.shards.notices import Notice

ALERT_NAME = "BitspikeIncident"
INCIDENT_LABEL = "bitspike_incident"
"""Alertmanager tells alerts apart by labels alone, and does not announce the same one twice."""

_MAX_ALERTS = 1000
"""In one request, and not yet delivered."""
_LISTED_SUSPECTS = 5
_MISSED_RESENDS = 4
"""After this many, Alertmanager resolves an alert itself. Prometheus allows the same."""
_RESEND_RESOLVED = 300
_SILENCE_SECONDS = 7 * 86_400
_SILENCE_ID = re.compile(rb'"silenceID": ?"([0-9a-f-]+)"')


class _Alert(msgspec.Struct):
    content: dict[str, Any]
    due: float = 0.0
    held_until: float | None = None
    """Set when Alertmanager first takes it. A shorter alert would resolve before it paged."""
    is_over: bool = False
    ended_at: float | None = None
    slot: str | None = None
    """A situation's id. An incident's alert is known by its stream."""
    is_acknowledged: bool = False
    silence: str | None = None
    """The id of the silence that stops its repeats; empty if Alertmanager would make none."""

    @property
    def needs_silence_changed(self) -> bool:
        """A silence would also hold back the word that it has resolved."""
        is_wanted = self.is_acknowledged and not self.is_over and self.held_until is not None
        return is_wanted == (self.silence is None)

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
        self._firing = {alert.slot or alert.content["labels"]["stream"]: alert for alert in firing}
        self._in_flight: list[tuple[str, str]] = []
        self._silencing: _Alert | None = None

    def state(self) -> bytes:
        return msgspec.msgpack.encode(_Alerts(self._alerts))

    def room(self) -> int:
        return _MAX_ALERTS - sum(alert.held_until is None for alert in self._alerts.values())

    def take(self, notice: Notice, now: float) -> None:
        record, is_ours = incident_in(notice), is_of(notice, self._destination.of)
        slot = record.stream if record else notice.situation.id  # type: ignore[union-attr]
        if notice.kind.endswith("acknowledged") and (alert := self._firing.get(slot)):
            alert.is_acknowledged = notice.kind == "acknowledged"
        # An alert that was made for an incident ends with it, whatever is asked for by then.
        is_ending = notice.kind == "resolved" and isinstance(notice, IncidentNotice)
        is_ending = is_ending and bool(record and record.labels)
        if notice.kind not in ("opened", "escalated", "resolved") or not (is_ours or is_ending):
            return
        if alert := self._firing.pop(slot, None):
            alert.is_over = True
            if alert.held_until is not None:
                alert.due = min(alert.due, alert.held_until)
        if notice.kind != "resolved" and self._destination.wants(notice):
            alert = _Alert(
                self._content(notice, min(notice.at, now)), slot=None if record else slot
            )
            self._alerts[alert.key] = self._firing[slot] = alert

    def due(self) -> float:
        alerts = self._alerts.values()
        return min(
            (0 if each.needs_silence_changed else each.due for each in alerts), default=math.inf
        )

    def message(self, now: float) -> Message:
        alerts = self._alerts.values()
        self._silencing = next((each for each in alerts if each.needs_silence_changed), None)
        if self._silencing is not None:
            return _silence_message(self._silencing, now)
        due = (key for key, alert in self._alerts.items() if alert.due <= now)
        self._in_flight = list(islice(due, _MAX_ALERTS))
        expiry = now + _MISSED_RESENDS * self._destination.resend_every
        posted = []
        for key in self._in_flight:
            alert = self._alerts[key]
            if alert.is_over and alert.held_until is not None and alert.held_until <= now:
                alert.ended_at = alert.ended_at or now
            posted.append({**alert.content, "endsAt": rfc3339(alert.ended_at or expiry)})
        return Message(orjson.dumps(posted), {}, path="/alerts")

    def answered(self, status: int, now: float, reply: bytes = b"") -> bool:
        if (silenced := self._silencing) is not None:
            # No refusal is tried again, since the alerts wait behind this.
            made = _SILENCE_ID.search(reply)
            silenced.silence = (
                None if silenced.silence is not None else made[1].decode() if made else ""
            )
            return True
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

    def _content(self, notice: Notice, starts_at: float) -> dict[str, Any]:
        details: dict[str, Any] = {}
        if not isinstance(notice, IncidentNotice):
            situation = notice.situation
            labels = prometheus_labels(situation.suspects[0].stream, situation.labels)
            suspects = (suspect.explanation for suspect in situation.suspects[:_LISTED_SUSPECTS])
            details = {
                "summary": situation.summary,
                "incident": situation.id,
                "description": "\n".join(suspects),
            }
        if record := incident_in(notice):
            incident, labels = record.incident, prometheus_labels(record.stream, record.labels)
            details = {
                "summary": f"{record.stream}: {incident.explanation}",
                "incident": record.id,
                "score": round(incident.score, 1),
                "field": incident.field,
                "observed": incident.observed,
                "expected": incident.expected,
            }
        ours = {"severity": severity_in(notice), INCIDENT_LABEL: details["incident"]}
        content = {
            "labels": labels | {"alertname": ALERT_NAME, **ours},
            "annotations": {key: str(value) for key, value in details.items() if value is not None},
            "startsAt": rfc3339(starts_at),
        }
        url = page_of(self._public_url, notice)
        return {**content, "generatorURL": url} if url else content


def _silence_message(alert: _Alert, now: float) -> Message:
    if alert.silence is not None:
        return Message(b"", {}, "DELETE", f"/silence/{alert.silence}")
    labels = alert.content["labels"]
    silence = {
        "matchers": [
            {"name": name, "value": labels[name], "isRegex": False}
            for name in (INCIDENT_LABEL, "severity")
        ],
        "startsAt": rfc3339(now),
        "endsAt": rfc3339(now + _SILENCE_SECONDS),
        "createdBy": "bitspike",
        "comment": f"Acknowledged: {alert.content['annotations']['summary']}",
    }
    return Message(orjson.dumps(silence), {}, path="/silences")
