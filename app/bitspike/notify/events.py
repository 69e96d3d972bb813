"""An incident's events, as the outside world is told of them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from pydantic import HttpUrl

from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.incidents import Notice

_NOT_IN_LABEL_NAMES = re.compile(r"[^a-zA-Z0-9_]")
_OUR_LABELS = {"alertname", "field", "le", "metric", "quantile", "severity", "stream"}


def event_of(notice: Notice) -> dict[str, Any]:
    return {
        "id": notice.id,
        "kind": notice.kind,
        "at": notice.at,
        "incident": notice.record.to_dict(),
    }


def stream_page(public_url: HttpUrl | None, stream: str) -> str | None:
    if public_url is None:
        return None
    return f"{str(public_url).rstrip('/')}/#/streams/{quote(stream, safe='')}"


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
