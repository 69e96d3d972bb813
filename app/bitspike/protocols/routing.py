"""Decides which stream a series goes to, and as what."""

import hashlib
import math
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from bitspike.errors import InvalidInput
from bitspike.model.config import StreamConfig, parse_config
from bitspike.protocols.metadata import MetricTypes
from bitspike.protocols.parts import COUNT, SUM
from bitspike.protocols.rules import Aggregate, IngestSettings, Rule
from bitspike.protocols.samples import MAX_LABELS, MAX_SERIES_LENGTH, Kind, Series
from bitspike.service.names import MAX_STREAM_NAME_LENGTH
from bitspike.service.patterns import METRIC_LABEL, any_match
from bitspike.service.sources import Source

HISTORY_ROWS = 512

_CACHE_BYTES = 256 * 2**20
_SHAPES = {
    "counter": "rate",
    "delta": "rate",
    "histogram": "histogram",
    "delta_histogram": "histogram",
}


@dataclass(frozen=True, slots=True)
class Route:
    source: Source
    kind: Kind
    derived: bool
    """Whether the stream's rows are computed from the samples; if not, they are the samples."""
    member: int
    """Tells the series apart from the others in a derived stream; a histogram's parts share it."""
    part: str | None
    aggregate: Aggregate | None
    every: float


class Router:
    def __init__(self, settings: IngestSettings, default_model: str) -> None:
        self._defaults = {"model": default_model, "history": HISTORY_ROWS}
        self.types = MetricTypes()
        """After these change, call `forget`."""
        self._settings = settings
        self._rules = [*settings.rules, Rule()]
        self._configs: dict[tuple[int, bool], StreamConfig] = {}
        self._routes: dict[Hashable, Route | None] = {}
        self._cached_bytes = 0

    def route(self, key: Hashable, describe: Callable[[Any], Series]) -> Route | None:
        """None for a series that is excluded."""
        try:
            return self._routes[key]
        except KeyError:
            series = describe(key)
        length = len(series.metric) + sum(len(name) + len(value) for name, value in series.labels)
        if not series.metric:
            raise InvalidInput("a series has no metric name")
        if len(series.labels) > MAX_LABELS or length > MAX_SERIES_LENGTH:
            raise InvalidInput(
                f"{series.metric[:100]!r} has over {MAX_LABELS} labels"
                f" or {MAX_SERIES_LENGTH:,} characters"
            )
        self._cached_bytes += 500 + 3 * length + 150 * len(series.labels)
        if self._cached_bytes > _CACHE_BYTES:
            self.forget()
        route = self._routes[key] = self._decide(series)
        return route

    def forget(self) -> None:
        self._routes, self._cached_bytes = {}, 0

    def _decide(self, series: Series) -> Route | None:
        labels = dict(series.labels)
        metric, kind, part = self._classify(series, labels)
        if not self._is_wanted({series.metric, metric}, labels):
            return None
        if part not in (None, COUNT, SUM):
            del labels["le"]
        rule = self._rule_for(metric, labels)
        member = _digest([kind, labels])
        aggregate = _aggregate(rule, kind)
        # A summary's quantiles mean nothing once mixed.
        kept = {key: text for key, text in labels.items() if rule.keeps(key) or key == "quantile"}
        derived = aggregate is not None or kind not in ("gauge", "counter")
        if derived:
            metric += ":" + "_".join(filter(None, [aggregate, _SHAPES.get(kind)]))
        config = self._config(rule, counts=kind == "counter" and not derived)
        source = Source(stream_name(metric, kept), {**kept, METRIC_LABEL: metric}, config)
        return Route(source, kind, derived, member, part, aggregate, rule.every)

    def _classify(self, series: Series, labels: dict[str, str]) -> tuple[str, Kind, str | None]:
        """The metric that the series belongs to, its kind, and which part of it this is."""
        metric = series.metric
        declared = self._rule_for(metric, labels).kind
        if declared and series.kind in (None, "gauge", "counter"):
            return metric, declared, None
        if kind := series.kind or self.types.kind_of(metric):
            return metric, kind, None
        family, _, suffix = metric.rpartition("_")
        if family and suffix in (COUNT, SUM):
            return family, "histogram", suffix
        if family and suffix == "bucket":
            with suppress(ValueError):
                if (bound := float(labels.get("le", ""))) > -math.inf:
                    return family, "histogram", str(bound)
        return metric, "counter" if suffix == "total" else "gauge", None

    def _is_wanted(self, names: set[str], labels: dict[str, str]) -> bool:
        settings = self._settings
        if not settings.own_metrics and any(name.startswith("bitspike_") for name in names):
            return False
        is_included = any_match(settings.include, names, labels)
        return is_included and not any_match(settings.exclude, names, labels)

    def _rule_for(self, metric: str, labels: dict[str, str]) -> Rule:
        return next(rule for rule in self._rules if rule.match.matches(metric, labels))

    def _config(self, rule: Rule, counts: bool) -> StreamConfig:
        key = (id(rule), counts)
        if key not in self._configs:
            config = {**self._defaults, **rule.config.model_dump(exclude_unset=True)}
            if counts:
                fields = config.setdefault("fields", {})
                fields["value"] = {"type": "counter", **fields.get("value", {})}
            self._configs[key] = parse_config(config)
        return self._configs[key]


def stream_name(metric: str, labels: Mapping[str, str]) -> str:
    """As Prometheus prints a series. A name that would be too long or unclear ends in a hash."""
    pairs = ",".join(f"{name}={orjson.dumps(value).decode()}" for name, value in labels.items())
    name = f"{metric}{{{pairs}}}" if pairs else metric
    is_clear = name.isprintable() and not set("".join([metric, *labels])) & set('{}",=')
    if is_clear and len(name) <= MAX_STREAM_NAME_LENGTH:
        return name
    suffix = f"~{_digest([metric, labels]):016x}"
    return "".join(filter(str.isprintable, name))[: MAX_STREAM_NAME_LENGTH - len(suffix)] + suffix


def _aggregate(rule: Rule, kind: Kind) -> Aggregate | None:
    if not rule.aggregates:
        return None
    if _SHAPES.get(kind) == "histogram":
        return "sum"
    return rule.aggregate or ("mean" if kind == "gauge" else "sum")


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(orjson.dumps(value), digest_size=8).digest())
