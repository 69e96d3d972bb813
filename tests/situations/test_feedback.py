"""Acknowledging, false alarms, filters, and streams with no labels."""

import time
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from bitspike import Client
from tests.notify.receivers import NOISE, SPIKE, Receiver, configured, metric, observe, webhook
from tests.notify.test_prometheus import start_alertmanager
from tests.programs import wait_until
from tests.servers import stream_path
from tests.situations import fleet
from tests.situations.fleet import Fault, Fleet, Series
from tests.situations.replay import send, situations


def say(server, situation, verdict):
    path = f"/v1/situations/{situation['id']}/feedback"
    return server.http.post(path, json={"verdict": verdict}).raise_for_status().json()


def test_a_false_alarm_quiets_its_like_but_not_worse_until_it_is_undone(server, own):
    factors = [4, 4, 16, 4]
    faults = [
        Fault(fleet.SLOW_INSTANCE, 400 + 300 * turn, 420 + 300 * turn, turn, factor)
        for turn, factor in enumerate(factors)
    ]
    simulated = Fleet(1500, faults, seed=301, start=own.start, replicas=8)
    series = own(simulated.series)

    def after(turn):
        span = simulated.time(300 + 300 * turn if turn else 0), simulated.time(600 + 300 * turn)
        send(server.http, series, 600, *span)
        found = situations(server.http, match=own.match, since=simulated.time(400 + 300 * turn))
        return max(found, key=lambda each: each["suspects"][0]["bits"])

    first = after(0)
    assert first["severity"] == "critical"
    assert say(server, first, "false_alarm")["feedback"] == "false_alarm"
    again = after(1)
    assert (again["severity"], again["quieted_by"]) == ("warning", first["id"])
    assert after(2)["severity"] == "critical"

    [given] = server.http.get("/v1/feedback").json()["feedback"]
    assert (given["situation"], given["summary"]) == (first["id"], first["summary"])
    assert any(each["stream"].startswith("http_request_duration") for each in given["pattern"])
    assert server.http.delete(f"/v1/situations/{first['id']}/feedback").status_code == 204
    assert server.http.delete(f"/v1/situations/{first['id']}/feedback").status_code == 404
    assert after(3)["severity"] == "critical"


def test_a_lone_stream_pages_at_once_and_learns_from_feedback_too(tmp_path):
    with ExitStack() as stack:
        pager, everything = stack.enter_context(Receiver()), stack.enter_context(Receiver())
        destinations = [webhook(pager), webhook(everything, name="all", of="incidents")]
        server = stack.enter_context(configured(tmp_path, notify={"destinations": destinations}))
        observe(server, "till", [*NOISE, SPIKE])
        [event] = wait_until(pager.events)
        [incident] = server.http.get("/v1/incidents").json()["incidents"]
        [situation] = situations(server.http)
        assert event["incident"] == incident == situation["incident"]
        assert (event["id"], event["kind"]) == (f"{incident['uid']}-opened", "opened")
        assert metric(server, "bitspike_open_situations", severity="critical") == 1

        say(server, situation, "false_alarm")
        observe(server, "till", [*NOISE, SPIKE, *NOISE, 10 * SPIKE])

        def opened(receiver):
            events = receiver.events()
            return [each["incident"]["observed"] for each in events if each["kind"] == "opened"]

        wait_until(lambda: 10 * SPIKE in opened(pager) and 10 * SPIKE in opened(everything))
        assert opened(pager) == [SPIKE, 10 * SPIKE]
        assert opened(everything) == [SPIKE, SPIKE, 10 * SPIKE]
        suspects = server.http.get("/v1/suspects").json()["suspects"]
        assert (suspects[0]["stream"], suspects[0]["observed"]) == ("till", 10 * SPIKE)


