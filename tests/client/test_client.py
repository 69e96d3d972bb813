import math
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

from bitspike import Client, Stream, StreamConfig, errors
from bitspike.client import retries
from bitspike.client.retry_after import seconds_to_wait
from tests.notify.receivers import NOISE, SPIKE, Receiver
from tests.programs import free_port, wait_until
from tests.servers import serving

KEY = "client-key"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = {"BITSPIKE_API_KEY": KEY, "BITSPIKE_READ_KEY": "reader"}
    with serving(tmp_path_factory.mktemp("client"), env=env) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.url, KEY) as client:
        yield client


@pytest.fixture
def name(request):
    return f'{request.node.name}{{path="/é?#%2F"}}'


@pytest.fixture(scope="module")
def frame():
    chance = np.random.default_rng(1)
    load = chance.normal(size=600).round(2)
    columns = {
        "load": load,
        "score": (2 * load + chance.normal(0, 0.1, 600)).round(2),
        "zone": chance.choice(["eu", "us", None], 600),
    }
    return pd.DataFrame(columns, pd.date_range("2025-01-01", periods=600, freq="min"))


@contextmanager
def lossy_proxy(server, losses):
    """Forwards every POST, and drops the connection in place of the first few replies."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            path = urlsplit(self.path).path
            reply = server.http.post(path, content=body, headers=dict(self.headers))
            if next(remaining, None) is None:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

    remaining = iter(range(losses))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_importing_it_loads_no_compiler():
    code = "import sys; from bitspike import Client; Client(); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("batch_rows", [97, 100_000])
def test_results_equal_the_librarys_however_rows_are_split(server, name, batch_rows):
    rows = [{"a": x} for x in NOISE[:200]] + [{"a": x, "b": -x} for x in [*NOISE, SPIKE, *NOISE]]
    with Client(server.url, KEY, batch_rows=batch_rows) as client:
        remote = client.observe(name, rows, np.arange(len(rows)))
    local = Stream().observe(rows, np.arange(len(rows)))
    assert len(remote) == len(local) and remote.to_dict().keys() == local.to_dict().keys()
    for attribute in (
        "n",
        "total_bits",
        "ready",
        "bits",
        "score",
        "alert",
        "severity",
        "field_bits",
    ):
        np.testing.assert_equal(getattr(remote, attribute), getattr(local, attribute))
    assert [each.explanation for each in remote.incidents] == [
        each.explanation for each in local.incidents
    ]
    assert (
        remote.incidents
        and remote.independence[0].evidence_bits == local.independence[0].evidence_bits
    )


@pytest.mark.parametrize(
    "data", [1, "label", [], [{}], [1, None, math.nan], {"a": 1, "b": True}, np.arange(8.0)[::2]]
)
def test_it_takes_what_the_library_takes(client, name, data):
    np.testing.assert_equal(client.observe(name, data).bits, Stream().observe(data).bits)


def test_frames_in_and_out(client, name, frame):
    scores = client.observe(name, frame).to_frame()
    assert scores.index.equals(frame.index)
    assert list(scores) == [
        "bits",
        "score",
        "severity",
        "alert",
        "load_bits",
        "score_bits",
        "zone_bits",
    ]
    history = client.history(name, limit=5).to_frame().set_index("timestamp")
    assert list(history.index) == list(frame.index[-5:])
    assert list(history.score_field) == list(frame.score[-5:])
    assert list(history.bits) == list(scores.bits[-5:])


def test_score_changes_nothing(client, name):
    client.observe(name, NOISE)
    assert client.score(name, SPIKE).severity == ["critical"]
    assert client.summary(name).n == len(NOISE)


def test_questions_about_streams(client, frame):
    client.observe("asked", frame)
    client.observe("twin", frame.load)
    assert client.independence("asked")[0].dependent
    assert not client.independence_given("asked", "load", "zone", ["score"]).dependent
    assert client.forest("asked").edges == [["load", "score"]]
    assert [sorted(edge) for edge in client.network("asked").edges] == [["load", "score"]]
    assert client.compare("asked", "twin", x_field="score").dependent
    assert client.related("twin", search="asked").pairs[0].dependent
    assert client.entropy("asked", "zone").plugin_bits == pytest.approx(1, abs=0.02)
    assert client.density("twin").field == "value"
    assert client.describe("twin").models[0].total_bits > 0
    assert [each.name for each in client.streams(search="twin")] == ["twin"]


def test_questions_about_points(client, name):
    points = np.random.default_rng(2).normal(size=(300, 2))
    client.configure(name, StreamConfig(fields={"at": {"type": "vector"}}))
    client.observe(name, {"at": points, "side": np.where(points[:, 0] > 0, "east", "west")})
    assert client.relative_density(name, np.zeros(2), [3, 3], "at").ratio > 10
    assert client.conditional(name, [1.5, 0], "side", "at").probabilities.east > 0.8


def test_errors_have_the_librarys_types(server, client, name):
    client.observe(name, [1])
    with pytest.raises(errors.Conflict):
        client.configure(name, {"model": "universal"})
    assert client.configure(name, {"model": "universal"}, reset=True).n == 0
    with Client(server.url, "reader") as reader, pytest.raises(errors.Forbidden):
        reader.delete(name)
    with Client(server.url, "wrong") as stranger, pytest.raises(errors.Unauthorized):
        stranger.summary(name)
    client.delete(name)
    with pytest.raises(errors.NotFound):
        client.summary(name)
    with pytest.raises(errors.InvalidInput):
        client.delete("..")
    with (
        Client(f"http://127.0.0.1:{free_port()}", retries=1) as lost,
        pytest.raises(errors.Unavailable),
    ):
        lost.summary(name)


def test_a_bad_row_is_named_by_its_place_in_the_whole(server, name):
    values = [*NOISE[:25], math.inf]
    with pytest.raises(errors.InvalidInput) as local:
        Stream().observe(values)
    with Client(server.url, KEY, batch_rows=10) as client:
        with pytest.raises(errors.InvalidInput) as remote:
            client.observe(name, values)
        assert client.summary(name).n == 20
    assert (remote.value.row, remote.value.field, str(remote.value)) == (
        25,
        "value",
        str(local.value),
    )
    assert remote.value.__notes__ == ["The first 20 rows are stored."]


def test_a_lost_reply_counts_no_row_twice(server, name):
    with lossy_proxy(server, 2) as url, Client(url, KEY) as client:
        scores = client.observe(name, NOISE)
    assert scores.n == len(NOISE)
    np.testing.assert_equal(scores.bits, Stream().observe(NOISE).bits)


def test_the_environment_names_a_proxy(server, name, monkeypatch):
    closed = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("no_proxy", "")
    with lossy_proxy(server, 0) as url:
        monkeypatch.setenv("http_proxy", url)
        with Client(closed, KEY, retries=0) as client:
            assert client.observe(name, 1).n == 1
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Client(server.url, KEY, retries=0) as client:
        assert client.observe(name, 2).n == 2


def test_the_key_may_be_the_urls_password(server, name):
    with Client(server.url.replace("//", f"//me:{KEY.replace('-', '%2D')}@") + "/") as client:
        assert client.observe(name, 1).n == 1


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "http://", "http://127.0.0.1:port"])
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(errors.InvalidConfig):
        Client(url)


def test_a_buffer_sends_by_size_by_time_and_on_closing(client, name):
    replies = []
    with client.buffer(name, max_rows=4, max_delay=600, on_scores=replies.append) as rows:
        for value in range(10):
            rows.add(value)
    assert list(map(len, replies)) == [4, 4, 2]
    client.buffer(name, max_delay=0.01, on_scores=replies.append).add(10)
    wait_until(lambda: len(replies) == 4)
    assert client.history(name).columns.value == list(range(11))
    rows = client.buffer(name, max_rows=2, max_delay=0.05)
    for value in range(5):
        rows.add(value)
    wait_until(lambda: client.summary(name).n == 16)


def test_a_buffer_keeps_unanswered_rows_and_sends_them_once(server, client, name):
    with (
        lossy_proxy(server, 1) as url,
        Client(url, KEY, retries=0) as flaky,
        flaky.buffer(name, max_delay=600) as rows,
    ):
        rows.add([1, 2])
        with pytest.raises(errors.Unavailable):
            rows.flush()
        rows.add(3)
    assert client.history(name).columns.value == [1, 2, 3]


def test_a_buffer_loses_only_the_invalid_rows(client, name):
    rows = client.buffer(name, max_delay=600)
    for value in (1, math.inf, 2, "three", 4):
        rows.add(value)
    with pytest.raises(errors.InvalidInput) as refusal:
        rows.flush()
    assert len(refusal.value.__notes__) == 2
    assert client.history(name).columns.value == [1, 2, 4]


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ("7", 7),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 7),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 7),
        ("Sun Nov  6 08:49:37 1994", 7),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("soon", 0),
    ],
)
def test_retry_after_in_each_form(asked, seconds):
    headers = {"retry-after": asked, "date": "Sun, 06 Nov 1994 08:49:30 GMT"}
    assert seconds_to_wait(headers) == seconds


def test_the_client_waits_until_a_date(monkeypatch):
    pauses = []
    headers = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    monkeypatch.setattr(retries, "sleep", pauses.append)
    with (
        Receiver(lambda body: 503, reply_headers=headers) as busy,
        Client(busy.url, retries=1) as client,
        pytest.raises(errors.Unavailable),
    ):
        client.observe("s", 1.0)
    assert pauses == [30]


def test_incidents_and_mutes(client, name):
    client.observe(name, NOISE)
    mute = client.mute("test_incidents_*", seconds=600)
    assert client.observe(name, SPIKE).incidents == []
    client.unmute(mute.id)
    client.observe(name, SPIKE)
    assert [each.observed for each in client.incidents(stream=name)] == [SPIKE]


def test_events_carry_on_across_a_restart(tmp_path):
    name = "line\u2028separator"
    with serving(tmp_path) as server, Client(server.url) as client:
        client.observe(name, [*NOISE, SPIKE])
        events = client.events(after=0)
        opened = next(events)
        server.stop()
        server.start()
        client.observe(name, NOISE)
        assert (opened.kind, opened.incident.stream, next(events).kind) == (
            "opened",
            name,
            "resolved",
        )
        assert [each.kind for each in islice(client.events(after=opened.cursor), 1)] == ["resolved"]
        events.close()
