import gzip
import json
import zlib
from pathlib import Path

import cramjam
import numpy as np
import pytest

from bitspike import Stream
from bitspike.http.routes.observations import RowsReply
from tests.servers import stream_path

REFERENCE = json.loads((Path(__file__).parents[1] / "universal" / "reference.json").read_text())
JSON = {"Content-Type": "application/json"}


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("case", REFERENCE["singles"], ids=lambda case: case["name"])
def test_reference_code_lengths(http, path, case):
    assert http.put(path, json=case["config"]).status_code == 201
    reply = http.post(f"{path}/observations", json={"values": case["values"]}).json()
    assert reply["bits"] == close_to(case["bits"])
    assert reply["total_bits"] == close_to(case["total_bits"])


@pytest.mark.parametrize("case", REFERENCE["pairs"], ids=lambda case: case["name"])
def test_reference_bayes_factors(http, path, case):
    http.put(path, json=case["config"])
    reply = http.post(f"{path}/observations", json={"columns": case["columns"]}).json()
    for figure in ("bits_x", "bits_y", "bits_xy", "log2_bayes_factor", "p_independent"):
        assert reply["independence"][0][figure] == close_to(case[figure])


COLUMNS = {"x": [1.5, None, 3.0], "kind": ["a", "b", None]}
TIMES = ["2025-01-31T09:00:00Z", "2025-01-31T10:00:00Z", "2025-01-31T11:00:00Z"]
ROWS = [{"x": 1.5, "kind": "a"}, {"kind": "b"}, {"x": 3, "kind": None}]
AS_COLUMNS = json.dumps({"columns": COLUMNS, "timestamps": TIMES}).encode()
AS_CSV = "time,x,kind\n{},1.5,a\n{},,b\n{},3,\n".format(*TIMES).encode()
AS_LINES = "\n".join(json.dumps({"time": at} | row) for at, row in zip(TIMES, ROWS, strict=True))
BODIES = {
    "columns": (AS_COLUMNS, JSON),
    "rows": (json.dumps({"timestamps": TIMES, "rows": ROWS}), JSON),
    "byte-order mark": (b"\xef\xbb\xbf" + AS_COLUMNS, JSON),
    "curl's default type": (AS_COLUMNS, {"Content-Type": "application/x-www-form-urlencoded"}),
    "csv": (AS_CSV, {"Content-Type": "text/csv; charset=utf-8"}),
    "csv with no type": (AS_CSV, {}),
    "csv.gz": (gzip.compress(AS_CSV), {"Content-Type": "application/gzip"}),
    "ndjson": (AS_LINES, {"Content-Type": "application/x-ndjson"}),
    "array of rows": ("[" + AS_LINES.replace("\n", ",") + "]", JSON),
    "gzip": (gzip.compress(AS_COLUMNS), JSON | {"Content-Encoding": "gzip"}),
    "deflate": (zlib.compress(AS_COLUMNS), JSON | {"Content-Encoding": "deflate"}),
    "zstd": (bytes(cramjam.zstd.compress(AS_COLUMNS)), JSON | {"Content-Encoding": "zstd"}),
}


@pytest.mark.parametrize("spelling", BODIES)
def test_every_spelling_of_the_same_rows_scores_alike(http, path, documented, spelling):
    body, headers = BODIES[spelling]
    answer = http.post(f"{path}/observations", content=body, headers=headers)
    reply = documented(answer, "/v1/streams/{name}/observations")
    assert reply["bits"] == Stream().observe(COLUMNS, TIMES).bits.tolist()
    assert reply.keys() <= RowsReply.__annotations__.keys()
    history = http.get(f"{path}/history").json()
    assert history["columns"] == COLUMNS
    assert history["timestamps"] == [1738314000, 1738317600, 1738321200]