def test_acknowledging_silences_alertmanager_but_not_the_word_of_the_end(tmp_path):
    with ExitStack() as stack:
        pager = stack.enter_context(Receiver(lambda body: 200))
        url = f"http://{start_alertmanager(stack, tmp_path, pager)}"
        destination = {"name": "pager", "type": "alertmanager", "url": url, "hold": 1}
        server = stack.enter_context(configured(tmp_path, notify={"destinations": [destination]}))
        faults = [Fault(fleet.SLOW_DEPENDENCY, 300, 330)]
        simulated = Fleet(400, faults, seed=302, start=time.time() - 6000, replicas=8)
        send(server.http, simulated.series, 600, until=simulated.time(320))
        [page] = situations(server.http, severity="critical")
        [alert] = wait_until(lambda: pager.deliveries)[0].json["alerts"]
        assert "Likeliest cause: mean of db_query_duration" in alert["annotations"]["summary"]
        assert alert["labels"]["bitspike_incident"] == page["id"]

        def state():
            alerts = httpx.get(f"{url}/api/v2/alerts", trust_env=False).json()
            return [each["status"]["state"] for each in alerts]

        path = f"/v1/situations/{page['id']}/acknowledge"
        for method, expected in [
            ("POST", "suppressed"),
            ("DELETE", "active"),
            ("POST", "suppressed"),
        ]:
            reply = server.http.request(method, path).json()
            assert (reply["acknowledged_at"] is not None) == (method == "POST")
            wait_until(lambda expected=expected: state() == [expected], 20)
        send(server.http, simulated.series, 600, simulated.time(320))
        wait_until(lambda: pager.deliveries[-1].json["status"] == "resolved", 20)


def gauge(own, name, values, **labels):
    times = own.start + 15.0 * np.arange(len(values))
    return own([Series(name, {"job": "j", "instance": "i"} | labels, times, np.array(values))])


def test_an_alert_that_a_series_was_set_to_give_pages_by_itself(server, own):
    [series] = gauge(own, "level", [*NOISE, 104.0, *NOISE[:100]])
    send(server.http, [series], 1e9, until=series.times[500])
    name = f'level{{instance="{own.prefix}i",job="{own.prefix}j"}}'
    server.http.patch(stream_path(name), json={"silence_after": 1}).raise_for_status()
    [page] = wait_until(lambda: situations(server.http, match=own.match, severity="critical"))
    assert "No row has arrived" in page["summary"]
    server.http.patch(stream_path(name), json={"silence_after": None}).raise_for_status()
    send(server.http, [series], 1e9, series.times[500])
    assert situations(server.http, match=own.match, severity="critical")[0]["state"] == "resolved"


