"""The types that Prometheus's metadata gives to metrics whose names suggest another.

A type is never unlearned, so that two jobs which disagree cannot reset a stream in turn.
"""

from collections.abc import Mapping
from typing import Literal

from bitspike.model.limits import MAX_NAME_LENGTH

METRIC_TYPE_DOCUMENTS = "metric-types"
"""The kind of the documents that say which metrics are counters."""

_MAX_HEARD = 50_000
_COUNTING_SUFFIXES = ("_total", "_count", "_sum", "_bucket")


class MetricTypes:
    """Workers share a type through the store, but only once a series has that very name.

    Most never do: OpenMetrics declares the counter `jobs` for the series `jobs_total`.
    """

    def __init__(self) -> None:
        self.unshared: dict[str, bytes] = {}
        """To be stored before any stream takes the type."""
        self._types: dict[str, bytes] = {}
        self._shared: Mapping[str, bytes] = {}

    def update(self, shared: Mapping[str, bytes], heard: Mapping[str, str]) -> list[str]:
        """The metrics whose types changed."""
        news = {
            family: declared.encode()
            for family, declared in heard.items()
            if family not in self._types and _is_surprising(family, declared)
        }
        if len(self._types) + len(news) > _MAX_HEARD:
            news = {}
        news |= dict(shared.items() - self._types.items())
        self._types |= news
        self._shared = shared
        return list(news)

    def kind_of(self, metric: str) -> Literal["counter", "gauge"] | None:
        declared = self._types.get(metric)
        if declared is None:
            return None
        if metric not in self._shared:
            self.unshared[metric] = declared
        return "counter" if declared == b"counter" else "gauge"


def _is_surprising(family: str, declared: str) -> bool:
    if len(family) > MAX_NAME_LENGTH:
        return False
    return (
        family.endswith(_COUNTING_SUFFIXES)
        if declared == "gauge"
        else not family.endswith("_total")
    )
