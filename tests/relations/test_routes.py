import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import pytest

from benchmarks import shapes, tables
from bitspike import Stream, learn_network
from tests.servers import serving, stream_path

REFERENCE = json.loads((Path(__file__).parents[1] / "universal/reference.json").read_text())
FIGURES = ["bits_x", "bits_y", "bits_xy", "log2_bayes_factor", "p_independent"]
CHAIN = dict(
    zip("abc", np.random.default_rng(0).normal(size=(3, 900)).cumsum(0).tolist(), strict=True)
)


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("relations")) as server:
        post(server.http, "chain", {"columns": CHAIN})
        yield server.http


def post(http, name, body):
    return http.post(stream_path(name, "/observations"), json=body).raise_for_status().json()


def get(http, name, route, **query):
    return http.get(stream_path(name, route), params=query).raise_for_status().json()


def as_json(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("case", REFERENCE["pairs"], ids=lambda case: case["name"])
def test_the_papers_pairs_match_the_reference(http, case):
    name = case["name"]
    http.put(stream_path(name), json=case["config"]).raise_for_status()
    post(http, name, {"columns": case["columns"]})
    (pair,) = get(http, name, "/independence")["pairs"]
    for figure in FIGURES:
        assert pair[figure] == pytest.approx(case[figure], rel=1e-9, abs=1e-9)


def test_a_server_answers_as_the_library_does(http):
    stream = Stream()
    stream.observe(CHAIN)
    assert get(http, "chain", "/independence")["pairs"] == as_json(stream.independence())
    assert get(http, "chain", "/forest") == as_json(stream.forest())
    assert get(http, "chain", "/network") == as_json(learn_network(stream))


def test_pairs_can_be_chosen(http):
    def chosen(**query):
        return [
            pair["x"] + pair["y"] for pair in get(http, "chain", "/independence", **query)["pairs"]
        ]

    assert chosen(limit=1) == ["bc"]
    assert chosen(field="a") == ["ab", "ac"]
    assert chosen(x="c", y="a") == ["ac"]


def test_conditional_tests_and_candidates(http):
    assert not get(http, "chain", "/independence", x="a", y="c", given="b")["dependent"]
    assert get(http, "chain", "/independence", x="a", y="b", given="c")["dependent"]
    body = {"candidates": {"none": [], "chain": [["a", "b"], ["b", "c"]]}}
    ranked = http.post(stream_path("chain", "/network"), json=body).json()["candidates"]
    assert [candidate["name"] for candidate in ranked] == ["chain", "none"]


def test_a_stream_with_no_pairs_answers_with_none(http):
    post(http, "lone", {"values": [1.0]})
    http.put(stream_path("empty"), json={"fields": {"x": {}, "y": {}}}).raise_for_status()
    assert get(http, "lone", "/independence")["pairs"] == []
    for name in ("lone", "empty"):
        assert get(http, name, "/forest")["edges"] == get(http, name, "/network")["edges"] == []


def test_what_moves_with_a_stream(http):
    rng, times = np.random.default_rng(0), 1.7e9 + 60 * np.arange(600)
    x, y = shapes.correlated(0.6, 1)(rng, 600)
    streams = {"fleet/a": (x, times), "fleet/b": (y, times + 120), "fleet/old": (x, times - 1e6)}
    streams |= {f"fleet/{n}": (rng.normal(size=600).cumsum(), times) for n in range(5)}
    for name, (values, stamps) in streams.items():
        post(http, name, {"values": values.tolist(), "timestamps": stamps.tolist()})
    pair = http.get("/v1/independence", params={"x": "fleet/a", "y": "fleet/b"}).json()
    related = get(http, "fleet/a", "/related", search="fleet")
    assert (pair["dependent"], pair["lag"], pair["lag_seconds"]) == (True, 2, 120)
    assert [found for found in related["pairs"] if found["dependent"]] == [pair]
    assert (related["compared"], related["skipped"]) == (6, 1)


def test_an_uploaded_table_is_related_and_not_stored(http):
    rows = sorted(zip(*CHAIN.values(), strict=True))
    text = "a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    before = http.get("/v1/streams").json()["total"]
    found = http.post("/v1/relate", content=text, headers={"content-type": "text/csv"}).json()
    assert shapes.edge_f1(found["network"]["edges"], ["ab", "bc"]) == 1
    assert [column["role"] for column in found["file"]["columns"]] == ["real"] * 3
    assert http.get("/v1/streams").json()["total"] == before


@pytest.mark.parametrize("shuffle", [None, False])
def test_an_upload_in_blocks_says_which_order_it_used(http, shuffle):
    x, y = tables.blocks(3)(np.random.default_rng(0), 300)
    body = {"columns": {"x": x.tolist(), "y": np.sin(y).tolist(), "z": y.tolist()}}
    query = {} if shuffle is None else {"shuffle": shuffle}
    found = http.post("/v1/relate", json=body, params=query).raise_for_status().json()
    (pair,) = (own for own in found["pairs"] if {own["x"], own["y"]} == {"x", "z"})
    assert found["order"].startswith("shuffled" if shuffle is None else "as given")
    assert pair["dependent"] == (shuffle is None)
    assert (pair["other_order"] or {}).get("option") == ("shuffle=false" if not query else None)


def test_rows_that_arrived_at_once_are_related_as_a_table(http):
    x, y = tables.blocks(3)(np.random.default_rng(0), 300)
    post(http, "blocks", {"columns": {"x": x.tolist(), "y": y.tolist()}})
    assert get(http, "blocks", "/relate")["pairs"][0]["dependent"]


def test_rows_are_taken_while_a_network_is_learned(http):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(20, 2000)) + rng.normal(size=2000)
    post(http, "wide", {"columns": {f"f{n}": own.tolist() for n, own in enumerate(columns)}})
    with ThreadPoolExecutor() as pool:
        network, taken = pool.submit(get, http, "wide", "/network"), 0
        while not network.done():
            taken = post(http, "meanwhile", {"values": [1.0]})["n"]
    assert network.result()["edges"]
    assert taken >= 10


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/streams/none/forest", 404, "none"),
        ("/v1/streams/chain/independence?field=q", 404, "no such field"),
        ("/v1/streams/chain/independence?given=a", 422, "both x and y"),
        ("/v1/streams/chain/network?field=a&field=q", 404, "no such field"),
        ("/v1/streams/chain/related", 422, "name a field"),
        ("/v1/independence?x=chain&y=chain&x_field=a&y_field=b", 422, "share 1 times"),
    ],
)
def test_bad_questions_name_their_cause(http, path, status, cause):
    reply = http.get(path)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
