"""What one upload settles holds for the next, on a real server."""

import json
import sys

import pyarrow as pa
import pytest

from bitspike.files.formats import PARQUET, XLSX
from tests.files.writing import parquet, workbook
from tests.servers import serving, stream_path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("uploads")) as server:
        yield server


@pytest.fixture
def path(request):
    return stream_path(request.node.name)


def upload(server, path, content, media_type="text/csv", route="observations"):
    return server.http.post(
        f"{path}/{route}", content=content, headers={"Content-Type": media_type}
    )


def columns(server, path):
    return server.http.get(f"{path}/history").json()["columns"]


@pytest.mark.parametrize(
    "media_type",
    ["application/json; charset=utf-8", "application/vnd.api+json", "text/json", "text/plain"],
)
def test_an_indented_array(server, path, media_type):
    content = "\ufeff" + json.dumps([{"a": 1}, {"a": 2}], indent=2)
    upload(server, path, content, media_type).raise_for_status()
    assert columns(server, path) == {"a": [1, 2]}


def test_spellings_hold_across_a_restart(server, path):
    upload(server, path, "sky,region,size\nRain,EU,NA\nFog,NA,small\n")
    server.kill()
    server.start()
    upload(server, path, "sky,region,size\nRAIN,NA,XL\nfog.,NA,NA\n")
    assert columns(server, path) == {
        "sky": ["Rain", "Fog", "Rain", "Fog"],
        "region": ["EU", "NA", "NA", "NA"],
        "size": [None, "small", "XL", None],
    }


@pytest.mark.parametrize("other", ["wait,b\n0.9 s,1\n", "wait,b\n[s],[kg]\n0.9,1\n"])
def test_another_unit_than_the_field_s_is_refused(server, path, other):
    upload(server, path, "wait\n900\n")
    server.http.put(path, json={"fields": {"wait": {"unit": "ms"}}}).raise_for_status()
    assert "in 's', but the field's unit is 'ms'" in upload(server, path, other).json()["detail"]
    upload(server, path, "wait\n901ms\n902\n")
    assert columns(server, path) == {"wait": [900, 901, 902]}


def test_a_first_missing_value_does_not_make_later_numbers_labels(server, path):
    upload(server, path, "a,b,c\nn/a,None,1\n")
    upload(server, path, "a,c\n5,1\n")
    assert columns(server, path)["a"] == [None, 5]
    assert "a number among labels" in upload(server, path, "b,c\n5,1\n").json()["detail"]
    server.http.put(path, json={"fields": {"b": {"type": "category"}}}).raise_for_status()
    upload(server, path, "b,c\n5,1\n")
    assert columns(server, path)["b"] == ["None", None, "5"]


def test_the_first_stored_unit_holds_across_a_restart(server, path):
    firsts = {f"{path}-cell": "wait,b\n900 ms,1\n", f"{path}-row": "wait,b\n[ms],[kg]\n900,1\n"}
    for path, first in firsts.items():
        server.http.put(path, json={"fields": {"b": {"max": 5}}, "sensitivity": "low"})
        before = server.http.get(path).json()
        assert upload(server, path, "wait,b\n1 h,9\n").status_code == 422
        upload(server, path, "wait,b\n1 h,1\n", route="score").raise_for_status()
        assert server.http.get(path).json() == before
        upload(server, path, first).raise_for_status()
    server.kill()
    server.start()
    for path in firsts:
        assert "unit is 'ms'" in upload(server, path, "wait\n0.9 s\n").json()["detail"]
        config = server.http.get(path).json()["config"]
        assert (config["fields"]["b"]["max"], config["sensitivity"]) == (5, "low")
        server.http.put(path, json={"fields": {"b": {"max": 5}}}).raise_for_status()


def test_an_error_spells_options_as_a_query(server, path):
    detail = upload(server, path, "day,a\n01/02/2024,1\n").json()["detail"]
    assert detail.endswith("(try ?dates=dmy or ?dates=mdy)")


@pytest.mark.parametrize(
    ("content", "media_type"),
    [(workbook([["a"], [1], [2.5]]), XLSX), (parquet({"a": [1, 2.5]}), PARQUET)],
    ids=["xlsx", "parquet"],
)
def test_workbooks_and_parquet_under_any_media_type(server, path, content, media_type):
    upload(server, path, content, media_type).raise_for_status()
    upload(server, path, content, "text/csv").raise_for_status()
    assert columns(server, path) == {"a": [1, 2.5, 1, 2.5]}


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped only on Linux")
def test_parquet_that_declares_little_and_unpacks_to_gigabytes_is_refused(server, path):
    honest = parquet({"a": pa.nulls(10_000, pa.binary(64))}, store_schema=False)
    start = len(honest) - 8 - int.from_bytes(honest[-8:-4], "little")
    # In the footer's Thrift, the width of a value goes from 64 bytes to 1 MiB.
    footer = honest[start:-8].replace(b"\x15\x80\x01", b"\x15\x80\x80\x80\x01", 1)
    forged = honest[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"
    reply = upload(server, path, forged, PARQUET)
    assert reply.status_code == 413
    assert "1,024 MiB of memory" in reply.json()["detail"]
