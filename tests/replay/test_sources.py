"""Reading history: a server's replies and refusals, files, and the order of time."""

import gzip
import io
import json
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
import typer

from bitspike.cli.history_options import read_headers, read_moment
from bitspike.errors import InvalidInput, NotFound, TooLarge, Unauthorized
from bitspike.replay import sorter as sorting
from bitspike.replay.columns import labels_in
from bitspike.replay.pages import SeriesNumbers
from bitspike.replay.prometheus import PrometheusHistory, Selection
from bitspike.replay.query_api import QueryApi
from bitspike.replay.series_lines import has_series_lines, read_series_lines
from tests.protocols.wire import STALE, remote_write
from tests.replay.shop import prometheus

START = 1_700_000_000


def read_all(url, selectors=(), headers=None, labels=None, seconds=1000):
    with closing(QueryApi(url, headers or {})) as api:
        history = PrometheusHistory(api, Selection(selectors, START, START + seconds, labels or {}))
        samples = [
            (history.roster.series[number], time - START, value)
            for page in history.pages()
            for number, time, value in zip(page.numbers, page.times, page.values, strict=True)
        ]
        return samples, history.notes


def test_each_sample_comes_once_and_in_order_under_prometheuss_limit(tmp_path):
    values = [np.nan, np.inf, -np.inf, 1e21, -1.5e-9, *range(996)]
    points = [(START + second, value) for second, value in enumerate(values)]
    with prometheus(tmp_path, {}, "--query.max-samples=40") as source:
        url, labels = f"{source.base_url}/api/v1/", {"replica": "a", "zone": "own"}
        remote_write(
            source, [("a", labels, points), ("b", {}, [(START + 5, 1), (START + 6, STALE)])]
        )
        samples, _ = read_all(url, ["a", '{__name__=~"a|b"}'], labels={"replica": "", "zone": "eu"})
        assert [time for _, time, _ in samples] == sorted([*range(1001), 5])
        own = [value for series, _, value in samples if series.metric == "a"]
        assert own == [np.inf] * 3 + values[3:]
        assert {series[:2] for series, _, _ in samples} == {
            ("a", (("zone", "own"),)),
            ("b", (("zone", "eu"),)),
        }
        remote_write(source, [("c", {"n": str(n)}, points[-2:]) for n in range(50)])
        with pytest.raises(TooLarge, match=r"too many samples.*fewer series in each --match"):
            read_all(url, ["c"])
        with pytest.raises(InvalidInput, match="not a selector"):
            read_all(url, ["a #"])
        with pytest.raises(NotFound, match="before /api/v1/query"):
            read_all(f"{source.base_url}/elsewhere")


