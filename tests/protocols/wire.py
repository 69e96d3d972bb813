"""Requests as the senders encode them, written without the product's own schemas."""

import struct
from itertools import chain, pairwise

import cramjam
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)

STALE = object()
TYPE_CODES = {"counter": 1, "gauge": 2, "histogram": 3, "gaugehistogram": 4, "summary": 5}
REMOTE_WRITE_HEADERS = {
    "Content-Encoding": "snappy",
    "Content-Type": "application/x-protobuf",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
V2_HEADERS = REMOTE_WRITE_HEADERS | {
    "Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request",
    "X-Prometheus-Remote-Write-Version": "2.0.0",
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


def whole(field, number):
    return varint(field << 3) + varint(number)


def double(field, value):
    bits = struct.pack("<Q", 0x7FF0000000000002) if value is STALE else struct.pack("<d", value)
    return varint(field << 3 | 1) + bits


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def native(count=0, total=0, *, schema=0, zeros=0, threshold=0, hint=0, custom=(), **sides):
    """A Histogram without its time. A side is (spans, counts); a float count makes all floats."""
    is_float = isinstance(count, float)
    body = double(2, count) + double(7, zeros) if is_float else whole(1, count) + whole(6, zeros)
    body += double(3, total) + whole(4, zigzag(schema)) + double(5, threshold) + whole(14, hint)
    for side, (spans, counts) in sides.items():
        field = {"negative": 8, "positive": 11}[side]
        for offset, length in spans:
            body += nested(field, whole(1, zigzag(offset)) + whole(2, length))
        if is_float:
            body += nested(field + 2, struct.pack(f"<{len(counts)}d", *counts))
        else:
            deltas = (after - before for before, after in pairwise([0, *counts]))
            body += nested(field + 1, b"".join(varint(zigzag(delta)) for delta in deltas))
    return body + nested(16, struct.pack(f"<{len(custom)}d", *custom))


def encode_sample(seconds, value, start=None, version=1):
    """`value` is a number, STALE, or what `native` gives."""
    is_native = isinstance(value, bytes)
    began = b"" if start is None else whole(17 if is_native else 3, round(start * 1000))
    if is_native:
        return nested(4 if version == 1 else 3, value + whole(15, round(seconds * 1000)) + began)
    return nested(2, double(1, value) + whole(2, round(seconds * 1000)) + began)


def request_v2(series=(), types=None, tail=b""):
    """As `write_request`, but `types` is by series name, and `tail` ends each TimeSeries."""
    symbols, body = {"": 0}, b""
    for metric, labels, points in series:
        texts = chain(*sorted({"__name__": metric, **labels}.items()))
        references = b"".join(varint(symbols.setdefault(text, len(symbols))) for text in texts)
        samples = b"".join(encode_sample(*point, version=2) for point in points)
        metadata = nested(5, whole(1, TYPE_CODES.get((types or {}).get(metric), 0)))
        body += nested(5, nested(1, references) + samples + metadata + tail)
    return b"".join(nested(4, text.encode()) for text in symbols) + body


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
