"""Entropy, descriptions and relative density over HTTP and on the command line."""

import json

import numpy as np
import pytest

from bitspike import Stream
from bitspike.analysis.proximity import RelativeDensity
from tests.cli.test_score import run
from tests.servers import serving, stream_path
from tests.universal.test_reference import REFERENCE

CONFIG = {"fields": {"place": {"type": "geo"}, "path": {"type": "text"}}}


@pytest.fixture(scope="module")
def columns():
    rng = np.random.default_rng(0)
    places = rng.normal([38, -97], [4, 10], (300, 2)).round(3)
    return {
        "place": places.tolist(),
        "side": np.where(places[:, 1] < -97, "west", "east").tolist(),
        "items": rng.poisson(3, 300).tolist(),
        "path": [f"/orders/{number}" for number in rng.integers(100, size=300)],
    }


@pytest.fixture(scope="module")
def stream(columns):
    stream = Stream(CONFIG)
    stream.observe(columns)
    return stream


@pytest.fixture(scope="module")
def http(columns, tmp_path_factory):
    """A server that was killed after taking the rows, so that its answers come from the store."""
    with serving(tmp_path_factory.mktemp("server")) as server:
        server.http.put("/v1/streams/s", json=CONFIG).raise_for_status()
        server.http.post("/v1/streams/s/observations", json={"columns": columns}).raise_for_status()
        server.kill()
        yield server.start().http


@pytest.fixture(scope="module")
def table(columns, tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "orders.csv"
    rows = zip(*columns.values(), strict=True)
    lines = [f"{lat},{lon},{side},{items},{url}\n" for (lat, lon), side, items, url in rows]
    path.write_text("lat,lon,side,items,path\n" + "".join(lines))
    return path


@pytest.mark.parametrize("field", ["side", "items", "path"])
def test_entropy_and_description_are_the_librarys(http, stream, field):
    assert http.get("/v1/streams/s/entropy", params={"field": field}).json() == stream.entropy(
        field
    )
    found = http.get("/v1/streams/s/describe", params={"field": field, "method": "mmld"})
    assert found.json() == stream.describe(field, method="mmld")


def test_reference_entropies(http):
    for number, case in enumerate(REFERENCE["entropy"]):
        name = f"reference {number}"
        http.put(stream_path(name), json={"fields": {"value": {"type": "category"}}})
        values = [label for label, n in enumerate(case["counts"]) for _ in range(n)]
        http.post(stream_path(name, "/observations"), json={"values": values})
        prior = {key: case[key] for key in ("discount", "concentration")}
        found = http.get(stream_path(name, "/entropy"), params=prior).json()
        assert found["posterior_mean_bits"] == pytest.approx(case["posterior_mean_bits"], rel=1e-9)


@pytest.mark.parametrize(
    "query",
    [
        {"field": "place", "x": [30, -40], "y": {"lat": 38, "lon": -97}},
        {"field": "place", "x": [[30, -40], [38, -90]], "y": [38, -97], "kernel": "uniform"},
        {"field": "path", "x": "/admin", "y": "/orders/1", "bandwidth": 2},
    ],
)
def test_relative_density_is_the_librarys(http, stream, query):
    found = http.post("/v1/streams/s/relative-density", json=query).json()
    assert found == stream.relative_density(**query)
    assert np.all(np.array(found["ratio"]) < 1)


def test_conditional_is_the_librarys(http, stream):
    query = {"field": "place", "category": "side", "x": [38, -110]}
    found = http.post("/v1/streams/s/conditional", json=query).json()
    assert found == stream.conditional(**query)
    assert found["probabilities"]["west"] > 0.99


@pytest.mark.parametrize(
    ("route", "query", "status", "cause"),
    [
        ("entropy", {}, 422, "name a field"),
        ("entropy", {"field": "nothing"}, 404, "no such field"),
        ("entropy", {"field": "side", "discount": "nan"}, 422, "discount must be"),
        ("describe", {"field": "place"}, 422, "has no description"),
        ("relative-density", {"field": "items", "x": 1, "y": 2}, 422, "vector, geo or text"),
        ("relative-density", {"field": "place", "x": [91, 0], "y": [0, 0]}, 422, "x: latitude"),
        ("relative-density", {"field": "place", "x": [0, 0], "y": None}, 422, "y: a point is"),
        ("relative-density", {"field": "path", "x": ["a"] * 2, "y": ["b"] * 3}, 422, "as many"),
        ("relative-density", {"field": "path", "x": ["a"] * 60_000, "y": "b"}, 413, "at most"),
        (
            "conditional",
            {"field": "place", "category": "items", "x": [0, 0]},
            422,
            "not a category",
        ),
    ],
)
def test_a_bad_question_is_refused(http, route, query, status, cause):
    path = f"/v1/streams/s/{route}"
    reply = http.post(path, json=query) if "x" in query else http.get(path, params=query)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_describe_prints_each_column(table, stream):
    text = run("describe", table).stdout.decode()
    assert "side: 300 values, 2 distinct\n" in text
    assert f"  {stream.describe('items')['summary']}\n" in text
    found = json.loads(run("describe", table, "--field", "items", "--format", "json").stdout)
    (column,) = found["columns"]
    assert column["models"] == stream.describe("items")["models"]
    assert {"field": "items"} | column["entropy"] == stream.entropy("items")


def test_describe_keeps_control_characters_off_the_terminal():
    done = run("describe", "-", input=b"na\x1bme,x\n" + b"a\x1b[2J,1\n" * 9)
    assert b"Always a\\x1b[2J." in done.stdout
    assert b"\x1b" not in done.stdout


def test_relative_density_of_a_file(table, columns):
    options = ["--field", "lat", "--field", "lon", "--metric", "great_circle", "--label", "side"]
    found = json.loads(
        run("relative-density", table, *options, "--x", "38,-110", "--y", "38,-97").stdout
    )
    density = RelativeDensity(columns["place"], "great_circle")
    assert found["ratio"] == density.ratio([[38, -110]], [[38, -97]])[0]
    assert found["probabilities"]["west"] > 0.99


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["describe", "--field", "nothing"], "no such column"),
        (["relative-density", "--field", "lat", "--x", "1,2", "--y", "1"], "--x or --y: has 2"),
        (
            ["relative-density", "--field", "lat", "--field", "side", "--x", "1", "--y", "1"],
            "line 2",
        ),
    ],
)
def test_a_bad_command_names_the_cause(table, arguments, cause):
    done = run(*arguments, table)
    assert done.returncode == 1
    assert cause in done.stderr.decode()
