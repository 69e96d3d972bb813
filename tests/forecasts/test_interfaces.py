"""Forecasts, limits and change points over HTTP, in the client and on the command line."""

import json

import msgspec
import numpy as np
import pytest

from bitspike import Client, Stream
from tests.cli.test_score import rows_of, run
from tests.forecasts.sources import DAY, HOUR, START, filling_disk
from tests.programs import wait_until
from tests.protocols import wire
from tests.servers import serving
from tests.situations.replay import situations

CONFIG = {"history": 300, "fields": {"sent": {"type": "counter"}}}
TIMES = START + HOUR * np.arange(400)


@pytest.fixture(scope="module")
def columns():
    rng, is_later = np.random.default_rng(0), np.arange(400) >= 250
    load = 50 + 20 * np.sin(2 * np.pi * TIMES / DAY) + rng.normal(size=400) + 15 * is_later
    status = np.where(rng.random(400) < 0.03 + 0.6 * is_later, "error", "ok")
    return {"load": load.round(2), "sent": rng.poisson(900, 400).cumsum(), "status": status}


@pytest.fixture(scope="module")
def stream(columns):
    stream = Stream(CONFIG)
    stream.observe(columns, TIMES)
    return stream


@pytest.fixture(scope="module")
def server(columns, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server, Client(server.url) as client:
        client.configure("s", CONFIG)
        client.observe("s", columns, TIMES)
        yield server


@pytest.mark.parametrize("field", ["load", "sent"])
def test_a_forecast_is_the_librarys(server, stream, field):
    with Client(server.url) as client:
        found = client.forecast("s", 30, field, [0.9, 0.25])
    own = stream.forecast(30, field, [0.9, 0.25])
    assert (found.field, found.first_row, found.levels.tolist()) == (field, 400, [0.9, 0.25])
    assert np.array_equal(found.quantiles, own.quantiles)
    assert np.array_equal(found.timestamps, TIMES[-1] + HOUR * np.arange(1, 31))
    reply = server.http.get(f"/v1/streams/s/forecast?field={field}&steps=30&quantiles=0.9,0.25")
    assert reply.json()["quantiles"] == own.quantiles.tolist()


@pytest.mark.parametrize("field", ["load", "status"])
def test_changes_are_the_librarys(server, stream, field):
    with Client(server.url) as client:
        (found,) = client.changes("s", field)
    assert [found] == msgspec.to_builtins(stream.changes(field).changes)
    assert abs(found.row - 250) <= 5


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("s/forecast", 422, "name a field"),
        ("s/forecast?field=status", 422, "has no forecast"),
        ("s/forecast?field=load&steps=100001", 422, "steps"),
        ("s/forecast?field=load&quantiles=0.5,nan", 422, "above 0 and below 1"),
        ("s/forecast?field=load&quantiles=", 422, "must be numbers"),
        ("s/changes?field=nothing", 404, "no such field"),
        ("nothing/changes", 404, "stream"),
    ],
)
def test_a_bad_question_is_refused(server, query, status, cause):
    reply = server.http.get(f"/v1/streams/{query}")
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_a_disk_sent_by_remote_write_is_told_of_and_forecast_as_in_the_library(server):
    times, used, full = filling_disk(np.random.default_rng(0), 120)
    times, free = times.round(), ((100 - used) * 5e9).round()
    times, free = times[times < full - 3 * HOUR], free[times < full - 3 * HOUR]
    name = "node_filesystem_avail_bytes"
    for part in np.array_split(np.column_stack([times, free]), 20):
        wire.remote_write(server.http, [(name, {}, part.tolist())]).raise_for_status()
    own = Stream({"history": 512})
    own.observe(free, times)
    with Client(server.url) as client:
        (incident,) = client.incidents(stream=name, status="open")
        assert np.array_equal(client.forecast(name).quantiles, own.forecast().quantiles)
    assert (incident.severity, incident.causes[0].view) == ("critical", "limit")
    assert (incident.explanation, incident.opened_at) == (
        own.incident.explanation,
        own.incident.opened_at,
    )
    assert full - incident.opened_at > DAY
    paging = {"status": "open", "severity": "critical"}
    (situation,) = wait_until(lambda: situations(server.http, **paging), 30, "a page")
    assert situation["opened_at"] == incident.opened_at and "reaches 0" in situation["summary"]


def test_muted_rows_are_left_out(server):
    values = np.random.default_rng(0).normal(10, 1, 300) + 90 * (np.arange(300) >= 260)
    with Client(server.url) as client:
        client.mute("worked on", starts_at=TIMES[260], ends_at=4e9)
        client.observe("worked on", values, TIMES[:300])
        assert sum(client.history("worked on").muted) == 40
        assert client.changes("worked on") == []
        assert client.forecast("worked on").quantiles.max() < 15


@pytest.fixture(scope="module")
def table(columns, tmp_path_factory):
    """With its newest row first."""
    path = tmp_path_factory.mktemp("files") / "load.csv"
    rows = zip(TIMES.astype("M8[s]"), columns["load"], columns["status"], strict=True)
    path.write_text("time,load,status\n" + "".join([f"{a},{b},{c}\n" for a, b, c in rows][::-1]))
    return path


def test_the_forecast_command(table, columns, tmp_path):
    done = run(
        "forecast", table, "--steps", 5, "--quantiles", "0.2,0.8", "--plot", tmp_path / "f.svg"
    )
    header, *rows = rows_of(done.stdout)
    own = Stream()
    own.observe({"load": columns["load"]}, TIMES)
    assert header == ["field", "timestamp", "0.2", "0.8"]
    assert rows[0][:2] == ["load", "2026-01-21T16:00:00Z"]
    assert np.array_equal(
        np.array(rows)[:, 2:].astype(float), own.forecast(5, None, [0.2, 0.8]).quantiles
    )
    assert "80%" in (tmp_path / "f.svg").read_text()
    refused = run("forecast", table, "--field", "status")
    assert refused.returncode == 1 and b"has no forecast" in refused.stderr


def test_the_changes_command(table, tmp_path):
    text = run("changes", table, "--plot", tmp_path / "c.svg").stdout.decode()
    assert "load: 1 change\n  line 151, 2026-01-15T10:00:00Z: Apart from its usual" in text
    assert "cycle, load rose from about" in text
    assert "frequencies" in (tmp_path / "c.svg").read_text()
    found = json.loads(run("changes", table, "--field", "status", "--format", "json").stdout)
    assert [change["kind"] for change in found["columns"][0]["changes"]] == ["frequencies"]
