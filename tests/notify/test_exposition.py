"""The page at /metrics, and the event stream."""

import json
import subprocess
from itertools import islice

import pytest

from tests.notify.receivers import NOISE, SPIKE, configured, metric, metric_samples, observe
from tests.programs import require
from tests.servers import stream_path

MAX_SERIES = 100


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with configured(
        tmp_path_factory.mktemp("metrics"), notify={"max_series": MAX_SERIES}
    ) as server:
        yield server


def test_promtool_accepts_awkward_names(server):
    name = 'a "quoted\\" {é}'
    observe(server, name, NOISE)
    server.http.post("/write", content='a.b,k.1=x,le=1,stream=y value=1,text="skipped"')
    server.http.post(stream_path("a-mix", "/observations"), json={"rows": [{"a\n": 1, "b": "x"}]})
    page = server.http.get("/metrics").content
    promtool = require("promtool", "prometheus")
    check = subprocess.run([promtool, "check", "metrics"], input=page, capture_output=True)
    assert check.returncode == 0, check.stderr
    assert metric(server, "bitspike_stream_rows_total", stream=name) == len(NOISE)
    assert (
        metric(server, "bitspike_stream_rows_total", metric="a.b", k_1="x", exported_stream="y")
        == 1
    )


def test_a_spike_between_scrapes_shows_despite_the_cap(server):
    for index in range(30):
        observe(server, f"quiet-{index}", [1, 2])
    scores = observe(server, "zz-spiked", [*NOISE, SPIKE, *NOISE])
    observe(server, "zz-open", [*NOISE, SPIKE])
    samples = metric_samples(server)
    spiked = {each.name: each.value for each in samples if each.labels.get("stream") == "zz-spiked"}
    assert spiked["bitspike_stream_recent_max_score"] == max(scores["score"])
    assert spiked["bitspike_stream_code_length"] == scores["bits"][-1]
    assert spiked["bitspike_stream_open_incident"] == 0
    assert (
        90
        < spiked["bitspike_field_expected_low"]
        < 100
        < spiked["bitspike_field_expected_high"]
        < 110
    )
    assert metric(server, "bitspike_stream_open_incident", stream="zz-open") == 2

    shown = [each.labels["stream"] for each in samples if "stream" in each.labels]
    assert len(shown) <= MAX_SERIES
    omitted = metric(server, "bitspike_streams_omitted")
    assert 0 < omitted == metric(server, "bitspike_streams") - len(set(shown))


def events_of(reply):
    fields = {}
    for line in reply.iter_lines():
        if line:
            name, _, fields[name] = line.partition(": ")
        elif "data" in fields:
            yield fields["id"], fields["event"], json.loads(fields.pop("data"))


def test_events_start_from_now_and_resume_from_an_id(server):
    observe(server, "live", [*NOISE, SPIKE, *NOISE])
    with server.http.stream("GET", "/v1/events?stream=live") as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        observe(server, "elsewhere", [*NOISE, SPIKE])
        observe(server, "live", [2 * SPIKE])
        cursor, kind, event = next(events_of(reply))
    assert (kind, event["incident"]["stream"], event["incident"]["id"]) == ("opened", "live", 2)

    observe(server, "live", NOISE)
    with server.http.stream("GET", "/v1/events?stream=live&after=0") as reply:
        everything = list(islice(events_of(reply), 4))
    assert [kind for _, kind, _ in everything] == ["opened", "resolved"] * 2
    with server.http.stream(
        "GET", "/v1/events?after=0", headers={"Last-Event-ID": cursor}
    ) as reply:
        assert next(events_of(reply)) == everything[-1]
