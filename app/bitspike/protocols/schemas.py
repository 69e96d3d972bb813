"""The protobuf messages that no dependency supplies, and a bound on the cost of parsing any."""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from bitspike.errors import TooLarge

_MAX_PARTS = 2_000_000
_LENGTH_DELIMITED = 2

# A series' labels stay as bytes, which identify it without being parsed. A sample's value is read
# a second time as `SampleBits`, because a float need not keep the bits that mark a stale series.
_SCHEMA = """
name: "bitspike.proto" syntax: "proto3"
message_type {
  name: "WriteRequest"
  field { name: "timeseries" number: 1 label: LABEL_REPEATED type_name: "TimeSeries" }
  field { name: "metadata" number: 3 label: LABEL_REPEATED type_name: "MetricMetadata" }
}
message_type {
  name: "TimeSeries"
  field { name: "labels" number: 1 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "samples" number: 2 label: LABEL_REPEATED type_name: "Sample" }
  field { name: "histograms" number: 4 label: LABEL_REPEATED type: TYPE_BYTES }
}
message_type {
  name: "Label"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type: TYPE_STRING }
}
message_type {
  name: "Sample"
  field { name: "value" number: 1 type: TYPE_DOUBLE }
  field { name: "timestamp" number: 2 type: TYPE_INT64 }
}
message_type {
  name: "SampleBits"
  field { name: "value" number: 1 type: TYPE_FIXED64 }
}
message_type {
  name: "MetricMetadata"
  field { name: "type" number: 1 type: TYPE_INT32 }
  field { name: "metric_family_name" number: 2 type: TYPE_STRING }
}
message_type {
  name: "Status"
  field { name: "message" number: 2 type: TYPE_STRING }
}
"""

_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))


WriteRequest = _message("WriteRequest")
Label = _message("Label")
SampleBits = _message("SampleBits")
Status = _message("Status")
"""google.rpc.Status, the body of an OTLP error."""


def check_parts(body: bytes, is_json: bool = False) -> None:
    """Parsed, two bytes can take over a hundred, so first count those that could begin a part."""
    if is_json:
        parts = body.count(b",") + body.count(b"{")
    else:
        parts = int(np.count_nonzero(np.frombuffer(body, np.uint8) & 7 == _LENGTH_DELIMITED))
    if parts > _MAX_PARTS:
        raise TooLarge("the request has too many parts: send smaller batches")
