"""Decides which stream a series goes to, and as what."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import msgspec
import orjson

from bitspike.model.config import parse_config
from bitspike.model.inputs import LONE_FIELD
from bitspike.protocols.metadata import MetricTypes
from bitspike.protocols.parts import COUNT, SUM
from bitspike.protocols.rules import Aggregate, IngestSettings, Rule
from bitspike.protocols.samples import Kind, SeriesName
from bitspike.service.arrivals import Basis, Source
from bitspike.service.names import MAX_STREAM_NAME_LENGTH
from bitspike.service.patterns import METRIC_LABEL, any_match

HISTORY_ROWS = 512

_SHAPES = {
    "counter": "rate",
    "delta": "rate",
    **dict.fromkeys(["histogram", "delta_histogram", "gauge_histogram"], "histogram"),
}
_PARTS = {
    "histogram": {"count": COUNT, "sum": SUM},
    "gauge_histogram": {"gcount": COUNT, "gsum": SUM},
}
_PUNCTUATION = re.compile(r'[{}",=]')

_INSTANCE_LABEL = "service.instance.id"
_RANDOM_UUID = re.compile(
    r"[\da-f]{8}-?[\da-f]{4}-?[1467][\da-f]{3}-?[\da-f]{4}-?[\da-f]{12}", re.I
)
"""Versions 3 and 5 are made from a name, and so outlast a restart."""
_PROCESS_LABELS = frozenset(
    {_INSTANCE_LABEL, "process.pid", "process.parent_pid", "process.creation.time", "container.id"}
)


class Route(msgspec.Struct, frozen=True, gc=False):
    """How a series takes part in a derived stream. A histogram's parts share one."""

    source: Source
    id: int
    stamp: int
    kind: Kind
    member: int
    """Tells the series apart from the others in its stream."""
    in_parts: bool
    aggregate: Aggregate | None
    every: float | None
    """Seconds to each row of an aggregate; None for a row each time that its members report."""
    series: SeriesName
    """For parts, with the histogram's name and labels."""
    may_be_plain: bool
    """Whether its samples could show that it is not what its name says."""
    is_as_named: bool | None
    """By its metadata."""


Arrival: TypeAlias = tuple[Route, list[Any], Sequence[float]]
"""A member's Points, or Pieces if it comes in parts; and the times at which its counting began."""


def count_samples(route: Route, items: list[Any]) -> int:
    return sum([len(piece[1]) for piece in items]) if route.in_parts else len(items)


class _Class(NamedTuple):
    metric: str
    """The one that the series belongs to."""
    kind: Kind
    basis: Basis
    part: float | None = None
    is_as_named: bool | None = None


class Decision(NamedTuple):
    source: Source
    route: Route | None
    """None if the samples are the stream's rows as they stand."""
    part: float | None


