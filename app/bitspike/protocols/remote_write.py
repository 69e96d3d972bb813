"""Prometheus remote-write 1.0."""

from google.protobuf.message import DecodeError

from bitspike.errors import InvalidInput
from bitspike.protocols.samples import Samples, Series, series_of
from bitspike.protocols.schemas import Label, SampleBits, WriteRequest, check_parts

_STALE_BITS = 0x7FF0000000000002
_TYPES = {1: "counter", 2: "gauge"}


def decode(body: bytes, now: float) -> Samples:
    """`body` is already decompressed."""
    check_parts(body)
    try:
        request = WriteRequest.FromString(body)
    except DecodeError as error:
        raise InvalidInput("the body is not a remote-write 1.0 WriteRequest") from error

    samples = Samples(_describe, now)
    for series in request.timeseries:
        key = tuple(series.labels)
        for sample in series.samples:
            value = sample.value
            if value != value and _is_stale(sample.SerializeToString()):
                samples.end(key, sample.timestamp / 1000)
            else:
                samples.add(key, sample.timestamp / 1000, value)
        if series.histograms:
            samples.skip("unsupported", len(series.histograms))
    for family in request.metadata:
        if family.type in _TYPES:
            samples.types[family.metric_family_name] = _TYPES[family.type]
    return samples


def _is_stale(sample: bytes) -> bool:
    return bool(SampleBits.FromString(sample).value == _STALE_BITS)


def _describe(encoded_labels: tuple[bytes, ...]) -> Series:
    try:
        labels = {label.name: label.value for label in map(Label.FromString, encoded_labels)}
    except DecodeError as error:
        raise InvalidInput("a label is not a pair of UTF-8 strings") from error
    if len(labels) < len(encoded_labels):
        raise InvalidInput("a series repeats a label")
    return series_of(labels.pop("__name__", ""), labels, None)
