"""Events of situations and incidents, as the outside world is told of them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import quote

import msgspec
from pydantic import HttpUrl

from bitspike.model.incidents import Severity
from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.incidents import IncidentNotice, IncidentRecord
from bitspike.shards.notices import Notice

Subject = Literal["situations", "incidents"]

_NOT_IN_LABEL_NAMES = re.compile(r"[^a-zA-Z0-9_]")
_OUR_LABELS = {"alertname", "field", "le", "metric", "quantile", "severity", "stream"}


def is_of(notice: Notice, subject: Subject) -> bool:
    if isinstance(notice, IncidentNotice):
        return subject == "incidents" or not notice.is_weighed
    return subject == "situations"


def incident_in(notice: Notice) -> IncidentRecord | None:
    """A situation has one only if it is a lone stream's."""
    return notice.record if isinstance(notice, IncidentNotice) else notice.situation.incident


def severity_in(notice: Notice) -> Severity:
    if isinstance(notice, IncidentNotice):
        return notice.record.incident.severity
    return notice.situation.severity


def series_in(notice: Notice) -> list[tuple[str, dict[str, str]]]:
    if isinstance(notice, IncidentNotice):
        return [(notice.record.stream, notice.record.labels)]
    return notice.situation.named_series()


def event_of(notice: Notice) -> dict[str, Any]:
    event: dict[str, Any] = {"id": notice.id, "kind": notice.kind, "at": notice.at}
    if record := incident_in(notice):
        event["incident"] = record.to_dict()
    if not isinstance(notice, IncidentNotice):
        event["situation"] = msgspec.to_builtins(notice.situation.to_reply())
        del event["situation"]["incident"], event["situation"]["acknowledged_at"]
        del event["situation"]["feedback"]
    return event


def page_of(public_url: HttpUrl | None, notice: Notice) -> str | None:
    if public_url is None:
        return None
    if isinstance(notice, IncidentNotice) or notice.situation.incident:
        path = f"streams/{quote(series_in(notice)[0][0], safe='')}"
    else:
        path = f"situations/{notice.situation.id}"
    return f"{str(public_url).rstrip('/')}/#/{path}"


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def prometheus_labels(stream: str, labels: Mapping[str, str]) -> dict[str, str]:
    """A stream's name and source labels, under names that any Prometheus or Alertmanager takes."""
    renamed = {"stream": stream}
    if METRIC_LABEL in labels:
        renamed["metric"] = labels[METRIC_LABEL]
    for label, value in labels.items():
        if label != METRIC_LABEL:
            name = _NOT_IN_LABEL_NAMES.sub("_", label)
            while name in _OUR_LABELS or name in renamed or not name[:1].isalpha():
                name = f"exported_{name}"
            renamed[name] = value
    return renamed