@contextmanager
def gateway(answer):
    """For what a lone Prometheus does not do. `answer` gives a status and a body for a request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            status, body = answer(address.path, dict(parse_qsl(address.query)), self.headers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_gateway_gets_its_headers_and_its_rate_limit_is_waited_out():
    statuses = [200, 429]

    def answer(path, query, headers):
        if headers["X-Scope-OrgID"] != "shop":
            return 401, {"error": f"{headers['Authorization']} is unknown"}
        if path != "/prometheus/api/v1/query":
            return 404, {}
        assert (query["token"], query["partial_response"]) == ("t", "false")
        if statuses and statuses.pop(0) == 429:
            return 429, {"error": "the request rate limit is exceeded"}
        result = [{"metric": {"__name__": "up"}, "values": [[int(query["time"]), "1"]]}]
        return 200, {"data": {"resultType": "matrix", "result": result}, "warnings": ["sparse"]}

    with gateway(answer) as url:
        url = f"{url}/prometheus?token=t"
        samples, notes = read_all(url, headers={"X-Scope-OrgID": "shop"}, seconds=30)
        assert [time for _, time, _ in samples] == [30] and not statuses
        assert [note.partition(" ")[2] for note in notes] == ["warned: sparse"]
        with pytest.raises(Unauthorized, match="credentials") as refusal:
            read_all(url, headers={"Authorization": "Bearer secret"})
        assert "secret" not in str(refusal.value)


def test_runs_on_disk_are_merged_in_order_of_time(monkeypatch):
    for name, size in {"_RUN_SAMPLES": 700, "_PAGE_SAMPLES": 256, "_STRIDE": 16}.items():
        monkeypatch.setattr(sorting, name, size)
    rng, sorter = np.random.default_rng(0), sorting.Sorter(io.BytesIO())
    times = rng.integers(0, 300, (40, 100)).astype(float)
    for number, own in enumerate(times):
        sorter.add(number, own, own + number)
    slices = [part for page in sorter.pages() for part in page.slices()]
    assert np.concatenate([part.times for part in slices]).tolist() == sorted(times.ravel())
    assert all((part.values == part.times + part.numbers).all() for part in slices)
    assert sum(len(set(part.times)) for part in slices) == len(set(times.ravel()))
    assert len(slices) > 4000 // 256 and slices[-1].done == 1


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ('up{job="a", path="{x},\\"y\\"\\n",}', {"job": "a", "path": '{x},"y"\n'}),
        ("up{}", {}),
        ('{__name__="up",job="a"}', {"job": "a"}),
        ('{"up", "my.label"="a"}', {"my.label": "a"}),
        ("up", None),
        ('{job="a"}', None),
        ("weight {kg}", None),
        ('up{job=~"a"}', None),
    ],
)
def test_a_column_is_a_series_if_it_is_named_as_prometheus_prints_one(name, labels):
    assert labels_in(name) == (None if labels is None else {"__name__": "up", **labels})


def read_lines(*lines):
    source = io.BytesIO(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    roster, sorter = SeriesNumbers(), sorting.Sorter(io.BytesIO())
    assert has_series_lines(source)
    list(read_series_lines(source, roster, sorter))
    return roster, next(sorter.pages())


LINE = {"labels": {"__name__": "wait_sum"}, "type": "summary", "timestamps": [5], "values": [1]}


def test_lines_may_be_as_victoriametrics_exports_them():
    times = [1000 * START + 1, 1000 * START + 2, 1000 * START + 3]
    exported = {"metric": LINE["labels"], "values": [None, "Infinity", np.nan], "timestamps": times}
    roster, page = read_lines(exported, LINE)
    assert (len(roster.series), [*roster.types]) == (1, [("wait", "histogram")])
    assert page.times.tolist() == [5, *(time / 1000 for time in times)]
    assert page.values.tolist() == [1, np.inf, np.inf, np.inf]
    assert not has_series_lines(io.BytesIO(b'{"labels": "a", "values": 1}\n'))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"values": [1, 2]}, "1 timestamps for 2 values"),
        ({"values": ["high"]}, "high"),
        ({"labels": {"job": "a"}}, "no __name__"),
        ({"timestamps": [1e18]}, "seconds or milliseconds"),
        ({"timestamps": None}, "timestamps"),
    ],
)
def test_a_bad_line_is_named(change, reason):
    with pytest.raises(InvalidInput, match=f"line 2: .*{reason}"):
        read_lines(LINE, LINE | change)


def test_times_and_headers_as_they_are_typed(tmp_path):
    texts = ["1h30m", "2w", "2023-11-14T23:13:20+01:00", str(START)]
    moments = [read_moment(text, 2e9, "--since") for text in texts]
    assert moments == [2e9 - 5400, 2e9 - 14 * 86_400, START, START]
    (tmp_path / "headers").write_bytes(b"Authorization: Bearer a:b \r\n\r\n")
    headers = read_headers([f"@{tmp_path}/headers", "X-Scope-OrgID:shop"])
    assert headers == {"Authorization": "Bearer a:b", "X-Scope-OrgID": "shop"}
    with pytest.raises(typer.BadParameter, match="'14' is not like"):
        read_moment("14", 2e9, "--since")
    with pytest.raises(typer.BadParameter) as refusal:
        read_headers(["Bearer secret"])
    assert "secret" not in str(refusal.value)
