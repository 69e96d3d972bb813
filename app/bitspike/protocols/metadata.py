"""The types in remote-write 1.0's metadata, which names no job though jobs can differ."""

from collections.abc import Iterable, Mapping
from typing import Literal

from bitspike.model.limits import MAX_NAME_LENGTH
from bitspike.service.arrivals import Basis

METRIC_TYPE_DOCUMENTS = "metric-types"
"""The kind of the documents that list the types heard for a metric, with the latest last."""

_MAX_HEARD = 50_000
_PART = b"part"


class MetricTypes:
    def __init__(self) -> None:
        self.unshared: dict[str, bytes] = {}
        """To be stored before any stream takes the type."""
        self._types: dict[str, bytes] = {}

    def update(self, shared: Mapping[str, bytes], heard: Iterable[tuple[str, str]]) -> list[str]:
        """The metrics whose types changed."""
        types = self._types
        news = {} if shared == types else dict(shared.items() - types.items())
        news = {metric: each for metric, each in news.items() if metric not in self.unshared}
        types |= news
        for metric, declared in _by_series(heard):
            known = types.get(metric, b"").split()
            has_room = len(types) < _MAX_HEARD and len(metric) <= MAX_NAME_LENGTH
            if known[-1:] != [declared] and (known or has_room):
                listed = b" ".join([*(each for each in known if each != declared), declared])
                news[metric] = types[metric] = self.unshared[metric] = listed
        return list(news)

    def kind_of(self, metric: str) -> tuple[Literal["counter", "gauge"], Basis] | None:
        """None also where any job has called it a histogram's part, which only samples can tell."""
        heard = self._types.get(metric, b"").split()
        if not heard or _PART in heard:
            return None
        basis = Basis.METADATA if len(heard) == 1 else Basis.NAME
        return "counter" if heard[-1] == b"counter" else "gauge", basis


def _by_series(heard: Iterable[tuple[str, str]]) -> Iterable[tuple[str, bytes]]:
    for family, declared in heard:
        if declared == "histogram":
            yield from ((f"{family}_count", _PART), (f"{family}_sum", _PART))
        else:
            yield family, declared.encode()