@pytest.mark.parametrize(
    ("body", "row", "field"),
    [
        ('{"values": [1, 2, "three"]}', 2, "value"),
        ('{"values": [1, Infinity]}', 1, "value"),
        ('{"values": [1e999]}', 0, "value"),
        ('{"values": [1, %s]}' % ("9" * 400), 1, "value"),
        ('{"rows": [{"new": "a"}, {"value": {"nested": 1}}]}', 1, "value"),
        ('{"rows": [{"value": 1}, 7]}', 1, None),
        ('{"values": [1, 2], "timestamps": [1, "noon"]}', 1, "timestamps"),
        ('{"values": [1, 2], "timestamps": [1]}', None, "timestamps"),
        ('{"columns": {"value": [1], "other": [1, 2]}}', None, "other"),
        ('{"columns": {"value": "12"}}', None, "value"),
        ('{"values": 1}', None, "values"),
        ('{"value": [1]}', None, None),
        ('{"values": [1], "rows": []}', None, None),
        ('{"values": ["\\ud800"]}', None, None),
        ("[1, 2]", None, None),
        ('{"values": [1', None, None),
        ("", None, None),
    ],
    ids=lambda part: str(part)[:40],
)
def test_a_bad_batch_is_refused_whole_by_row_and_field(http, path, body, row, field):
    http.post(f"{path}/observations", json={"values": [1.0]})
    before = http.get(path).json()
    reply = http.post(f"{path}/observations", content=body, headers=JSON)
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert (reply.json().get("row"), reply.json().get("field")) == (row, field)
    assert http.get(path).json() == before


def test_a_file_takes_its_types_from_the_stream_and_errors_name_the_line(http, path):
    http.put(path, json={"fields": {"code": {"type": "category"}, "x": {"max": 5}}})
    upload = {"url": f"{path}/observations?ignore=id", "headers": {"Content-Type": "text/csv"}}
    http.post(content="id,code,x\n1,007,1\n2,17,2\n", **upload).raise_for_status()
    assert http.get(f"{path}/history").json()["columns"] == {"code": ["007", "17"], "x": [1, 2]}
    problem = http.post(content="id,code,x\n3,17,1\n\n4,17,9\n", **upload).json()
    assert (problem["line"], problem["row"], problem["field"]) == (4, 1, "x")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"files": {"file": AS_CSV}}, 415),
        ({"content": b"..", "headers": {"Content-Encoding": "br"}}, 415),
        ({"content": gzip.compress(AS_CSV)[:-9], "headers": {"Content-Encoding": "gzip"}}, 422),
        ({"content": AS_CSV.replace(b"\n", b"")}, 422),
        ({"json": {"rows": ROWS}, "params": {"ignore": "x"}}, 422),
        ({"json": {"rows": ROWS}, "headers": {"Idempotency-Key": "k" * 256}}, 422),
    ],
)
def test_a_request_that_cannot_be_read_as_meant_makes_no_stream(http, path, options, status):
    assert http.post(f"{path}/observations", **options).status_code == status
    assert http.get(path).status_code == 404


def test_scoring_changes_nothing(http, path):
    first, second = np.random.default_rng(0).normal(size=(2, 100)).tolist()
    assert http.post(f"{path}/score", json={"values": first}).status_code == 404
    http.post(f"{path}/observations", json={"values": first})
    http.post(f"{path}/score", json={"rows": [{"value": 1e9, "new": "field"}]}).raise_for_status()
    scored = http.post(f"{path}/score", json={"values": second}).json()
    assert http.post(f"{path}/observations", json={"values": second}).json() == scored
    assert scored["total_bits"] == Stream().observe(first + second).total_bits


def test_timestamps_may_repeat_go_back_and_jump(http, path):
    times = [1, 3, 2, 3, 604_800, "2025-10-26T02:30:00+02:00", "2025-10-26T02:30:00+01:00", None]
    reply = http.post(f"{path}/observations", json={"values": [1] * 8, "timestamps": times})
    assert reply.json()["n"] == len(http.get(f"{path}/history").json()["bits"]) == 8


def test_an_idempotency_key_may_be_quoted_and_fits_one_request(http, path):
    def post(values, key):
        headers = {"Idempotency-Key": key}
        return http.post(f"{path}/observations", json={"values": values}, headers=headers)

    assert post([1, 2], '"key"').content == post([1, 2], "key").content
    assert post([1, 3], "key").status_code == 422
    assert post([1, 2], "another").json()["n"] == 4


@pytest.mark.parametrize(
    "name", ['up{path="/a/history"}', "a/observations", "100% é 😀", "%2F", "?#", "../x", " "]
)
def test_a_name_may_hold_any_text(http, name):
    http.post(stream_path(name, "/observations"), json={"values": [1]}).raise_for_status()
    assert http.get(stream_path(name)).json()["name"] == name
    assert http.delete(stream_path(name)).status_code == 204


@pytest.mark.parametrize("segment", ["a%00b", "a%0Ab", "%FF", "%2E%2E", "x" * 1025])
def test_a_name_that_could_not_be_shown_is_refused(http, segment):
    reply = http.post(f"/v1/streams/{segment}/observations", json={"values": [1]})
    assert reply.status_code == http.get(f"/v1/streams/{segment}").status_code == 422
