"""From a row that is posted to a real server, to a receiver on loopback."""

import time
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook as Verifier

from tests.notify.receivers import (
    NOISE,
    SECRET,
    SPIKE,
    Receiver,
    configured,
    metric,
    observe,
    webhook,
)
from tests.programs import wait_until
from tests.protocols.wire import remote_write
from tests.servers import STORES, store_arguments, stream_path


def kinds(receiver, stream):
    return [event["kind"] for event in receiver.events() if event["incident"]["stream"] == stream]


def failures(server):
    return metric(server, "bitspike_notification_attempts_total", outcome="failed")


@pytest.mark.parametrize("store", STORES)
def test_a_receiver_that_is_down_across_a_restart_gets_everything(store, tmp_path):
    receiver = Receiver()
    notify = {"destinations": [webhook(receiver)]}
    with (
        store_arguments(store, tmp_path) as arguments,
        configured(tmp_path, *arguments, notify=notify) as server,
    ):
        observe(server, "before", [*NOISE, SPIKE, *NOISE])
        wait_until(lambda: failures(server))
        observe(server, "at the end", [*NOISE, SPIKE])
        server.kill()
        server.start()
        observe(server, "at the end", NOISE)
        observe(server, "after", [*NOISE, SPIKE, *NOISE])
        with receiver:
            wait_until(lambda: len(receiver.events()) >= 6)
        assert receiver.url not in server.log.read_text()
    for stream in ("before", "at the end", "after"):
        assert kinds(receiver, stream) == ["opened", "resolved"]
    for delivery in receiver.deliveries:
        assert Verifier(SECRET).verify(delivery.body, delivery.headers) == delivery.json


def test_a_retry_keeps_its_id_and_holds_up_no_other_destination(tmp_path):
    with (
        Receiver(lambda body: 500) as failing,
        Receiver() as working,
        Receiver(lambda body: 410) as gone,
    ):
        destinations = [
            webhook(failing, headers={"X-Team": "ops"}),
            webhook(working, name="other"),
            webhook(gone, name="gone"),
        ]
        with configured(tmp_path, notify={"destinations": destinations}) as server:
            observe(server, "a", [*NOISE, SPIKE])
            wait_until(lambda: failing.deliveries and working.deliveries and gone.deliveries)
            observe(server, "b", [*NOISE, SPIKE])
            wait_until(lambda: len(failing.deliveries) >= 3 and kinds(working, "b"))
            # The incident's event, and its situation's.
            assert metric(server, "bitspike_notification_backlog", destination="ops") == 2
            failing.answer = lambda body: 200
            wait_until(lambda: kinds(failing, "b"))
    *tries, last = failing.deliveries
    assert len({(each.headers["webhook-id"], each.body) for each in tries}) == 1
    assert last.headers["webhook-id"] != tries[0].headers["webhook-id"]
    assert last.headers["X-Team"] == "ops"
    assert len(gone.deliveries) == 1


def test_slack_s_refusals_and_a_date_to_retry_after(tmp_path):
    in_an_hour = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    with (
        Receiver(lambda body: 400 if b"odd" in body else 200, b"invalid_payload") as picky,
        Receiver(lambda body: 404, b"no_service") as removed,
        Receiver(lambda body: 400, b"user_not_found") as departed,
        Receiver(lambda body: 429, reply_headers=in_an_hour) as busy,
        Receiver(lambda body: 500, b"rollup_error") as faulty,
    ):
        waiting = [removed, departed, busy]
        destinations = [
            webhook(receiver, name=f"slack-{receiver.port}", type="slack")
            for receiver in (picky, faulty, *waiting)
        ]
        with configured(tmp_path, notify={"destinations": destinations}) as server:
            observe(server, "odd", [*NOISE, SPIKE])
            wait_until(lambda: picky.deliveries and all(each.deliveries for each in waiting))
            observe(server, "plain", [*NOISE, SPIKE])
            wait_until(lambda: len(picky.deliveries) == 3 and len(faulty.deliveries) >= 3)
            assert [len(each.deliveries) for each in waiting] == [1, 1, 1]
            assert "HTTP 404 no_service" in server.log.read_text()
            for each in waiting:
                each.answer = lambda body: 200
            server.stop()
            server.start()
            wait_until(lambda: all(b"plain" in each.deliveries[-1].body for each in waiting))
    assert [each.status for each in picky.deliveries] == [400, 200, 200]
    assert b"1 opened" in picky.deliveries[1].body and b"plain" in picky.deliveries[2].body
    assert all(b"odd" in each.deliveries[1].body for each in waiting)


