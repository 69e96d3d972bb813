"""OTLP's JSON, turned into its protobuf.

protobuf's own JSON parser is written in Python. So msgspec decodes what exporters ordinarily send,
and protobuf's C constructors take the result. That parser has the last word on anything else.
"""

from functools import cache
from typing import Any, TypedDict

import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.resource.v1 import resource_pb2

_REQUEST = metrics_service_pb2.ExportMetricsServiceRequest
_UNREAD = {"description", "unit", "metadata", "exemplars", "schema_url"}
_MAX_DEPTH = 16
_SCALARS: dict[int, Any] = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BYTES: bytes,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_DOUBLE: float,
}
_UNUSUAL = type(None)
"""No value but null has this type, so the rest are left to protobuf's parser."""


def to_protobuf(body: bytes) -> bytes:
    """Raises what `json_format.Parse` does."""
    decoder, in_camel_case = _quick_way()
    try:
        request = in_camel_case(**decoder.decode(body))
    except (ValueError, TypeError, RecursionError):
        request = json_format.Parse(body, _REQUEST(), ignore_unknown_fields=True)
    return request.SerializeToString()  # type: ignore[no-any-return]


@cache
def _quick_way() -> tuple[msgspec.json.Decoder[Any], Any]:
    """A decoder, and the request's class with each field renamed to its key in JSON."""
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, metrics_pb2, metrics_service_pb2):
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        _rename(file.message_type, module.DESCRIPTOR.message_types_by_name)
        pool.Add(file)
    renamed = pool.FindMessageTypeByName(_REQUEST.DESCRIPTOR.full_name)
    # Not strict, since 64-bit integers and NaN come as strings.
    decoder = msgspec.json.Decoder(_dict_type(_REQUEST.DESCRIPTOR, 0), strict=False)
    return decoder, message_factory.GetMessageClass(renamed)


def _rename(messages: Any, descriptors: Any) -> None:
    for message in messages:
        descriptor = descriptors[message.name]
        for field in message.field:
            field.name = descriptor.fields_by_name[field.name].json_name
        _rename(message.nested_type, descriptor.nested_types_by_name)


@cache
def _dict_type(message: Any, depth: int) -> Any:
    members: dict[str, Any] = {}
    for field in message.fields:
        if field.name not in _UNREAD:
            member = _value_type(field, depth)
            members[field.name] = _UNUSUAL
            members[field.json_name] = list[member] if field.is_repeated else member  # type: ignore[valid-type]
    return TypedDict(message.name, members, total=False)  # type: ignore[operator]


def _value_type(field: Any, depth: int) -> Any:
    if field.message_type is None:
        return _SCALARS.get(field.type, int)
    return _dict_type(field.message_type, depth + 1) if depth < _MAX_DEPTH else _UNUSUAL