def test_filters_and_pages(server, own):
    series = [
        *gauge(own, "wait_latency", [*NOISE, *[SPIKE] * 20, *NOISE], instance="a", job="a"),
        *gauge(own, "wait_latency", [*NOISE, *NOISE[:300], *[SPIKE] * 20], instance="b", job="b"),
    ]
    send(server.http, series, 600)
    for route, time_of in (("situations", "opened_at"), ("incidents", "opened_at")):

        def found(route=route, **filters):
            filters = {"match": own.match, "severity": "critical"} | filters
            return server.http.get(f"/v1/{route}", params=filters).raise_for_status().json()

        later, earlier = found()[route]
        assert (
            found(until=later[time_of] - 1)[route] == found(status="resolved")[route] == [earlier]
        )
        assert found(since=earlier["resolved_at"] + 1)[route] == [later]
        assert found(match=f'wait_*{{job="{own.prefix}b"}}')[route] == [later]
        assert found(since="2099-01-01T00:00:00+01:00")[route] == [later]
        assert found(limit=1, before=found(limit=1)["next"])[route] == [earlier]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/v1/incidents?state=open", "no query parameter 'state'"),
        ("/v1/situations?job=web", "this route takes status, severity, since"),
        ("/v1/streams?serach=a", "no query parameter 'serach'"),
        ("/v1/situations?since=yesterday", "neither Unix seconds nor"),
        ("/v1/suspects?from=nan", "not a time"),
        ("/v1/suspects?from=1700000000000", "seconds, not ms"),
        ("/v1/suspects?from=20&to=10", "before `from`"),
        ("/v1/suspects?match={job", "not a pattern"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(server, path, cause):
    reply = server.http.get(path)
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_siblings_differ_only_in_instance_and_version(server, own):
    series = [
        *gauge(own, "heap", [1.0], instance="a", area="old", version="1"),
        *gauge(own, "heap", [1.0], instance="b", area="old", version="2", pod="b"),
        *gauge(own, "heap", [1.0], instance="b", area="new"),
        *gauge(own, "heap", [1.0], instance="c", area="old", job="other"),
    ]
    send(server.http, series, 60)
    names = [each["name"] for each in server.http.get("/v1/streams?search=heap").json()["streams"]]
    [first], [second] = ([n for n in names if f'version="{v}"' in n] for v in (1, 2))
    reply = server.http.get(stream_path(first, "/siblings")).json()
    assert reply == {"siblings": [second], "total": 1}


def test_the_same_change_on_a_few_instances_is_one_page_and_freed_space_is_none(server, own):
    series = []
    for number in range(20):
        change = [SPIKE] * 20 if number < 4 else NOISE[:20]
        past = np.roll(NOISE, 7 * number).tolist()
        place = {"instance": f"10.0.0.{number}:80", "pod": f"shop-{number}"}
        series += gauge(own, "queue_depth", past + change, **place)
        series += gauge(own, "disk_free_bytes", past + change, job="disks", instance=str(number))
    send(server.http, series, 600)
    [page] = situations(server.http, match=own.match, severity="critical")
    [suspect] = page["suspects"]
    assert suspect["count"] == 4 and suspect["stream"].startswith("queue_depth")


def test_a_series_that_pauses_while_it_is_away_ends_alike_in_any_batches(server, own):
    found = []
    for job, seconds in (("whole", 1e9), ("live", 60)):
        [steady] = gauge(own, "level", NOISE + NOISE[:200], job=job)
        [latency] = gauge(own, "wait_latency", [*NOISE, *[SPIKE] * 110, *NOISE[:90]], job=job)
        kept = np.r_[:610, 700:800]
        latency = latency._replace(times=latency.times[kept], values=latency.values[kept])
        send(server.http, [steady, latency], seconds, until=own.start + 15 * 600)
        situations(server.http)
        send(server.http, [steady, latency], seconds, own.start + 15 * 600)
        pages = situations(server.http, match=f'*{{job="{own.prefix}{job}"}}')
        found.append(
            [(each["opened_at"], each["resolved_at"], each["resolution"]) for each in pages]
        )
    assert found[0] == found[1] and found[0][0][2] == "stale"


def test_deleting_its_series_ends_a_situation_and_takes_their_suspects(server, own):
    series = gauge(own, "wait_latency", [*NOISE, *[SPIKE] * 20])
    send(server.http, series, 600)
    [page] = situations(server.http, match=own.match, status="open")
    span = {"from": own.start, "to": own.start + 1e5}
    assert server.http.get("/v1/suspects", params=span).json()["suspects"]
    server.http.delete(stream_path(page["suspects"][0]["stream"])).raise_for_status()
    assert [each["resolution"] for each in situations(server.http, match=own.match)] == ["deleted"]
    send(server.http, series, 600, until=own.start + 60)
    assert server.http.get("/v1/suspects", params=span).json()["suspects"] == []


def test_the_client_deals_with_a_page(server, own):
    send(server.http, gauge(own, "wait_latency", [*NOISE, *[SPIKE] * 20]), 600)
    with Client(server.url) as client:
        [page] = client.situations(match=own.match, status="open")
        [suspect] = client.suspects(own.start + 15 * len(NOISE), own.start + 1e5)
        assert suspect.stream == page.suspects[0].stream
        assert client.acknowledge(page.id).acknowledged_at is not None
        assert client.feedback(page.id, "real").feedback == "real"
