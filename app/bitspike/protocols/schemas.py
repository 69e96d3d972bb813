"""The protobuf messages that no dependency supplies, and a bound on the cost of parsing any."""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from bitspike.errors import TooLarge

_MAX_PARTS = 2_000_000
_LENGTH_DELIMITED = 2

# Only what the scanner does not read. Labels stay as bytes, so a bad one spoils no other series.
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
  field { name: "histograms" number: 4 label: LABEL_REPEATED type_name: "Histogram" }
}
message_type {
  name: "Label"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type: TYPE_STRING }
}
message_type {
  name: "MetricMetadata"
  field { name: "type" number: 1 type: TYPE_INT32 }
  field { name: "metric_family_name" number: 2 type: TYPE_STRING }
}
message_type {
  name: "Request"
  field { name: "symbols" number: 4 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "timeseries" number: 5 label: LABEL_REPEATED type_name: "ReferringSeries" }
}
message_type {
  name: "ReferringSeries"
  field { name: "labels_refs" number: 1 label: LABEL_REPEATED type: TYPE_UINT32 }
  field { name: "histograms" number: 3 label: LABEL_REPEATED type_name: "Histogram" }
}
message_type {
  name: "Histogram"
  oneof_decl { name: "count" }
  oneof_decl { name: "zero_count" }
  field { name: "count_int" number: 1 type: TYPE_UINT64 oneof_index: 0 }
  field { name: "count_float" number: 2 type: TYPE_DOUBLE oneof_index: 0 }
  field { name: "sum" number: 3 type: TYPE_DOUBLE }
  field { name: "schema" number: 4 type: TYPE_SINT32 }
  field { name: "zero_threshold" number: 5 type: TYPE_DOUBLE }
  field { name: "zero_count_int" number: 6 type: TYPE_UINT64 oneof_index: 1 }
  field { name: "zero_count_float" number: 7 type: TYPE_DOUBLE oneof_index: 1 }
  field { name: "negative_spans" number: 8 label: LABEL_REPEATED type_name: "BucketSpan" }
  field { name: "negative_deltas" number: 9 label: LABEL_REPEATED type: TYPE_SINT64 }
  field { name: "negative_counts" number: 10 label: LABEL_REPEATED type: TYPE_DOUBLE }
  field { name: "positive_spans" number: 11 label: LABEL_REPEATED type_name: "BucketSpan" }
  field { name: "positive_deltas" number: 12 label: LABEL_REPEATED type: TYPE_SINT64 }
  field { name: "positive_counts" number: 13 label: LABEL_REPEATED type: TYPE_DOUBLE }
  field { name: "custom_values" number: 16 label: LABEL_REPEATED type: TYPE_DOUBLE }
}
message_type {
  name: "BucketSpan"
  field { name: "offset" number: 1 type: TYPE_SINT32 }
  field { name: "length" number: 2 type: TYPE_UINT32 }
}
message_type {
  name: "Status"
  field { name: "code" number: 1 type: TYPE_INT32 }
  field { name: "message" number: 2 type: TYPE_STRING }
}
"""

_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))


WriteRequest = _message("WriteRequest")
Label = _message("Label")
Request = _message("Request")
"""Remote-write 2.0's."""
Status = _message("Status")
"""google.rpc.Status, the body of an OTLP error."""


def check_parts(body: bytes, is_json: bool = False) -> None:
    """Parsed, two bytes can take over a hundred, so first count those that could begin a part."""
    if len(body) <= _MAX_PARTS:
        return
    if is_json:
        parts = body.count(b",") + body.count(b"{")
    else:
        parts = int(np.count_nonzero(np.frombuffer(body, np.uint8) & 7 == _LENGTH_DELIMITED))
    if parts > _MAX_PARTS:
        raise TooLarge("the request has too many parts: send smaller batches")
