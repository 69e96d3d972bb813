"""The routes that the dashboard's lists, charts and uploads rest on."""

import time

import pytest

from tests.dashboard.driving import noise, send, send_series
from tests.programs import wait_until
from tests.servers import stream_path


def names(server, **query):
    return [each["name"] for each in server.http.get("/v1/streams", params=query).json()["streams"]]


def test_a_repeated_search_follows_streams_that_come_and_go(server):
    for name in ("web-10", "db-1", "web-9"):
        send(server, name, values=[1])
    assert names(server, search="web*") == ["web-9", "web-10"]
    server.http.delete(stream_path("web-9"))
    for name in ("db-2", "web-1"):
        send(server, name, values=[1])
    assert names(server, search="web*") == ["web-1", "web-10"]
    assert names(server, match="web-1") == ["web-1"]


def test_states_are_counted_and_listed(server):
    send_series(server, ("warm", {}, noise(100)), ("young", {}, [1]))
    server.http.put(stream_path("beat"), json={"silence_after": 0.1})
    send(server, "beat", values=[1])
    assert wait_until(lambda: names(server, state="silent")) == ["beat"]
    assert names(server, state="warming_up") == ["young"]
    census = server.http.get("/v1/states").json()
    assert census.pop("arrived_at") == pytest.approx(time.time(), abs=60)
    assert census == {"streams": 3, "silent": 1, "skipping": 0, "warming_up": 1}


def test_a_stream_is_muted_until_its_windows_leave_a_gap(server):
    send(server, "chain", values=[1])
    now = time.time()
    for start, end in [(-5, 600), (500, 900), (1000, 2000)]:
        window = {"pattern": "chain", "starts_at": now + start, "ends_at": now + end}
        server.http.post("/v1/mutes", json=window)
    stream = server.http.get(stream_path("chain")).json()
    assert stream["muted_until"] == now + 900
    assert stream["mutes"] == [server.http.get("/v1/mutes").json()["mutes"][0]["id"]]


def test_history_ends_before_a_row(server):
    send(server, "rows", columns={"x": [0, 1, 2, 3, 4], "label": list("abcde")})
    query = {"after": 0, "before": 4, "limit": 2}
    rows = server.http.get(stream_path("rows", "/history"), params=query).json()
    assert (rows["n"], rows["first_row"]) == (5, 2)
    assert rows["columns"] == {"x": [2, 3], "label": ["c", "d"]}
    assert rows["fields"]["x"]["observed"] == [2, 3]


def test_charts_give_a_span_of_many_streams(server):
    send(server, "one", values=[5, 6, 7, 8], timestamps=[10, 20, 30, 40])
    send(server, "two", columns={"a": [1], "b": [2]}, timestamps=[25])
    lines = [{"stream": "one", "band": True}, {"stream": "gone"}, {"stream": "two", "field": "b"}]
    reply = server.http.post("/v1/charts", json={"lines": lines, "since": 20, "until": 30})
    one, gone, two = reply.json()["lines"]
    assert (one["first_row"], one["times"], one["values"]) == (1, [20, 30], [6, 7])
    assert (len(one["high"]), gone, two["values"], two["high"]) == (2, None, [2], None)


def test_a_file_takes_the_place_of_a_stream_only_if_asked_and_accepted(server):
    path, wide = stream_path("file", "/file"), range(300)
    newest_first = "time,x\n2024-01-02,4\n2024-01-01,3\n2024-01-01,2\n"
    too_wide = "\n".join([",".join(f"c{n}" for n in wide), ",".join(map(str, wide))])
    assert server.http.put(path, content=too_wide).status_code == 422
    assert names(server) == []
    assert server.http.put(path, content=newest_first).status_code == 201
    assert server.http.put(path, content="x\n1\n").status_code == 409
    assert server.http.put(path + "?replace=true", content=too_wide).status_code == 422
    assert server.http.get(stream_path("file", "/history")).json()["columns"] == {"x": [2, 3, 4]}
