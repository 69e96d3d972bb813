"""The page at `/metrics`.

No name says `bits`, though lengths and scores are in bits: promtool would ask for bytes.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from prometheus_client import Metric

from bitspike.model.incidents import SEVERITIES
from bitspike.notify.courier import ATTEMPTS
from bitspike.notify.events import prometheus_labels
from bitspike.protocols.accounts import ACCEPTED, SKIPPED
from bitspike.protocols.tally import Key
from bitspike.service.service import Service
from bitspike.service.summary import Summary
from bitspike.shards.situations import Situation

_HELP = {
    "store_up": "Whether the store answered. If not, the series that it holds are absent.",
    "streams": "Stored streams.",
    "streams_omitted": "Streams left off this page by the limit on its series.",
    "open_incidents": "Open incidents in all streams.",
    "open_situations": "Situations that are open.",
    "situation_open": "1 for each open situation, up to a hundred, the critical ones first.",
    f"{ACCEPTED}_total": "Samples taken from the metric protocols.",
    f"{SKIPPED}_total": "Samples from the metric protocols that reached no stream.",
    f"{ATTEMPTS}_total": "Messages sent to each destination.",
    "notification_backlog": "Events that a destination has yet to pick up.",
    "stream_rows_total": "Rows that the stream has seen.",
    "stream_code_length": "The last row's code length, in bits.",
    "stream_total_code_length": "The running code length of all rows, in bits.",
    "stream_recent_max_score": "The highest score of the last five to ten minutes.",
    "stream_ready": "Whether the stream has seen enough rows to alert.",
    "stream_open_incident": "0 with no open incident, 1 for a warning and 2 for a critical one.",
    "field_observed": "The field's value in the last row; for a counter, its rate.",
    "field_expected": "The value that was expected in the last row.",
    "field_expected_low": "The bottom of the band that was expected in the last row.",
    "field_expected_high": "The top of the band that was expected in the last row.",
}
_TALLY_LABELS = {
    ACCEPTED: ["protocol"],
    SKIPPED: ["protocol", "reason"],
    ATTEMPTS: ["destination", "outcome"],
}
_LISTED_SITUATIONS = 100
_LEAST_SERIES = 5
"""That any stream takes."""
_FIELD_SERIES = {
    "observed": "field_observed",
    "expected": "field_expected",
    "low": "field_expected_low",
    "high": "field_expected_high",
}


class Page:
    """A collector, in prometheus_client's sense."""

    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def add(self, name: str, value: float, labels: dict[str, str], help_text: str = "") -> None:
        if name not in self._families:
            family = f"bitspike_{name.removesuffix('_total')}"
            kind = "counter" if name.endswith("_total") else "gauge"
            self._families[name] = Metric(family, help_text or _HELP[name], kind)
        self._families[name].add_sample(f"bitspike_{name}", labels, value)

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


def add_worker(page: Page, service: Service) -> None:
    for name, value in service.statistics().items():
        words = name.removesuffix("_total").replace("_", " ")
        help_text = f"The {words} of the worker that answered."
        page.add(f"worker_{name}", value, {"worker": service.worker}, help_text)


def add_tally(page: Page, totals: dict[Key, int]) -> None:
    for (name, *values), total in totals.items():
        page.add(f"{name}_total", total, dict(zip(_TALLY_LABELS[name], values, strict=True)))


async def add_backlog(page: Page, service: Service) -> None:
    for name in sorted(service.feed.consumers):
        if checkpoint := await service.feed.checkpoint(name):
            backlog = await service.feed.latest() - checkpoint[0]
            page.add("notification_backlog", backlog, {"destination": name})


def add_situations(page: Page, situations: list[Situation]) -> None:
    for severity in ("warning", "critical"):
        count = sum(each.severity == severity for each in situations)
        page.add("open_situations", count, {"severity": severity})
    for each in sorted(situations, key=lambda each: each.severity)[:_LISTED_SITUATIONS]:
        labels = {"situation": each.id, "severity": each.severity, "summary": each.summary}
        page.add("situation_open", 1, labels)


async def add_streams(page: Page, service: Service, max_series: int) -> None:
    """Past the limit, incidents and surprises come first, and the rest by name, which is stable."""
    summaries, total = await service.streams(order="notable", limit=max_series // _LEAST_SERIES)
    severities = np.concatenate([each.facts["severity"] for each in await service.catalogues()])
    shown = 0
    for summary in summaries:
        series = list(_series_of(summary))
        max_series -= len(series)
        if max_series < 0:
            break
        shown += 1
        for name, value, labels in series:
            page.add(name, value, labels)
    page.add("streams", total, {})
    page.add("streams_omitted", total - shown, {})
    for code, severity in enumerate(("warning", "critical"), 1):
        page.add("open_incidents", int((severities == code).sum()), {"severity": severity})


def _series_of(summary: Summary) -> Iterator[tuple[str, float, dict[str, str]]]:
    labels = prometheus_labels(summary["name"], summary["labels"])
    severity = summary["incident"].severity if summary["incident"] else None
    yield "stream_rows_total", summary["n"], labels
    yield "stream_total_code_length", summary["total_bits"], labels
    yield "stream_recent_max_score", summary["surprise"], labels
    yield "stream_ready", summary["ready"], labels
    yield "stream_open_incident", SEVERITIES.index(severity), labels
    if summary["bits"] is not None:
        yield "stream_code_length", summary["bits"], labels
    for field, latest in summary["fields"].items():
        field_labels = {**labels, "field": field}
        for part, name in _FIELD_SERIES.items():
            if math.isfinite(latest[part]):
                yield name, latest[part], field_labels
