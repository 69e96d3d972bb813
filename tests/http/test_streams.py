import time

import numpy as np
import pytest

from bitspike.service.limits import MAX_VALUES
from tests.programs import wait_until
from tests.servers import serving

NOISE = np.random.default_rng(0).normal(size=1000).tolist()


def observe(http, path, values):
    return http.post(f"{path}/observations", json={"values": values}).raise_for_status().json()


def test_a_config_is_replaced_adjusted_and_reset(http, path, documented):
    assert http.patch(path, json={}).status_code == 404
    config = {"model": "universal", "fields": {"value": {"type": "integer", "min": 0}}}
    assert http.put(path, json=config).status_code == 201
    observe(http, path, [1, 2, 3])
    adjusted = http.patch(path, json={"sensitivity": "high"}).json()
    assert adjusted["config"].items() >= (config | {"sensitivity": "high"}).items()
    assert http.put(path, json=adjusted["config"]).json() == adjusted
    assert documented(http.get(path), "/v1/streams/{name}")["n"] == 3
    assert http.put(path, json={"model": "adaptive"}).status_code == 409
    assert http.put(path, json={"modle": "adaptive"}, params={"reset": True}).status_code == 422
    assert http.get(path).json() == adjusted
    assert http.put(path, params={"reset": True}).json()["n"] == 0
    assert http.get(f"{path}/history").json()["bits"] == []
    assert [http.delete(path).status_code for _ in range(2)] == [204, 404]


def test_history_has_the_replies_figures_and_can_be_followed(http, path, documented):
    reply = observe(http, path, [*NOISE, 100])
    history = documented(http.get(f"{path}/history"), "/v1/streams/{name}/history")
    for line in ("bits", "score", "severity", "alert"):
        assert history[line] == reply[line]
    assert history["total_bits"][-1] == reply["total_bits"]
    band = history["fields"]["value"]
    assert band["low"][-1] < band["expected"][-1] < band["high"][-1] < 100
    assert http.get(f"{path}/history?limit=2").json()["first_row"] == 999
    assert http.get(f"{path}/history?after=999").json()["columns"] == {"value": [100]}


def test_following_an_errors_advice_needs_no_reset(http, path):
    def post(**row):
        return http.post(f"{path}/observations", json={"rows": [row]})

    http.put(path, json={"fields": {"hits": {"type": "counter"}}})
    assert post(hits=1, wait="n/a").is_success
    assert "ignore" in post(hits=2, tags={"a": 1}).json()["detail"]
    assert http.patch(path, json={"ignore": ["tags"]}).status_code == 200
    assert "real" in post(hits=2, wait=0.5, tags={"a": 1}).json()["detail"]
    assert http.patch(path, json={"fields": {"wait": {"type": "real"}}}).status_code == 200
    for hits in range(2, 40):
        assert post(hits=hits, wait=hits % 7 / 10, tags={"a": 1}).json()["n"] == hits
    assert http.get(f"{path}/history").json()["columns"]["wait"][:2] == ["n/a", 0.2]
    assert http.get(f"{path}/describe?field=wait").json()["n"] == 38


def test_a_wide_row_does_not_multiply_a_long_history(http, path):
    http.put(path, json={"history": 100_000, "pairs": False})
    observe(http, path, NOISE * 100)
    row = {f"field {number}": 1 for number in range(255)}
    assert http.post(f"{path}/observations", json={"rows": [row]}).is_success
    history = http.get(f"{path}/history?limit=10").json()
    assert (history["first_row"], len(history["columns"])) == (99_991, 256)
    assert history["columns"]["value"] == [*NOISE[-9:], None]
    assert len(http.get(f"{path}/history?after=84000").json()["bits"]) == MAX_VALUES // 256


def test_density(http, path):
    observe(http, path, NOISE)
    density = http.get(f"{path}/density").json()
    assert np.trapezoid(density["density"], density["x"]) == pytest.approx(1, abs=0.05)
    assert http.get(f"{path}/density?field=other").status_code == 404


def test_streams_are_searched_ranked_and_paged(http, documented):
    def names(**query):
        listing = documented(http.get("/v1/streams", params=query), "/v1/streams")
        return [stream["name"] for stream in listing["streams"]], listing["total"]

    observe(http, "/v1/streams/listed-Web-a", NOISE)
    observe(http, "/v1/streams/listed-web-b", [*NOISE, 100])
    observe(http, "/v1/streams/listed-db", [1])
    assert names(search="listed-", offset=1, limit=1) == (["listed-db"], 3)
    assert names(search="WEB listed", sort="surprise") == (["listed-web-b", "listed-Web-a"], 2)
    assert names(search="listed-", sort="recent", limit=1) == (["listed-db"], 3)
    assert http.get("/v1/streams?limit=0").json()["field"] == "limit"


def test_incidents_are_paged(http, documented):
    reply = observe(http, "/v1/streams/paged", [*NOISE, 100, *NOISE, 200, *NOISE, 400])
    query, listed = {"stream": "paged", "limit": 2}, []
    while query.get("before", "") is not None:
        page = documented(http.get("/v1/incidents", params=query), "/v1/incidents")
        listed += [incident["id"] for incident in page["incidents"]]
        query["before"] = page["next"]
    assert len(listed) >= 3
    assert listed[::-1] == [incident["id"] for incident in reply["incidents"]]


def test_a_mute_window_holds_until_it_is_deleted(http, documented):
    observe(http, "/v1/streams/muted-1", NOISE)
    mute = http.post("/v1/mutes", json={"pattern": "muted-*", "seconds": 600}).json()
    assert documented(http.get("/v1/mutes"), "/v1/mutes")["mutes"][0]["id"] == mute["id"]
    assert observe(http, "/v1/streams/muted-1", [100])["alert"] == [None]
    assert [http.delete(f"/v1/mutes/{mute['id']}").status_code for _ in range(2)] == [204, 404]
    assert observe(http, "/v1/streams/muted-1", [100])["alert"] == ["critical"]


@pytest.mark.parametrize(
    "mute",
    [{}, {"ends_at": 5}, {"ends_at": "soon"}, {"seconds": 0}, {"seconds": 5, "pattern": "a{b"}],
)
def test_a_bad_mute_window_is_refused(http, mute):
    assert http.post("/v1/mutes", json={"pattern": "a"} | mute).status_code == 422


def test_a_servers_own_model_and_expiry(tmp_path):
    with serving(tmp_path, "--expire-after", 2, env={"BITSPIKE_MODEL": "universal"}) as server:
        began = time.time()
        assert observe(server.http, "/v1/streams/idle", [1])["model"] == "universal"
        wait_until(lambda: server.http.get("/v1/streams/idle").status_code == 404)
        assert time.time() - began >= 2
