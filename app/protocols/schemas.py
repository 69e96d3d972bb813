"""The protobuf messages that no package of ours supplies, with only the fields that are read."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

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
