"""Situations are the same whatever the batching, the store, the worker or the restarts."""

import gzip
import time
from contextlib import ExitStack

import pytest

from bitspike.store.sqlite import FILE_NAME
from tests.notify.receivers import Receiver, configured, webhook
from tests.programs import wait_until
from tests.servers import serving, store_arguments
from tests.situations import fleet
from tests.situations.fleet import Fault, Fleet
from tests.situations.replay import send, situations
from tests.store.saved_format import FORMATS
from tests.store.test_backup import bitspike

FAULTS = [Fault(fleet.SLOW_DEPENDENCY, 300, 340), Fault(fleet.SILENT_INSTANCE, 420, 450)]


def simulate(start=1.7e9):
    return Fleet(500, FAULTS, seed=201, start=start, replicas=8)


def told(http):
    return [
        (each["opened_at"], each["resolved_at"], each["resolution"], each["suspects"][0]["stream"])
        for each in situations(http, severity="critical")
    ]


@pytest.fixture(scope="module")
def expected(server):
    send(server.http, simulate().series, 15)
    found = told(server.http)
    assert len(found) == 2
    return found


@pytest.mark.parametrize("store", ["sqlite", "redis", "cluster"])
def test_two_workers_agree_through_a_kill_and_a_restart(tmp_path, store, expected):
    simulated = simulate()
    with ExitStack() as stack:
        arguments = stack.enter_context(store_arguments(store, tmp_path))
        first = stack.enter_context(serving(tmp_path, *arguments))
        send(first.http, simulated.series, 300, until=simulated.time(200))
        situations(first.http)
        second = stack.enter_context(serving(tmp_path, *arguments))
        send(second.http, simulated.series, 300, simulated.time(200), simulated.time(304))
        first.kill()
        send(second.http, simulated.series, 300, simulated.time(304), simulated.time(435))
        wait_until(lambda: len(told(second.http)) == 2)
        second.stop()
        first.start()
        send(first.http, simulated.series, 300, simulated.time(435))
        second.start()
        wait_until(lambda: told(first.http) == told(second.http) == expected, 20)


def test_each_instance_may_send_its_history_apart(tmp_path, expected):
    series = simulate().series
    with serving(tmp_path) as server:
        for start in range(0, 500, 50):
            for instance in {each.labels["instance"]: None for each in series}:
                own = [each for each in series if each.labels["instance"] == instance]
                send(server.http, own, 1e9, 1.7e9 + 15 * start, 1.7e9 + 15 * (start + 50))
        found = told(server.http)
        span = {"from": 1.7e9, "to": 1.7e9 + 15 * 400}
        suspects = server.http.get("/v1/suspects", params=span).json()["suspects"]
    assert not any("stopped reporting" in each["explanation"] for each in suspects)
    assert [each[2:] for each in found] == [each[2:] for each in expected]


def test_the_past_notifies_nobody_and_the_present_once_across_a_kill(tmp_path):
    live = Fleet(400, FAULTS[:1], seed=202, start=time.time() - 15 * 400, replicas=8)
    series = [
        each._replace(labels=each.labels | {"job": "new-" + each.labels["job"]})
        for each in live.series
    ]
    with (
        Receiver() as receiver,
        configured(tmp_path, notify={"destinations": [webhook(receiver)]}) as server,
    ):
        send(server.http, simulate().series, 600)
        assert len(told(server.http)) == 2
        send(server.http, series, 300, until=live.time(320))
        wait_until(receiver.events)
        server.kill()
        server.start()
        send(server.http, series, 300, live.time(320))
        wait_until(lambda: receiver.events()[-1]["kind"] == "resolved")
    events = {event["id"]: event for event in receiver.events()}.values()
    assert [event["kind"] for event in events] == ["opened", "resolved"]
    assert {event["situation"]["suspects"][0]["labels"]["job"] for event in events} == {"new-db"}


def test_an_export_holds_situations_and_feedback(tmp_path, expected):
    simulated, file = simulate(), tmp_path / "export"
    with serving(tmp_path / "from", "--data-dir", tmp_path / "first") as server:
        send(server.http, simulated.series, 300, until=simulated.time(320))
        [page] = situations(server.http, severity="critical")
        server.http.post(f"/v1/situations/{page['id']}/feedback", json={"verdict": "real"})
    assert bitspike("export", file, "--data-dir", tmp_path / "first").returncode == 0
    assert bitspike("import", file, "--data-dir", tmp_path / "second").returncode == 0
    with serving(tmp_path / "to", "--data-dir", tmp_path / "second") as server:
        assert situations(server.http, severity="critical") == [page | {"feedback": "real"}]
        send(server.http, simulated.series, 300, simulated.time(320))
        assert told(server.http) == expected


def test_a_lone_streams_situations_come_with_an_upgrade_and_go_with_the_stream(tmp_path):
    stored = FORMATS / "layout-1-records-1-model-1" / f"{FILE_NAME}.gz"
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(stored.read_bytes()))
    with serving(tmp_path, "--data-dir", tmp_path) as server:

        def streams():
            return sorted(each["incident"]["stream"] for each in situations(server.http))

        wait_until(lambda: streams() == ["adaptive", "universal"])
        server.http.delete("/v1/streams/adaptive").raise_for_status()
        assert streams() == ["universal"]
        server.http.put("/v1/streams/universal?reset=true", json={}).raise_for_status()
        assert streams() == []