class Decider:
    def __init__(self, settings: IngestSettings, defaults: dict[str, Any]) -> None:
        self.types = MetricTypes()
        self.plain: dict[tuple[str, object], Literal["counter", "gauge"]] = {}
        """By name and labels, the series that a trial has shown not to be what their names say."""
        self._defaults = defaults | {"history": HISTORY_ROWS}
        self._settings = settings
        self._other = Rule()
        self._configs: dict[tuple[int, str | None], str] = {}

    def decide(self, series: SeriesName) -> Decision | None:
        """None for a series that is excluded."""
        labels = dict(series.labels)
        metric, kind, basis, part, is_as_named = self._classify(series, labels)
        if not self._is_wanted({series.metric, metric}, labels):
            return None
        if part not in (None, COUNT, SUM):
            del labels["le"]
        rule = self._rule_for(metric, labels)
        kept, shape = self._kept(rule, labels), _SHAPES.get(kind)
        is_aggregate = rule.aggregates or len(kept) < len(labels)
        if not is_aggregate and kind in ("gauge", "counter"):
            basis = Basis.RULE if LONE_FIELD in rule.config.fields else basis
            return Decision(_source(metric, kept, self._config(rule, kind), basis), None, None)

        whole = SeriesName(metric, tuple(labels.items()), None) if part is not None else series
        aggregate = _aggregate(rule, kind) if is_aggregate else None
        metric += ":" + "_".join(filter(None, [aggregate, shape]))
        source = _source(metric, kept, self._config(rule, shape))
        # A stale marker does not say that its histogram is a gauge.
        member = _digest(["histogram" if kind == "gauge_histogram" else kind, labels])
        every = rule.every if rule.aggregates else None
        in_parts = part is not None
        is_guessed_counter = kind == "counter" and basis < Basis.METADATA
        route = Route(
            *(source, source.id, source.stamp, kind, member, in_parts, aggregate, every, whole),
            may_be_plain=is_guessed_counter or (in_parts and kind == "histogram"),
            is_as_named=True if kind == "counter" and not is_guessed_counter else is_as_named,
        )
        return Decision(source, route, part)

    def _classify(self, series: SeriesName, labels: dict[str, str]) -> _Class:
        metric = series.metric
        rule = self._rule_for(metric, labels)
        if rule.kind and series.kind in (None, "gauge", "counter"):
            return _Class(metric, rule.kind, Basis.RULE)
        shown = self.plain.get(series[:2])
        if series.kind and series.is_hint:
            return _Class(metric, shown or series.kind, Basis.HINT)
        if series.kind:
            return _Class(metric, series.kind, Basis.METADATA)
        declared = None if series.part_of else self.types.kind_of(metric)
        is_settled = shown or rule.aggregates or LONE_FIELD in rule.config.fields
        if declared and declared[1] < Basis.METADATA and is_settled:
            declared = None  # Jobs that disagree would change these in turn.
        family, _, suffix = metric.rpartition("_")
        whole = series.part_of or "histogram"
        if family and suffix in _PARTS[whole] and not shown:
            # Even with metadata, since earlier samples may be waiting with the histogram's parts.
            is_as_named = True if series.part_of else False if declared else None
            return _Class(family, whole, Basis.NAME, _PARTS[whole][suffix], is_as_named)
        if declared:
            return _Class(metric, *declared)
        if family and suffix == "bucket":
            with suppress(ValueError):
                if (bound := float(labels.get("le", ""))) > SUM:
                    return _Class(family, whole, Basis.NAME, bound, bool(series.part_of) or None)
        is_total = suffix == "total" and not series.part_of
        return _Class(metric, shown or ("counter" if is_total else "gauge"), Basis.NAME)

    def _is_wanted(self, names: set[str], labels: dict[str, str]) -> bool:
        settings = self._settings
        if not settings.own_metrics and any(name.startswith("bitspike_") for name in names):
            return False
        is_included = any_match(settings.include, names, labels)
        return is_included and not any_match(settings.exclude, names, labels)

    def _rule_for(self, metric: str, labels: dict[str, str]) -> Rule:
        for rule in self._settings.rules:
            if rule.match.matches(metric, labels):
                return rule
        return self._other

    def _kept(self, rule: Rule, labels: dict[str, str]) -> dict[str, str]:
        may_merge = self._settings.merge_instances and rule.keep_labels is None
        if may_merge and _RANDOM_UUID.fullmatch(labels.get(_INSTANCE_LABEL, "")):
            labels = {key: text for key, text in labels.items() if key not in _PROCESS_LABELS}
        if not rule.aggregates:
            return labels
        # A summary's quantiles mean nothing once mixed.
        return {key: text for key, text in labels.items() if rule.keeps(key) or key == "quantile"}

    def _config(self, rule: Rule, shape: str | None) -> str:
        key = (id(rule), shape)
        if key not in self._configs:
            config = {**self._defaults, **rule.config.model_dump(exclude_unset=True)}
            if shape == "counter":
                fields = config.setdefault("fields", {})
                fields["value"] = {"type": "counter", **fields.get("value", {})}
            elif shape == "histogram":
                config.setdefault("pairs", False)
            self._configs[key] = parse_config(config).model_dump_json(exclude_defaults=True)
        return self._configs[key]


def stream_name(metric: str, labels: Mapping[str, str]) -> str:
    """As Prometheus prints a series. A name that would be too long or unclear ends in a hash."""
    pairs = ",".join([f"{name}={orjson.dumps(value).decode()}" for name, value in labels.items()])
    name = f"{metric}{{{pairs}}}" if pairs else metric
    is_clear = name.isprintable() and not _PUNCTUATION.search("".join([metric, *labels]))
    if is_clear and len(name) <= MAX_STREAM_NAME_LENGTH:
        return name
    suffix = f"~{_digest([metric, labels]):016x}"
    printable = name if name.isprintable() else "".join(filter(str.isprintable, name))
    return printable[: MAX_STREAM_NAME_LENGTH - len(suffix)] + suffix


def _source(metric: str, labels: dict[str, str], config: str, basis: Basis = Basis.RULE) -> Source:
    return Source(stream_name(metric, labels), {**labels, METRIC_LABEL: metric}, config, basis)


def aggregate_of(source: Source) -> Aggregate:
    """As a derived stream's name says."""
    word = source.labels[METRIC_LABEL].rpartition(":")[2].partition("_")[0]
    return next((each for each in get_args(Aggregate) if each == word), "sum")


def _aggregate(rule: Rule, kind: Kind) -> Aggregate:
    if _SHAPES.get(kind) == "histogram":
        return "sum"
    return rule.aggregate or ("mean" if kind == "gauge" else "sum")


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(orjson.dumps(value), digest_size=8).digest())
