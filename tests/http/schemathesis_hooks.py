"""Loaded by schemathesis, which cannot write these media types by itself."""

import schemathesis


@schemathesis.serializer(
    "application/x-ndjson", "application/x-protobuf", "application/vnd.msgpack"
)
def as_bytes(_context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")