def test_a_new_destination_is_not_told_of_the_past(tmp_path):
    with configured(tmp_path) as server:
        observe(server, "old", [*NOISE, SPIKE])
        server.stop()
    with (
        Receiver() as receiver,
        configured(tmp_path, notify={"destinations": [webhook(receiver)]}) as server,
    ):
        observe(server, "new", [*NOISE, SPIKE])
        [event] = wait_until(receiver.events)
    assert event["incident"]["stream"] == "new"


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Two workers, of which only one may deliver."""
    with Receiver() as receiver:
        notify = {"destinations": [webhook(receiver, group_wait=1)]}
        with configured(
            tmp_path_factory.mktemp("watched"), "--workers", 2, notify=notify
        ) as server:
            yield server, receiver


def settle(server, receiver):
    """Events keep their order, so once this one has arrived, so have all before it."""
    name = f"marker-{time.time_ns()}"
    observe(server, name, [*NOISE, SPIKE])
    wait_until(lambda: kinds(receiver, name))


def test_fifteen_outliers_in_a_row_are_one_notification(watched):
    server, receiver = watched
    observe(server, "run", NOISE)
    for _ in range(15):
        observe(server, "run", [SPIKE])
    settle(server, receiver)
    assert kinds(receiver, "run").count("opened") == 1
    assert "escalated" not in kinds(receiver, "run")


def test_series_that_spike_together_share_a_message_of_incidents(tmp_path):
    points = list(enumerate([*NOISE, SPIKE], 1_700_000_000))
    series = [("load", {"host": str(host)}, points) for host in range(200)]
    with Receiver() as receiver:
        notify = {"destinations": [webhook(receiver, group_wait=2, of="incidents")]}
        with configured(tmp_path, notify=notify) as server:
            remote_write(server.http, series).raise_for_status()
            settle(server, receiver)
    messages = [each for each in receiver.deliveries if b"load" in each.body]
    assert len(messages) == 1 and messages[0].json["data"]["opened"] >= 200


def test_a_stream_that_stops_has_one_incident_until_data_returns(watched):
    server, receiver = watched
    for name in ("pulse", "muted", "unused"):
        server.http.put(stream_path(name), json={"silence_after": 2}).raise_for_status()
    server.http.post("/v1/mutes", json={"pattern": "muted", "seconds": 600}).raise_for_status()
    observe(server, "muted", [1])
    observe(server, "pulse", NOISE)
    wait_until(lambda: kinds(receiver, "pulse"))
    settle(server, receiver)
    [incident] = server.http.get("/v1/incidents?stream=pulse").json()["incidents"]
    assert incident["state"] == "open" and "No row has arrived" in incident["explanation"]
    assert observe(server, "pulse", [100])["incidents"][0]["resolution"] == "recovered"
    settle(server, receiver)
    assert kinds(receiver, "pulse")[:2] == ["opened", "resolved"]
    assert kinds(receiver, "muted") == kinds(receiver, "unused") == []


def test_deleting_a_stream_resolves_its_incident(watched):
    server, receiver = watched
    observe(server, "deleted", [*NOISE, SPIKE])
    server.http.delete(stream_path("deleted"))
    settle(server, receiver)
    assert kinds(receiver, "deleted") == ["opened", "resolved"]
