"""What a series' name and labels say of where it is, who its siblings are, and what it measures."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from bitspike.service.names import id_of, metric_of
from bitspike.service.patterns import METRIC_LABEL
from bitspike_core.situations.departures import AVAILABILITY, ERRORS, LATENCY, NO_HARM, OUTAGE

_JOB_LABELS = ("job", "service.name", "service_name")
_JOB_LABELS_OF_INSTANCES = ("service", "app", "application")
"""With no instance, such a label only tells apart the parts of one system."""
_POD_LABELS = ("k8s.pod.name", "pod", "pod_name", "kubernetes_pod_name")
_INSTANCE_LABELS = (
    *("instance", "service.instance.id", *_POD_LABELS),
    *("host", "hostname", "host.name", "node", "k8s.node.name"),
)
_HOST_LABELS = ("node", "k8s.node.name", "host", "hostname", "host.name", "instance")
VERSION_LABELS = frozenset(
    {"version", "app_version", "service.version", "revision", "commit", "git_commit", "image"}
    | {"release", "build", "app_kubernetes_io_version"}
)
_NOT_IN_KIN = VERSION_LABELS | {
    *_INSTANCE_LABELS,
    *("pod_template_hash", "controller_revision_hash", "pod_ip", "uid", "k8s.pod.uid"),
    *("container_id", "container.id", "image_id", "k8s.replicaset.name"),
}
UNSPOKEN_LABELS = frozenset(
    {METRIC_LABEL, *_JOB_LABELS, "otel.scope.name"}
    | {"metrics_path", "prometheus", "prometheus_replica"}
)
"""Of a kin's labels, those that say only how it was collected."""

_WORDS = re.compile(r"[a-z0-9]+")
_OUTAGE_NAME = re.compile(r"([a-z0-9]+_)?up|probe_success")
_ERROR_WORDS = re.compile(r"errs?|errors?|fail(s|ed|ures?)?|exceptions?|timeouts?|faults?|5xx")
_OUTCOME_LABEL = re.compile(r"(.*[._])?(code|status|outcome|result|level|error)([._]type)?")
_BAD_OUTCOME = re.compile(r"5(\d\d|xx)|429|.*(error|fail|timeout|unavailable|internal|deadline).*")
_LATENCY_WORDS = frozenset({"latency", "duration", "delay", "lag", "rtt"})
_TIME_WORDS = frozenset({"seconds", "milliseconds", "millis", "ms", "time"})
_WORK_WORDS = frozenset(
    {"request", "response", "query", "call", "rpc", "wait", "read", "write", "processing"}
    | {"exec", "execution", "statement", "command", "operation", "connect", "fetch", "commit"}
    | {"avg", "average", "mean", "median", "p50", "p90", "p95", "p99"}
)
_ROOM_NAME = re.compile(r"(?:(?<![a-z])(?:free|avail|available)|Free|Available)(?![a-z])")
_AVAILABILITY_WORDS = frozenset({"availability", "healthy"})


class Place(Struct, frozen=True, gc=False):
    """Series with no job are one job, and those with no instance are one instance of theirs."""

    job: str
    instance: str
    host: str


def _first(labels: Mapping[str, str], names: tuple[str, ...]) -> str:
    return next(filter(None, map(labels.get, names)), "")


def place_of(labels: Mapping[str, str]) -> Place:
    instance = _first(labels, _INSTANCE_LABELS)
    job = _first(labels, _JOB_LABELS + _JOB_LABELS_OF_INSTANCES if instance else _JOB_LABELS)
    host = _first(labels, _HOST_LABELS)
    name, _, port = host.rpartition(":")
    return Place(job, instance, name if name and port.isdigit() else host)


def pod_of(labels: Mapping[str, str]) -> str:
    return _first(labels, _POD_LABELS)


def subsystem_of(stream: str) -> str:
    """By convention a metric's first two words, as in `node_memory`."""
    return "_".join(_WORDS.findall(metric_of(stream).lower())[:2])


def kin_labels(labels: Mapping[str, str]) -> list[tuple[str, str]]:
    # cAdvisor gives each container's cgroup and random name.
    is_container = labels.get("id", "").startswith("/kubepods")
    left_out = _NOT_IN_KIN | {"id", "name"} if is_container else _NOT_IN_KIN
    return sorted(pair for pair in labels.items() if pair[0] not in left_out)


def kin_name(stream: str, labels: Mapping[str, str]) -> str:
    """The same for series that differ only in their instance and version."""
    return f"{metric_of(stream)}{kin_labels(labels)}"


def key_of(*parts: object) -> int:
    return id_of(repr(parts))


@lru_cache(4096)
def _harm_by_name(metric: str, field: str) -> int:
    words = set(_WORDS.findall(metric.lower()))
    if _OUTAGE_NAME.fullmatch(metric):
        return OUTAGE
    if field in ("mean", "p99"):
        return LATENCY if words & (_LATENCY_WORDS | _TIME_WORDS) else NO_HARM
    if any(map(_ERROR_WORDS.fullmatch, words)):
        return ERRORS
    if words & _AVAILABILITY_WORDS:
        return AVAILABILITY
    is_timed_work = words & _TIME_WORDS and words & _WORK_WORDS and "total" not in words
    is_time = words & _LATENCY_WORDS or is_timed_work
    return LATENCY if is_time and field != "rate" else NO_HARM


def is_room(stream: str) -> bool:
    return bool(_ROOM_NAME.search(metric_of(stream)))


def harm_of(stream: str, labels: Mapping[str, str], field: str) -> int:
    """By Prometheus's and OpenTelemetry's conventions for names."""
    if field not in ("mean", "p99") and any(
        _is_bad_outcome(label, value) for label, value in labels.items()
    ):
        return ERRORS
    is_one_event = labels.get("quantile") in ("0", "0.0", "1", "1.0")
    return NO_HARM if is_one_event else _harm_by_name(metric_of(stream), field)


@lru_cache(4096)
def _is_bad_outcome(label: str, value: str) -> bool:
    return bool(_OUTCOME_LABEL.fullmatch(label.lower()) and _BAD_OUTCOME.fullmatch(value.lower()))
