"""OTLP's JSON against protobuf's own parser."""

import random

import orjson
import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest as Request,
)

from bitspike.protocols import otlp_json
from tests.protocols import fuzz


def read_of(request):
    """With what bitspike never reads left out."""
    for field, content in request.ListFields():
        if field.name in ("description", "unit", "metadata", "exemplars", "schema_url"):
            request.ClearField(field.name)
        elif field.message_type:
            for each in content if field.is_repeated else [content]:
                read_of(each)
    return request


def assert_same(body, expected):
    found = Request.FromString(otlp_json.to_protobuf(body))
    assert read_of(found).SerializeToString() == read_of(expected).SerializeToString()


def with_attributes():
    request = fuzz.otlp_seed(3, 1_700_000_000)
    add = request.resource_metrics[0].resource.attributes.add
    add(key="bytes").value.bytes_value = b"\xfb\xff\x00"
    add(key='é\n"').value.int_value = -(2**63)
    add(key="flag").value.bool_value = False
    pair = add(key="nested").value.array_value.values.add().kvlist_value.values.add(key="k")
    pair.value.double_value = -float("inf")
    return request


def test_an_ordinary_request_needs_no_slow_parser(monkeypatch):
    body = json_format.MessageToJson(request := with_attributes(), use_integers_for_enums=True)
    monkeypatch.delattr(json_format, "Parse")
    assert_same(body.encode(), request)


@pytest.mark.parametrize("in_snake_case", [False, True])
def test_spellings_that_only_protobuf_allows(in_snake_case):
    request = with_attributes()
    body = json_format.MessageToJson(request, preserving_proto_field_name=in_snake_case)
    assert_same(body.encode(), request)


def test_mixed_spellings_lose_nothing():
    tree = json_format.MessageToDict(request := with_attributes(), use_integers_for_enums=True)
    assert_same(orjson.dumps(tree).replace(b"timeUnixNano", b"time_unix_nano"), request)


@pytest.mark.filterwarnings("ignore:Bool value")
def test_whatever_protobuf_reads_is_read_the_same():
    chance, compared = random.Random(0), 0
    for _ in range(600):
        body = fuzz.mutate_json(with_attributes(), chance)
        try:
            expected = json_format.Parse(body, Request(), ignore_unknown_fields=True)
        except (json_format.ParseError, UnicodeDecodeError):
            continue
        assert_same(body, expected)
        compared += 1
    assert compared > 30
