"""Requests as the senders encode them, written without the product's own schemas."""

import struct

import cramjam
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)

STALE = object()
TYPE_CODES = {"counter": 1, "gauge": 2, "histogram": 3}
REMOTE_WRITE_HEADERS = {
    "Content-Encoding": "snappy",
    "Content-Type": "application/x-protobuf",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}


def varint(number):
    number %= 2**64
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def nested(field, content):
    return varint(field << 3 | 2) + varint(len(content)) + content


def encode_labels(metric, labels):
    pairs = sorted({"__name__": metric, **labels}.items())
    return b"".join(
        nested(1, nested(1, name.encode()) + nested(2, text.encode())) for name, text in pairs
    )


def encode_sample(seconds, value):
    bits = struct.pack("<Q", 0x7FF0000000000002) if value is STALE else struct.pack("<d", value)
    return nested(2, b"\x09" + bits + b"\x10" + varint(round(seconds * 1000)))


def write_request(series=(), types=None):
    """`series` holds (metric, labels, [(seconds, value), ..]); the result is not compressed."""
    body = b"".join(
        nested(
            1, encode_labels(metric, labels) + b"".join(encode_sample(*point) for point in points)
        )
        for metric, labels, points in series
    )
    for family, declared in (types or {}).items():
        body += nested(3, b"\x08" + varint(TYPE_CODES[declared]) + nested(2, family.encode()))
    return body


def snappy(body):
    return bytes(cramjam.snappy.compress_raw(body))


def remote_write(http, series=(), types=None):
    body = snappy(write_request(series, types))
    return http.post("/api/v1/write", content=body, headers=REMOTE_WRITE_HEADERS)


def classic_histogram(metric, labels, seconds, observations, bounds=(0.1, 0.5, 1, 5)):
    """One scrape of a histogram that has seen these observations in all."""
    buckets = {str(bound): sum(x <= bound for x in observations) for bound in bounds}
    return [
        (f"{metric}_count", labels, [(seconds, len(observations))]),
        (f"{metric}_sum", labels, [(seconds, sum(observations))]),
        *(
            (f"{metric}_bucket", {**labels, "le": bound}, [(seconds, count)])
            for bound, count in {**buckets, "+Inf": len(observations)}.items()
        ),
    ]


def attributes(**values):
    return [{"key": key, "value": {"string_value": text}} for key, text in values.items()]


def export_request(*metrics, resource=()):
    scopes = [{"metrics": metrics}]
    return ExportMetricsServiceRequest(
        resource_metrics=[{"resource": {"attributes": resource}, "scope_metrics": scopes}]
    )
